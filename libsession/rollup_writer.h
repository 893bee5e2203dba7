/* Writes the rollups that rollup.h describes. That takes seconds, so it has a thread of its own. */
#ifndef XP_SESSION_ROLLUP_WRITER_H
#define XP_SESSION_ROLLUP_WRITER_H

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed struct is at rest. Its callers are of one thread. */
struct xp_rollup_writer {
	GPtrArray *segments;
	uint64_t part, samples;
	GThread *thread;
	atomic_bool done;
};

/*
 * Comes when the last segment of `current`, that `part` of its recording, has closed. `samples` are
 * the whole recording's. It writes nothing where that would gain little, or where it cannot.
 */
void xp_rollup_writer_start(struct xp_rollup_writer *writer, int dir_fd, uint64_t part,
			    uint64_t samples);

/* True, once, when the work that was started is over. The last call must wait. */
bool xp_rollup_writer_finish(struct xp_rollup_writer *writer, bool wait);

#endif
