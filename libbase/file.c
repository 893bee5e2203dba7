#include "libbase/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#ifndef RESOLVE_CACHED /* Linux 5.12 */
#define RESOLVE_CACHED 0x20
#endif

int xp_file_open_regular(int dir_fd, const char *path)
{
	XP_AUTO_FD handle = openat(dir_fd, path, O_PATH | O_CLOEXEC);

	return handle < 0 ? -errno : xp_file_reopen_regular(handle);
}

int xp_file_reopen_regular(int handle)
{
	struct stat status;
	char link[40];
	int fd;

	if (fstat(handle, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	/* O_NONBLOCK: the holder of a lease on the file cannot make this wait. */
	fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

int xp_file_find_in_root(int root_fd, const char *path, uint64_t resolve)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				      .resolve = RESOLVE_IN_ROOT | resolve };
	int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));

	if (fd < 0 && (errno == ENOSYS || errno == EPERM)) /* Linux 5.6 */
		fd = openat(root_fd, path + strspn(path, "/"), O_PATH | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int xp_file_find_known(int dir_fd, const char *path, uint64_t resolve)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				      .resolve = RESOLVE_CACHED | resolve };
	int fd = (int)syscall(SYS_openat2, dir_fd, path, &how, sizeof(how));

	return fd < 0 ? -errno : fd;
}

int xp_file_open_dir(int parent_fd, const char *path)
{
	return openat(parent_fd, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int xp_file_write_at(int fd, const void *data, size_t size, off_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = pwrite(fd, (const char *)data + done, size - done,
					 offset + (off_t)done);

		if (written < 0)
			return -errno;
		done += (size_t)written;
	}
	return 0;
}

bool xp_file_replace(int dir_fd, const char *name, const char *text)
{
	g_autofree char *draft = g_strdup_printf(".draft-%08x", g_random_int());
	XP_AUTO_FD fd = openat(dir_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0 && !xp_file_write_at(fd, text, strlen(text), 0) &&
	    !renameat(dir_fd, draft, dir_fd, name))
		return true;
	unlinkat(dir_fd, draft, 0);
	return false;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *xp_file_list(int dir_fd, const char *path)
{
	int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	GPtrArray *names;

	if (!dir) {
		xp_close(&fd);
		return NULL;
	}
	names = g_ptr_array_new_with_free_func(g_free);
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			g_ptr_array_add(names, g_strdup(entry->d_name));
	closedir(dir);
	g_ptr_array_sort(names, compare_names);
	return names;
}

const char *xp_file_scratch_dir(void)
{
	const char *dir = g_getenv("TMPDIR");

	return dir && *dir ? dir : "/var/tmp";
}

char *xp_file_text(const char *path)
{
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

int64_t xp_file_number(const char *path, int64_t otherwise)
{
	g_autofree char *text = xp_file_text(path);
	char *end;
	int64_t number;

	if (!text)
		return otherwise;
	number = g_ascii_strtoll(text, &end, 10);
	return end == text ? otherwise : number;
}
