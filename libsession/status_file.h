/* A daemon's status file. Its lock, which dies with the daemon, is the only source of its pid. */
#ifndef XP_SESSION_STATUS_FILE_H
#define XP_SESSION_STATUS_FILE_H

#include <glib.h>
#include <sys/types.h>

#include "libbase/error.h"
#include "libsession/format.h"

/* Makes the file anew, and locks it. Needs the store's lock. Returns a descriptor or -errno. */
int xp_status_file_create(int dir_fd, bool shared, struct xp_error *err);

/* Overwrites in place, which works on a full disk too. Returns 0 or -errno. */
int xp_status_file_write(int fd, const struct xp_daemon_status *status);

/* False if there is none yet. `strings` owns its text. */
bool xp_status_file_read(const char *dir, GStringChunk *strings, struct xp_daemon_status *status);

/*
 * The pid of the writer that has locked a file of `dir`; 0 if it is in another pid namespace;
 * -ESRCH if there is none; or another -errno. A process must not ask about its own lock.
 */
pid_t xp_lock_holder(const char *dir, const char *file);

#endif
