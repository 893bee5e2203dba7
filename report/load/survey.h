/* What the first bytes of its segments tell of a session, for decisions that come before a load. */
#ifndef XP_REPORT_LOAD_SURVEY_H
#define XP_REPORT_LOAD_SURVEY_H

#include "libsession/session.h"

struct xp_survey {
	struct xp_window
		window;	      /* with its ends moved out to where the times of rows can tell them */
	uint64_t recorded_ns; /* within that */
	uint64_t resolution_ns; /* the coarsest there */
	bool is_large;		/* too many samples there to keep each with its time */
};

/* Also drops the session's segments that lie outside the window. */
struct xp_survey xp_survey(struct xp_session *session, struct xp_window window);

#endif
