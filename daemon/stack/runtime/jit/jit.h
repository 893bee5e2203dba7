/* Any JIT compiler: names from its perf map or jitdump, and rules from its instructions. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_JIT_H
#define XP_DAEMON_STACK_RUNTIME_JIT_JIT_H

#include "daemon/stack/runtime/runtime.h"

extern const struct xp_runtime xp_runtime_jit;

#endif
