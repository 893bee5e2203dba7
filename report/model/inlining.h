/* Makes each inlined call a frame of its own, so that every view shows it. */
#ifndef XP_REPORT_MODEL_INLINING_H
#define XP_REPORT_MODEL_INLINING_H

#include "report/model/profile.h"

/* For a profile that was symbolized with `inlines`; at most once. */
void xp_inlining_expand(struct xp_profile *profile);

#endif
