/* Arithmetic on signed sample weights. */
#ifndef XP_BASE_WEIGHT_H
#define XP_BASE_WEIGHT_H

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t xp_weight_size(int64_t weight)
{
	return weight < 0 ? -(uint64_t)weight : (uint64_t)weight;
}

/* Adds to *sum. On overflow it stays at the nearest limit and the result is false. */
static inline bool xp_weight_add(int64_t *sum, int64_t weight)
{
	if (!__builtin_add_overflow(*sum, weight, sum))
		return true;
	*sum = weight < 0 ? INT64_MIN : INT64_MAX;
	return false;
}

#endif
