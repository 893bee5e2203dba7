/*
 * Split DWARF: finds a skeleton's unit in its .dwo file or in a package. libdw looks only beside
 * the file that it reads, which here is a copy, and knows packages only from 0.191.
 */
#ifndef XP_REPORT_SYMBOLS_DWARF_SPLIT_H
#define XP_REPORT_SYMBOLS_DWARF_SPLIT_H

#include <elfutils/libdw.h>

#include "report/symbols/binary/object.h"
#include "report/symbols/dwarf/split_ranges.h"

struct xp_split;

/* Borrows both: the object, and the file with its skeletons. */
struct xp_split *xp_split_new(struct xp_object *object, const struct xp_binary *skeletons);
void xp_split_free(struct xp_split *split);

/* Gives the unit's root, and what its addresses are read with; both valid until the next call. */
bool xp_split_find(struct xp_split *split, Dwarf_Die *skeleton, Dwarf_Die *root,
		   struct xp_split_ranges *ranges);

#endif
