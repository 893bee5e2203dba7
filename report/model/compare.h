/* Comparisons for sorting, and a search of what they have sorted. */
#ifndef XP_REPORT_MODEL_COMPARE_H
#define XP_REPORT_MODEL_COMPARE_H

#include <stddef.h>

#include "libbase/interner.h"

#define XP_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* The first that is not 0. */
static inline int xp_first_order(const int *orders, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (orders[i])
			return orders[i];
	return 0;
}

/* Of two uint64_t, or of two structs that start with one. */
static inline int xp_by_value(const void *left, const void *right)
{
	return XP_ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Among items in that order: the index of the first that is `value` or more, or else `count`. */
static inline size_t xp_first_from(const void *items, size_t count, size_t size, uint64_t value)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (*(const uint64_t *)((const char *)items + middle * size) < value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static inline int xp_by_key(const void *left, const void *right)
{
	const struct xp_key *a = left, *b = right;

	return a->a != b->a ? XP_ORDER(a->a, b->a) : XP_ORDER(a->b, b->b);
}

#endif
