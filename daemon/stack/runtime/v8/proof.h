/*
 * Decides which function a site was running at the time of its sample.
 *
 * BPF's record of a frame tells that exactly, and its mark shows that the code which we have read
 * is the code that ran. Without one, the frame has only the address of its closure, which the next
 * scavenge may give to another. So that alone proves nothing. What counts is the frame's code or
 * bytecode, which only a full collection moves or frees. Either of two things shows whose it was:
 *
 * - It was one function's before the sample, and is still that function's after it. Once a full
 *   collection has begun, only a closure that leads to the function shows that it still exists.
 * - It is a function's after the sample, the closure's address leads to the same one, and no full
 *   collection has begun in between. One that had begun before may still have ended since, and a
 *   program that compiles and drops scripts in a loop does repeat both addresses. So a script that
 *   may be newer than the sample counts only if it is a file, and no address has lately been seen
 *   reused. Node's own run before any collection can be watched, and need only that last.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_V8_PROOF_H
#define XP_DAEMON_STACK_RUNTIME_V8_PROOF_H

#include "daemon/stack/runtime/v8/code.h"
#include "daemon/stack/runtime/v8/sites.h"

enum {
	XP_V8_INTERPRETER_CALLS = 8
};

/* All that has been learnt of one process. */
struct xp_v8_knowledge {
	struct xp_v8_heap heap;
	struct xp_v8_codes codes;
	GHashTable *bytecodes;
	uint64_t interpreter_calls[XP_V8_INTERPRETER_CALLS]; /* offsets in the binary */
};

/* Its pointers last until the next xp_v8_learn(). */
struct xp_v8_verdict {
	const struct xp_v8_code *code;	       /* that holds the site's address, or NULL */
	const struct xp_v8_function *function; /* whose frame it is, or NULL */
	bool is_interpreted;		       /* so the frame's offset holds, if it has one */
	bool wants_look;		       /* xp_v8_learn() may tell more */
};

void xp_v8_knowledge_init(struct xp_v8_knowledge *known, struct xp_vm *vm);
void xp_v8_knowledge_clear(struct xp_v8_knowledge *known);

/* For the sample whose thread and time are in known->heap. It reads nothing. */
struct xp_v8_verdict xp_v8_judge(const struct xp_v8_knowledge *known,
				 const struct xp_v8_site *site);

/* Within an inspection. */
void xp_v8_learn(struct xp_v8_knowledge *known, struct xp_v8_site *site);

#endif
