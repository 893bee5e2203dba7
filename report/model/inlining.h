/* Makes each inlined call a frame of its own, so that every view shows it. */
#ifndef XP_REPORT_MODEL_INLINING_H
#define XP_REPORT_MODEL_INLINING_H

#include "report/model/selection.h"

/* A step of xp_select(), for a profile whose needs had `inlines`. */
void xp_inlining_expand(struct xp_selection *selection);

#endif
