/* Files, where GLib has no call for the job. */
#ifndef XP_BASE_FILE_H
#define XP_BASE_FILE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

static inline void xp_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* Declares a descriptor that closes at the end of its scope. */
#define XP_AUTO_FD __attribute__((cleanup(xp_close))) int

/*
 * Opens a path for reading only if it is a regular file, so that a FIFO or a device put in its
 * place is never opened. Returns the descriptor or -errno.
 */
int xp_file_open_regular(int dir_fd, const char *path);

/* The same for an O_PATH descriptor, which it borrows. */
int xp_file_reopen_regular(int handle);

/* An O_PATH descriptor or -errno. Links lead within the root; `resolve` adds openat2() flags. */
int xp_file_find_in_root(int root_fd, const char *path, uint64_t resolve);

/*
 * An O_PATH descriptor or -errno, from the kernel's caches alone: -ENOENT only if they know that,
 * and some other error if a file system would have to be asked. `resolve` adds openat2() flags.
 */
int xp_file_find_known(int dir_fd, const char *path, uint64_t resolve);

/* Opens a directory that is not a symbolic link. Returns -1 with errno set on failure. */
int xp_file_open_dir(int parent_fd, const char *path);

/* Writes all of `data` at `offset`. Returns 0 or -errno. */
int xp_file_write_at(int fd, const void *data, size_t size, off_t offset);

/* Writes a small, private file, of which no reader sees a part. False on failure. */
bool xp_file_replace(int dir_fd, const char *name, const char *text);

/* The names in a directory, sorted, without "." and "..". NULL with errno set on failure. */
GPtrArray *xp_file_list(int dir_fd, const char *path);

/* For large temporary files: $TMPDIR, or else /var/tmp, since /tmp is often in memory. */
const char *xp_file_scratch_dir(void);

/* A whole file, to be freed with g_free(); NULL if it cannot be read. */
char *xp_file_text(const char *path);

/* The number at the start of a small file, such as a sysctl; `otherwise` if there is none. */
int64_t xp_file_number(const char *path, int64_t otherwise);

#endif
