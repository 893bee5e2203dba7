/* Where samples come from, and where they go. All is for the draining thread. */
#ifndef XP_DAEMON_SOURCE_SOURCE_H
#define XP_DAEMON_SOURCE_SOURCE_H

#include <glib.h>

#include "daemon/sample.h"
#include "libbase/error.h"

enum xp_sample_fate {
	XP_SAMPLE_TAKEN,
	XP_SAMPLE_IGNORED,  /* the target's, but another observer's to tell, or before its exec */
	XP_SAMPLE_OF_OTHER, /* not the target's */
	XP_SAMPLE_REFUSED,  /* for want of room; its source counts it as lost */
};

enum xp_heap_happening {
	XP_HEAP_BEGINS, /* in the place of any that the process had */
	XP_HEAP_FREES,
	XP_HEAP_GOES_ON, /* only to ask */
	XP_HEAP_IS_DAMAGED,
};

/* What has become of the heap of one program in one process. */
struct xp_heap_news {
	enum xp_heap_happening change;
	uint32_t pid;
	uint64_t heap, block; /* as in struct xp_block */
	uint64_t time_ns;
};

/* Takes what a source has, in the order of time. */
struct xp_sample_sink {
	enum xp_sample_fate (*sample)(struct xp_sample_sink *sink, const struct xp_sample *sample);

	/* Tasks, their switches and mappings, cgroups and kernel code; LOST if any of that was. */
	void (*record)(struct xp_sample_sink *sink, const struct xp_record *record,
		       struct xp_observer observer);

	/* Mappings may have been missed between these times, so no user address is trusted. */
	void (*missed_mappings)(struct xp_sample_sink *sink, uint64_t from_ns, uint64_t until_ns);

	/* Returns false if that heap has ended, or is none of the target's. */
	bool (*heap)(struct xp_sample_sink *sink, const struct xp_heap_news *news);
};

/* A recording's figures since its start. */
struct xp_totals {
	struct xp_tally tallies[XP_MAX_EVENTS]; /* the aggregate fills in `stored` and `weight` */
	struct xp_progress progress;
	uint64_t stolen_rounding_ns; /* by which any reading of stolen time may fall short */
	/* struct xp_event_info, of a source that numbers events late. The flusher takes it. */
	GArray *new_events;
};

enum xp_wakeup {
	XP_WAKE_FOR_SAMPLES,  /* a buffer is filling up */
	XP_WAKE_FOR_MAPPINGS, /* a file should be opened before it goes; this can wait a little */
};

/* The first member of each source. One that is of the past has only the first three. */
struct xp_source {
	/* Passes all that it has to its sink. */
	int (*drain)(struct xp_source *source, struct xp_error *err);

	/* Sets the figures of its own events, as of the last counts and drain. */
	void (*tally)(struct xp_source *source, struct xp_totals *totals);
	void (*free)(struct xp_source *source);

	/* The descriptors that become readable when it should be drained. Borrowed until that. */
	const int *(*fds)(struct xp_source *source, enum xp_wakeup wakeup, size_t *count);

	/* Sampling has just begun. */
	void (*start)(struct xp_source *source);

	/* Reads what the kernel counts, before the drain of each flush but the last. */
	void (*read_counts)(struct xp_source *source);
	/* Ends the sampling, and reads the final counts. */
	void (*stop)(struct xp_source *source);
};

#endif
