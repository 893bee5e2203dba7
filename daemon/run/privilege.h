/* Gives up all that the daemon can do without. doc/security.md says why it keeps the rest. */
#ifndef XP_DAEMON_RUN_PRIVILEGE_H
#define XP_DAEMON_RUN_PRIVILEGE_H

#include "libbase/error.h"

/* Capabilities belong to a thread, so this comes before the others start. */
int xp_privilege_drop(struct xp_error *err);

#endif
