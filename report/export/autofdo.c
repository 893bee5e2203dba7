/*
 * The profile that gcc -fauto-profile reads. Each release reads just one version of the format, so
 * the file has that of the release which compiled the binary.
 */
#include "libbase/put.h"
#include "libbase/text.h"
#include "report/export/formats.h"
#include "report/export/source_counts.h"
#include "report/export/string_table.h"

#define MAGIC 0x67636461
#define TAG_SUMMARY 0xa8000000
#define TAG_NAMES 0xaa000000
#define TAG_FUNCTIONS 0xac000000
#define TAG_MODULES 0xae000000
#define TAG_WORKING_SET 0xaf000000

enum {
	KIND_OF_TARGETS = 7,
	WORKING_SET_WORDS = 3 * 128,
	MILLION = 1000000,
	/* GCC 12's vectorizer crashes if it divides by a part of a count that rounds to 0. */
	SCALE = 1000,
};

struct writer {
	unsigned version;
	struct xp_string_table names;
	GArray *counts; /* uint64_t, of every line */
};

static void put_count(GString *out, uint64_t count)
{
	xp_put_le32(out, (uint32_t)count);
	xp_put_le32(out, (uint32_t)(count >> 32));
}

static void put_position(GString *out, const struct xp_counted *at)
{
	xp_put_le32(out, at->offset << 16 | at->discriminator);
}

static uint32_t number_of(struct writer *writer, const char *name)
{
	return xp_string_table_take(&writer->names, g_strdup(name));
}

static void put_line(struct writer *writer, GString *out, const struct xp_counted *line)
{
	/* GCC 11 can crash on the targets of an indirect call. */
	g_autoptr(GPtrArray) targets = xp_counted_list(writer->version == 1 ? NULL : line->callees);
	uint64_t count = line->count * SCALE;

	put_position(out, line);
	xp_put_le32(out, targets->len);
	put_count(out, count);
	g_array_append_val(writer->counts, count);
	for (guint i = 0; i < targets->len; i++) {
		const struct xp_counted *target = targets->pdata[i];

		xp_put_le32(out, KIND_OF_TARGETS);
		put_count(out, number_of(writer, target->name));
		put_count(out, target->count * SCALE);
	}
}

static void put_function(struct writer *writer, GString *out, const struct xp_counted *function)
{
	g_autoptr(GPtrArray) lines = xp_counted_list(function->lines);
	g_autoptr(GPtrArray) inlined = xp_counted_list(function->callees);

	xp_put_le32(out, number_of(writer, function->name));
	xp_put_le32(out, lines->len);
	xp_put_le32(out, inlined->len);
	for (guint i = 0; i < lines->len; i++)
		put_line(writer, out, lines->pdata[i]);
	for (guint i = 0; i < inlined->len; i++) {
		put_position(out, inlined->pdata[i]);
		put_function(writer, out, inlined->pdata[i]);
	}
}

static void put_names(const struct writer *writer, GString *out)
{
	static const char padding[4];

	if (writer->version >= 3)
		xp_put_le32(out, 0); /* source files */
	xp_put_le32(out, writer->names.texts->len);
	for (guint i = 0; i < writer->names.texts->len; i++) {
		const char *name = xp_string_table_text(&writer->names, i);
		uint32_t size = (uint32_t)strlen(name) + 1;

		xp_put_le32(out, writer->version == 1 ? (size + 3) / 4 : size);
		xp_put_string(out, name);
		if (writer->version == 1)
			g_string_append_len(out, padding, -size % 4);
		if (writer->version >= 3)
			xp_put_le32(out, UINT32_MAX); /* its file */
	}
}

static int greatest_first(const void *left, const void *right)
{
	return (*(const uint64_t *)left < *(const uint64_t *)right) -
	       (*(const uint64_t *)left > *(const uint64_t *)right);
}

/* GCC takes for hot the counts that make up some share of the total, in millionths. */
static void put_summary(const struct writer *writer, const GPtrArray *functions, GString *out)
{
	static const uint32_t shares[] = { 10000,  100000, 200000, 300000, 400000, 500000,
					   600000, 700000, 800000, 900000, 950000, 990000,
					   999000, 999900, 999990, 999999 };
	const uint64_t *counts = (const uint64_t *)writer->counts->data;
	uint64_t total = 0, most_entries = 0, sum = 0;
	guint taken = 0;

	g_array_sort(writer->counts, greatest_first);
	for (guint i = 0; i < writer->counts->len; i++)
		total += counts[i];
	for (guint i = 0; i < functions->len; i++)
		most_entries = MAX(most_entries,
				   ((const struct xp_counted *)functions->pdata[i])->entries);
	xp_put_le32(out, TAG_SUMMARY);
	put_count(out, total);
	put_count(out, total ? *counts : 0);
	put_count(out, most_entries * SCALE);
	put_count(out, writer->counts->len);
	put_count(out, functions->len);
	put_count(out, G_N_ELEMENTS(shares));
	for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
		while (sum < total && (double)sum < (double)total * shares[i] / MILLION)
			sum += counts[taken++];
		xp_put_le32(out, shares[i]);
		put_count(out, taken ? counts[taken - 1] : 0);
		put_count(out, taken);
	}
}

/* Its length is in words, and no reader goes by it. */
static void put_section(GString *out, uint32_t tag, const GString *content)
{
	xp_put_le32(out, tag);
	xp_put_le32(out, (uint32_t)((content->len + 3) / 4));
	g_string_append_len(out, content->str, (gssize)content->len);
}

static void put_empty_section(GString *out, uint32_t tag, uint32_t words)
{
	xp_put_le32(out, tag);
	xp_put_le32(out, words);
	while (words--)
		xp_put_le32(out, 0);
}

static void put_file(struct writer *writer, const GPtrArray *functions, GString *out)
{
	g_autoptr(GString) names = g_string_new(NULL), bodies = g_string_new(NULL);

	number_of(writer, ""); /* GCC takes 0 for no name */
	xp_put_le32(bodies, functions->len);
	for (guint i = 0; i < functions->len; i++) {
		put_count(bodies,
			  ((const struct xp_counted *)functions->pdata[i])->entries * SCALE);
		if (writer->version >= 3)
			put_count(bodies, 0); /* when it first ran */
		put_function(writer, bodies, functions->pdata[i]);
	}
	put_names(writer, names);
	xp_put_le32(out, MAGIC);
	xp_put_le32(out, writer->version);
	xp_put_le32(out, 0);
	if (writer->version >= 3)
		put_summary(writer, functions, out);
	put_section(out, TAG_NAMES, names);
	put_section(out, TAG_FUNCTIONS, bodies);
	put_empty_section(out, TAG_MODULES, 1);
	put_empty_section(out, TAG_WORKING_SET, WORKING_SET_WORDS);
}

int xp_autofdo_write(struct xp_export_data *data, FILE *out, struct xp_error *err)
{
	static struct xp_source_counts counts;
	static struct writer writer;
	int result = xp_source_counts_init(&counts, data, XP_GCC, err);
	g_autoptr(GPtrArray) functions = xp_counted_list(counts.functions);
	g_autoptr(GString) file = g_string_new(NULL);

	if (result)
		return result;
	writer.version = counts.gcc_release >= 16		       ? 3 :
			 counts.gcc_release && counts.gcc_release < 12 ? 1 :
									 2;
	writer.counts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	xp_string_table_init(&writer.names);
	put_file(&writer, functions, file);
	fwrite(file->str, 1, file->len, out);
	return 0;
}
