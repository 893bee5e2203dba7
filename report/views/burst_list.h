/* The strongest bursts as text, each with the options that choose it. */
#ifndef XP_REPORT_VIEWS_BURST_LIST_H
#define XP_REPORT_VIEWS_BURST_LIST_H

#include "libbase/terminal.h"
#include "report/model/selection.h"

/* The profile has a trace and names. Prints nothing if there is no burst. */
void xp_burst_list_print(const struct xp_profile *profile, struct xp_selection_options options,
			 const struct xp_terminal *terminal);

#endif
