/*
 * Which allocations are sampled. Marks fall on the bytes that a thread allocates, at random and
 * `mean` bytes apart on average. A block is sampled if one falls on it. With a mean of 1, all are.
 */
#ifndef XP_DAEMON_SOURCE_HEAP_CHANCE_H
#define XP_DAEMON_SOURCE_HEAP_CHANCE_H

#include <math.h>
#include <stdint.h>

/* The bytes to the next mark. *state may start as any number; the generator is SplitMix64. */
static inline uint64_t xp_heap_draw(uint64_t *state, uint64_t mean)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15;

	if (mean == 1)
		return 1;
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return 1 +
	       (uint64_t)(-log((double)((bits ^ bits >> 31) >> 11 | 1) * 0x1p-53) * (double)mean);
}

/* The bytes that a sampled block stands for: its size over its chance. */
static inline int64_t xp_heap_weight(uint64_t size, uint64_t mean)
{
	return mean == 1 || !size ? (int64_t)size :
				    llround((double)size / -expm1(-(double)size / (double)mean));
}

#endif
