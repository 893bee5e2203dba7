/* The descriptions of tracepoints that perf copies from tracefs. Only their names are read. */
#ifndef XP_PERF_DATA_TRACING_H
#define XP_PERF_DATA_TRACING_H

#include "libbase/cursor.h"

/* `name`, such as "sched:sched_switch", is borrowed for the call. */
typedef void xp_tracepoint_sink(void *user, uint64_t config, const char *name);

/* False if the bytes are malformed. */
bool xp_tracing_names(struct xp_cursor cur, xp_tracepoint_sink *sink, void *user);

#endif
