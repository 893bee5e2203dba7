/* The ways to a file that a task has mapped. Each gives an O_PATH descriptor, or -errno. */
#ifndef XP_DAEMON_SYSTEM_LIVE_MAPPED_FILE_H
#define XP_DAEMON_SYSTEM_LIVE_MAPPED_FILE_H

#include <sys/stat.h>

#include "daemon/system/system.h"

/* Those before XP_ACCESS_IN_ROOT lead through the task itself, and so prove the inode. */
enum xp_file_access {
	XP_ACCESS_MAPPED,
	XP_ACCESS_EXE,
	XP_ACCESS_DESCRIPTOR,
	XP_ACCESS_IN_ROOT,
	XP_ACCESS_PATH,	    /* this and the rest outlast the task */
	XP_ACCESS_ANCESTOR, /* one for each: it may still be in the task's container */
	XP_ACCESS_COUNT = XP_ACCESS_ANCESTOR + XP_ANCESTORS
};

/* `path` is the mapping's, without a mark of deletion. -ESTALE if a symbolic link is in the way. */
int xp_mapped_file_open(enum xp_file_access via, const struct xp_ancestry *ancestry,
			const struct xp_mapping_record *mapping, const char *path);

/* The same path, in a task's root or for 0 in ours, but only if no file system need be asked. */
int xp_mapped_file_open_known(uint32_t tid, const char *path);

/* Whether the file behind `handle`, with this status, is on the mapping's device. */
bool xp_mapped_file_has_device(int handle, const struct stat *status,
			       const struct xp_mapping_record *mapping);

/* The task's own /tmp. */
int xp_task_tmp_open(uint32_t tid);

#endif
