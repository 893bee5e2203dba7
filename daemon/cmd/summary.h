/* What `xprof record` prints on stderr while it runs, and when it ends. */
#ifndef XP_DAEMON_CMD_SUMMARY_H
#define XP_DAEMON_CMD_SUMMARY_H

#include "daemon/request.h"
#include "daemon/run/flusher.h"

/* Shows a status, if stderr is a terminal that no full-screen program is using. */
void xp_summary_progress(const struct xp_outcome *so_far);

/* Wipes that status. */
void xp_summary_end_progress(void);

/* With `quiet`, it speaks only of samples that were lost. */
void xp_summary_print(const struct xp_outcome *outcome, const struct xp_request *request,
		      bool quiet);

#endif
