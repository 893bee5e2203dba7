/*
 * Does all that is slow, on threads of its own, so that the rings keep being drained: one
 * writes the session, and another is the copier's.
 * Its functions are for the draining thread, and only two of them wait.
 */
#ifndef XP_SCRIBE_H
#define XP_SCRIBE_H

#include "daemon/batch.h"
#include "daemon/kernel.h"
#include "daemon/priority.h"
#include "libsession/cache.h"
#include "libsession/store.h"

struct xp_scribe;

/* All of it is borrowed until xp_scribe_free(). */
struct xp_scribe_setup {
	struct xp_store *store;
	struct xp_cache *cache; /* may be NULL */
	struct xp_kernel *kernel;
	struct xp_priority priority; /* that its threads step back to */
	struct xp_run_info run;
	const struct xp_event_info *events;
	size_t event_count;
	const GArray *metrics; /* struct xp_metric_info */
	const GArray *notes;   /* struct xp_note; may be NULL */
	uint64_t max_bytes, max_age_ns;
	int pulse_fd; /* of the status file, or -1 */
};

struct xp_scribe_status {
	uint64_t bytes;
	uint64_t open_bytes; /* that the open segment takes of the disk */
	uint64_t dropped;    /* samples */
	uint64_t dropped_ends[XP_WALK_END_COUNT];
	bool failed;	    /* at some time */
	bool orphaned;	    /* the status file is gone, so nobody could find the daemon */
	bool needs_segment; /* the last one could not be started */
};

/* Unless it is a daemon's, starts a segment that stays out of the session until the commit. */
int xp_scribe_new(const struct xp_scribe_setup *setup, struct xp_scribe **result,
		  struct xp_error *err);
void xp_scribe_commit(struct xp_scribe *scribe);

/* A daemon's, before all other work: starts a segment at this time. A full disk is no failure. */
int xp_scribe_commit_now(struct xp_scribe *scribe, uint64_t started_unix_ns,
			 const struct xp_pulse *pulse, struct xp_error *err);

/* Fills in what it knows of the disk, and writes the status file. The strings must last. */
void xp_scribe_add_pulse(struct xp_scribe *scribe, const struct xp_pulse *pulse);

void xp_scribe_add_image(struct xp_scribe *scribe, uint32_t id, struct xp_image *image);

/* Takes over the batch. */
void xp_scribe_add_batch(struct xp_scribe *scribe, struct xp_batch *batch);

/* Waits until little is left to write, for a source that is faster than the disk. */
void xp_scribe_catch_up(struct xp_scribe *scribe);

struct xp_scribe_status xp_scribe_status(struct xp_scribe *scribe);

/* The next thing that the user should hear of, to be freed with g_free(); or NULL. */
char *xp_scribe_next_warning(struct xp_scribe *scribe);

/* Waits for all the work. Only the two functions above may follow. */
void xp_scribe_finish(struct xp_scribe *scribe);
void xp_scribe_free(struct xp_scribe *scribe);

#endif
