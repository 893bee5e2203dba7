/* A session as a reader finds it. */
#ifndef XP_SESSION_SESSION_H
#define XP_SESSION_SESSION_H

#include "libbase/window.h"
#include "libsession/layout.h"

struct xp_session {
	char *dir; /* the session directory */
	char *path;
	GPtrArray *segments; /* paths, in the order of their recording */
	bool live;	     /* the last one is being written */
};

/* `dir`, as xp_layout_resolve() gives it; or for NULL, the default directory that exists. */
const char *xp_session_dir(const char *dir);

/* `dir` may be NULL for the default ones, and `name` for "current". */
int xp_session_find(const char *dir, const char *name, struct xp_session *session,
		    struct xp_error *err);
void xp_session_clear(struct xp_session *session);

/* From the start of its first segment to the end of its last; zeros if it has none. */
struct xp_window xp_session_span(const struct xp_session *session);

/* Drops the segments that lie outside, of which it reads only the first bytes. */
void xp_session_narrow(struct xp_session *session, const struct xp_window *window);

#endif
