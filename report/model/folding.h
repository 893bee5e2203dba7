/* --frames: a session has a runtime's frames among all the native ones, and a view shows some. */
#ifndef XP_REPORT_MODEL_FOLDING_H
#define XP_REPORT_MODEL_FOLDING_H

#include "report/model/selection.h"

/*
 * A step of xp_select(), for a profile that has its names. Every stack keeps its index and its
 * weight, which goes to the innermost frame that is left, or to a stand-in.
 *
 * mixed    Drops a runtime's machinery from the stacks that have a frame of that runtime. Machinery
 *          that is known to collect garbage or to compile becomes a stand-in that says so.
 * runtime  Also drops all other native frames. A stack that has nothing else gets a stand-in.
 * native   Drops the runtimes' frames. Such a leaf was generated code, and gets a stand-in.
 */
void xp_fold(struct xp_selection *selection);

/* Whether it is the stand-in for collecting garbage, or for compiling. */
bool xp_is_runtimes_work(const struct xp_function *function);

#endif
