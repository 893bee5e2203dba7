/*
 * Does all that is slow, on threads of its own, so that the rings keep being drained: one
 * writes the session, and another is the copier's.
 * Its functions are for the draining thread, and only two of them wait.
 */
#ifndef XP_DAEMON_STORE_WRITER_THREAD_H
#define XP_DAEMON_STORE_WRITER_THREAD_H

#include "daemon/settings.h"
#include "daemon/stack/runtimes.h"
#include "daemon/store/batch.h"
#include "libprocess/priority.h"
#include "libsession/cache.h"
#include "libsession/store.h"

struct xp_writer_thread;

/* All of it is borrowed until xp_writer_thread_free(). */
struct xp_writer_thread_setup {
	struct xp_store *store;
	struct xp_cache *cache; /* may be NULL */
	const struct xp_settings *settings;
	struct xp_runtimes *runtimes;
	struct xp_priority priority; /* that its threads step back to */
	struct xp_run_info run;
	const struct xp_event_info *events;
	size_t event_count;
	const GArray *metrics; /* struct xp_metric_info; may be NULL */
	const GArray *notes;   /* struct xp_note; may be NULL */
	uint64_t max_bytes, max_age_ns;
	int status_fd; /* of the status file, if the settings have one */
};

struct xp_writer_thread_status {
	uint64_t bytes;
	uint64_t open_bytes; /* that the open segment takes of the disk */
	uint64_t dropped;    /* samples */
	uint64_t dropped_ends[XP_WALK_END_COUNT];
	bool failed;	    /* at some time */
	bool orphaned;	    /* the status file is gone, so nobody could find the daemon */
	bool needs_segment; /* the last one could not be started */
};

/* Unless it is a daemon's, tries whether a segment can be written, outside the session. */
int xp_writer_thread_new(const struct xp_writer_thread_setup *setup,
			 struct xp_writer_thread **result, struct xp_error *err);

/* Puts the first segment into the session, with the time at which the recording has started. */
void xp_writer_thread_commit(struct xp_writer_thread *thread, uint64_t started_unix_ns);

/* Before the commit, in the place of a batch: lets the runtimes take in what they have flushed. */
void xp_writer_thread_skip_batch(struct xp_writer_thread *thread);

/* For a daemon, before all other work: starts a segment. A full disk is no failure. */
int xp_writer_thread_commit_now(struct xp_writer_thread *thread,
				const struct xp_daemon_status *status, struct xp_error *err);

/* Fills in what it knows of the disk, and writes the status file. The strings must last. */
void xp_writer_thread_add_daemon_status(struct xp_writer_thread *thread,
					const struct xp_daemon_status *status);

void xp_writer_thread_add_image(struct xp_writer_thread *thread, uint32_t id,
				struct xp_image *image);

/* Takes over the batch. */
void xp_writer_thread_add_batch(struct xp_writer_thread *thread, struct xp_batch *batch);

/* Waits until little is left to write, for a source that is faster than the disk. */
void xp_writer_thread_catch_up(struct xp_writer_thread *thread);

struct xp_writer_thread_status xp_writer_thread_status(struct xp_writer_thread *thread);

/* The next thing that the user should hear of, to be freed with g_free(); or NULL. */
char *xp_writer_thread_next_warning(struct xp_writer_thread *thread);

/* Waits for all the work. Only the two functions above may follow. */
void xp_writer_thread_finish(struct xp_writer_thread *thread);
void xp_writer_thread_free(struct xp_writer_thread *thread);

#endif
