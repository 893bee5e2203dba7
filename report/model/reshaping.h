/* --focus, --ignore and --hide: the filters that look at a whole stack, or change it. */
#ifndef XP_REPORT_MODEL_RESHAPING_H
#define XP_REPORT_MODEL_RESHAPING_H

#include "report/model/selection.h"

/*
 * A step of xp_select(), for a profile that has its callers and names.
 *
 * A stack is left out if it has a function of `ignore`, or none of `focus`. One that is kept starts
 * at its outermost function of `focus`. Last, the frames of `hide` are removed; a leaf gives its
 * weight to its caller, and stays if it has none.
 */
void xp_reshape(struct xp_selection *selection, const struct xp_patterns *patterns);

#endif
