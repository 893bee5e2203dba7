/* Why a result is empty, and what the session does hold. */
#ifndef XP_REPORT_VIEWS_EMPTY_H
#define XP_REPORT_VIEWS_EMPTY_H

#include "report/model/selection.h"

/* `function` is one that the command was asked about, or NULL. Free the lines with g_free(). */
char *xp_empty_explain(const struct xp_profile *profile, const struct xp_selection_options *options,
		       const char *function);

#endif
