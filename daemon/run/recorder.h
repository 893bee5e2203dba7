/* Sets up the parts that a recording needs, and takes them down. recording.h runs them. */
#ifndef XP_DAEMON_RUN_RECORDER_H
#define XP_DAEMON_RUN_RECORDER_H

#include <sys/utsname.h>

#include "daemon/request.h"
#include "daemon/run/attacher.h"
#include "daemon/run/daemon_status.h"
#include "daemon/run/flusher.h"
#include "daemon/run/poller.h"
#include "daemon/run/privilege.h"
#include "daemon/run/standby.h"
#include "daemon/system/live/live.h"

struct xp_recorder {
	const struct xp_request *request;
	const struct xp_settings *settings;
	struct xp_target target;
	struct xp_plan plan;
	struct xp_store *store;
	struct xp_cache *cache;
	struct xp_live_system *live;
	struct xp_pipeline *pipeline;
	GPtrArray *sources;	    /* owns them */
	struct xp_sampler *sampler; /* the first, which also tells of tasks and mappings */
	struct xp_attacher attacher;
	struct xp_standby standby;
	struct xp_poller poller;
	struct xp_flusher flusher;
	struct xp_priority priority;
	struct utsname host;
	int status_fd;
	struct xp_daemon_status status;
	uint64_t clock_offset_ns; /* from the monotonic clock to the wall's, in this segment */
	uint64_t flushes, stack_copy;
	uint64_t delay_cpu_ns; /* the most that the command can have used in the delay */
};

/* Once in a process. Borrows the request. Gets ready, but runs nothing and changes no profile. */
int xp_recorder_open(const struct xp_request *request, struct xp_recorder **result,
		     struct xp_error *err);

/* Whether tasks that are briefer than a sampling period are missed. */
bool xp_recorder_is_per_task(const struct xp_recorder *recorder);

/* Ends its threads and counters, lets go of the session and undoes its priority. Exit next. */
void xp_recorder_close(struct xp_recorder *recorder);

#endif
