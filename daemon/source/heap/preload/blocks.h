/* The sampled blocks of this process that are live, by their addresses. Zeroed, it is empty. */
#ifndef XP_DAEMON_SOURCE_HEAP_PRELOAD_BLOCKS_H
#define XP_DAEMON_SOURCE_HEAP_PRELOAD_BLOCKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	XP_FILTER_BITS = 16
};

struct xp_block_table;

struct xp_live_blocks {
	/* How many of them have each hash. A count that has reached its limit stays there. */
	_Atomic uint8_t filter[1 << XP_FILTER_BITS];
	struct xp_block_table *_Atomic table;
	_Atomic unsigned changes; /* odd while blocks move in the table */
	size_t count;
};

static inline size_t xp_block_hash(uintptr_t address, unsigned bits)
{
	return (size_t)((uint64_t)address * 0x9e3779b97f4a7c15 >> (64 - bits));
}

/* These two take no lock, and say false only if it is not there. The second is seldom wrong. */
static inline bool xp_live_blocks_may_have(struct xp_live_blocks *blocks, uintptr_t address)
{
	return atomic_load_explicit(&blocks->filter[xp_block_hash(address, XP_FILTER_BITS)],
				    memory_order_relaxed);
}

bool xp_live_blocks_seem_to_have(struct xp_live_blocks *blocks, uintptr_t address);

/* The rest are for one thread at a time. This one is false if memory is short. */
bool xp_live_blocks_make_room(struct xp_live_blocks *blocks);
void xp_live_blocks_add(struct xp_live_blocks *blocks, uintptr_t address, uint64_t number);

/* Returns its number, or 0 if it is not there. */
uint64_t xp_live_blocks_remove(struct xp_live_blocks *blocks, uintptr_t address);

#endif
