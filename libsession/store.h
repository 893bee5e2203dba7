/* A session directory as its one writer has it: the lock, and new segments. */
#ifndef XP_SESSION_STORE_H
#define XP_SESSION_STORE_H

#include "libbase/guard.h"
#include "libsession/layout.h"

struct xp_store;

/*
 * Creates the directory if need be and takes its lock, which dies with the process.
 * -EBUSY if another recorder has it. Changes no session.
 */
int xp_store_open(const char *dir, bool append, struct xp_store **result, struct xp_error *err);

/* The same for a daemon, which appends: see xp_guard_open(). */
int xp_store_open_guarded(const char *dir, struct xp_store **result, struct xp_error *err);

/* Sets who may read a daemon's `current`: a group too, or with XP_NO_GROUP nobody else. */
int xp_store_share(struct xp_store *store, gid_t group, struct xp_error *err);

/* The directory, borrowed. */
int xp_store_fd(const struct xp_store *store);

/* Returns a descriptor of a new, empty segment directory that readers do not see yet. */
int xp_store_begin_segment(struct xp_store *store, struct xp_error *err);

/*
 * Adds that segment to `current`. Unless appending, the first commit makes the old `current`
 * into `previous`, and deletes the old `previous`; but a trivial `current` (see trivial.h) is
 * deleted in place of a `previous` that is not.
 */
int xp_store_commit_segment(struct xp_store *store, struct xp_error *err);

/* Deletes a segment that was not committed, and drops the lock. */
void xp_store_close(struct xp_store *store);

#endif
