#include "compat/reports/annotation.h"

#include <inttypes.h>

#include "compat/reports/figures.h"

enum {
	COUNT_WIDTH = 6,
	PAIR_WIDTH = 14,
	GAP_WIDTH = 2,
};

uint64_t *xp_op_tallies_at(struct xp_op_tallies *tallies, uint64_t a, uint64_t b)
{
	uint32_t index = xp_intern(&tallies->keys, a, b);

	if (!tallies->counts)
		tallies->counts = g_ptr_array_new_with_free_func(g_free);
	if (index == tallies->counts->len)
		g_ptr_array_add(tallies->counts, g_new0(uint64_t, tallies->columns->count));
	return tallies->counts->pdata[index];
}

void xp_op_tallies_add(struct xp_op_tallies *tallies, uint64_t a, uint64_t b, uint32_t stack)
{
	xp_op_tallies_at(tallies, a, b)[tallies->columns->of_stack[stack]] +=
		XP_STACK(tallies->columns->samples->selection, stack)->sum.count;
}

void xp_op_tallies_clear(struct xp_op_tallies *tallies)
{
	xp_interner_clear(&tallies->keys);
	g_clear_pointer(&tallies->counts, g_ptr_array_unref);
}

bool xp_op_has_counts(const struct xp_op_annotation *annotation, const uint64_t *counts)
{
	for (uint32_t i = 0; counts && i < annotation->rows->columns->count; i++)
		if (counts[i])
			return true;
	return false;
}

void xp_op_put_counts(const struct xp_op_annotation *annotation, const uint64_t *counts, FILE *out)
{
	for (uint32_t i = 0; i < annotation->rows->columns->count; i++)
		fprintf(out, "%*s%*" PRIu64 " %s", i ? GAP_WIDTH : 0, "", COUNT_WIDTH, counts[i],
			xp_op_percent(xp_op_share(counts[i], annotation->rows->totals[i]), false)
				.text);
}

void xp_op_put_margin(const struct xp_op_annotation *annotation, const uint64_t *counts, FILE *out)
{
	int columns = (int)annotation->rows->columns->count;

	if (xp_op_has_counts(annotation, counts))
		xp_op_put_counts(annotation, counts, out);
	else
		fprintf(out, "%*s", columns * (PAIR_WIDTH + GAP_WIDTH) - GAP_WIDTH, "");
	fputs(" :", out);
}

void xp_op_put_total(const struct xp_op_annotation *annotation, const char *symbol,
		     const uint64_t *counts, FILE *out)
{
	g_autofree char *name = xp_text_printable(symbol);

	fprintf(out, " /* %s total: ", name);
	xp_op_put_counts(annotation, counts, out);
	fputs(" */", out);
}

void xp_op_put_preface(const struct xp_op_annotation *annotation, FILE *out)
{
	const struct xp_op_options *options = annotation->samples->options;

	fprintf(out, "/* \n * Command line: %s\n * \n * Interpretation of command line:\n",
		options->command_line);
	fprintf(out, " * Output annotated %s with samples\n",
		annotation->assembly ? "assembly listing" : "source file");
	if (!annotation->assembly && options->threshold > 0)
		fprintf(out, " * Output files where samples count reach %g%% of the samples\n",
			options->threshold * 100);
	else if (!annotation->assembly)
		fputs(" * Output all files\n", out);
	fputs(" * \n", out);
	xp_op_columns_describe(annotation->rows->columns, " * ", out);
	fputs(" */\n", out);
}

GPtrArray *xp_op_read_source(const struct xp_op_annotation *annotation, uint32_t image,
			     const char *path)
{
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	GPtrArray *lines = xp_source_read(&annotation->sources,
					  annotation->samples->selection->profile, image, path,
					  warnings);

	for (guint i = 0; i < warnings->len; i++)
		xp_say("warning: %s", (const char *)warnings->pdata[i]);
	return lines;
}
