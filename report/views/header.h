/* What a report says before its rows: what was measured, and what is missing. */
#ifndef XP_REPORT_VIEWS_HEADER_H
#define XP_REPORT_VIEWS_HEADER_H

#include "libbase/text.h"
#include "report/model/selection.h"

/* Both return sentences (char *) that may hold any bytes.  */
GPtrArray *xp_header_facts(const struct xp_selection *selection);
GPtrArray *xp_header_caveats(const struct xp_selection *selection);

#endif
