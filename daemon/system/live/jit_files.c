#include "daemon/system/live/jit_files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/statfs.h>

#include "daemon/system/live/jit_file.h"
#include "daemon/system/live/mapped_file.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/io_job.h"

#define COPIED_PER_FLUSH (16 << 20)
/* From the flushing of its buffers to the end of a process. */
#define EXIT_NS (50 * XP_MS)
/* Leaves room below it for the serials of images. */
#define AGE_SHIFT 40

/* What leads to a jitdump that the process has mapped. */
struct dump_mapping {
	struct xp_ancestry ancestry;
	struct xp_mapping_record record;
	char path[];
};

/* One look at both files is a job, which a slow file system may keep for a while. */
struct look {
	struct xp_io_job job;
	uint64_t budget; /* the bytes that it may still copy */
	GArray *updates; /* struct xp_jit_update, without an image */
	struct xp_jit_file map, dump;
	struct dump_mapping *announced; /* owned: to be opened; or NULL */
	uint32_t pid, tid;
	struct xp_procfs_self self;
	uint64_t began_ns, looked_ns;
	int tmp_fd; /* keeps a container's /tmp within reach after its last process */
	bool opened, remote;
};

struct live_jit_files {
	struct xp_jit_files files;
	struct look *look;
	bool blocked;			/* the last look has not returned */
	struct dump_mapping *announced; /* owned, until a look can take it */
	bool has_map;
};

/* A look at a local file system cannot hang, so it is spared the cost of another thread. */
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

static void note_status(struct look *look, struct xp_jit_file *file, const struct stat *status)
{
	struct xp_jit_update update;

	if (xp_jit_file_poll(file, status, look->began_ns, look->looked_ns, &look->budget, &update))
		g_array_append_val(look->updates, update);
}

/* Anyone can make a file in /tmp. The process may have changed its user since it was asked. */
static bool is_its_own(struct look *look, const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_nlink <= 1 &&
	       (!status->st_uid || status->st_uid == look->self.uid ||
		(xp_procfs_self(look->pid, &look->self) && status->st_uid == look->self.uid));
}

/* `handle` is an O_PATH descriptor, or negative. */
static bool adopt(struct look *look, int handle, struct xp_jit_file *file)
{
	struct stat status;
	int fd;

	if (handle < 0 || fstat(handle, &status) || !is_its_own(look, &status) ||
	    (fd = xp_file_reopen_regular(handle)) < 0)
		return false;
	xp_close(&file->fd);
	*file = (struct xp_jit_file){ .fd = fd, .is_dump = file->is_dump };
	look->remote |= !is_local(fd);
	note_status(look, file, &status);
	return true;
}

static void open_tmp(struct look *look)
{
	look->opened = true;
	look->tmp_fd = xp_task_tmp_open(look->tid);
	if (look->tmp_fd < 0 && look->self.pid == look->pid)
		look->tmp_fd = xp_task_tmp_open(0);
	look->remote = !is_local(look->tmp_fd);
}

static void open_dump(struct look *look)
{
	g_autofree struct dump_mapping *announced = g_steal_pointer(&look->announced);
	const struct xp_mapping_record *mapping = &announced->record;

	for (int way = 0; way < XP_ACCESS_COUNT; way++) {
		XP_AUTO_FD handle = xp_mapped_file_open(way, &announced->ancestry, mapping,
							mapping->path);
		struct stat status;

		if (handle < 0 || fstat(handle, &status) || status.st_ino != mapping->inode)
			continue;
		if ((look->dump.fd >= 0 && status.st_ino == look->dump.status.st_ino) ||
		    adopt(look, handle, &look->dump))
			break;
	}
}

