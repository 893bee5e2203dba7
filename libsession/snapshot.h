/* Keeps a session as it is now under another name, while its recorder goes on. */
#ifndef XP_SESSION_SNAPSHOT_H
#define XP_SESSION_SNAPSHOT_H

#include "libsession/session.h"

/* Closed segments are linked, and take no more room until the originals are removed. */
int xp_snapshot_save(const struct xp_session *session, const char *dir, const char *name,
		     struct xp_error *err);

#endif
