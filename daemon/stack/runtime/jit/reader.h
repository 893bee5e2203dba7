/* Reads a perf map or a jitdump as it grows, and says when each piece of code was announced. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_READER_H
#define XP_DAEMON_STACK_RUNTIME_JIT_READER_H

#include <glib.h>

#include "daemon/stack/runtime/jit/announcement.h"
#include "daemon/system/jit_files.h"

struct xp_jit_reader;

/* Returns false to stop the reading for good. `when` has only its times, monotonic, and flags. */
typedef bool xp_announcement_sink(void *user, const struct xp_announcement *code,
				  const struct xp_jit_info *when);

struct xp_jit_reader *xp_jit_reader_new(xp_announcement_sink *sink, void *user);
void xp_jit_reader_free(struct xp_jit_reader *reader);

/* Takes over all that the update owns. */
void xp_jit_reader_add_update(struct xp_jit_reader *reader, struct xp_jit_update *update);

/* Forgets when the file grew, which only matters once there are samples. */
void xp_jit_reader_merge_updates(struct xp_jit_reader *reader);

/* Reads what the updates tell of, at the cost of *budget. False if some is left unread. */
bool xp_jit_reader_read(struct xp_jit_reader *reader, uint64_t *budget, bool last);

/*
 * Whether some of the file will never be read: it is damaged, overwritten, cut short or refused by
 * the sink, or the `last` reading has left some. None of that was announced before *horizon.
 */
bool xp_jit_reader_horizon(const struct xp_jit_reader *reader, bool last,
			   struct xp_jit_info *horizon);

#endif
