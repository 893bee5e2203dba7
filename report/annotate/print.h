/* A listing as text, or as JSON. */
#ifndef XP_REPORT_ANNOTATE_PRINT_H
#define XP_REPORT_ANNOTATE_PRINT_H

#include "libbase/json.h"
#include "libbase/terminal.h"
#include "report/annotate/excerpt.h"

/* `rows` is an excerpt of the listing. */
void xp_listing_print(struct xp_listing *listing, const GArray *rows,
		      const struct xp_terminal *terminal);

/* All of its instructions, or lines, or both. */
json_object *xp_listing_json(struct xp_listing *listing, bool source, bool assembly);
json_object *xp_columns_json(const struct xp_columns *columns);

#endif
