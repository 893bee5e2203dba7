/* Where code came from: the source line and the inlined calls of each address. */
#ifndef XP_REPORT_SYMBOLS_ORIGINS_H
#define XP_REPORT_SYMBOLS_ORIGINS_H

#include "report/symbols/dwarf/units.h"

#define XP_NO_DWARF "it has no DWARF; build it with -g, or install its debug symbols"

/* From the units, which may be NULL, or else from Go's own table. */
void xp_origins_find(const struct xp_object *object, struct xp_units *units, const uint64_t *sorted,
		     size_t count, struct xp_origins *origins);

#endif
