/* What a report says before its rows: what was measured, and what is missing. */
#ifndef XP_REPORT_VIEWS_HEADER_H
#define XP_REPORT_VIEWS_HEADER_H

#include "libbase/clock.h"
#include "libbase/text.h"
#include "report/model/selection.h"

/* Offsets from the start of a session are shown up to this; beyond it, clock times are clearer. */
#define XP_LONGEST_OFFSET_NS (1000 * XP_SECOND)

/* The time that was loaded, as "A to B". Free it with g_free(). */
char *xp_header_span(const struct xp_profile *profile);

/* Both return sentences (char *) that may hold any bytes.  */
GPtrArray *xp_header_facts(const struct xp_selection *selection);
GPtrArray *xp_header_caveats(const struct xp_selection *selection);

#endif
