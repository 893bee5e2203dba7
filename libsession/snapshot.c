#include "libsession/snapshot.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libsession/entry.h"
#include "libsession/reader.h"
#include "libsession/writer.h"

#define PARTIAL ".saving-"

enum {
	ATTEMPTS = 100,
	QUIET_US = 20000
};

/* Makes and opens a directory with the group and the mode of another; or -1, with errno set. */
static int make_like(int parent_fd, const char *name, const char *model)
{
	struct stat status;
	int fd;

	if (stat(model, &status) || mkdirat(parent_fd, name, 0700))
		return -1;
	fd = xp_file_open_dir(parent_fd, name);
	if (fd >= 0 && !fchown(fd, (uid_t)-1, status.st_gid))
		fchmod(fd, status.st_mode & (S_ISGID | 0750));
	return fd;
}

static int copy_file(int from_dir, int to_dir, const char *name)
{
	XP_AUTO_FD from = xp_file_open_regular(from_dir, name), to = -1;
	struct stat status;
	ssize_t sent = 1;

	if (from < 0 || fstat(from, &status))
		return from < 0 ? from : -errno;
	to = openat(to_dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
		    status.st_mode & 0640);
	while (to >= 0 && sent > 0)
		sent = sendfile(to, from, NULL, 1 << 30);
	return sent ? -errno : 0;
}

/* Adds up the sizes. */
static int transfer(int from_dir, int to_dir, bool may_link, uint64_t *bytes)
{
	g_autoptr(GPtrArray) names = xp_file_list(from_dir, ".");
	int result = names ? 0 : -errno;

	*bytes = 0;
	for (guint i = 0; names && i < names->len && !result; i++) {
		const char *name = names->pdata[i];
		struct stat status;

		if (!xp_is_segment_file(from_dir, name))
			continue;
		if (!may_link || linkat(from_dir, name, to_dir, name, 0))
			result = copy_file(from_dir, to_dir, name);
		*bytes += fstatat(to_dir, name, &status, 0) ? 0 : (uint64_t)status.st_size;
	}
	return result;
}

static int add_end_mark(int dir_fd)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", dir_fd);
	struct xp_entry end = { .tag = XP_ENTRY_PROGRESS,
				.progress = xp_segment_read_progress(path) };

	end.progress.state = XP_SEGMENT_CLOSED;
	return xp_tables_append(dir_fd, &end);
}

/* Files only grow, so two copies of one size show that no flush came between or during them. */
static int copy_open_segment(int from, int to)
{
	uint64_t before = 0, bytes;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++, before = bytes) {
		int result = transfer(from, to, false, &bytes);

		if (result || bytes == before)
			return result ? result : add_end_mark(to);
		g_usleep(QUIET_US);
	}
	return -EBUSY;
}

static int save_segment(const char *path, bool open, int session_fd, struct xp_error *err)
{
	g_autofree char *name = g_path_get_basename(path);
	XP_AUTO_FD from = xp_file_open_dir(AT_FDCWD, path);
	XP_AUTO_FD to = from < 0 ? -1 : make_like(session_fd, name, path);
	uint64_t bytes;
	int result = to < 0 ? -errno :
		     open   ? copy_open_segment(from, to) :
			      transfer(from, to, true, &bytes);

	/* The recorder has removed it meanwhile. */
	if (access(path, F_OK) && errno == ENOENT)
		return xp_layout_drop_segment(session_fd, name);
	return result ? xp_fail(err, result, "cannot save %s", path) : 0;
}

/* A saver holds a lock on its partial copy, so one without a lock was interrupted. */
static void remove_abandoned(int dir_fd, const char *dir)
{
	g_autoptr(GPtrArray) names = xp_file_list(dir_fd, ".");

	for (guint i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		XP_AUTO_FD fd = g_str_has_prefix(name, PARTIAL) ? xp_file_open_dir(dir_fd, name) :
								  -1;

		if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
			xp_layout_sweep(dir_fd, dir, name, XP_SESSION, XP_DELETE, NULL);
	}
}

int xp_snapshot_save(const struct xp_session *session, const char *dir, const char *name,
		     struct xp_error *err)
{
	g_autofree char *partial = g_strdup_printf(PARTIAL "%08x", g_random_int());
	XP_AUTO_FD dir_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC), fd = -1;
	const GPtrArray *paths = session->segments;
	int result = 0;

	if (!faccessat(dir_fd, name, F_OK, AT_SYMLINK_NOFOLLOW))
		return xp_refuse(err, -EEXIST,
				 "%s/%s exists already; choose another name, or remove it first",
				 dir, name);
	remove_abandoned(dir_fd, dir);
	fd = make_like(dir_fd, partial, session->path);
	if (fd < 0 || flock(fd, LOCK_EX))
		return xp_fail(err, -errno, "cannot write in %s", dir);
	for (guint i = 0; i < paths->len && !result; i++)
		result = save_segment(paths->pdata[i], session->live && i + 1 == paths->len, fd,
				      err);
	if (!result && renameat(dir_fd, partial, dir_fd, name))
		result = xp_fail(err, -errno, "cannot write %s/%s", dir, name);
	if (result)
		xp_layout_sweep(dir_fd, dir, partial, XP_SESSION, XP_DELETE, NULL);
	return result;
}
