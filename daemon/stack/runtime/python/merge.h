/* Puts a thread's Python frames among its native ones. */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_MERGE_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_MERGE_H

#include "daemon/stack/runtime/vm.h"
#include "daemon/stack/unwind/chain.h"

/* The frames that one call of the interpreter runs. */
struct xp_python_run {
	uint32_t end;	 /* the index after its last */
	uint64_t anchor; /* in that call's frame on the C stack; 0 if it is not known */
};

struct xp_python_stack {
	GArray *frames;			  /* struct xp_frame, innermost first */
	GArray *runs;			  /* likewise; they hold all the frames */
	GArray *natives;		  /* for the merge's own use */
	const char *lacking;		  /* why there may be more frames beyond these; else NULL */
	bool is_collecting;		  /* some thread is */
	uint32_t collection, compilation; /* the numbers of the functions that stand for those */
};

/* Each run becomes the caller of the interpreter's frame that runs it. As vm_frames() otherwise. */
enum xp_walk_end xp_python_merge(const struct xp_vm *vm, const struct xp_python_stack *python,
				 struct xp_user_stack *stack, enum xp_walk_end end);

/* Whether -X perf has made code for a function, which a perf map then names. */
bool xp_python_has_trampoline(const struct xp_vm *vm, const struct xp_user_stack *stack);

/* Whether it runs a function, and the interpreter's start-up is over. */
bool xp_python_runs_program(const struct xp_vm *vm, const struct xp_user_stack *stack);

#endif
