#include "report/views/missing.h"

#include "libbase/json.h"
#include "libbase/table.h"
#include "libbase/text.h"
#include "report/model/gaps.h"

static const char *const kinds[XP_GAP_KINDS] = { "names", "lines", "inlined calls" };

static void print_gap(const struct xp_selection *selection, const struct xp_gap *gap,
		      const struct xp_terminal *terminal)
{
	const struct xp_profile_image *image = XP_IMAGE(selection, gap->image);
	double all = (double)xp_selection_samples(selection);
	g_autofree char *summary =
		g_strdup_printf("%s sample%s (%s) without %s, and %s (%s) with such a frame: %s.",
				xp_text_count(gap->samples).text, xp_plural(gap->samples),
				xp_text_percent((double)gap->samples / all).text, kinds[gap->kind],
				xp_text_count(gap->stacks).text,
				xp_text_percent((double)gap->stacks / all).text, gap->reason);

	xp_table_cell(terminal, XP_BOLD, 0, "%s", image->info.path);
	fputc('\n', terminal->out);
	xp_terminal_paragraph(terminal, XP_PLAIN, "  ", summary);
	if (*image->info.build_id)
		xp_terminal_paragraph(&(struct xp_terminal){ .out = terminal->out }, XP_PLAIN,
				      "  Build ID ", image->info.build_id);
	for (guint i = 0; image->attempts && i < image->attempts->len; i++) {
		const struct xp_attempt *attempt = image->attempts->pdata[i];

		xp_table_cell(terminal, XP_DIM, 0, "  %-9s %s: %s", i ? "" : "Looked in",
			      attempt->path, attempt->outcome);
		fputc('\n', terminal->out);
	}
}

void xp_missing_print(const struct xp_selection *selection, const struct xp_terminal *terminal)
{
	g_autoptr(GArray) gaps = xp_gaps_find(selection, true);
	g_autoptr(GPtrArray) unnamed = g_ptr_array_new_with_free_func(g_free);

	xp_gaps_add_unnamed(selection, unnamed);
	for (guint i = 0; i < unnamed->len; i++)
		xp_terminal_paragraph(terminal, XP_WARNING, "! ", unnamed->pdata[i]);
	if (!gaps->len && !unnamed->len)
		fprintf(terminal->out, "Every frame has a name%s.\n",
			selection->lines ? " and a line" : "");
	for (guint i = 0; i < gaps->len; i++) {
		if (i || unnamed->len)
			fputc('\n', terminal->out);
		print_gap(selection, XP_AT(gaps, xp_gap, i), terminal);
	}
}

static json_object *gap_at(const struct xp_document *document, guint index)
{
	const struct xp_selection *selection = document->source;
	const struct xp_gap *gap = XP_AT(document->items, xp_gap, index);
	const struct xp_profile_image *image = XP_IMAGE(selection, gap->image);
	json_object *row = json_object_new_object(), *looked = json_object_new_array();

	for (guint i = 0; image->attempts && i < image->attempts->len; i++) {
		const struct xp_attempt *attempt = image->attempts->pdata[i];
		json_object *place = json_object_new_object();

		xp_json_put(place, "path", xp_json_text(attempt->path));
		xp_json_put(place, "outcome", xp_json_text(attempt->outcome));
		json_object_array_add(looked, place);
	}
	xp_json_put(row, "image", xp_json_text(image->info.path));
	xp_json_put(row, "build_id",
		    xp_json_text(*image->info.build_id ? image->info.build_id : NULL));
	xp_json_put(row, "lacks", xp_json_text(kinds[gap->kind]));
	xp_json_put(row, "reason", xp_json_text(gap->reason));
	xp_json_put(row, "samples", xp_json_count(gap->samples));
	xp_json_put(row, "total_samples", xp_json_count(gap->stacks));
	xp_json_put(row, "looked", looked);
	return row;
}

void xp_missing_document(struct xp_document *document, const struct xp_selection *selection)
{
	g_autoptr(GPtrArray) unnamed = g_ptr_array_new_with_free_func(g_free);

	*document = (struct xp_document){
		.view = "missing",
		.noun = "gap",
		.head = json_object_new_object(),
		.columns = g_strsplit("image build_id lacks reason samples total_samples looked",
				      " ", -1),
		.items = xp_gaps_find(selection, true),
		.row = gap_at,
		.source = selection,
	};
	xp_gaps_add_unnamed(selection, unnamed);
	xp_json_put(document->head, "caveats", xp_json_texts(unnamed));
}
