/* Credits a wait to the function that waited. */
#ifndef XP_REPORT_MODEL_WAITS_H
#define XP_REPORT_MODEL_WAITS_H

#include "report/model/profile.h"

/* Every off-CPU stack ends in the scheduler, which says nothing. This drops those frames. */
void xp_waits_trim(struct xp_profile *profile);

#endif
