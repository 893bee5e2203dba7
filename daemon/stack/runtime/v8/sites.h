/* Finds V8's frames among a sample's native ones, and takes from the sample all that it has of
 * them. */
#ifndef XP_DAEMON_STACK_RUNTIME_V8_SITES_H
#define XP_DAEMON_STACK_RUNTIME_V8_SITES_H

#include "daemon/stack/runtime/v8/layout.h"
#include "daemon/stack/runtime/v8/reading.h"
#include "daemon/stack/unwind/chain.h"

enum xp_v8_site_kind {
	XP_V8_FUNCTION, /* a function's frame, perhaps of one that is built in */
	XP_V8_BARE, /* generated code that has no frame yet, or no longer, or one of another type */
	XP_V8_WASM,
	XP_V8_REGEXP,
};

/* A native frame that may stand for JavaScript: of generated code, or of one of V8's builtins. */
struct xp_v8_site {
	enum xp_v8_site_kind kind;
	uint32_t frame; /* its index */
	bool is_leaf;

	/*
	 * Where the function is: in generated code, or else at an offset in the binary. For the
	 * innermost builtin, either may come from the first return address on the stack, and is a
	 * guess.
	 */
	uint64_t address, builtin;
	bool is_guess;

	/* From the frame. In that of an optimized function, the last two are any values. */
	uint64_t closure;
	uint64_t bytecode;	 /* or 0 */
	int64_t bytecode_offset; /* or -1 */

	struct xp_v8_record record; /* zeroed unless BPF has read the frame */
	struct xp_v8_reading_head marks;

	/* Whether xp_v8_learn() has read the closure, and found it to be of a function in no
	 * script. */
	bool is_learnt, is_built_in;
};

/* Fills `sites`, innermost first. `reading` may be NULL. */
void xp_v8_sites_find(const struct xp_vm *vm, const struct xp_reading *reading,
		      struct xp_user_stack *stack, GArray *sites);

#endif
