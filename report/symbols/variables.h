/* Names the variables that a profile's data addresses lie in. */
#ifndef XP_REPORT_SYMBOLS_VARIABLES_H
#define XP_REPORT_SYMBOLS_VARIABLES_H

#include "report/model/profile.h"

/* Fills in the rest of each struct xp_data_access. A binary that cannot be had gets a remark. */
void xp_variables_name(struct xp_profile *profile);

#endif
