/* Derives rules for generated code, by reading its instructions from the process. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_RULES_H
#define XP_DAEMON_STACK_RUNTIME_JIT_RULES_H

#include "daemon/stack/unwind/arch.h"
#include "daemon/system/maps.h"

struct xp_live_code {
	uint32_t pid;
	const struct xp_maps *maps; /* the process's own */
};

/* Leaves `rule` alone unless the instructions make the frame certain. */
void xp_live_rule(const struct xp_live_code *code, uint64_t address, bool is_return,
		  struct xp_rule *rule);

/* Gives an XP_RULE_SHAPE. */
void xp_live_shape(const struct xp_live_code *code, uint64_t address, bool is_return,
		   struct xp_rule *rule);

#endif
