#include "report/model/heap.h"

#include "report/model/compare.h"

static bool is_allocator(const struct xp_function *function)
{
	static GRegex *pattern;

	if (!pattern)
		pattern = g_regex_new("^_Zn[wa]|__(rdl|rust)_(re)?alloc(_zeroed)?$", G_REGEX_RAW, 0,
				      NULL);
	return g_regex_match(pattern, function->symbol, 0, NULL);
}

void xp_heap_select(struct xp_selection *selection, bool trims)
{
	GArray *stacks = xp_selection_unshare(selection, &selection->stacks);
	g_autofree bool *allocates = g_new0(bool, selection->functions->len);
	guint kept = 0;

	trims &= selection->functions->len > 0;
	for (guint i = 0; trims && i < selection->functions->len; i++)
		allocates[i] = is_allocator(XP_FUNCTION(selection, i));
	for (guint i = 0; i < stacks->len; i++) {
		struct xp_stack stack = *XP_STACK(selection, i);

		while (trims && stack.caller &&
		       xp_event_is_heap(&XP_EVENT(selection, stack.event)->info) &&
		       allocates[XP_PLACE(selection, stack.place)->function])
			xp_stack_drop_leaf(selection, &stack);
		if (!xp_sum_is_empty(&stack.sum))
			*XP_AT(stacks, xp_stack, kept++) = stack;
	}
	g_array_set_size(stacks, kept);
}

GArray *xp_heap_levels(const struct xp_profile *profile, const struct xp_filter *filter)
{
	GArray *levels = g_array_new(FALSE, FALSE, sizeof(struct xp_heap_level));
	int64_t bytes = 0;
	guint kept = 0;

	for (guint i = 0; i < profile->heap_changes->len; i++) {
		const struct xp_heap_change *change = XP_AT(profile->heap_changes, xp_heap_change,
							    i);

		if (filter->context[change->context])
			g_array_append_vals(
				levels, &(struct xp_heap_level){ change->unix_ns, change->bytes },
				1);
	}
	g_array_sort(levels, xp_by_value);
	for (guint i = 0; i < levels->len; i++) {
		struct xp_heap_level level = *XP_AT(levels, xp_heap_level, i);

		xp_weight_add(&bytes, level.bytes);
		kept -= kept && XP_AT(levels, xp_heap_level, kept - 1)->unix_ns == level.unix_ns;
		*XP_AT(levels, xp_heap_level, kept++) = (struct xp_heap_level){ level.unix_ns,
										bytes };
	}
	return g_array_set_size(levels, kept);
}

struct xp_heap_level xp_heap_peak(const GArray *levels, struct xp_window window)
{
	const struct xp_heap_level *all = XP_READ(levels, xp_heap_level, 0);
	size_t first = xp_first_from(all, levels->len, sizeof(*all), window.since);
	struct xp_heap_level peak = { window.since, first ? all[first - 1].bytes : 0 };

	for (size_t i = first; i < levels->len && all[i].unix_ns < xp_window_end(&window); i++)
		if (all[i].bytes > peak.bytes)
			peak = all[i];
	return peak;
}
