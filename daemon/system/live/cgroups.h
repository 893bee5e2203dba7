/* The tree of cgroups that has the perf_event controller. */
#ifndef XP_DAEMON_SYSTEM_LIVE_CGROUPS_H
#define XP_DAEMON_SYSTEM_LIVE_CGROUPS_H

#include <sys/types.h>

#include "daemon/system/cgroup_names.h"
#include "libbase/error.h"

void xp_cgroups_walk(xp_cgroup_visitor *visit, void *user);

/*
 * Opens the cgroup that a user means by a path, a unit's name or the start of a container's id.
 * Returns a descriptor or -errno. Free *path with g_free().
 */
int xp_cgroups_open(const char *name, char **path, struct xp_error *err);

/* The same for a path that starts at the mount, and nothing else. */
int xp_cgroups_open_path(const char *path);

/* Whether a task is in the cgroup of that path, or below it. False if it is gone. */
bool xp_cgroups_has_task(const char *path, pid_t tid);

/*
 * Makes *path the nearest cgroup that holds both itself and that of a task. It may start as NULL,
 * and is to be freed with g_free(). A task that is gone changes nothing.
 */
void xp_cgroups_include(char **path, pid_t tid);

#endif
