/*
 * Shows a directory through FUSE, and answers nothing while a file exists.
 * Usage: stalling_fs DIRECTORY FILE MOUNT_POINT. The first two are absolute.
 */
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <unistd.h>

static const char *gate;
static int dir_fd;

static void stall(void)
{
	while (!access(gate, F_OK))
		usleep(10000);
}

static int get_status(const char *path, struct stat *status, struct fuse_file_info *file)
{
	(void)file;
	stall();
	return fstatat(dir_fd, path + 1, status, AT_EMPTY_PATH) ? -errno : 0;
}

static int open_file(const char *path, struct fuse_file_info *file)
{
	int fd = (stall(), openat(dir_fd, path + 1, file->flags & (O_ACCMODE | O_CREAT), 0600));

	file->fh = (uint64_t)fd;
	file->keep_cache = 1;
	return fd < 0 ? -errno : 0;
}

static int create_file(const char *path, mode_t mode, struct fuse_file_info *file)
{
	(void)mode;
	return open_file(path, file);
}

static int write_file(const char *path, const char *from, size_t size, off_t at,
		      struct fuse_file_info *file)
{
	(void)path;
	stall();
	return (int)pwrite((int)file->fh, from, size, at);
}

static int read_file(const char *path, char *to, size_t size, off_t at, struct fuse_file_info *file)
{
	(void)path;
	stall();
	return (int)pread((int)file->fh, to, size, at);
}

static int flush_file(const char *path, struct fuse_file_info *file)
{
	(void)path;
	(void)file;
	stall();
	return 0;
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = { .getattr = get_status,
							   .open = open_file,
							   .create = create_file,
							   .write = write_file,
							   .read = read_file,
							   .flush = flush_file };

	if (argc != 4)
		return 2;
	dir_fd = open(argv[1], O_RDONLY | O_DIRECTORY);
	gate = argv[2];
	return fuse_main(
		4, ((char *[]){ argv[0], "-f", "-oattr_timeout=0,entry_timeout=0", argv[3], NULL }),
		&operations, NULL);
}
