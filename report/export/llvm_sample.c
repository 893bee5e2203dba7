/* LLVM's sample profile as text, for clang -fprofile-sample-use and llvm-profdata. */
#include <inttypes.h>

#include "report/export/formats.h"
#include "report/export/source_counts.h"

/* The indentation tells how deeply a line is inlined. */
static void put_position(const struct xp_counted *at, int depth, FILE *out)
{
	fprintf(out, "%*s%" PRIu32, depth, "", at->offset);
	if (at->discriminator)
		fprintf(out, ".%" PRIu32, at->discriminator);
	fputs(": ", out);
}

static void put_body(const struct xp_counted *function, int depth, FILE *out)
{
	g_autoptr(GPtrArray) lines = xp_counted_list(function->lines);
	g_autoptr(GPtrArray) inlined = xp_counted_list(function->callees);

	for (guint i = 0; i < lines->len; i++) {
		const struct xp_counted *line = lines->pdata[i];
		g_autoptr(GPtrArray) targets = xp_counted_list(line->callees);

		put_position(line, depth, out);
		fprintf(out, "%" PRIu64, line->count);
		for (guint k = 0; k < targets->len; k++) {
			const struct xp_counted *target = targets->pdata[k];

			fprintf(out, " %s:%" PRIu64, target->name, target->count);
		}
		fputc('\n', out);
	}
	for (guint i = 0; i < inlined->len; i++) {
		const struct xp_counted *callee = inlined->pdata[i];

		put_position(callee, depth, out);
		fprintf(out, "%s:%" PRIu64 "\n", callee->name, callee->count);
		put_body(callee, depth + 1, out);
	}
}

static int hottest_first(const void *left, const void *right)
{
	const struct xp_counted *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->count < b->count) - (a->count > b->count);
}

int xp_llvm_sample_write(struct xp_export_data *data, FILE *out, struct xp_error *err)
{
	static struct xp_source_counts counts;
	int result = xp_source_counts_init(&counts, data, XP_CLANG, err);
	g_autoptr(GPtrArray) functions = xp_counted_list(result ? NULL : counts.functions);

	g_ptr_array_sort(functions, hottest_first);
	for (guint i = 0; i < functions->len; i++) {
		const struct xp_counted *function = functions->pdata[i];

		fprintf(out, "%s:%" PRIu64 ":%" PRIu64 "\n", function->name, function->count,
			function->entries);
		put_body(function, 1, out);
	}
	return result;
}
