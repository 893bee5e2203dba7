/* The perf map and the jitdump that a recorded process has left behind. Each is read once. */
#ifndef XP_DAEMON_SYSTEM_RECORDED_JIT_FILES_H
#define XP_DAEMON_SYSTEM_RECORDED_JIT_FILES_H

#include "daemon/system/jit_files.h"
#include "daemon/system/recorded/boot.h"

/* Borrows `boot`. */
struct xp_jit_files *xp_recorded_jit_files_open(const struct xp_recorded_boot *boot,
						const struct xp_jit_process *process);

#endif
