/* Keeps an import's segments apart until it has succeeded, so that a failure changes no session. */
#ifndef XP_DAEMON_STORE_STAGING_H
#define XP_DAEMON_STORE_STAGING_H

#include "libsession/store.h"

/* A zeroed struct can be closed. */
struct xp_staging {
	struct xp_store *store; /* to write to */
	struct xp_store *target;
	char *path;
};

/* Close it on failure too. */
int xp_staging_open(struct xp_staging *staging, const char *dir, bool append, struct xp_error *err);

/* Moves the segments to `current`. */
int xp_staging_publish(struct xp_staging *staging, struct xp_error *err);

/* Deletes any that are left. */
void xp_staging_close(struct xp_staging *staging);

#endif
