/* Derives rules for generated code, by reading its instructions from the process. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_RULES_H
#define XP_DAEMON_STACK_RUNTIME_JIT_RULES_H

#include "daemon/system/tasks.h"

/* For each mapping. Gives the image its `code`, to be asked only while `process` is there. */
void xp_jit_rules_add(struct xp_image *image, const struct xp_process_reader *reader,
		      const struct xp_process *process, bool is_dotnet);

#endif
