/* Saves the names of sampled JIT code with the session. Slow: for the writing thread only. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_NAMES_H
#define XP_DAEMON_STACK_RUNTIME_JIT_NAMES_H

#include "daemon/store/batch.h"
#include "daemon/system/image.h"
#include "libsession/writer.h"

struct xp_jit_names;

struct xp_jit_names *xp_jit_names_new(void);
void xp_jit_names_free(struct xp_jit_names *names);

/* Notes that `id` stands for a process's generated code. Returns its `load`, borrowed. */
const char *xp_jit_names_add_image(struct xp_jit_names *names, uint32_t id, struct xp_image *image);

/* Adds what names the batch's samples, or earlier ones, to the segment. `writer` may be NULL. */
void xp_jit_names_save(struct xp_jit_names *names, struct xp_batch *batch,
		       struct xp_writer *writer);

void xp_jit_names_start_segment(struct xp_jit_names *names);

#endif
