/* Saves the names of sampled JIT code with the session. Slow: for the writing thread only. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_NAMES_H
#define XP_DAEMON_STACK_RUNTIME_JIT_NAMES_H

#include "daemon/stack/runtime/runtime.h"

struct xp_jit_names;

struct xp_jit_names *xp_jit_names_new(void);
void xp_jit_names_free(struct xp_jit_names *names);

/* Notes that `id` stands for a process's generated code. */
void xp_jit_names_add_image(struct xp_jit_names *names, uint32_t id, struct xp_image *image);

/* Takes what the updates own, and stores what names this flush's samples, or earlier ones. */
void xp_jit_names_save(struct xp_jit_names *names, GArray *updates,
		       const struct xp_name_request *request);

#endif
