#include "report/symbols/binary/match.h"

#include <elf.h>
#include <glib.h>
#include <string.h>

/* The public name wins: malloc over __libc_malloc, free over cfree, strchr over index. */
uint32_t xp_alias_rank(const char *name, unsigned binding, bool outdated)
{
	uint32_t underscores = 0;

	while (underscores < 3 && name[underscores] == '_')
		underscores++;
	return (uint32_t)(binding == STB_LOCAL) << 22 | underscores << 20 |
	       (uint32_t)outdated << 19 | (uint32_t)(binding == STB_WEAK) << 18 |
	       (uint32_t)MIN(strcspn(name, "@"), 0x3ffff);
}

static uint64_t stretch_of(const struct xp_matches *matches, uint64_t address)
{
	return (address - MIN(address, matches->addresses[0])) >> matches->shift;
}

void xp_matches_init(struct xp_matches *matches, const uint64_t *addresses, size_t count)
{
	*matches = (struct xp_matches){ .addresses = addresses,
					.count = count,
					.kept = g_array_new(FALSE, FALSE, sizeof(struct xp_range)),
					.holding = g_new0(uint32_t, count),
					.preceding = g_new0(uint32_t, count),
					.first_in = g_new(uint32_t, count + 2) };
	g_array_append_vals(matches->kept, &(struct xp_range){ 0 }, 1);
	while (count && stretch_of(matches, addresses[count - 1]) > count)
		matches->shift++;
	for (uint32_t stretch = 0, at = 0; stretch < count + 2; stretch++) {
		while (at + 1 < count && stretch_of(matches, addresses[at]) < stretch)
			at++;
		matches->first_in[stretch] = at;
	}
}

void xp_matches_clear(struct xp_matches *matches)
{
	g_clear_pointer(&matches->kept, g_array_unref);
	g_clear_pointer(&matches->holding, g_free);
	g_clear_pointer(&matches->first_in, g_free);
	g_clear_pointer(&matches->preceding, g_free);
	g_clear_pointer(&matches->outranked, g_array_unref);
}

static bool is_better(const struct xp_range *range, const struct xp_range *than)
{
	if (!than->found || range->start != than->start)
		return !than->found || range->start > than->start;
	if (range->rank != than->rank)
		return range->rank < than->rank;
	return g_strcmp0(range->name, than->name) < 0;
}

/* Returns the range's index. `kept` is what an earlier call returned for this range, or 0. */
static uint32_t keep(struct xp_matches *matches, const struct xp_range *range, uint32_t kept)
{
	return kept ? kept : g_array_append_vals(matches->kept, range, 1)->len - 1;
}

/* The index of the first address at or after `start`; `count` if there is none. */
static size_t first_from(const struct xp_matches *matches, uint64_t start)
{
	const uint64_t *addresses = matches->addresses;
	const uint32_t *first;
	size_t at;

	if (!matches->count || addresses[matches->count - 1] < start)
		return matches->count;
	first = &matches->first_in[stretch_of(matches, start)];
	at = first[0];
	/* Without a branch: the ranges come in no order, so it could not be predicted. */
	for (size_t left = first[1] - first[0] + 1; left > 1; left -= left / 2)
		at += addresses[at + left / 2 - 1] < start ? left / 2 : 0;
	return at;
}

/* Returns the range's index, or 0 if another one precedes the address more closely. */
static uint32_t offer_as_preceding(struct xp_matches *matches, size_t at,
				   const struct xp_range *range)
{
	uint32_t *index = &matches->preceding[at];
	struct xp_range *old = &g_array_index(matches->kept, struct xp_range, *index);

	if (!is_better(range, old))
		return 0;
	/* Nothing else refers to one that holds no address, and most are such. */
	if (old->found && matches->addresses[at] - old->start >= old->size)
		*old = *range;
	else
		*index = keep(matches, range, 0);
	return *index;
}

bool xp_matches_pass_over(struct xp_matches *matches, uint64_t start, uint64_t size)
{
	size_t at = first_from(matches, start);

	if (at == matches->count)
		return true;
	if (!size || matches->addresses[at] - start < size)
		return false;
	offer_as_preceding(matches, at, &(struct xp_range){ start, size, .found = true });
	return true;
}

void xp_matches_offer(struct xp_matches *matches, struct xp_range range)
{
	const uint64_t *addresses = matches->addresses;
	const struct xp_range *rival;
	size_t at = first_from(matches, range.start);
	uint32_t kept;

	if (at == matches->count)
		return;
	range.found = true;
	kept = offer_as_preceding(matches, at, &range);
	rival = xp_matches_holding(matches, at);
	if (matches->outranked && addresses[at] - range.start < range.size && rival->found &&
	    rival->start == range.start)
		g_array_append_vals(matches->outranked, is_better(&range, rival) ? rival : &range,
				    1);
	for (; at < matches->count && addresses[at] - range.start < range.size; at++)
		if (is_better(&range, xp_matches_holding(matches, at)))
			matches->holding[at] = kept = keep(matches, &range, kept);
}

void xp_matches_settle(struct xp_matches *matches)
{
	for (size_t i = 1; i < matches->count; i++)
		if (!matches->preceding[i])
			matches->preceding[i] = matches->preceding[i - 1];
}

bool xp_matches_all_held(const struct xp_matches *matches)
{
	for (size_t i = 0; i < matches->count; i++)
		if (!matches->holding[i])
			return false;
	return true;
}
