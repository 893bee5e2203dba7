/* The walker, as it runs in the collector. Both functions are for use within an inspection. */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_REMOTE_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_REMOTE_H

#include "daemon/stack/runtime/python/codes.h"

/*
 * Appends the reading of a stopped thread, with descriptions of the codes that are not `known`.
 * *hints starts as NULL, and is for g_free().
 */
void xp_python_read_thread(struct xp_vm *vm, const struct xp_python_codes *known, void **hints,
			   uint64_t thread_pointer, GByteArray *reading);

/* Appends the description of the code of a frame's item, if that very object is still there. */
void xp_python_read_code(struct xp_vm *vm, const struct xp_python_item *frame, GByteArray *reading);

#endif
