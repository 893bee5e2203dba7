/*
 * One unit's table of source lines. libdw merges a unit's sequences by address, which mixes the
 * lines of code that the linker dropped into those of real code; and it keeps every row. This runs
 * the program once, and keeps only the rows of the sampled addresses.
 */
#ifndef XP_REPORT_SYMBOLS_DWARF_LINE_TABLE_H
#define XP_REPORT_SYMBOLS_DWARF_LINE_TABLE_H

#include "libbase/cursor.h"
#include "report/model/profile.h"
#include "report/symbols/dwarf/addresses.h"

struct xp_line_table;

struct xp_line_sections {
	struct xp_cursor line, line_str, str;
	bool big_endian;
};

/* Borrows all. `compile_dir` may be NULL. NULL if the header is malformed. */
struct xp_line_table *xp_line_table_open(const struct xp_line_sections *sections, uint64_t offset,
					 const char *compile_dir, GStringChunk *strings);
void xp_line_table_close(struct xp_line_table *table);

/* The path of a file by its number, in `strings`; or NULL. */
const char *xp_line_table_file(struct xp_line_table *table, uint64_t number);

/* Sets element i for each of the addresses that the table covers. The last may be NULL. */
void xp_line_table_find(struct xp_line_table *table, const struct xp_addresses *addresses,
			struct xp_source_position *sources, uint32_t *discriminators);

#endif
