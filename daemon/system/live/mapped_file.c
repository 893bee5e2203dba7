#include "daemon/system/live/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "libbase/file.h"
#include "libbinary/binary.h"

enum {
	DESCRIPTORS_SEARCHED = 256
};

static int open_in_proc(uint32_t tid, const char *name)
{
	char link[80];
	int fd;

	snprintf(link, sizeof(link), "/proc/%u/%s", tid, name);
	fd = open(link, O_PATH | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Of a task, or for 0 ours. */
static int open_root(uint32_t tid)
{
	return tid ? open_in_proc(tid, "root") : open("/", O_PATH | O_CLOEXEC);
}

int xp_mapped_file_open_known(uint32_t tid, const char *path)
{
	XP_AUTO_FD root_fd = open_root(tid);

	return xp_file_find_known(root_fd, path, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
}

static int open_beneath(uint32_t tid, const char *path, uint64_t resolve)
{
	XP_AUTO_FD root_fd = open_root(tid);
	int fd = root_fd < 0 ? -errno : xp_file_find_in_root(root_fd, path, resolve);

	return fd == -ELOOP ? -ESTALE : fd;
}

static bool is_other_file(int dir_fd, const char *name, const struct xp_mapping_record *mapping)
{
	struct stat status;

	return mapping->inode &&
	       (fstatat(dir_fd, name, &status, 0) || status.st_ino != mapping->inode);
}

static bool has_other_build_id(int dir_fd, const char *name,
			       const struct xp_mapping_record *mapping)
{
	g_autofree char *wanted = xp_build_id_text(mapping->build_id, mapping->build_id_size);
	XP_AUTO_FD fd = *wanted ? xp_file_open_regular(dir_fd, name) : -1;
	g_autoptr(xp_binary_t) binary = fd < 0 ? NULL : xp_binary_new(fd, ELF_C_READ);

	return *wanted && (!binary || strcmp(binary->build_id, wanted) != 0);
}

/* Without privilege, the only way to a memfd or a deleted library is a descriptor left open. */
static int open_descriptor(uint32_t tid, const struct xp_mapping_record *mapping)
{
	XP_AUTO_FD dir_fd = open_in_proc(tid, "fd");
	g_autoptr(GPtrArray) names = dir_fd < 0 ? NULL : xp_file_list(dir_fd, ".");
	size_t length = strlen(mapping->path);
	g_autofree char *target = g_malloc(length + 1);
	int fd = -1;

	/* Any number of them may have one name. */
	for (guint i = 0; fd < 0 && names && i < MIN(names->len, DESCRIPTORS_SEARCHED); i++)
		if (readlinkat(dir_fd, names->pdata[i], target, length + 1) == (ssize_t)length &&
		    !memcmp(target, mapping->path, length) &&
		    !is_other_file(dir_fd, names->pdata[i], mapping) &&
		    !has_other_build_id(dir_fd, names->pdata[i], mapping))
			fd = openat(dir_fd, names->pdata[i], O_PATH | O_CLOEXEC);
	return fd < 0 ? -ENOENT : fd;
}

int xp_mapped_file_open(enum xp_file_access via, const struct xp_ancestry *ancestry,
			const struct xp_mapping_record *mapping, const char *path)
{
	char name[48];
	uint32_t tid;

	switch (via) {
	case XP_ACCESS_MAPPED:
		snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
			 mapping->start + mapping->length);
		return open_in_proc(ancestry->tid, name);
	case XP_ACCESS_EXE:
		return open_in_proc(ancestry->tid, "exe");
	case XP_ACCESS_DESCRIPTOR:
		return strcmp(path, mapping->path) != 0 ? open_descriptor(ancestry->tid, mapping) :
							  -ENOENT;
	case XP_ACCESS_IN_ROOT:
	case XP_ACCESS_PATH:
		tid = via == XP_ACCESS_PATH ? 0 : ancestry->tid;
		break;
	default:
		tid = ancestry->ancestors[via - XP_ACCESS_ANCESTOR];
		if (!tid)
			return -ENOENT;
	}
	/* A mapping's path has no symbolic link in it, so one that is there was put there since. */
	return open_beneath(tid, path, RESOLVE_NO_SYMLINKS);
}

bool xp_mapped_file_has_device(int handle, const struct stat *status,
			       const struct xp_mapping_record *mapping)
{
	struct statfs system;

	if (status->st_dev == makedev(mapping->major, mapping->minor))
		return true;
	/* These two give stat() another device than they give the memory map. */
	return !fstatfs(handle, &system) && ((uint32_t)system.f_type == BTRFS_SUPER_MAGIC ||
					     system.f_type == OVERLAYFS_SUPER_MAGIC);
}

int xp_task_tmp_open(uint32_t tid)
{
	return open_beneath(tid, "/tmp", RESOLVE_NO_MAGICLINKS);
}
