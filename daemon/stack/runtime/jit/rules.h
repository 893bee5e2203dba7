/* Derives rules for generated code, by reading its instructions from the process. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_RULES_H
#define XP_DAEMON_STACK_RUNTIME_JIT_RULES_H

#include "daemon/system/tasks.h"

/* Gives the image its `code`, which may be asked only while `process` is there. */
void xp_jit_rules_add(struct xp_image *image, const struct xp_process_reader *reader,
		      const struct xp_process *process);

#endif
