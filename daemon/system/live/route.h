/* The ways to a file that a task has mapped. Each gives an O_PATH descriptor, or -errno. */
#ifndef XP_DAEMON_SYSTEM_LIVE_ROUTE_H
#define XP_DAEMON_SYSTEM_LIVE_ROUTE_H

#include <sys/stat.h>

#include "libperf/record.h"

enum {
	XP_ANCESTORS = 3
};

/* A task, and the processes that it descends from, nearest first; 0 where unknown. */
struct xp_ancestry {
	uint32_t tid;
	uint32_t ancestors[XP_ANCESTORS];
};

/* Those before XP_ROUTE_IN_ROOT lead through the task itself, and so prove the inode. */
enum xp_route {
	XP_ROUTE_MAPPED,
	XP_ROUTE_EXE,
	XP_ROUTE_DESCRIPTOR,
	XP_ROUTE_IN_ROOT,
	XP_ROUTE_PATH,	   /* this and the rest outlast the task */
	XP_ROUTE_ANCESTOR, /* one for each: it may still be in the task's container */
	XP_ROUTES = XP_ROUTE_ANCESTOR + XP_ANCESTORS
};

/* `path` is the mapping's, without a mark of deletion. -ESTALE if a symbolic link is in the way. */
int xp_route_open(enum xp_route route, const struct xp_ancestry *ancestry,
		  const struct xp_mapping_record *mapping, const char *path);

/* The same path, in a task's root or for 0 in ours, but only if no file system need be asked. */
int xp_route_open_known(uint32_t tid, const char *path);

/* Whether the file that a route has led to, with this status, is on the mapping's device. */
bool xp_route_has_device(int route, const struct stat *status,
			 const struct xp_mapping_record *mapping);

/* The task's own /tmp. */
int xp_route_open_tmp(uint32_t tid);

#endif
