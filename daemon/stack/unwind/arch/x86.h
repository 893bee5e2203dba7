/* The instruction patterns that x86-64 and i386 share; see struct xp_arch. */
#ifndef XP_DAEMON_STACK_UNWIND_X86_H
#define XP_DAEMON_STACK_UNWIND_X86_H

#include "daemon/stack/unwind/arch/arch.h"

#define XP_CODE_IS(at, bytes) (!memcmp(at, bytes, sizeof(bytes) - 1))

bool xp_x86_recognize(const struct xp_arch *arch, const struct xp_code_site *site,
		      struct xp_rule *rule);
enum xp_call_kind xp_x86_call_before(const uint8_t *pc, int64_t *distance);
bool xp_x86_may_save_fp(const uint8_t *at);
struct xp_decoded xp_x86_decode(const struct xp_arch *arch, const uint8_t *at);
void xp_x86_action(const struct xp_arch *arch, const uint8_t *at, struct xp_action *action);

#endif
