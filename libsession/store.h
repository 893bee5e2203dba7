/* A session directory: its lock, its sessions and their segments. */
#ifndef XP_STORE_H
#define XP_STORE_H

#include <glib.h>
#include <stdbool.h>

#include "libbase/error.h"

#define XP_DEFAULT_DIR "xprof_data"
#define XP_SYSTEM_DIR "/var/lib/xprof"

struct xp_store;

/*
 * Creates the directory if need be and takes its lock, which dies with the process.
 * -EBUSY if another recorder has it. Changes no session.
 */
int xp_store_open(const char *dir, bool append, struct xp_store **result, struct xp_error *err);

/* Returns a descriptor of a new, empty segment directory that readers do not see yet. */
int xp_store_begin_segment(struct xp_store *store, struct xp_error *err);

/*
 * Adds that segment to `current`. Unless appending, the first commit makes the old `current`
 * into `previous`, and deletes the old `previous`.
 */
int xp_store_commit_segment(struct xp_store *store, struct xp_error *err);

/* Deletes a segment that was not committed, and drops the lock. */
void xp_store_close(struct xp_store *store);

/* A session as a reader finds it. */
struct xp_session {
	char *dir; /* the session directory */
	char *path;
	GPtrArray *segments; /* paths, oldest first */
	bool live;
};

/* `dir` may be NULL for the default ones, and `name` for "current". */
int xp_session_find(const char *dir, const char *name, struct xp_session *session,
		    struct xp_error *err);
void xp_session_clear(struct xp_session *session);

#endif
