/* Which bytes to show as the code of the functions at some addresses. */
#ifndef XP_REPORT_SYMBOLS_EXTENTS_H
#define XP_REPORT_SYMBOLS_EXTENTS_H

#include "report/symbols/elf_names.h"

/* As xp_elf_names(), but a found range holds its address and is fit to be read. For g_free(). */
struct xp_range *xp_extents_find(struct xp_object *object, const uint64_t *elf_vaddrs, size_t count,
				 GStringChunk *strings);

#endif
