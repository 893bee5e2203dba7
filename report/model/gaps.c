#include "report/model/gaps.h"

struct finder {
	const struct xp_profile *profile;
	GArray *gaps;
	GArray *counted_for; /* uint32_t, for each gap: the last stack in it, plus 1 */
	struct xp_interner known;
};

static struct xp_gap gap_at(const struct xp_profile *profile, const struct xp_place *place)
{
	const struct xp_profile_image *image = XP_IMAGE(profile, place->image);
	const struct xp_function *function = XP_FUNCTION(profile, place->function);
	struct xp_gap gap = { XP_GAP_NAMES, place->image, function->unresolved, 0, 0 };

	/* A wait and a linker's stub have no source to lack. */
	if (gap.reason || xp_image_is_state(image) || g_str_has_suffix(function->symbol, "@plt"))
		return gap;
	if (profile->lookup.lines && !place->source.file) {
		gap.kind = XP_GAP_LINES;
		gap.reason = image->no_lines ? image->no_lines :
					       "its DWARF does not cover this code";
	} else if (profile->lookup.inlines && image->info.kind != XP_IMAGE_ANONYMOUS) {
		gap.kind = XP_GAP_INLINES;
		gap.reason = image->no_lines;
	}
	return gap;
}

static void count(struct finder *finder, uint32_t number, uint32_t place, bool is_leaf)
{
	const struct xp_profile *profile = finder->profile;
	uint64_t samples = XP_STACK(profile, number)->sum.count;
	struct xp_gap gap = gap_at(profile, XP_PLACE(profile, place));
	const struct xp_image_info *image = &XP_IMAGE(profile, gap.image)->info;
	uint32_t index, *counted_for;

	if (!gap.reason)
		return;
	/* Files stay apart, as each was sought by itself. */
	index = xp_intern(&finder->known, (uintptr_t)gap.reason,
			  (image->kind == XP_IMAGE_FILE ? gap.image : (uintptr_t)image->path) *
					  XP_GAP_KINDS +
				  gap.kind);
	if (index == finder->gaps->len) {
		g_array_append_val(finder->gaps, gap);
		g_array_set_size(finder->counted_for, index + 1);
	}
	counted_for = &g_array_index(finder->counted_for, uint32_t, index);
	XP_AT(finder->gaps, xp_gap, index)->samples += is_leaf ? samples : 0;
	XP_AT(finder->gaps, xp_gap, index)->stacks += *counted_for != number + 1 ? samples : 0;
	*counted_for = number + 1;
}

static int largest_first(const void *left, const void *right)
{
	const struct xp_gap *a = left, *b = right;

	if (a->samples != b->samples)
		return a->samples < b->samples ? 1 : -1;
	return (a->stacks < b->stacks) - (a->stacks > b->stacks);
}

GArray *xp_gaps_find(const struct xp_profile *profile, const struct xp_filter *filter, bool callers)
{
	struct finder finder = { .profile = profile,
				 .gaps = g_array_new(FALSE, FALSE, sizeof(struct xp_gap)),
				 .counted_for = g_array_new(FALSE, TRUE, sizeof(uint32_t)) };

	for (guint i = 0; i < profile->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(profile, i);

		if (filter && !xp_filter_keeps(filter, profile, stack))
			continue;
		if (!filter || xp_filter_keeps_frame(filter, stack->place))
			count(&finder, i, stack->place, true);
		for (uint32_t node = callers ? stack->caller : 0; node;
		     node = XP_NODE(profile, node)->parent)
			if (!filter ||
			    xp_filter_keeps_frame(filter, XP_NODE(profile, node)->location))
				count(&finder, i, XP_NODE(profile, node)->location, false);
	}
	g_array_unref(finder.counted_for);
	xp_interner_clear(&finder.known);
	g_array_sort(finder.gaps, largest_first);
	return finder.gaps;
}

const char *xp_gap_phrase(enum xp_gap_kind kind)
{
	return kind == XP_GAP_NAMES ? "are unresolved" :
	       kind == XP_GAP_LINES ? "have no source line" :
				      "may lack inlined calls";
}
