/* Derives rules for generated code, by reading its instructions from the process. */
#ifndef XP_LIVE_H
#define XP_LIVE_H

#include "daemon/unwind/arch.h"

/* Leaves `rule` alone unless the instructions make the frame certain. */
void xp_live_rule(uint32_t pid, uint64_t address, bool is_return, struct xp_rule *rule);

/* Gives an XP_RULE_SHAPE. */
void xp_live_shape(uint32_t pid, uint64_t address, bool is_return, struct xp_rule *rule);

#endif
