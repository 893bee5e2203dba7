/* Go: rules from its table of functions, and the way from the runtime's stack to a goroutine's. */
#ifndef XP_DAEMON_STACK_RUNTIME_GO_GO_H
#define XP_DAEMON_STACK_RUNTIME_GO_GO_H

#include "daemon/stack/runtime/runtime.h"

extern const struct xp_runtime xp_runtime_go;

#endif
