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
 * Either moves its ctime. So do deleting and renaming, which do no harm: a way that leads
 * through the mapping itself proves the inode, and there mtime alone tells.
 */
static bool is_wanted_inode(const struct xp_wanted_file *wanted, int handle, bool pinned,
			    const struct stat *status)
{
	return status->st_ino == wanted->mapping.inode &&
	       xp_mapped_file_has_device(handle, status, &wanted->mapping) &&
	       !xp_is_since_mapping(wanted, pinned ? status->st_mtim : status->st_ctim);
}

/* Returns 0 if this way leads to the file; -ESTALE if to another. */
static int try_access(struct xp_file_search *search, enum xp_file_access way, bool untouched)
{
	const struct xp_wanted_file *wanted = &search->wanted;
	XP_AUTO_FD handle = xp_mapped_file_open(way, &wanted->ancestry, &wanted->mapping,
						wanted->path);
	struct stat status;
	int fd;

	if (handle < 0 || fstat(handle, &status))
		return handle < 0 ? handle : -errno;
	if ((untouched && xp_is_since_mapping(wanted, status.st_ctim)) ||
	    (!*wanted->build_id &&
	     !is_wanted_inode(wanted, handle, way < XP_ACCESS_IN_ROOT, &status)))
		return -ESTALE;
	fd = xp_file_reopen_regular(handle);
	if (fd < 0)
		return fd;
	search->found = xp_image_new(XP_IMAGE_FILE, wanted->path);
	xp_image_set_file(search->found, fd, &status);
	search->found->tids[0] = wanted->ancestry.tid;
	search->found->tids[1] = wanted->ancestry.ancestors[0];
	if (*wanted->build_id && strcmp(search->found->build_id, wanted->build_id) != 0)
		g_clear_pointer(&search->found, xp_image_put);
	return search->found ? 0 : -ESTALE;
}

static void try_all(void *job)
{
	struct xp_file_search *search = job;

	search->cause = -ENOENT;
	/* The common case: the path as the task sees it, not touched since the mapping. */
	search->in_place = !search->task_gone && !try_access(search, XP_ACCESS_IN_ROOT, true);
	for (int way = search->task_gone ? XP_ACCESS_PATH : 0;
	     way < XP_ACCESS_COUNT && !search->found; way++) {
		int result = try_access(search, way, false);

		if (way >= XP_ACCESS_IN_ROOT && way <= XP_ACCESS_PATH && result != -ENOENT)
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

	*search = (struct xp_file_search){ .job = { .work = try_all, .clear = clear },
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
