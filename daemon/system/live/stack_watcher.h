/* Watches a word with one of its thread's debug registers, and reads the memory round it. */
#ifndef XP_DAEMON_SYSTEM_LIVE_STACK_WATCHER_H
#define XP_DAEMON_SYSTEM_LIVE_STACK_WATCHER_H

#include "daemon/system/stack_watcher.h"
#include "libbase/error.h"

extern const struct xp_stack_watcher xp_live_stack_watcher;

/* Tries a breakpoint on the calling thread, and a reading on a child. Before any other thread
 * starts. */
int xp_live_stack_watcher_probe(struct xp_error *err);

#endif
