/* What a cgroup's path tells. Free each result with g_free(). */
#ifndef XP_SESSION_CGROUP_PATH_H
#define XP_SESSION_CGROUP_PATH_H

#include <stdbool.h>

/* The innermost systemd service or scope, or NULL. */
char *xp_cgroup_unit(const char *path);

/* The innermost container's id of 64 hex digits, as Docker, Podman and Kubernetes have; or NULL. */
char *xp_cgroup_container(const char *path);

/* Whether `name` means the last part of the path: as it is, as a unit, or as a container's id. */
bool xp_cgroup_is_called(const char *path, const char *name);

/* For people: systemd's escapes undone, and container ids cut to 12 digits. */
char *xp_cgroup_label(const char *path);

#endif
