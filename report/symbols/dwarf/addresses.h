/* The sampled addresses that lie in one unit of DWARF, and where their answers go. */
#ifndef XP_REPORT_SYMBOLS_DWARF_ADDRESSES_H
#define XP_REPORT_SYMBOLS_DWARF_ADDRESSES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "report/model/compare.h"
struct xp_addresses {
	const uint64_t *sorted;
	size_t count;
	/* A linker leaves the DWARF of code that it has dropped, at addresses from 0. */
	uint64_t code_start;
	bool are_entries; /* see struct xp_origins */
};

/* The index of the first one from `start` on; `count` if that is the start of dropped code. */
static inline size_t xp_addresses_from(const struct xp_addresses *addresses, uint64_t start)
{
	if (start < addresses->code_start)
		return addresses->count;
	return xp_first_from(addresses->sorted, addresses->count, sizeof(*addresses->sorted),
			     start);
}

#endif
