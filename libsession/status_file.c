#include "libsession/status_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libsession/chunk.h"
#include "libsession/layout.h"

enum {
	FILE_BYTES = 16 << 10,
	ATTEMPTS = 5
};

int xp_status_file_create(int dir_fd, bool shared, struct xp_error *err)
{
	g_autofree char *zeros = g_malloc0(FILE_BYTES);
	int fd, result;

	/* A reader could keep a lock on the old one. */
	unlinkat(dir_fd, XP_STATUS_FILE, 0);
	fd = openat(dir_fd, XP_STATUS_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) ||
	    fchmod(fd, shared ? 0640 : 0600))
		result = -errno;
	else
		result = xp_file_write_at(fd, zeros, FILE_BYTES, 0);
	if (!result)
		return fd;
	xp_close(&fd);
	return xp_fail(err, result, "cannot write " XP_STATUS_FILE " in the session directory");
}

int xp_status_file_write(int fd, const struct xp_daemon_status *status)
{
	g_autoptr(GString) file = g_string_new(NULL);

	xp_chunk_put_header(file, XP_FORMAT_VERSION);
	xp_chunk_put_entry(file, &(struct xp_entry){ .tag = XP_ENTRY_STATUS, .status = *status });
	return xp_file_write_at(fd, file->str, file->len, 0);
}

static int open_in(const char *dir, const char *file)
{
	g_autofree char *path = g_build_filename(dir, file, NULL);
	XP_AUTO_FD handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return handle < 0 ? -errno : xp_file_reopen_regular(handle);
}

bool xp_status_file_read(const char *dir, GStringChunk *strings, struct xp_daemon_status *status)
{
	XP_AUTO_FD fd = open_in(dir, XP_STATUS_FILE);
	struct xp_entry entry;

	/* A read that meets a write fails the checksum. */
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (xp_chunk_first_entry(fd, FILE_BYTES, XP_ENTRY_STATUS, strings, &entry)) {
			*status = entry.status;
			return true;
		}
	}
	return false;
}

pid_t xp_lock_holder(const char *dir, const char *file)
{
	XP_AUTO_FD fd = open_in(dir, file);
	struct flock lock = { .l_type = F_RDLCK };

	if (fd < 0)
		return fd == -ENOENT ? -ESRCH : fd;
	if (fcntl(fd, F_OFD_GETLK, &lock))
		return -errno;
	return lock.l_type == F_UNLCK ? -ESRCH : MAX(lock.l_pid, 0);
}
