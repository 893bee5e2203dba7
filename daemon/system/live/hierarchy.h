/* The tree of cgroups that has the perf_event controller. */
#ifndef XP_DAEMON_SYSTEM_LIVE_HIERARCHY_H
#define XP_DAEMON_SYSTEM_LIVE_HIERARCHY_H

#include <stdint.h>
#include <sys/types.h>

#include "libbase/error.h"

/* `id` is the one in the kernel's records, and `path` starts at the mount. */
typedef void xp_cgroup_visitor(void *user, uint64_t id, const char *path);
void xp_hierarchy_walk(xp_cgroup_visitor *visit, void *user);

/*
 * Opens the cgroup that a user means by a path, a unit's name or the start of a container's id.
 * Returns a descriptor or -errno. Free *path with g_free().
 */
int xp_hierarchy_open(const char *name, char **path, struct xp_error *err);

/* The same for a path that starts at the mount, and nothing else. */
int xp_hierarchy_open_path(const char *path);

/*
 * Makes *path the nearest cgroup that holds both itself and that of a task. It may start as NULL,
 * and is to be freed with g_free(). A task that is gone changes nothing.
 */
void xp_hierarchy_include(char **path, pid_t tid);

#endif
