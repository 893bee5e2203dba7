/* V8's tables that lead from an offset in bytecode or in instructions to a place in the source. */
#ifndef XP_DAEMON_STACK_RUNTIME_V8_POSITIONS_H
#define XP_DAEMON_STACK_RUNTIME_V8_POSITIONS_H

#include "daemon/stack/runtime/v8/layout.h"

/* It holds from its offset up to the next one's. */
struct xp_v8_position {
	uint32_t offset;
	int32_t source;	   /* in characters from the start of the script; -1 if it is unknown */
	uint32_t inlining; /* the number of the inlined call that it is in, from 1; or 0 */
};

/* One as V8 packs it into a word. */
struct xp_v8_position xp_v8_position_unpack(uint64_t word);

/* These return an array of them, or NULL if a table is NULL, empty or corrupt. */
GArray *xp_v8_positions_decode(GBytes *table);
GArray *xp_v8_positions_of_optimized(GBytes *table);

/* Baseline code has a table of its size for each bytecode, and `positions` are the bytecode's. */
GArray *xp_v8_positions_of_baseline(const struct xp_v8_layout *layout, GBytes *sizes,
				    GBytes *bytecode, const GArray *positions);

/* `positions` may be NULL. */
struct xp_v8_position xp_v8_position_at(const GArray *positions, uint64_t offset);

static inline size_t xp_v8_positions_bytes(const GArray *positions)
{
	return positions ? 2 * sizeof(struct xp_v8_position) * positions->len : 0;
}

#endif
