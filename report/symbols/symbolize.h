/* The last step of loading: gives each place its function, and its line if that is needed. */
#ifndef XP_REPORT_SYMBOLS_SYMBOLIZE_H
#define XP_REPORT_SYMBOLS_SYMBOLIZE_H

#include "report/model/profile.h"

/* Opens each image once, and looks each distinct address up once. A second call does nothing. */
void xp_symbolize(struct xp_profile *profile);

#endif
