#include "daemon/system/cgroup_names.h"

#include "libbase/clock.h"

#define WALK_PAUSE_NS (10 * XP_SECOND)

enum {
	SLACK = 1024
};

static void insert(void *table, uint64_t id, const char *path)
{
	g_hash_table_insert(table, g_memdup2(&id, sizeof(id)), g_strdup(path));
}

void xp_cgroup_names_walk(struct xp_cgroup_names *names, uint64_t time_ns)
{
	if (!names->list && names->now)
		return;
	g_clear_pointer(&names->before, g_hash_table_unref);
	names->before = names->now;
	names->now = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
	if (names->list)
		names->list(insert, names->now);
	names->walk_at = 2 * g_hash_table_size(names->now) + SLACK;
	names->walked_ns = time_ns;
}

void xp_cgroup_names_add(struct xp_cgroup_names *names, uint64_t id, const char *path,
			 uint64_t time_ns)
{
	if (!names->now || g_hash_table_size(names->now) > names->walk_at)
		xp_cgroup_names_walk(names, time_ns);
	insert(names->now, id, path);
}

static const char *look_up(const struct xp_cgroup_names *names, uint64_t id)
{
	const char *path = names->now ? g_hash_table_lookup(names->now, &id) : NULL;

	return path || !names->before ? path : g_hash_table_lookup(names->before, &id);
}

const char *xp_cgroup_names_find(struct xp_cgroup_names *names, uint64_t id, uint64_t time_ns)
{
	const char *path = look_up(names, id);

	/* Its record may have been lost; or it lies outside our namespace, and no walk finds it. */
	if (!path && time_ns > names->walked_ns + WALK_PAUSE_NS) {
		xp_cgroup_names_walk(names, time_ns);
		path = look_up(names, id);
	}
	return path ? path : "[unknown]";
}

void xp_cgroup_names_clear(struct xp_cgroup_names *names)
{
	g_clear_pointer(&names->now, g_hash_table_unref);
	g_clear_pointer(&names->before, g_hash_table_unref);
}
