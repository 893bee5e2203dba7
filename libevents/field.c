#include "libevents/field.h"

#include <string.h>

#include "libevents/word.h"

/* config3 lies beyond the struct of headers before Linux 6.3. */
static const struct {
	const char *name;
	size_t index; /* in attr_room */
} words[] = { { "config", 1 }, { "config1", 7 }, { "config2", 8 }, { "config3", 16 } };

G_STATIC_ASSERT(offsetof(struct perf_event_attr, config2) == 8 * sizeof(uint64_t));

static bool parse_bits(const char *text, uint64_t *bits)
{
	g_auto(GStrv) ranges = g_strsplit(text, ",", -1);

	*bits = 0;
	for (char **range = ranges; *range; range++) {
		g_auto(GStrv) ends = g_strsplit(*range, "-", 2);
		uint64_t first, last;

		if (!*ends || !xp_word_number(ends[0], &first) ||
		    !xp_word_number(ends[ends[1] != NULL], &last) || first > last || last > 63)
			return false;
		*bits |= (UINT64_MAX << first) & (UINT64_MAX >> (63 - last));
	}
	return *bits;
}

bool xp_field_parse(const char *text, struct xp_field *field)
{
	size_t length = strcspn(text, ":");

	for (unsigned word = 0; word < G_N_ELEMENTS(words); word++) {
		if (strlen(words[word].name) != length ||
		    g_ascii_strncasecmp(text, words[word].name, length))
			continue;
		*field = (struct xp_field){ word, UINT64_MAX };
		return !text[length] || parse_bits(text + length + 1, &field->bits);
	}
	field->word = 0;
	return parse_bits(text, &field->bits);
}

static uint64_t lowest_bit(uint64_t bits)
{
	return bits & -bits;
}

uint64_t xp_field_get(struct xp_field field, const struct xp_event *event)
{
	uint64_t word = event->attr_room[words[field.word].index], value = 0;

	for (uint64_t bit = 1; field.bits; field.bits &= field.bits - 1, bit <<= 1)
		value |= word & lowest_bit(field.bits) ? bit : 0;
	return value;
}

struct xp_field xp_field_part(struct xp_field field, uint64_t value_bits)
{
	struct xp_field part = { field.word, 0 };

	for (; field.bits; field.bits &= field.bits - 1, value_bits >>= 1)
		part.bits |= value_bits & 1 ? lowest_bit(field.bits) : 0;
	return part;
}

bool xp_field_set(struct xp_field field, struct xp_event *event, uint64_t value)
{
	size_t index = words[field.word].index;
	int width = __builtin_popcountll(field.bits);

	if (width < 64 && value >> width)
		return false;
	event->attr_room[index] = (event->attr_room[index] & ~field.bits) |
				  xp_field_part(field, value).bits;
	event->attr.size = MAX(event->attr.size, (index + 1) * sizeof(uint64_t));
	return true;
}

void xp_field_write_bits(uint64_t bits, GString *text)
{
	const char *separator = "";

	for (int first = 0, last; first < 64; first = last + 1) {
		last = first;
		if (!(bits >> first & 1))
			continue;
		while (last < 63 && (bits >> (last + 1) & 1))
			last++;
		g_string_append_printf(text, "%s%d", separator, first);
		if (last > first)
			g_string_append_printf(text, "-%d", last);
		separator = ",";
	}
}

void xp_field_describe(struct xp_field field, GString *text)
{
	g_string_append(text, field.bits & (field.bits - 1) ? "bits " : "bit ");
	xp_field_write_bits(field.bits, text);
	if (field.word)
		g_string_append_printf(text, " of %s", words[field.word].name);
}
