/* Stacks as "command;outermost;...;leaf COUNT" lines, which flame graph tools read. */
#ifndef XP_REPORT_EXPORT_FOLDED_H
#define XP_REPORT_EXPORT_FOLDED_H

#include <stdio.h>

#include "report/export/extract.h"

/* The extract has one quantity. */
void xp_folded_write(struct xp_extract *extract, FILE *out);

#endif
