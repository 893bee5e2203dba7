/* Finds the inlined calls that hold some addresses, in one pass over a unit. */
#ifndef XP_REPORT_SYMBOLS_DWARF_INLINES_H
#define XP_REPORT_SYMBOLS_DWARF_INLINES_H

#include "report/symbols/dwarf/line_table.h"
#include "report/symbols/dwarf/split_ranges.h"

/* The function of the source that some code was compiled from, whatever its clones are called. */
struct xp_declaration {
	const char *symbol;	 /* NULL if unknown */
	uint32_t first_line;	 /* 0 if unknown */
	uint16_t gcc_release;	 /* that compiled it; 0 for another compiler */
	bool lacks_linkage_name; /* so `symbol` is its name in the source */
	bool is_go;
};

struct xp_inline_query {
	const struct xp_addresses *addresses;
	const struct xp_split_ranges *split; /* NULL unless the unit is split */
	struct xp_line_table *table;	     /* may be NULL */
	GStringChunk *strings;
	GArray *calls;			/* struct xp_inlined_call: gains those that are found */
	uint32_t *innermost;		/* for each address, zeroed: its call, plus 1 */
	struct xp_declaration *holders; /* for each address, zeroed; or NULL */
};

void xp_inlines_find(const struct xp_inline_query *query, Dwarf_Die *root);

#endif
