/* What gprof makes of a binary. It credits code that it has no symbol for to the symbol before. */
#ifndef XP_REPORT_EXPORT_GPROF_H
#define XP_REPORT_EXPORT_GPROF_H

#include "report/symbols/binary/object.h"

struct xp_gprof {
	char *file;	 /* to give it; NULL if no file with a symbol table is at hand */
	GArray *symbols; /* struct xp_key: the start and end of those that it takes, in order */
};

void xp_gprof_init(struct xp_gprof *gprof, struct xp_object *object);

/* Whether it would give an address to `function`, which holds that. */
bool xp_gprof_names(const struct xp_gprof *gprof, const struct xp_function *function,
		    uint64_t elf_vaddr);

bool xp_gprof_starts_function(const struct xp_gprof *gprof, uint64_t elf_vaddr);

#endif
