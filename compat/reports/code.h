/* The machine code of the symbols that a report lists. */
#ifndef XP_COMPAT_REPORTS_CODE_H
#define XP_COMPAT_REPORTS_CODE_H

#include "compat/reports/rows.h"
#include "report/symbols/binary/object.h"

struct xp_op_extent {
	uint64_t start, end;
	uint32_t function;
};

/* One binary. A zeroed struct may be cleared. */
struct xp_op_code {
	struct xp_object *object; /* NULL if no file has it */
	const char *why;	  /* not */
	GArray *extents;	  /* struct xp_op_extent, by address */
};

/* Of those sampled functions of an image that `wanted` marks. The profile has its symbols. */
void xp_op_code_open(struct xp_op_code *code, const struct xp_selection *selection, uint32_t image,
		     const bool *wanted);
void xp_op_code_clear(struct xp_op_code *code);

#endif
