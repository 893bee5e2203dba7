/* Polls a running process's perf map and jitdump. A map has no times, so the polls give them. */
#ifndef XP_DAEMON_SYSTEM_LIVE_JIT_FILES_H
#define XP_DAEMON_SYSTEM_LIVE_JIT_FILES_H

#include "daemon/system/system.h"

struct xp_jit_files *xp_live_jit_files_open(struct xp_system *system,
					    const struct xp_jit_process *process);

#endif