static void take_look(void *job)
{
	struct look *look = job;
	struct xp_jit_file *map = &look->map, *dump = &look->dump;
	uint64_t now_ns = xp_now_ns();
	struct stat status;
	char name[32];

	if (!look->opened)
		open_tmp(look);
	if (look->announced)
		open_dump(look);
	snprintf(name, sizeof(name), "perf-%u.map", look->self.pid);
	if (!fstatat(look->tmp_fd, name, &status, AT_SYMLINK_NOFOLLOW) &&
	    (map->fd < 0 || status.st_ino != map->status.st_ino)) {
		XP_AUTO_FD handle = openat(look->tmp_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

		adopt(look, handle, map);
	} else if (map->fd >= 0 && !fstat(map->fd, &status)) {
		note_status(look, map, &status);
	}
	if (dump->fd >= 0 && !fstat(dump->fd, &status))
		note_status(look, dump, &status);
	look->looked_ns = now_ns;
}

static void clear(void *job)
{
	struct look *look = job;

	for (guint i = 0; i < look->updates->len; i++)
		xp_jit_update_clear(&g_array_index(look->updates, struct xp_jit_update, i));
	g_array_unref(look->updates);
	xp_io_close(&look->map.fd);
	xp_io_close(&look->dump.fd);
	xp_close(&look->tmp_fd);
	g_free(look->announced);
}

/* Containers that share /tmp may each have a process with that pid. */
static bool is_shared(const struct live_jit_files *live, bool is_dump)
{
	struct xp_jit_file *file = is_dump ? &live->look->dump : &live->look->map;

	for (GList *item = live->files.process.queue->open.head; item; item = item->next) {
		const struct live_jit_files *its = item->data;
		struct xp_jit_file *other = is_dump ? &its->look->dump : &its->look->map;

		if (!its->blocked && other != file && other->seen &&
		    other->status.st_ino == file->status.st_ino &&
		    other->status.st_dev == file->status.st_dev)
			other->shared = file->shared = true;
	}
	return file->shared;
}

static void take_updates(struct live_jit_files *live)
{
	struct look *look = live->look;

	for (guint i = 0; i < look->updates->len; i++) {
		struct xp_jit_update update = g_array_index(look->updates, struct xp_jit_update, i);

		update.doubtful |= update.fd >= 0 && is_shared(live, update.is_dump);
		xp_jit_queue_add(&live->files.process, update);
	}
	g_array_set_size(look->updates, 0);
	live->files.process.image->is_watched = true;
	live->files.process.queue->maps += !live->has_map && look->map.fd >= 0;
	live->has_map = look->map.fd >= 0;
}

static void poll_files(struct xp_jit_files *files)
{
	struct live_jit_files *live = (struct live_jit_files *)files;
	struct look *look = live->look;

	files->process.image->age = xp_now_ns() / XP_SECOND << AGE_SHIFT;
	if (live->blocked && !xp_io_job_is_done(&look->job))
		return;
	if (!look->announced)
		look->announced = g_steal_pointer(&live->announced);
	look->budget = COPIED_PER_FLUSH - MIN(COPIED_PER_FLUSH, files->process.queue->copied);
	live->blocked = false;
	if (!look->opened || look->remote || look->announced)
		live->blocked = !xp_io_job_run(&look->job);
	else
		take_look(look);
	if (!live->blocked)
		take_updates(live);
}

static void add_dump(struct xp_jit_files *files, const struct xp_ancestry *ancestry,
		     const struct xp_mapping_record *record)
{
	struct live_jit_files *live = (struct live_jit_files *)files;
	size_t size = strlen(record->path) + 1;
	struct dump_mapping *mapping = g_malloc(sizeof(*mapping) + size);

	mapping->ancestry = *ancestry;
	mapping->record =
		(struct xp_mapping_record){ .start = record->start,
					    .length = record->length,
					    .path = memcpy(mapping->path, record->path, size),
					    .inode = record->inode };
	g_free(live->announced);
	live->announced = mapping;
	poll_files(files);
}

/*
 * What was written after the process's exit or exec is not its own. A map that a child begins only
 * as it ends was buffered, so that code may have replaced what it had inherited at any time.
 */
static void close_files(struct xp_jit_files *files, uint64_t ended_ns)
{
	struct live_jit_files *live = (struct live_jit_files *)files;
	struct xp_jit_queue *queue = files->process.queue;

	poll_files(files);
	for (guint i = 0; queue->updates && i < queue->updates->len; i++) {
		struct xp_jit_update *update = &g_array_index(queue->updates, struct xp_jit_update,
							      i);

		if (update->image != files->process.image)
			continue;
		update->foreign |= update->last_ns > ended_ns;
		if (update->image->origin.parent && !update->from && !update->foreign &&
		    update->by_ns + EXIT_NS > ended_ns)
			update->after_ns = update->last_ns = files->process.began_ns;
	}
	queue->maps -= live->has_map;
	xp_io_job_free(&live->look->job);
	g_free(live->announced);
	g_free(live);
}

struct xp_jit_files *xp_live_jit_files_open(struct xp_system *system G_GNUC_UNUSED,
					    const struct xp_jit_process *process)
{
	struct live_jit_files *live = g_new(struct live_jit_files, 1);
	struct look *look = g_new(struct look, 1);
	uint64_t now_ns = xp_now_ns();

	*look = (struct look){
		.job = { .work = take_look, .clear = clear },
		.updates = g_array_new(FALSE, FALSE, sizeof(struct xp_jit_update)),
		.map.fd = -1,
		.dump = { .fd = -1, .is_dump = true },
		.pid = process->pid,
		.tid = process->tid,
		/* One that has gone already is taken for a neighbour of ours. */
		.self = { .pid = process->pid, .uid = geteuid() },
		.tmp_fd = -1,
	};
	xp_procfs_self(process->pid, &look->self);
	look->looked_ns = look->began_ns = process->began_ns ?
						   process->began_ns :
						   now_ns - MIN(now_ns, look->self.age_ns);
	*live = (struct live_jit_files){ { add_dump, poll_files, close_files, *process },
					 .look = look };
	poll_files(&live->files);
	return &live->files;
}
