/* The BPF programs that were loaded before the kernel could announce them to us. */
#ifndef XP_DAEMON_SYSTEM_LIVE_BPF_H
#define XP_DAEMON_SYSTEM_LIVE_BPF_H

#include "daemon/system/maps.h"

/* Adds them to `maps`. It finds none without CAP_SYS_ADMIN. */
void xp_bpf_list(struct xp_maps *maps);

#endif
