/* The names under which a session stores operf's events. Its readers tell events apart by name. */
#ifndef XP_COMPAT_EVENTS_NAMING_H
#define XP_COMPAT_EVENTS_NAMING_H

#include "compat/events/spec.h"

/*
 * For each spec, xprof's name for its event (char *); with ":COUNT" if an earlier spec, or the
 * current session of `append_dir`, has that event at another count. NULL for one that repeats an
 * earlier spec. `append_dir` may be NULL.
 */
GPtrArray *xp_op_stored_names(const struct xp_op_cpu *cpu, const GPtrArray *specs,
			      const char *append_dir);

#endif
