#include "daemon/system/live/file_search.h"

#include <errno.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/file.h"

/* A time in the future comes from another machine's clock, and tells nothing. */
bool xp_is_since_mapping(const struct xp_wanted_file *wanted, struct timespec time)
{
	uint64_t ns = xp_timespec_ns(time);

	return ns > wanted->mapped_unix_ns && ns <= wanted->now_unix_ns;
}

/*
 * An inode can be overwritten in place, or freed and used again, between the mapping and now.
 * Either moves its ctime. So do deleting and renaming, which do no harm: a route that leads
 * through the mapping itself proves the inode, and there mtime alone tells.
 */
static bool is_wanted_inode(const struct xp_wanted_file *wanted, int route, bool pinned,
			    const struct stat *status)
{
	return status->st_ino == wanted->mapping.inode &&
	       xp_route_has_device(route, status, &wanted->mapping) &&
	       !xp_is_since_mapping(wanted, pinned ? status->st_mtim : status->st_ctim);
}

/* Returns 0 if the route leads to the file; -ESTALE if to another. */
static int try_route(struct xp_file_search *search, enum xp_route way, bool untouched)
{
	const struct xp_wanted_file *wanted = &search->wanted;
	XP_AUTO_FD route = xp_route_open(way, &wanted->ancestry, &wanted->mapping, wanted->path);
	struct stat status;
	int fd;

	if (route < 0 || fstat(route, &status))
		return route < 0 ? route : -errno;
	if ((untouched && xp_is_since_mapping(wanted, status.st_ctim)) ||
	    (!*wanted->build_id &&
	     !is_wanted_inode(wanted, route, way < XP_ROUTE_IN_ROOT, &status)))
		return -ESTALE;
	fd = xp_file_reopen_regular(route);
	if (fd < 0)
		return fd;
	search->found = xp_image_new(XP_IMAGE_FILE, wanted->path);
	xp_image_attach(search->found, fd, &status);
	if (*wanted->build_id && strcmp(search->found->build_id, wanted->build_id) != 0)
		g_clear_pointer(&search->found, xp_image_put);
	return search->found ? 0 : -ESTALE;
}

static void search_routes(void *job)
{
	struct xp_file_search *search = job;

	search->cause = -ENOENT;
	/* The common case: the path as the task sees it, not touched since the mapping. */
	search->in_place = !search->task_gone && !try_route(search, XP_ROUTE_IN_ROOT, true);
	for (int way = search->task_gone ? XP_ROUTE_PATH : 0; way < XP_ROUTES && !search->found;
	     way++) {
		int result = try_route(search, way, false);

		if (way >= XP_ROUTE_IN_ROOT && way <= XP_ROUTE_PATH && result != -ENOENT)
			search->cause = result;
	}
}

static void clear(void *job)
{
	struct xp_file_search *search = job;

	xp_image_put(search->found);
	g_free((char *)search->wanted.mapping.path);
	g_free((uint8_t *)search->wanted.mapping.build_id);
	g_free((char *)search->wanted.path);
	g_free((char *)search->wanted.build_id);
}

struct xp_file_search *xp_file_search_new(const struct xp_wanted_file *wanted, bool task_gone)
{
	struct xp_file_search *search = g_new(struct xp_file_search, 1);
	struct xp_mapping_record *mapping = &search->wanted.mapping;

	*search = (struct xp_file_search){ .job = { .work = search_routes, .clear = clear },
					   .wanted = *wanted,
					   .task_gone = task_gone,
					   .cause = -ETIMEDOUT };
	mapping->path = g_strdup(mapping->path);
	mapping->build_id = g_memdup2(mapping->build_id, mapping->build_id_size);
	search->wanted.path = g_strdup(wanted->path);
	search->wanted.build_id = g_strdup(wanted->build_id);
	return search;
}

char *xp_file_search_problem(const struct xp_file_search *search)
{
	if (search->cause == -ESTALE)
		return g_strdup("it was replaced before the collector could open it, or lay in a "
				"mount namespace that had gone");
	if (search->cause == -ENOENT)
		return g_strdup(
			"it was deleted, or out of reach, before the collector could open it");
	return g_strdup_printf("the collector could not open it: %s", g_strerror(-search->cause));
}
