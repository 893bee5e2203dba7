/* What an aarch64 instruction does to the general registers; see struct xp_arch. */
#ifndef XP_DAEMON_STACK_UNWIND_AARCH64_ACTION_H
#define XP_DAEMON_STACK_UNWIND_AARCH64_ACTION_H

#include "daemon/stack/unwind/arch/arch.h"

void xp_aarch64_action(const struct xp_arch *arch, const uint8_t *at, struct xp_action *action);

#endif
