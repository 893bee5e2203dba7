/* The generated code that a process has now, by address, and which parts of it were sampled. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_CODE_MAP_H
#define XP_DAEMON_STACK_RUNTIME_JIT_CODE_MAP_H

#include "daemon/stack/runtime/jit/announcement.h"
#include "libsession/format.h"

struct xp_jit_code_map;

/* Takes what belongs in the session. `load` is left to it. */
typedef void xp_jit_sink(void *user, const struct xp_jit_info *code);

/* For as long as it lives, *bytes includes the memory that it takes, roughly. */
struct xp_jit_code_map *xp_jit_code_map_new(xp_jit_sink *sink, void *user, size_t *bytes);
void xp_jit_code_map_free(struct xp_jit_code_map *map);

/*
 * Code that may have been announced before that time is kept when other code replaces it, and
 * passed on with that, since a forked child may still have it. An address keeps only its latest
 * few.
 */
void xp_jit_code_map_keep(struct xp_jit_code_map *map, uint64_t until_ns);

/* Passes on the code near an address, once in each segment, and later any that replaces it. */
void xp_jit_code_map_sample(struct xp_jit_code_map *map, uint64_t address, uint32_t segment);

/* Adds code in place of what it overlaps, unless it is known. `when` has its times and flags. */
void xp_jit_code_map_add(struct xp_jit_code_map *map, const struct xp_announcement *code,
			 const struct xp_jit_info *when, uint32_t segment);

#endif
