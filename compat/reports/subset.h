/* Writes the chosen samples as sessions of their own. */
#ifndef XP_COMPAT_REPORTS_SUBSET_H
#define XP_COMPAT_REPORTS_SUBSET_H

#include "compat/reports/samples.h"

/* Into the session directory `dir`. Each takes the place of any of its name, once it is whole. */
int xp_op_subset_write(const struct xp_op_samples *samples, const char *dir, struct xp_error *err);

#endif
