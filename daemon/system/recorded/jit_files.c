#include "daemon/system/recorded/jit_files.h"

#include <fcntl.h>
#include <stdio.h>

#include "daemon/system/recorded/files.h"
#include "libbase/file.h"

int xp_jit_files_open_dump(const struct xp_provenance *provenance,
			   const struct xp_mapping_record *mapping)
{
	int fd = xp_file_open_regular(AT_FDCWD, mapping->path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !xp_files_is_inode(provenance, fd, &status, mapping))
		xp_close(&fd);
	return fd;
}

/* Anyone can make a file in /tmp, and pids are used again. */
static int open_map(const struct xp_provenance *provenance, const struct xp_jit_life *life,
		    bool *doubtful)
{
	char path[32];
	XP_AUTO_FD handle = -1;
	struct stat status;
	uint64_t written_ns;

	snprintf(path, sizeof(path), "/tmp/perf-%u.map", life->pid);
	handle = provenance->named_here ? open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
	if (handle < 0 || fstat(handle, &status) || status.st_nlink > 1 ||
	    (status.st_uid && status.st_uid != geteuid()))
		return -1;
	written_ns = xp_timespec_ns(status.st_mtim);
	if ((life->began_ns && written_ns + XP_TICK_NS + provenance->drift_ns <
				       xp_provenance_unix_ns(provenance, life->began_ns)) ||
	    (life->ended_ns != UINT64_MAX &&
	     written_ns > xp_provenance_latest_ns(provenance, life->ended_ns) + XP_TICK_NS))
		return -1;
	*doubtful = written_ns + XP_TICK_NS < xp_provenance_unix_ns(provenance, 0) ||
		    written_ns > xp_provenance_end_unix_ns(provenance);
	return xp_file_reopen_regular(handle);
}

/* Takes over `fd`. Unless its entries have times, an address with two names gets neither. */
static bool take_whole(int fd, const struct xp_jit_life *life, struct xp_jit_growth *growth)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status)) {
		xp_close(&fd);
		return false;
	}
	growth->fd = fd;
	growth->size = (uint64_t)status.st_size;
	growth->after_ns = growth->last_ns = life->began_ns;
	growth->by_ns = INT64_MAX;
	growth->mark = xp_jit_mark(fd, growth->size, &growth->mid_line);
	return true;
}

bool xp_jit_files_find_map(const struct xp_provenance *provenance, const struct xp_jit_life *life,
			   struct xp_jit_growth *growth)
{
	*growth = (struct xp_jit_growth){ 0 };
	return take_whole(open_map(provenance, life, &growth->doubtful), life, growth);
}

bool xp_jit_files_find_dump(const struct xp_provenance *provenance, const struct xp_jit_life *life,
			    struct xp_jit_growth *growth)
{
	*growth = (struct xp_jit_growth){ .is_dump = true, .other_clock = !provenance->monotonic };
	return life->dump_fd >= 0 &&
	       take_whole(fcntl(life->dump_fd, F_DUPFD_CLOEXEC, 0), life, growth);
}
