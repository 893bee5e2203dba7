/* The generated code that a process has now, by address, and which parts of it were sampled. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_SPACE_H
#define XP_DAEMON_STACK_RUNTIME_JIT_SPACE_H

#include "daemon/stack/runtime/jit/announcement.h"
#include "libsession/format.h"

struct xp_jit_space;

/* Takes what belongs in the session. `load` is left to it. */
typedef void xp_jit_sink(void *user, const struct xp_jit_info *code);

struct xp_jit_space *xp_jit_space_new(xp_jit_sink *sink, void *user);
void xp_jit_space_free(struct xp_jit_space *space);

/* Passes on the code round an address, once in each segment, and from now on any that comes there.
 */
void xp_jit_space_sample(struct xp_jit_space *space, uint64_t address, uint32_t segment);

/* Adds code in place of what it overlaps, unless it is known already. `when` gives its times and
 * flags. */
void xp_jit_space_add(struct xp_jit_space *space, const struct xp_announcement *code,
		      const struct xp_jit_info *when, uint32_t segment);

/* The memory that it takes, roughly. */
size_t xp_jit_space_bytes(const struct xp_jit_space *space);

#endif
