/* The kernel's tracepoints. */
#ifndef XP_EVENTS_TRACEFS_H
#define XP_EVENTS_TRACEFS_H

#include <glib.h>
#include <stdint.h>

/*
 * A descriptor of the root of tracefs, or -errno. Where it is not mounted, a privileged process
 * gets a mount that is attached nowhere, and ends with the descriptor.
 */
int xp_tracefs_open(void);

/* The names ("sched:sched_switch") that match two globs, in any letter case. Never NULL. */
GPtrArray *xp_tracefs_match(int tracefs_fd, const char *system, const char *event);

/* The config of "system:event", or -errno. */
int64_t xp_tracefs_id(int tracefs_fd, const char *name);

/* Where a field lies in its raw data, or -errno. */
int64_t xp_tracefs_field(int tracefs_fd, const char *name, const char *field);

#endif
