/* One segment, named and cut into windows of the wall clock: what a sink is given to send. */
#ifndef XP_REPORT_FLEET_UPLOAD_BATCH_H
#define XP_REPORT_FLEET_UPLOAD_BATCH_H

#include "libsession/session.h"
#include "report/load/load.h"

/* Cutting a segment again gives the same windows, which is what makes it safe to send one twice. */
struct xp_upload_window {
	uint64_t start_unix_ns;			/* a multiple of their length */
	struct xp_window time;			/* the part of it that was recorded */
	struct xp_tally tallies[XP_MAX_EVENTS]; /* by the profile's events */
	struct xp_progress progress;
	GArray *stacks; /* uint32_t */
	uint64_t samples;
	bool complete; /* it will gain no more */
};

struct xp_upload_request {
	const struct xp_session *session;
	guint index;		/* of the segment */
	uint64_t id;		/* of the one that is expected there */
	uint64_t length_ns;	/* of a window */
	uint64_t period_ns;	/* of the stacks; it divides that */
	uint64_t sent_unix_ns;	/* the first window that has not been sent */
	uint64_t since_unix_ns; /* the first window that is wanted */
	bool partial;		/* also those that are not whole */
	bool lines;
	const struct xp_lookup *lookup;
};

/* A zeroed struct may be cleared. */
struct xp_upload_batch {
	struct xp_profile *profile; /* NULL if there is no window */
	struct xp_run_info run;	    /* its strings are the profile's */
	GPtrArray *windows;	    /* struct xp_upload_window, in their order */
	bool ended;		    /* nothing is recording into the segment */
	bool final;		    /* nor into another copy of it */
	bool unfinished;	    /* and yet it has no end mark */
	uint64_t earlier_samples;   /* in the windows before those */
	uint64_t passed_over;	    /* the part of those that has not been sent */
	uint64_t until_unix_ns;	    /* how far it reaches */

	/* For the pusher to set: what was removed just before it, and never sent. */
	uint64_t removed_ns, removed_samples;
};

/* -ESTALE if the segment went away meanwhile. */
int xp_upload_batch_load(struct xp_upload_batch *upload, const struct xp_upload_request *request,
			 struct xp_error *err);
void xp_upload_batch_clear(struct xp_upload_batch *upload);

#define XP_UPLOAD_WINDOW(upload, index) ((struct xp_upload_window *)(upload)->windows->pdata[index])

/* The first 64 bits of SHA-256. */
uint64_t xp_sha256_64(const void *bytes, size_t size);

/* Tells a segment from any other, wherever it is moved or copied to. */
uint64_t xp_segment_id(const struct xp_run_info *run);

#endif
