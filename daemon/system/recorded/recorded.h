/* The system as a recording of perf's shows it: of another time, and perhaps of another machine. */
#ifndef XP_DAEMON_SYSTEM_RECORDED_RECORDED_H
#define XP_DAEMON_SYSTEM_RECORDED_RECORDED_H

#include "daemon/system/recorded/images.h"

/* Borrows all; see xp_recorded_images_new(). Each record that it takes updates `boot`. */
struct xp_system *xp_recorded_system_new(struct xp_recorded_boot *boot,
					 const struct xp_search_paths *paths,
					 struct xp_path_history *history);

#endif
