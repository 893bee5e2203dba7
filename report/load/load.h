/* Reads a session into a profile. Memory follows the distinct stacks, not the duration. */
#ifndef XP_REPORT_LOAD_LOAD_H
#define XP_REPORT_LOAD_LOAD_H

#include "libbase/error.h"
#include "report/model/profile.h"

struct xp_load_options {
	const char *dir;     /* NULL for the default ones */
	const char *session; /* NULL for the current one */
	char *const *others; /* further sessions to add to it; may be NULL */
	const char *segment; /* the path of the only one to load; NULL for all */
	struct xp_window window;
	struct xp_needs needs;
};

/*
 * Fills a new profile. Damage gives warnings, and is an error only if nothing can be read;
 * the profile then still holds the warnings.
 */
int xp_profile_load(struct xp_profile *profile, const struct xp_load_options *options,
		    struct xp_error *err);

#endif
