/* What the user asked `xprof stat` to do. */
#ifndef XP_COMMANDS_STAT_REQUEST_H
#define XP_COMMANDS_STAT_REQUEST_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A flag that is an int is popt's to set. */
struct xp_stat_request {
	char **events, **metrics, **functions; /* lists; each may be NULL */
	int topdown, allow_undocumented, force;

	char **command; /* may be empty; with another target it only sets the duration */
	GArray *pids;	/* uint32_t: processes, each once */
	GArray *tids;	/* uint32_t: only these threads of them, and not what they start; or NULL */
	GArray *cpus;	/* int; NULL for all */
	bool whole_cpus;

	int per_cpu, per_thread;
	uint64_t duration_ns, interval_ns; /* 0 for none */
	uint64_t intervals;		   /* after so many it ends; 0 for no limit */
	bool ends_on_signal;		   /* even if the command survives the signal */
	uint64_t repeat;
};

static inline bool xp_stat_counts_command(const struct xp_stat_request *request)
{
	return !request->whole_cpus && !request->pids->len;
}

#endif
