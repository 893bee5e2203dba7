/* A kind of server that `xprof push` sends to. */
#ifndef XP_REPORT_FLEET_SINK_H
#define XP_REPORT_FLEET_SINK_H

#include "report/fleet/http.h"
#include "report/fleet/upload_batch.h"
#include "report/model/selection.h"

/* How far a segment has been sent. */
struct xp_segment_mark {
	uint64_t until_unix_ns; /* the start of the first window that has not been sent whole */
	uint64_t part;		/* of that window's requests, so many have been */
	uint64_t unconfirmed;	/* the samples of a request that awaits its answer */
	bool done;
	uint64_t reach_unix_ns; /* not 0 if it is done only while it reaches no further than this */
};

/* All is borrowed. */
struct xp_sink_options {
	const char *url;
	const struct xp_access *access;
	const char *cluster, *tenant; /* may be NULL */
	const char *host;	      /* NULL for the one that made the recording */
	char *const *labels;	      /* tidy, and no key twice */
	uint64_t period_ns;	      /* 0 to choose one */
	enum xp_frame_view frames;    /* for a server that cannot fold them itself */
};

struct xp_sink {
	const struct xp_sink_options *options;
	const struct xp_http *http;
	uint64_t length_ns; /* of its windows */
	uint64_t period_ns; /* how finely it keeps times, unless told otherwise */
	bool takes_partial; /* a window that is sent again replaces the first */
	uint64_t samples;   /* sent so far */

	/* These three may fail with XP_TRY_AGAIN, and then be called again. */

	/* Sets what tells this destination from others. Free it with g_free(). */
	int (*connect)(struct xp_sink *sink, char **identity, struct xp_error *err);

	/*
	 * NULL unless the server would count a repeated request twice. It comes before each send(),
	 * and notes in the mark what that will send; the mark is then written to the disk.
	 */
	int (*announce)(struct xp_sink *sink, struct xp_upload_batch *upload,
			struct xp_segment_mark *mark, struct xp_error *err);

	/* Sends from the mark on, and moves the mark. Returns 1 if there is more. */
	int (*send)(struct xp_sink *sink, struct xp_upload_batch *upload,
		    struct xp_segment_mark *mark, struct xp_error *err);
};

/* These send nothing yet. A sink lasts until the exit. */
int xp_clickhouse_sink_new(const struct xp_sink_options *options, struct xp_sink **result,
			   struct xp_error *err);
int xp_pyroscope_sink_new(const struct xp_sink_options *options, struct xp_sink **result,
			  struct xp_error *err);

static inline const char *xp_sink_host(const struct xp_sink *sink, const struct xp_run_info *run)
{
	return sink->options->host ? sink->options->host : *run->host ? run->host : "unknown";
}

#endif
