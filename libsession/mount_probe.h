/*
 * While a FUSE server sits on a request, Linux does not let the process that made it end. So before
 * xprof visits directories that it has no other business with, a detached process tries them.
 */
#ifndef XP_SESSION_MOUNT_PROBE_H
#define XP_SESSION_MOUNT_PROBE_H

#include <glib.h>
#include <stdbool.h>

/*
 * Whether the file systems of all these paths answer in time, if only with an error. False at once
 * while an earlier probe is stuck. One thread at a time.
 */
bool xp_mounts_answer(const GPtrArray *paths, int patience_ms);

#endif
