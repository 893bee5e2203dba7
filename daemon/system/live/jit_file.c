#include "daemon/system/live/jit_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "libbase/clock.h"

/* A file's times are those of the last timer tick. */
#define TICK_NS (10 * XP_MS)

/* On the monotonic clock; or 0 if its file system, or a clock step, hides that. */
static uint64_t monotonic(struct timespec time, uint64_t now_ns)
{
	uint64_t age_ns = xp_clock_ns(CLOCK_REALTIME) - xp_timespec_ns(time);

	if (!time.tv_nsec || (int64_t)age_ns < 0)
		return 0;
	return age_ns < now_ns ? now_ns - age_ns : 1;
}

static bool is_before(uint64_t file_ns, uint64_t began_ns)
{
	return file_ns && file_ns + TICK_NS < began_ns;
}

static bool was_made_before(int fd, uint64_t began_ns)
{
	struct statx status;
	struct timespec made;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) || !(status.stx_mask & STATX_BTIME))
		return false;
	made = (struct timespec){ status.stx_btime.tv_sec, status.stx_btime.tv_nsec };
	return is_before(monotonic(made, xp_now_ns()), began_ns);
}

static char *copy(int fd, const struct xp_jit_update *update, uint64_t *budget)
{
	uint64_t size = update->size - update->from;
	g_autofree char *bytes = size <= *budget ? g_malloc(size) : NULL;

	if (!bytes || pread(fd, bytes, size, (off_t)update->from) != (ssize_t)size)
		return NULL;
	*budget -= size;
	return g_steal_pointer(&bytes);
}

bool xp_jit_file_poll(struct xp_jit_file *file, const struct stat *status, uint64_t began_ns,
		      uint64_t looked_ns, uint64_t *budget, struct xp_jit_update *update)
{
	uint64_t known = (uint64_t)file->status.st_size, size = (uint64_t)status->st_size;
	uint64_t now_ns, written_ns;
	bool anew, maybe_touched = file->stale && size == known;

	if (file->seen && size == known &&
	    xp_timespec_ns(status->st_mtim) == xp_timespec_ns(file->status.st_mtim))
		return false;
	now_ns = xp_now_ns();
	written_ns = monotonic(status->st_mtim, now_ns);
	anew = !file->seen || size < known || maybe_touched ||
	       xp_jit_checksum(file->fd, known, NULL) != file->checksum;
	file->stale = !file->seen && is_before(written_ns, began_ns);
	*update = (struct xp_jit_update){
		.fd = anew ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1,
		.is_dump = file->is_dump,
		.doubtful = file->shared || maybe_touched ||
			    (!file->seen && !file->is_dump && was_made_before(file->fd, began_ns)),
		.from = file->stale ? size :
			anew	    ? 0 :
				      known,
		.size = size,
		.after_ns = looked_ns,
		.by_ns = written_ns + TICK_NS > looked_ns ? MIN(now_ns, written_ns + TICK_NS) :
							    now_ns,
		.last_ns = MAX(written_ns, looked_ns),
	};
	update->bytes = copy(file->fd, update, budget);
	update->checksum = file->checksum = xp_jit_checksum(file->fd, size, &update->mid_line);
	file->status = *status;
	file->seen = true;
	return true;
}
