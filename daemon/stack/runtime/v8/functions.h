/*
 * V8's functions. All the closures of one share a SharedFunctionInfo, which moves only when the
 * whole heap is compacted. One that has moved is read anew, and gets the same number.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_V8_FUNCTIONS_H
#define XP_DAEMON_STACK_RUNTIME_V8_FUNCTIONS_H

#include "daemon/stack/runtime/v8/positions.h"
#include "daemon/stack/runtime/v8/scripts.h"
#include "libbase/clock.h"

/* It lasts as long as the heap's table. */
struct xp_v8_function {
	uint64_t key;
	uint64_t shared;
	uint64_t stamp;			   /* as from xp_v8_stamp(), which stays when it moves */
	const struct xp_v8_script *script; /* NULL for a builtin, C++ or a wrapper of WebAssembly */
	uint32_t number;		   /* as from xp_vm_function() */
	uint64_t data;			   /* leads to its bytecode */
	uint64_t bytecode;		   /* where that was at the last read */
	GArray *positions;		   /* of its bytecode; V8 makes them only on demand */
	uint64_t alive_ns;		   /* the time of the last sample whose closure led to it */
	uint64_t first_read_ns, last_read_ns; /* of its bytecode, or 0 */
};

/* NULL unless it has been read. */
struct xp_v8_function *xp_v8_function_find(const struct xp_v8_heap *heap, uint64_t shared,
					   uint64_t stamp);

/* Within an inspection: the one whose SharedFunctionInfo is there now, or NULL. */
struct xp_v8_function *xp_v8_function_identify(struct xp_v8_heap *heap, uint64_t pointer);

/* The same, and reads its bytecode too, which optimized code has no need of. */
struct xp_v8_function *xp_v8_function_read(struct xp_v8_heap *heap, uint64_t pointer);
void xp_v8_function_free(void *data);

/*
 * Within an inspection. One that has been freed may lie there untouched for long, and point to
 * bytecode that is now another's.
 */
bool xp_v8_function_is_alive(struct xp_v8_heap *heap, const struct xp_v8_function *function);

/* The code or bytecode of `now` has been found where that of `before` was. Either may be NULL. */
static inline void xp_v8_note_successor(struct xp_v8_heap *heap,
					const struct xp_v8_function *before,
					const struct xp_v8_function *now)
{
	if (before && now && before->number != now->number)
		heap->reuse_ns = heap->now_ns + 2 * XP_SECOND;
}

#endif
