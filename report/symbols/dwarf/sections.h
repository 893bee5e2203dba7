/* Readies the debug sections of a file for libdw, and gives their bytes. */
#ifndef XP_REPORT_SYMBOLS_DWARF_SECTIONS_H
#define XP_REPORT_SYMBOLS_DWARF_SECTIONS_H

#include "libbase/cursor.h"
#include "libbinary/binary.h"

/*
 * Decompresses the sections that lines and inlined calls need, and hides the others, which libdw
 * would read too.
 */
void xp_sections_prepare(const struct xp_binary *binary);

/* `name` is as in ".debug_line". Empty if it is absent. */
struct xp_cursor xp_sections_bytes(const struct xp_binary *binary, const char *name);

/* From libdw. `section` may be NULL. */
void xp_sections_hide(Elf_Scn *section);

/* Makes libdw see only these bytes as the section. */
void xp_sections_narrow(const struct xp_binary *binary, const char *name, struct xp_cursor bytes);

/* What is left of `bytes` from `offset` on. */
static inline struct xp_cursor xp_sections_from(struct xp_cursor bytes, uint64_t offset)
{
	xp_cursor_take(&bytes, offset);
	return bytes;
}

#endif
