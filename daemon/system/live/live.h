/* The running system. */
#ifndef XP_DAEMON_SYSTEM_LIVE_LIVE_H
#define XP_DAEMON_SYSTEM_LIVE_LIVE_H

#include "daemon/system/live/images.h"
#include "daemon/system/live/kernel.h"

struct xp_live_system {
	struct xp_system system;
	struct xp_live_images *images;
	struct xp_live_kernel *kernel;
};

/* Free it as a system. */
struct xp_live_system *xp_live_system_new(void);

#endif
