/* A session as a reader finds it. */
#ifndef XP_SESSION_SESSION_H
#define XP_SESSION_SESSION_H

#include "libbase/window.h"
#include "libsession/format.h"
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

/* When its first segment began; 0 if none can be read. */
uint64_t xp_session_start(const struct xp_session *session);

/*
 * Reads --since and --until for the session that xp_session_find() would give. If there is none,
 * only their form is checked.
 */
int xp_session_window(const char *dir, const char *name, const char *since, const char *until,
		      struct xp_window *window, struct xp_error *err);

/* How long a segment lasted. `next` is the run of the segment after it, or zeros. */
uint64_t xp_segment_length(const char *path, const struct xp_run_info *run,
			   const struct xp_run_info *next);

/* Drops the segments that lie outside, of which it reads only the first bytes. */
void xp_session_narrow(struct xp_session *session, const struct xp_window *window);

#endif
