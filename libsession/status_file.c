#include "libsession/status_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libsession/chunk.h"
#include "libsession/entry.h"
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
	g_autoptr(GString) payload = g_string_new(NULL), file = g_string_new(NULL);
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	xp_entry_put(payload, &(struct xp_entry){ .tag = XP_ENTRY_STATUS, .status = *status });
	xp_chunk_put_header(file, XP_FORMAT_VERSION);
	xp_chunk_put(file, zstd, payload);
	ZSTD_freeCCtx(zstd);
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
	g_autofree char *data = g_malloc(FILE_BYTES);
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	struct xp_entry entry;
	bool found = false;

	/* A read that meets a write fails the checksum. */
	for (int attempt = 0; attempt < ATTEMPTS && !found; attempt++) {
		ssize_t length = pread(fd, data, FILE_BYTES, 0);
		struct xp_chunk_reader chunks;
		struct xp_cursor payload;

		xp_chunk_reader_init(&chunks, zstd, data, (size_t)MAX(length, 0));
		found = xp_chunk_next(&chunks, &payload) &&
			xp_entry_next(&payload, strings, &entry) && entry.tag == XP_ENTRY_STATUS;
		xp_chunk_reader_clear(&chunks);
	}
	ZSTD_freeDCtx(zstd);
	if (found)
		*status = entry.status;
	return found;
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
