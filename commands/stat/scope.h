/* The processes, threads and CPUs that the user has listed, checked against this machine. */
#ifndef XP_COMMANDS_STAT_SCOPE_H
#define XP_COMMANDS_STAT_SCOPE_H

#include "commands/stat/request.h"
#include "libbase/error.h"

/* Appends each process once to `pids` (uint32_t), and a description of it to `target`. */
int xp_stat_read_pids(char *const *values, GArray *pids, GString *target, struct xp_error *err);

/* The caller frees *result, even after a failure. */
int xp_stat_read_cpus(const char *text, GArray **result, struct xp_error *err);

/* Makes the request's `tids`, which the caller frees likewise, and adds their processes. */
int xp_stat_read_tids(const char *option, char *const *values, struct xp_stat_request *request,
		      GString *target, struct xp_error *err);

/* Whether a thread of one of the request's processes is to be counted. */
bool xp_stat_wants_thread(const struct xp_stat_request *request, uint32_t tid);

#endif
