/* Reads the segments of a session into a profile, one after another. */
#ifndef XP_REPORT_LOAD_SEGMENTS_H
#define XP_REPORT_LOAD_SEGMENTS_H

#include "libsession/session.h"
#include "report/load/load.h"

/*
 * Also adds the stacks of what no sample shows. It may put rollups in the place of the session's
 * segments. Damage gives warnings; it fails for a format that is too new, and with -EAGAIN if
 * it meets a runtime whose frames cannot be folded because callers were not asked for.
 */
int xp_segments_load(struct xp_profile *profile, const struct xp_load_options *options,
		     struct xp_session *session, struct xp_error *err);

#endif
