/* The addresses of a split unit's entries, which lie partly in the file of its skeleton. */
#ifndef XP_REPORT_SYMBOLS_DWARF_SPLIT_RANGES_H
#define XP_REPORT_SYMBOLS_DWARF_SPLIT_RANGES_H

#include <elfutils/libdw.h>

#include "libbase/cursor.h"
#include "libbinary/binary.h"

struct xp_split_ranges {
	struct xp_cursor info, addresses, lists;
	uint64_t base;
	Dwarf_Half version;
	uint8_t address_size, offset_size;
	bool big_endian;
};

typedef void xp_range_sink(void *user, uint64_t start, uint64_t end);

void xp_split_ranges_init(struct xp_split_ranges *ranges, const struct xp_binary *skeletons,
			  Dwarf_Die *skeleton, const struct xp_binary *file);

void xp_split_ranges_each(const struct xp_split_ranges *ranges, Dwarf_Die *die, xp_range_sink *sink,
			  void *user);

#endif
