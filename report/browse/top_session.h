/* The live session that `top` reads: a daemon's, or else that of a recorder of its own. */
#ifndef XP_REPORT_BROWSE_TOP_SESSION_H
#define XP_REPORT_BROWSE_TOP_SESSION_H

#include <stdbool.h>
#include <sys/types.h>

#include "libbase/error.h"

/* A zeroed struct may be closed. */
struct xp_top_session {
	char *dir;
	bool own;
	bool denied;	/* there is a session that this user may not read */
	int status;	/* of the recorder, once it has ended */
	pid_t recorder; /* 0 once it has ended */
	int log_fd;	/* its stderr */
};

/*
 * `dir` must be live. For NULL it tries the default ones, and else starts a recorder, to which it
 * gives `record_options`.
 */
int xp_top_session_open(struct xp_top_session *source, const char *dir, char *const *record_options,
			struct xp_error *err);

/* Whether its own recorder has ended; a daemon may always come back. */
bool xp_top_session_has_ended(struct xp_top_session *source);

/* What its own recorder has said, or "". Free it with g_free(). */
char *xp_top_session_log(const struct xp_top_session *source);

/* Ends its own recorder, and removes what that wrote. */
void xp_top_session_close(struct xp_top_session *source);

#endif
