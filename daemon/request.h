/* What the user asked the collector to do. */
#ifndef XP_DAEMON_REQUEST_H
#define XP_DAEMON_REQUEST_H

#include <glib.h>
#include <sys/types.h>

#include "daemon/settings.h"
#include "libsession/format.h"

/* How the functions of Python, Java and JavaScript are read. */
enum xp_runtimes_mode {
	XP_RUNTIMES_AUTO,
	XP_RUNTIMES_PAUSE, /* where nothing else serves, by stopping the thread */
	XP_RUNTIMES_OFF,
};

struct xp_request {
	const struct xp_settings *settings;
	const char *dir;
	bool append;
	uint64_t cache_bytes;
	uint64_t max_bytes, max_age_ns; /* of the session; 0: no limit */
	gid_t group;			/* that may read the daemon's session */
	enum xp_runtimes_mode runtimes;

	char **events; /* lists; NULL for the default */
	bool wall, allow_undocumented;
	uint64_t frequency, period; /* at most one is not zero */
	enum xp_stack_mode stacks;
	uint64_t stack_copy; /* 0: the largest that the rings can afford */
	bool no_bpf, no_wakers;
	uint64_t heap_bytes; /* between two samples of the heap; 0 for none */
	bool data, branches; /* keep each sample's data address; and its branch stack */

	enum xp_target_kind target;
	char **command;	    /* may be empty; with another target it only sets the duration */
	GArray *pids;	    /* uint32_t */
	const char *cgroup; /* -G's */
	const char *cpus;   /* a list; "" for all */
	bool children;	    /* the descendants that -p's processes have already, too */
	bool only_threads;  /* `pids` are threads, which are sampled without their siblings */
	bool no_cgroup;
	bool ends_on_signal;	  /* even if the command survives the signal */
	uint64_t delay_ns;	  /* before sampling starts */
	uint64_t duration_ns;	  /* 0: no limit */
	uint64_t repeat, repeats; /* as in struct xp_run_info */
	const GArray *notes;	  /* struct xp_note, for each segment; may be NULL */

	/* Tells the user of a decision or a fault, as it happens. */
	void (*notice)(const char *message);
};

/* Whether it samples whatever runs on some CPUs, rather than following tasks. */
static inline bool xp_request_is_wide(const struct xp_request *request)
{
	return request->target == XP_TARGET_SYSTEM || request->target == XP_TARGET_CGROUP;
}

/* Formats a message and passes it to request->notice. */
void xp_notice(const struct xp_request *request, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
