/* Reads a perf map or a jitdump as it grows, and says when each piece of code was announced. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_TAIL_H
#define XP_DAEMON_STACK_RUNTIME_JIT_TAIL_H

#include <glib.h>

#include "daemon/stack/runtime/jit/announcement.h"
#include "daemon/stack/runtime/jit/growth.h"

struct xp_jit_tail;

/* Returns false to stop the reading for good. `when` has only its times, monotonic, and flags. */
typedef bool xp_announcement_sink(void *user, const struct xp_announcement *code,
				  const struct xp_jit_info *when);

struct xp_jit_tail *xp_jit_tail_new(xp_announcement_sink *sink, void *user);
void xp_jit_tail_free(struct xp_jit_tail *tail);

/* Takes over all that it owns. */
void xp_jit_tail_note(struct xp_jit_tail *tail, struct xp_jit_growth *growth);

/* Forgets when the file grew, which only matters once there are samples. */
void xp_jit_tail_blur(struct xp_jit_tail *tail);

/* Reads what has been noted, taking each byte from *budget. False if something is left unread. */
bool xp_jit_tail_read(struct xp_jit_tail *tail, uint64_t *budget, bool last);

/* The file is damaged or overwritten, or the sink has refused it. */
bool xp_jit_tail_is_broken(const struct xp_jit_tail *tail);

/* It is a jitdump, and what has been read ends inside a record. */
bool xp_jit_tail_is_cut(const struct xp_jit_tail *tail);

/* Nothing that is still unread was announced before this. */
uint64_t xp_jit_tail_horizon(const struct xp_jit_tail *tail);

#endif
