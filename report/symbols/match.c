#include "report/symbols/match.h"

#include <glib.h>
#include <string.h>

void xp_matches_init(struct xp_matches *matches, const uint64_t *addresses, size_t count)
{
	*matches = (struct xp_matches){ addresses, count, g_new0(struct xp_range, count),
					g_new0(struct xp_range, count) };
}

void xp_matches_clear(struct xp_matches *matches)
{
	g_clear_pointer(&matches->holding, g_free);
	g_clear_pointer(&matches->preceding, g_free);
}

static bool is_better(const struct xp_range *range, const struct xp_range *than)
{
	if (!than->found || range->start != than->start)
		return !than->found || range->start > than->start;
	if (range->rank != than->rank)
		return range->rank < than->rank;
	return g_strcmp0(range->name, than->name) < 0;
}

void xp_matches_offer(struct xp_matches *matches, struct xp_range range)
{
	const uint64_t *addresses = matches->addresses;
	size_t at = 0;

	if (!matches->count || addresses[matches->count - 1] < range.start)
		return;
	/* Without a branch: the ranges come in no order, so it could not be predicted. */
	for (size_t left = matches->count; left > 1; left -= left / 2)
		at += addresses[at + left / 2 - 1] < range.start ? left / 2 : 0;
	range.found = true;
	if (is_better(&range, &matches->preceding[at]))
		matches->preceding[at] = range;
	for (; at < matches->count && addresses[at] - range.start < range.size; at++)
		if (is_better(&range, &matches->holding[at]))
			matches->holding[at] = range;
}

void xp_matches_settle(struct xp_matches *matches)
{
	for (size_t i = 1; i < matches->count; i++)
		if (!matches->preceding[i].found)
			matches->preceding[i] = matches->preceding[i - 1];
}

bool xp_matches_all_held(const struct xp_matches *matches)
{
	for (size_t i = 0; i < matches->count; i++)
		if (!matches->holding[i].found)
			return false;
	return true;
}
