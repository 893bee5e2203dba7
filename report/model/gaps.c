#include "report/model/gaps.h"

#include "report/model/machinery.h"

struct finder {
	const struct xp_selection *selection;
	GArray *gaps;
	struct xp_interner known;
};

const char *xp_runtime_no_line(const struct xp_selection *selection,
			       const struct xp_function *function)
{
	if (function->start &&
	    xp_image_language(&XP_IMAGE(selection, function->image)->info) == XP_JAVA)
		return "the JVM keeps lines only for the calls in compiled code; run it with "
		       "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints";
	return "the runtime gives no line for this code";
}

static struct xp_gap gap_at(const struct xp_selection *selection, const struct xp_place *place)
{
	const struct xp_profile_image *image = XP_IMAGE(selection, place->image);
	const struct xp_function *function = XP_FUNCTION(selection, place->function);
	struct xp_gap gap = { XP_GAP_NAMES, place->image, .reason = function->unresolved };

	/* A wait and a linker's stub have no source to lack. */
	if (gap.reason || !(selection->lines || selection->inlines) || xp_image_is_state(image) ||
	    g_str_has_suffix(function->symbol, "@plt"))
		return gap;
	if (function->of_runtime) {
		gap.kind = XP_GAP_LINES;
		/* The names in brackets are stand-ins. */
		if (selection->lines && !place->source.line && *function->symbol != '[')
			gap.reason = xp_runtime_no_line(selection, function);
	} else if (selection->lines && !place->source.file) {
		gap.kind = XP_GAP_LINES;
		gap.reason = image->no_lines ? image->no_lines :
					       "its DWARF does not cover this code";
	} else if (selection->inlines && image->info.kind != XP_IMAGE_ANONYMOUS) {
		gap.kind = XP_GAP_INLINES;
		gap.reason = image->no_lines;
	}
	return gap;
}

static void count(struct finder *finder, uint32_t number, uint32_t place, bool is_leaf)
{
	const struct xp_selection *selection = finder->selection;
	uint64_t samples = XP_STACK(selection, number)->sum.count;
	struct xp_gap gap = gap_at(selection, XP_PLACE(selection, place));
	const struct xp_image_info *image = &XP_IMAGE(selection, gap.image)->info;
	struct xp_gap *known;
	uint32_t index;

	if (!gap.reason)
		return;
	/* Files stay apart, as each was sought by itself. */
	index = xp_intern(&finder->known, (uintptr_t)gap.reason,
			  (image->kind == XP_IMAGE_FILE ? gap.image : (uintptr_t)image->path) *
					  XP_GAP_KINDS +
				  gap.kind);
	if (index == finder->gaps->len)
		g_array_append_val(finder->gaps, gap);
	known = XP_AT(finder->gaps, xp_gap, index);
	known->samples += is_leaf ? samples : 0;
	/* No debug symbols of an interpreter would name the functions that it runs. */
	if (is_leaf && selection->frames == XP_FRAMES_MIXED &&
	    *XP_CONTEXT(selection, XP_STACK(selection, number)->context)->missing &&
	    (*image->runtime || image->kind == XP_IMAGE_ANONYMOUS))
		known->explained += samples;
	known->stacks += known->last_stack != number + 1 ? samples : 0;
	known->last_stack = number + 1;
}

static int largest_first(const void *left, const void *right)
{
	const struct xp_gap *a = left, *b = right;

	if (a->samples != b->samples)
		return a->samples < b->samples ? 1 : -1;
	return (a->stacks < b->stacks) - (a->stacks > b->stacks);
}

GArray *xp_gaps_find(const struct xp_selection *selection, bool callers)
{
	struct finder finder = { selection,
				 .gaps = g_array_new(FALSE, FALSE, sizeof(struct xp_gap)) };

	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);

		if (!xp_selection_keeps(selection, stack))
			continue;
		if (xp_selection_keeps_frame(selection, stack->place))
			count(&finder, i, stack->place, true);
		for (uint32_t node = callers ? stack->caller : 0; node;
		     node = XP_NODE(selection, node)->parent)
			if (xp_selection_keeps_frame(selection, XP_NODE(selection, node)->location))
				count(&finder, i, XP_NODE(selection, node)->location, false);
	}
	xp_interner_clear(&finder.known);
	g_array_sort(finder.gaps, largest_first);
	return finder.gaps;
}

void xp_gaps_add_unnamed(const struct xp_selection *selection, GPtrArray *lines)
{
	struct xp_unnamed unnamed = { 0 };
	bool any = false;

	for (guint i = 0; i < selection->contexts->len; i++)
		any |= *XP_CONTEXT(selection, i)->missing != '\0';
	for (guint i = 0; any && i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);

		if (xp_selection_keeps(selection, stack))
			xp_unnamed_add(&unnamed, XP_CONTEXT(selection, stack->context)->missing,
				       stack->sum.count);
	}
	xp_unnamed_caveats(&unnamed, xp_selection_samples(selection), lines);
}

const char *xp_gap_phrase(enum xp_gap_kind kind)
{
	return kind == XP_GAP_NAMES ? "are unresolved" :
	       kind == XP_GAP_LINES ? "have no source line" :
				      "may lack inlined calls";
}
