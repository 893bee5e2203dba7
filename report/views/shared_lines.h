/* The cache lines that several threads of a process write. The profile needs `data` and `tasks`. */
#ifndef XP_REPORT_VIEWS_SHARED_LINES_H
#define XP_REPORT_VIEWS_SHARED_LINES_H

#include "libbase/json.h"
#include "libbase/terminal.h"
#include "report/model/selection.h"

/* Both list the most written first, of the samples that pass the filter. */
json_object *xp_shared_lines_json(const struct xp_selection *selection);
void xp_shared_lines_print(const struct xp_selection *selection,
			   const struct xp_terminal *terminal);

#endif
