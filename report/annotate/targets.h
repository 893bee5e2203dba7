/* Names the addresses that instructions jump to, or call. */
#ifndef XP_REPORT_ANNOTATE_TARGETS_H
#define XP_REPORT_ANNOTATE_TARGETS_H

#include "report/symbols/binary/object.h"
#include "report/symbols/disassembly.h"

/* Adds " <name+0x1c>" to the text of each instruction whose target has one. */
void xp_targets_name(struct xp_object *object, GArray *instructions, GStringChunk *strings);

#endif
