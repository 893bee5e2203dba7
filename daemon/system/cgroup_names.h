/* The paths of the cgroups whose ids the samples carry. */
#ifndef XP_DAEMON_SYSTEM_CGROUP_NAMES_H
#define XP_DAEMON_SYSTEM_CGROUP_NAMES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* `id` is the one in the kernel's records, and `path` starts at the mount. */
typedef void xp_cgroup_visitor(void *user, uint64_t id, const char *path);

/* A zeroed struct is empty, and knows only what it is told. */
struct xp_cgroup_names {
	GHashTable *now, *before; /* by id */
	guint walk_at;
	uint64_t walked_ns;
	void (*list)(xp_cgroup_visitor *visit, void *user); /* those that exist now */
};

/* Learns those that exist, and forgets those that had already gone at the last call. */
void xp_cgroup_names_walk(struct xp_cgroup_names *names, uint64_t time_ns);

/* Learns one that has just been made, and may be gone before it is asked for. */
void xp_cgroup_names_add(struct xp_cgroup_names *names, uint64_t id, const char *path,
			 uint64_t time_ns);

/* Never NULL. Borrowed until the next call on `names`. */
const char *xp_cgroup_names_find(struct xp_cgroup_names *names, uint64_t id, uint64_t time_ns);

void xp_cgroup_names_clear(struct xp_cgroup_names *names);

#endif
