/*
 * Derives the frame of code that has no CFI from its instructions, without symbols.
 *
 * The code from an address to a return shows where the return address and the caller's registers
 * are, since it fetches them. That is not certain if it passes a call that may not return, and
 * some functions have no return. Then the code from the function's entry to the address serves.
 */
#ifndef XP_DAEMON_STACK_UNWIND_DERIVE_H
#define XP_DAEMON_STACK_UNWIND_DERIVE_H

#include "daemon/stack/unwind/derive/listing.h"

/*
 * Gives XP_RULE_DERIVED or XP_RULE_NONE. `address` is next to run, or to be returned to.
 * Returns the steps that it took.
 */
int xp_derive_rule(struct xp_text text, uint64_t address, bool is_return, struct xp_rule *rule);

/* The same for XP_RULE_REACH, which it always gives. */
int xp_derive_reach(struct xp_text text, uint64_t entry, struct xp_rule *rule);

/* The same for XP_RULE_DEPTH or XP_RULE_NONE, at an address of the function that has that entry. */
int xp_derive_depth(struct xp_text text, uint64_t entry, uint64_t address, struct xp_rule *rule);

#endif
