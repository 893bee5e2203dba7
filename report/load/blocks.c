#include "report/load/blocks.h"

#include <math.h>

#include "libbase/clock.h"
#include "report/model/compare.h"

/* Two segments' slices need not be in step, so a free may be so far off about its allocation. */
#define SKEW_NS (2 * XP_MS)

void xp_blocks_note_change(struct xp_interner *index, struct xp_profile *profile,
			   struct xp_heap_change change)
{
	uint32_t number = xp_intern(index, change.unix_ns, change.context);

	if (number == profile->heap_changes->len)
		g_array_append_val(profile->heap_changes, change);
	else
		xp_weight_add(&XP_AT(profile->heap_changes, xp_heap_change, number)->bytes,
			      change.bytes);
}

static int by_stack_and_time(const void *left, const void *right)
{
	const struct xp_occurrence *a = left, *b = right;

	return a->stack != b->stack ? XP_ORDER(a->stack, b->stack) :
				      XP_ORDER(a->time.since, b->time.since);
}

static bool undoes(const struct xp_occurrence *occurrence)
{
	return (int32_t)occurrence->count < 0;
}

static void settle_trace(struct xp_profile *profile)
{
	GArray *trace = profile->trace;
	struct xp_occurrence *all = XP_AT(trace, xp_occurrence, 0);
	guint kept = 0;

	g_array_sort(trace, by_stack_and_time);
	for (guint i = 0; i < trace->len; i++) {
		struct xp_occurrence *last = kept ? &all[kept - 1] : NULL;

		if (!last || last->stack != all[i].stack ||
		    !xp_event_is_heap(
			    &XP_EVENT(profile, XP_STACK(profile, last->stack)->event)->info) ||
		    all[i].time.since - last->time.since >
			    (undoes(last) || undoes(&all[i]) ? SKEW_NS : 0)) {
			all[kept++] = all[i];
			continue;
		}
		last->count += all[i].count;
		last->weight += all[i].weight;
		kept -= !last->count && last->weight == 0;
	}
	g_array_set_size(trace, kept);
	for (guint i = 0; i < kept; i++)
		all[i].count = undoes(&all[i]) ? -all[i].count : all[i].count;
}

/* An allocation may be in a damaged file, or just outside the window. Its free is then a loss. */
void xp_blocks_settle(struct xp_profile *profile)
{
	if (!xp_profile_has_heap(profile))
		return;
	if (profile->trace->len)
		settle_trace(profile);
	for (guint i = 0; i < profile->stacks->len; i++) {
		struct xp_sum *sum = &XP_AT(profile->stacks, xp_stack, i)->sum;

		if (!sum->count && !sum->weight)
			*sum = (struct xp_sum){ 0 };
		if ((int64_t)sum->count < 0)
			sum->count = -sum->count;
		sum->gross = fabs(sum->gross);
		sum->spread.variance = fabs(sum->spread.variance);
	}
}
