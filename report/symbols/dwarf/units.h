/* The DWARF of an object: takes addresses to their units, and those to lines and inlined calls. */
#ifndef XP_REPORT_SYMBOLS_DWARF_UNITS_H
#define XP_REPORT_SYMBOLS_DWARF_UNITS_H

#include "report/symbols/binary/object.h"
#include "report/symbols/dwarf/inlines.h"

struct xp_units;

/* What is known of some addresses. The arrays have an element for each. */
struct xp_origins {
	struct xp_source_position *sources; /* zeroed */
	uint32_t *innermost;		    /* zeroed; see xp_inline_query. NULL for lines alone. */
	struct xp_declaration *holders;	    /* zeroed, and only with `innermost`; or NULL */
	uint32_t *discriminators; /* zeroed: they tell the blocks of a line apart; or NULL */
	GArray *calls;
	GStringChunk *strings;
	const char *problem; /* set if some of the DWARF is missing */
	bool are_entries;    /* they start functions, and get the line on which each opens */
};

/* Borrows the object, for which it may be called once. NULL if that has no DWARF. */
struct xp_units *xp_units_open(struct xp_object *object);
void xp_units_close(struct xp_units *units);

void xp_units_find(struct xp_units *units, const uint64_t *sorted, size_t count,
		   struct xp_origins *origins);

#endif
