/* Instructions from objdump itself, for a user who has options to give it. */
#ifndef XP_COMPAT_REPORTS_OBJDUMP_H
#define XP_COMPAT_REPORTS_OBJDUMP_H

#include "compat/reports/code.h"
#include "report/symbols/disassembly.h"

/*
 * Appends those of the code's extents to `instructions`. Each other line that the options add goes
 * to `remarks`, under the address of the next one. Both hold struct xp_instruction.
 */
int xp_op_objdump(const struct xp_op_code *code, char *const *arguments, GArray *instructions,
		  GArray *remarks, struct xp_error *err);

#endif
