/* Hands the rows of a pipeline to the writing thread, and divides them into segments. */
#ifndef XP_DAEMON_RUN_FLUSHER_H
#define XP_DAEMON_RUN_FLUSHER_H

#include "daemon/run/pipeline.h"
#include "daemon/store/writer_thread.h"
#include "libsession/coverage.h"

struct xp_outcome {
	struct xp_coverage coverage;
	uint64_t elapsed_ns;
	uint64_t bytes;
	size_t survivors;	  /* processes of the command that still ran when it ended */
	const GPtrArray *caveats; /* sentences beside those of the coverage, or NULL; borrowed */
	bool write_failed;
	bool cgroup_gone; /* that of -G */
	bool orphaned;	  /* the daemon's directory was deleted, which ended it */
};

enum xp_flush_kind {
	XP_FLUSH_GO_ON, /* in a new segment, if this one has had enough */
	XP_FLUSH_NEW_SEGMENT,
	XP_FLUSH_END,
	XP_FLUSH_CUT_OFF, /* the end of a recording that is incomplete; the segment stays open */
};

/* A zeroed struct may be closed. */
struct xp_flusher {
	struct xp_pipeline *pipeline;
	struct xp_writer_thread *writer_thread;
	uint64_t segment_ns, segment_bytes; /* the most that one should take */
	uint64_t origin_ns;		    /* the start, on the samples' clock */
	struct xp_totals totals, at_segment_start;
	guint caveats_told; /* in this segment */
};

/* Borrows the pipeline. It fills in the setup's runtimes and the timing of its run. */
int xp_flusher_open(struct xp_flusher *flusher, struct xp_pipeline *pipeline,
		    struct xp_writer_thread_setup setup, struct xp_error *err);
void xp_flusher_close(struct xp_flusher *flusher);

/* Comes before the first sample. The caller commits the first segment. */
void xp_flusher_start(struct xp_flusher *flusher, uint64_t origin_ns);

/* Whether a flush should come now, to end the segment. Cheap. */
bool xp_flusher_is_due(const struct xp_flusher *flusher, uint64_t now_ns);

/* Comes once the sources have tallied into `totals`. Returns whether a new segment has begun. */
bool xp_flusher_flush(struct xp_flusher *flusher, enum xp_flush_kind kind, uint64_t now_ns,
		      uint64_t now_unix_ns);

/* The sums of all events, as far as the writing thread has got. */
struct xp_outcome xp_flusher_outcome(const struct xp_flusher *flusher);

#endif
