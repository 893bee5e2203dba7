/* What the page and the exports that have colours tell apart. */
#ifndef XP_REPORT_MODEL_CODE_KIND_H
#define XP_REPORT_MODEL_CODE_KIND_H

#include "report/model/selection.h"

/* html/page/data.js has the same order, and one kind for the last two. */
enum xp_code_kind {
	XP_CODE_USER,
	XP_CODE_KERNEL,
	XP_CODE_JIT, /* a runtime's function, or other generated code */
	XP_CODE_INLINED,
	XP_CODE_WAIT,
	XP_CODE_UNKNOWN, /* callers that were not reached, or weight that was not seen */
	XP_CODE_GROUP,	 /* no code: a command, a thread... */
	XP_CODE_KINDS,
};

enum xp_code_kind xp_code_kind(const struct xp_selection *selection,
			       const struct xp_function *function);
const char *xp_code_kind_name(enum xp_code_kind kind);

#endif
