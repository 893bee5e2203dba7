/* The walker, as it runs in the collector. Both functions are for use within an inspection. */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_REMOTE_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_REMOTE_H

#include "daemon/stack/runtime/python/protocol.h"
#include "daemon/stack/runtime/vm.h"

struct xp_python_watch;

/* Appends the reading of a stopped thread. *watch starts as NULL, and is for g_free(). */
void xp_python_read_thread(struct xp_vm *vm, struct xp_python_watch **watch,
			   uint64_t thread_pointer, GByteArray *reading);

/* Appends the description of the code of a frame's item, if that very object is still there. */
void xp_python_read_code(struct xp_vm *vm, const struct xp_python_item *frame, GByteArray *reading);

#endif
