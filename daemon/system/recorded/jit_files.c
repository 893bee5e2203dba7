#include "daemon/system/recorded/jit_files.h"

#include <fcntl.h>
#include <stdio.h>

#include "daemon/system/recorded/images.h"
#include "libbase/file.h"

struct recorded_jit_files {
	struct xp_jit_files files;
	const struct xp_recorded_boot *boot;
	int dump_fd;
};

static void add_dump(struct xp_jit_files *files, const struct xp_ancestry *ancestry G_GNUC_UNUSED,
		     const struct xp_mapping_record *mapping)
{
	struct recorded_jit_files *recorded = (struct recorded_jit_files *)files;
	int *fd = &recorded->dump_fd;
	struct stat status;

	if (*fd >= 0)
		return;
	*fd = xp_file_open_regular(AT_FDCWD, mapping->path);
	if (*fd < 0 || fstat(*fd, &status) ||
	    !xp_recorded_images_is_inode(recorded->boot, *fd, &status, mapping))
		xp_close(fd);
}

/* The latest that a file's time can be on the records' clock, which is known only for this boot. */
static uint64_t latest_record_ns(const struct xp_recorded_boot *boot, uint64_t written_ns)
{
	uint64_t start_unix_ns = xp_recorded_boot_unix_ns(boot, 0);

	if (!boot->this_boot)
		return INT64_MAX;
	return boot->start_ns + (written_ns - MIN(written_ns, start_unix_ns)) + boot->drift_ns +
	       XP_TICK_NS;
}

/* Anyone can make a file in /tmp, and pids are used again. */
static int open_map(const struct xp_recorded_boot *boot, const struct xp_jit_process *process,
		    uint64_t ended_ns, struct xp_jit_update *map)
{
	char path[32];
	XP_AUTO_FD handle = -1;
	struct stat status;
	uint64_t written_ns;

	snprintf(path, sizeof(path), "/tmp/perf-%u.map", process->pid);
	handle = boot->named_here ? open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
	if (handle < 0 || fstat(handle, &status) || status.st_nlink > 1 ||
	    (status.st_uid && status.st_uid != geteuid()))
		return -1;
	written_ns = xp_timespec_ns(status.st_mtim);
	if ((process->began_ns && written_ns + XP_TICK_NS + boot->drift_ns <
					  xp_recorded_boot_unix_ns(boot, process->began_ns)) ||
	    (ended_ns != UINT64_MAX &&
	     written_ns > xp_recorded_boot_latest_ns(boot, ended_ns) + XP_TICK_NS))
		return -1;
	map->by_ns = latest_record_ns(boot, written_ns);
	map->doubtful = written_ns + XP_TICK_NS < xp_recorded_boot_unix_ns(boot, 0) ||
			written_ns > xp_recorded_boot_end_unix_ns(boot);
	return xp_file_reopen_regular(handle);
}

/* Takes over update.fd. Entries without times may be from any moment up to update.by_ns. */
static void queue_whole(const struct xp_jit_process *process, struct xp_jit_update update)
{
	struct stat status;

	if (update.fd < 0 || fstat(update.fd, &status)) {
		xp_close(&update.fd);
		return;
	}
	update.size = (uint64_t)status.st_size;
	update.after_ns = update.last_ns = process->began_ns;
	update.checksum = xp_jit_checksum(update.fd, update.size, &update.mid_line);
	xp_jit_queue_add(process, update);
}

static void close_files(struct xp_jit_files *files, uint64_t ended_ns)
{
	g_autofree struct recorded_jit_files *recorded = (struct recorded_jit_files *)files;
	struct xp_jit_update map = { 0 }, dump = { .fd = recorded->dump_fd,
						   .is_dump = true,
						   .by_ns = INT64_MAX,
						   .other_clock = !recorded->boot->monotonic };

	/* An image has a segment once it has been sampled. A child may be sampled yet. */
	if (!files->process.image->segment && !files->process.image->last_fork_ns) {
		xp_close(&dump.fd);
		return;
	}
	map.fd = open_map(recorded->boot, &files->process, ended_ns, &map);
	queue_whole(&files->process, map);
	queue_whole(&files->process, dump);
}

struct xp_jit_files *xp_recorded_jit_files_open(const struct xp_recorded_boot *boot,
						const struct xp_jit_process *process)
{
	struct recorded_jit_files files = { { add_dump, NULL, close_files, *process }, boot, -1 };

	return g_memdup2(&files, sizeof(files));
}
