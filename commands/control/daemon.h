/* Finds the daemon of a session directory. */
#ifndef XP_COMMANDS_CONTROL_DAEMON_H
#define XP_COMMANDS_CONTROL_DAEMON_H

#include <sys/types.h>

#include "libbase/error.h"

/* Its pid; 0 if it is in another pid namespace; -ESRCH if none runs; or another -errno. */
pid_t xp_daemon_find(const char *dir, struct xp_error *err);

#endif
