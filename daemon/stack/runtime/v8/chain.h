/*
 * Walks the code that V8 has generated, by its frame pointers. The unwinder could too, but would
 * read the process at each new address, and refuses the return addresses of deoptimized frames.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_V8_CHAIN_H
#define XP_DAEMON_STACK_RUNTIME_V8_CHAIN_H

#include "daemon/stack/runtime/vm.h"
#include "daemon/stack/unwind/chain.h"

enum {
	XP_V8_LINK_BYTES = 16 /* the saved frame pointer and the return address */
};

/* The mapping that a return address leads to, if that is generated code or V8's binary. */
const struct xp_mapping *xp_v8_chain_mapping(const struct xp_vm *vm,
					     const struct xp_user_stack *stack, uint64_t address);

/*
 * Goes on where the unwinder has ended with `end`, and has it hand over the process's later
 * samples. `is_deep` is the process's, and starts as false. XP_WALK_ROOT may stand for
 * XP_WALK_SKIPPED.
 */
enum xp_walk_end xp_v8_chain_follow(const struct xp_vm *vm, struct xp_user_stack *stack,
				    enum xp_walk_end end, bool *is_deep);

#endif
