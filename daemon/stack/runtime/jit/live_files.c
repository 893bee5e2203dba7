#include "daemon/stack/runtime/jit/live_files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/statfs.h>

#include "libbase/clock.h"
#include "libbase/file.h"

/* Looks are many, so those that no server can hold up are spared the change of threads. */
static bool is_local(int fd)
{
	static const uint32_t types[] = { TMPFS_MAGIC,		RAMFS_MAGIC,	   EXT4_SUPER_MAGIC,
					  XFS_SUPER_MAGIC,	BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
					  OVERLAYFS_SUPER_MAGIC };
	struct statfs system;

	if (fstatfs(fd, &system))
		return fd < 0;
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		if ((uint32_t)system.f_type == types[i])
			return true;
	return false;
}

static void note_status(struct xp_jit_live_files *live_files, struct xp_jit_feed *feed,
			const struct stat *status)
{
	struct xp_jit_growth growth;

	if (xp_jit_feed_look(feed, status, live_files->began_ns, live_files->looked_ns,
			     &live_files->budget, &growth))
		g_array_append_val(live_files->growth, growth);
}

/* Anyone can make a file in /tmp. The process may have changed its user since it was asked. */
static bool is_its_own(struct xp_jit_live_files *live_files, const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_nlink <= 1 &&
	       (!status->st_uid || status->st_uid == live_files->self.uid ||
		(xp_procfs_self(live_files->pid, &live_files->self) &&
		 status->st_uid == live_files->self.uid));
}

/* `route` is an O_PATH descriptor, or negative. */
static bool adopt(struct xp_jit_live_files *live_files, int route, struct xp_jit_feed *feed)
{
	struct stat status;
	int fd;

	if (route < 0 || fstat(route, &status) || !is_its_own(live_files, &status) ||
	    (fd = xp_file_reopen_regular(route)) < 0)
		return false;
	xp_close(&feed->fd);
	*feed = (struct xp_jit_feed){ .fd = fd, .is_dump = feed->is_dump };
	live_files->remote |= !is_local(fd);
	note_status(live_files, feed, &status);
	return true;
}

static void open_tmp(struct xp_jit_live_files *live_files)
{
	live_files->opened = true;
	live_files->tmp_fd = xp_route_open_tmp(live_files->tid);
	if (live_files->tmp_fd < 0 && live_files->self.pid == live_files->pid)
		live_files->tmp_fd = xp_route_open_tmp(0);
	live_files->remote = !is_local(live_files->tmp_fd);
}

static void open_dump(struct xp_jit_live_files *live_files)
{
	g_autofree struct xp_dump_mapping *announced = g_steal_pointer(&live_files->announced);
	const struct xp_mapping_record *mapping = &announced->record;

	for (int way = 0; way < XP_ROUTES; way++) {
		XP_AUTO_FD route = xp_route_open(way, &announced->ancestry, mapping, mapping->path);
		struct stat status;

		if (route < 0 || fstat(route, &status) || status.st_ino != mapping->inode)
			continue;
		if ((live_files->dump.fd >= 0 && status.st_ino == live_files->dump.status.st_ino) ||
		    adopt(live_files, route, &live_files->dump))
			break;
	}
}

static void look(void *job)
{
	struct xp_jit_live_files *live_files = job;
	struct xp_jit_feed *map = &live_files->map, *dump = &live_files->dump;
	uint64_t now_ns = xp_now_ns();
	struct stat status;
	char name[32];

	if (!live_files->opened)
		open_tmp(live_files);
	if (live_files->announced)
		open_dump(live_files);
	snprintf(name, sizeof(name), "perf-%u.map", live_files->self.pid);
	if (!fstatat(live_files->tmp_fd, name, &status, AT_SYMLINK_NOFOLLOW) &&
	    (map->fd < 0 || status.st_ino != map->status.st_ino)) {
		XP_AUTO_FD route = openat(live_files->tmp_fd, name,
					  O_PATH | O_NOFOLLOW | O_CLOEXEC);

		adopt(live_files, route, map);
	} else if (map->fd >= 0 && !fstat(map->fd, &status)) {
		note_status(live_files, map, &status);
	}
	if (dump->fd >= 0 && !fstat(dump->fd, &status))
		note_status(live_files, dump, &status);
	live_files->looked_ns = now_ns;
}

static void clear(void *job)
{
	struct xp_jit_live_files *live_files = job;

	for (guint i = 0; i < live_files->growth->len; i++)
		xp_jit_growth_clear(&g_array_index(live_files->growth, struct xp_jit_growth, i));
	g_array_unref(live_files->growth);
	xp_io_close(&live_files->map.fd);
	xp_io_close(&live_files->dump.fd);
	xp_close(&live_files->tmp_fd);
	g_free(live_files->announced);
}

struct xp_jit_live_files *xp_jit_live_files_new(uint32_t pid, uint32_t tid, uint64_t began_ns)
{
	struct xp_jit_live_files *live_files = g_new(struct xp_jit_live_files, 1);
	uint64_t now_ns = xp_now_ns();

	*live_files = (struct xp_jit_live_files){
		.job = { .work = look, .clear = clear },
		.growth = g_array_new(FALSE, FALSE, sizeof(struct xp_jit_growth)),
		.map.fd = -1,
		.dump = { .fd = -1, .is_dump = true },
		.pid = pid,
		.tid = tid,
		/* One that has gone already is taken for a neighbour of ours. */
		.self = { .pid = pid, .uid = geteuid() },
		.tmp_fd = -1,
	};
	xp_procfs_self(pid, &live_files->self);
	live_files->began_ns = began_ns ? began_ns : now_ns - MIN(now_ns, live_files->self.age_ns);
	live_files->looked_ns = live_files->began_ns;
	return live_files;
}

struct xp_dump_mapping *xp_dump_mapping_new(const struct xp_ancestry *ancestry,
					    const struct xp_mapping_record *record)
{
	size_t size = strlen(record->path) + 1;
	struct xp_dump_mapping *mapping = g_malloc(sizeof(*mapping) + size);

	mapping->ancestry = *ancestry;
	mapping->record =
		(struct xp_mapping_record){ .start = record->start,
					    .length = record->length,
					    .path = memcpy(mapping->path, record->path, size),
					    .inode = record->inode };
	return mapping;
}

bool xp_jit_live_files_look(struct xp_jit_live_files *live_files, uint64_t budget)
{
	live_files->budget = budget;
	if (!live_files->opened || live_files->remote || live_files->announced)
		return xp_io_job_run(&live_files->job);
	look(live_files);
	return true;
}
