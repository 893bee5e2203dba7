/* The kernel's symbol table. One thread at a time. */
#ifndef XP_DAEMON_SYSTEM_LIVE_KALLSYMS_H
#define XP_DAEMON_SYSTEM_LIVE_KALLSYMS_H

#include <glib.h>

#include "libsession/cache.h"
#include "libsession/format.h"

struct xp_kallsyms;

enum xp_kallsyms_part {
	XP_KALLSYMS_CORE,
	XP_KALLSYMS_MODULES,
};

/* From text as in /proc/kallsyms, which it overwrites. NULL if that shows no addresses. */
struct xp_kallsyms *xp_kallsyms_parse(char *text, enum xp_kallsyms_part part);

/*
 * From the running kernel. Reading /proc/kallsyms takes longer than a short recording, so the
 * core part, which holds for a whole boot, goes through `cache` unless that is NULL.
 */
struct xp_kallsyms *xp_kallsyms_load(enum xp_kallsyms_part part, struct xp_cache *cache);

/* The address of a symbol in a file such as /proc/kallsyms; 0 if it is missing or hidden. */
uint64_t xp_kallsyms_address(const char *path, const char *name);

/* Of the running kernel, or of its module `name`, in hex; NULL if it is unknown. */
char *xp_kallsyms_build_id(const char *name);

void xp_kallsyms_free(struct xp_kallsyms *table);

void xp_kallsyms_bounds(const struct xp_kallsyms *table, uint64_t *start, uint64_t *end);

/*
 * Fills in the start, size and name (borrowed) of the function at `address`, provided that it
 * belongs to `module`: "[name]", or "" for the core.
 */
bool xp_kallsyms_find(const struct xp_kallsyms *table, uint64_t address, const char *module,
		      struct xp_symbol_info *symbol);

#endif
