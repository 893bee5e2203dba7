/* What --verbose tells on stderr. */
#ifndef XP_COMPAT_REPORTS_VERBOSE_H
#define XP_COMPAT_REPORTS_VERBOSE_H

#include "report/model/selection.h"

/* `verbosity` holds bits of enum xp_op_verbosity. */
void xp_op_verbose_tell(const struct xp_selection *selection, unsigned verbosity);

#endif
