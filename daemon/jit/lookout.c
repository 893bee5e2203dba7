#include "daemon/jit/lookout.h"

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

static void note_status(struct xp_jit_lookout *lookout, struct xp_jit_feed *feed,
			const struct stat *status)
{
	struct xp_jit_growth growth;

	if (xp_jit_feed_look(feed, status, lookout->began_ns, lookout->looked_ns, &lookout->budget,
			     &growth))
		g_array_append_val(lookout->growth, growth);
}

/* Anyone can make a file in /tmp. The process may have changed its user since it was asked. */
static bool is_its_own(struct xp_jit_lookout *lookout, const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_nlink <= 1 &&
	       (!status->st_uid || status->st_uid == lookout->self.uid ||
		(xp_procfs_self(lookout->pid, &lookout->self) &&
		 status->st_uid == lookout->self.uid));
}

/* `route` is an O_PATH descriptor, or negative. */
static bool adopt(struct xp_jit_lookout *lookout, int route, struct xp_jit_feed *feed)
{
	struct stat status;
	int fd;

	if (route < 0 || fstat(route, &status) || !is_its_own(lookout, &status) ||
	    (fd = xp_file_reopen_regular(route)) < 0)
		return false;
	xp_close(&feed->fd);
	*feed = (struct xp_jit_feed){ .fd = fd, .is_dump = feed->is_dump };
	lookout->remote |= !is_local(fd);
	note_status(lookout, feed, &status);
	return true;
}

static void open_tmp(struct xp_jit_lookout *lookout)
{
	lookout->opened = true;
	lookout->tmp_fd = xp_route_open_tmp(lookout->tid);
	if (lookout->tmp_fd < 0 && lookout->self.pid == lookout->pid)
		lookout->tmp_fd = xp_route_open_tmp(0);
	lookout->remote = !is_local(lookout->tmp_fd);
}

static void open_dump(struct xp_jit_lookout *lookout)
{
	g_autofree struct xp_dump_mapping *announced = g_steal_pointer(&lookout->announced);
	const struct xp_mapping_record *mapping = &announced->record;

	for (int way = 0; way < XP_ROUTES; way++) {
		XP_AUTO_FD route = xp_route_open(way, &announced->kin, mapping, mapping->path);
		struct stat status;

		if (route < 0 || fstat(route, &status) || status.st_ino != mapping->inode)
			continue;
		if ((lookout->dump.fd >= 0 && status.st_ino == lookout->dump.status.st_ino) ||
		    adopt(lookout, route, &lookout->dump))
			break;
	}
}

static void look(void *job)
{
	struct xp_jit_lookout *lookout = job;
	struct xp_jit_feed *map = &lookout->map, *dump = &lookout->dump;
	uint64_t now_ns = xp_now_ns();
	struct stat status;
	char name[32];

	if (!lookout->opened)
		open_tmp(lookout);
	if (lookout->announced)
		open_dump(lookout);
	snprintf(name, sizeof(name), "perf-%u.map", lookout->self.pid);
	if (!fstatat(lookout->tmp_fd, name, &status, AT_SYMLINK_NOFOLLOW) &&
	    (map->fd < 0 || status.st_ino != map->status.st_ino)) {
		XP_AUTO_FD route = openat(lookout->tmp_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

		adopt(lookout, route, map);
	} else if (map->fd >= 0 && !fstat(map->fd, &status)) {
		note_status(lookout, map, &status);
	}
	if (dump->fd >= 0 && !fstat(dump->fd, &status))
		note_status(lookout, dump, &status);
	lookout->looked_ns = now_ns;
}

static void clear(void *job)
{
	struct xp_jit_lookout *lookout = job;

	for (guint i = 0; i < lookout->growth->len; i++)
		xp_jit_growth_clear(&g_array_index(lookout->growth, struct xp_jit_growth, i));
	g_array_unref(lookout->growth);
	xp_io_close(&lookout->map.fd);
	xp_io_close(&lookout->dump.fd);
	xp_close(&lookout->tmp_fd);
	g_free(lookout->announced);
}

struct xp_jit_lookout *xp_jit_lookout_new(uint32_t pid, uint32_t tid, uint64_t began_ns)
{
	struct xp_jit_lookout *lookout = g_new(struct xp_jit_lookout, 1);
	uint64_t now_ns = xp_now_ns();

	*lookout = (struct xp_jit_lookout){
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
	xp_procfs_self(pid, &lookout->self);
	lookout->began_ns = began_ns ? began_ns : now_ns - MIN(now_ns, lookout->self.age_ns);
	lookout->looked_ns = lookout->began_ns;
	return lookout;
}

struct xp_dump_mapping *xp_dump_mapping_new(const struct xp_kin *kin,
					    const struct xp_mapping_record *record)
{
	size_t size = strlen(record->path) + 1;
	struct xp_dump_mapping *mapping = g_malloc(sizeof(*mapping) + size);

	mapping->kin = *kin;
	mapping->record =
		(struct xp_mapping_record){ .start = record->start,
					    .length = record->length,
					    .path = memcpy(mapping->path, record->path, size),
					    .inode = record->inode };
	return mapping;
}

bool xp_jit_lookout_look(struct xp_jit_lookout *lookout, uint64_t budget)
{
	lookout->budget = budget;
	if (!lookout->opened || lookout->remote || lookout->announced)
		return xp_io_job_run(&lookout->job);
	look(lookout);
	return true;
}
