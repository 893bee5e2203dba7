/* Decides what each address of an ELF file is called, or that it has no name. */
#ifndef XP_REPORT_SYMBOLS_ELF_NAMES_H
#define XP_REPORT_SYMBOLS_ELF_NAMES_H

#include "report/symbols/binary/match.h"
#include "report/symbols/binary/object.h"

/*
 * Sets functions[i] for each of the sorted `elf_vaddrs`: with a name (copied to `strings`) if a
 * symbol certainly covers it; nameless if only its function's bounds are known; else not found.
 */
void xp_elf_names(struct xp_object *object, const uint64_t *elf_vaddrs, size_t count,
		  GStringChunk *strings, struct xp_range *functions);

#endif
