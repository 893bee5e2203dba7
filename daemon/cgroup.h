/*
 * A cgroup of a target's own. Inherited counters give each task a fresh period, so a task
 * briefer than that is never sampled; counters scoped to a cgroup run on from task to task.
 *
 * It is a child of the cgroup that the target was in and sets nothing, so every limit stays as it
 * was.
 */
#ifndef XP_CGROUP_H
#define XP_CGROUP_H

#include <stdbool.h>
#include <sys/types.h>

#include "libbase/error.h"

struct xp_cgroup;

/* Makes an empty one below the cgroup of process `beside`. */
int xp_cgroup_create(pid_t beside, struct xp_cgroup **result, struct xp_error *err);

int xp_cgroup_fd(const struct xp_cgroup *cgroup);
/* Whether the parent has limits that a program will not see in its own cgroup's files. */
bool xp_cgroup_hides_limits(const struct xp_cgroup *cgroup);

int xp_cgroup_add(const struct xp_cgroup *cgroup, pid_t pid, struct xp_error *err);

/* Moves the processes that remain back to the parent, and removes it. */
void xp_cgroup_destroy(struct xp_cgroup *cgroup);

/* Does the same to those of collectors that were killed, wherever they are. */
void xp_cgroup_sweep(void);

#endif
