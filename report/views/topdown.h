/* The four top-down shares of each row side by side, as text; a table for each kind of core. */
#ifndef XP_REPORT_VIEWS_TOPDOWN_H
#define XP_REPORT_VIEWS_TOPDOWN_H

#include "libbase/terminal.h"
#include "report/views/view.h"

/* Whether the profile stores the four, with samples from which they can be had. */
bool xp_topdown_is_recorded(const struct xp_profile *profile);

/* The metric of `select` is not used. */
void xp_topdown_print(const struct xp_profile *profile, struct xp_selection_options select,
		      struct xp_view_options options, const struct xp_terminal *terminal);

#endif
