#include "daemon/stack/runtime/v8/scripts.h"

#include "libbase/clock.h"

enum {
	SOURCE = 8,
	NAME = 16,
	LINE_OFFSET = 24,
	CHUNK_UNITS = 32 << 10,
	LONGEST_SOURCE = 32 << 20,
	MOST_LINES = XP_FUNCTION_LINES,
	LINE_SEPARATOR = 0x2028,
	PARAGRAPH_SEPARATOR = 0x2029,
};

char *xp_v8_script_file(const char *name)
{
	const char *scheme = g_uri_peek_scheme(name);
	g_autoptr(GUri) uri = NULL;

	if (!*name || strchr(name, '\n'))
		return g_strdup("[eval]");
	if (!scheme || !strcmp(scheme, "node"))
		return g_strdup(name);
	uri = g_uri_parse(name, G_URI_FLAGS_PARSE_RELAXED, NULL);
	if (!uri || *g_uri_get_path(uri) != '/' || !strcmp(scheme, "data"))
		return g_strconcat(scheme, ":", NULL);
	if (!strcmp(scheme, "file"))
		return g_strdup(g_uri_get_path(uri));
	return g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO | G_URI_HIDE_QUERY |
						    G_URI_HIDE_FRAGMENT);
}

static bool find_lines(struct xp_v8_heap *heap, uint64_t source, GArray *starts)
{
	g_autofree gunichar2 *units = g_new(gunichar2, CHUNK_UNITS);
	uint32_t length, after_return = 0;

	if (!xp_v8_string_length(heap, source, &length) || length > LONGEST_SOURCE)
		return false;
	g_array_append_val(starts, (uint32_t){ 0 });
	for (uint32_t from = 0; from < length; from += CHUNK_UNITS) {
		uint32_t count = MIN(length - from, CHUNK_UNITS);

		if (!xp_v8_string_read(heap, source, from, count, units) ||
		    starts->len > MOST_LINES)
			return false;
		for (uint32_t i = 0; i < count; i++) {
			uint32_t unit = units[i], next = from + i + 1;

			if (unit != '\n' && unit != '\r' && unit != LINE_SEPARATOR &&
			    unit != PARAGRAPH_SEPARATOR)
				continue;
			/* "\r\n" ends only one line. */
			if (unit == '\n' && next == after_return)
				g_array_set_size(starts, starts->len - 1);
			after_return = unit == '\r' ? next + 1 : 0;
			g_array_append_val(starts, next);
		}
	}
	return true;
}

void xp_v8_script_free(void *data)
{
	struct xp_v8_script *script = data;

	g_free(script->file);
	g_array_unref(script->line_starts);
	g_free(script);
}

const struct xp_v8_script *xp_v8_script_read(struct xp_v8_heap *heap, uint64_t pointer)
{
	struct xp_v8_object object = xp_v8_object_at(heap, pointer, XP_V8_SCRIPT_ID + 8), again;
	uint64_t key = xp_v8_mix(xp_v8_mix(pointer, xp_v8_field(&object, XP_V8_SCRIPT_ID)),
				 heap->tid);
	struct xp_v8_script *script = g_hash_table_lookup(heap->scripts, &key);
	uint64_t misses = heap->misses;
	g_autofree char *name = NULL;

	if (object.type != heap->layout->type.script)
		return NULL;
	if (script)
		return script;
	name = xp_v8_text(heap, pointer, NAME);
	script = g_new(struct xp_v8_script, 1);
	*script = (struct xp_v8_script){ key, xp_now_ns(), xp_v8_script_file(name ? name : ""),
					 xp_v8_smi(xp_v8_field(&object, LINE_OFFSET)),
					 g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
	if (!find_lines(heap, xp_v8_field(&object, SOURCE), script->line_starts))
		g_array_set_size(script->line_starts, 0);
	/* It, its source or its name may have moved while we read. */
	again = xp_v8_object_at(heap, pointer, LINE_OFFSET);
	if (heap->misses != misses || memcmp(again.bytes, object.bytes, LINE_OFFSET) != 0) {
		xp_v8_script_free(script);
		return NULL;
	}
	heap->vm->bytes += 2 * (sizeof(*script) + script->line_starts->len * sizeof(uint32_t)) +
			   strlen(script->file);
	g_hash_table_add(heap->scripts, script);
	return script;
}

uint32_t xp_v8_script_line(const struct xp_v8_script *script, int64_t position)
{
	int64_t low = 0, high = script->line_starts->len;

	while (low < high) {
		int64_t middle = (low + high) / 2;

		if (g_array_index(script->line_starts, uint32_t, middle) <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (uint32_t)MAX(low + script->line_offset, 0) : 0;
}
