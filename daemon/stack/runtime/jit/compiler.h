/*
 * A process that has generated code, and the files in which it announces that. A forked child
 * keeps its parent's compiler, even once that has ended, since it runs what was announced there.
 * For the draining thread.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_COMPILER_H
#define XP_DAEMON_STACK_RUNTIME_JIT_COMPILER_H

#include "daemon/system/tasks.h"

struct xp_jit_compilers {
	struct xp_system *system;
	GHashTable *by_pid; /* the latest of each; holds no references */
	struct xp_jit_queue queue;
};

struct xp_jit_compiler;

/* A process announces such a file by mapping it. */
bool xp_is_jitdump(const char *path);

/* For a process whose fork was not seen. If it is one, the system may still know its parent. */
struct xp_jit_compiler *xp_jit_compiler_new(struct xp_jit_compilers *all,
					    const struct xp_process *process);

/* Makes no system call, since most children call exec at once. */
struct xp_jit_compiler *xp_jit_compiler_fork(struct xp_jit_compiler *parent,
					     const struct xp_process *child);

/*
 * Takes a mapping of generated code or of a jitdump, or NULL for one that is inherited. The first
 * call opens the files. Returns the image of all its generated code, borrowed.
 */
struct xp_image *xp_jit_compiler_follow(struct xp_jit_compiler *compiler,
					const struct xp_ancestry *ancestry,
					const struct xp_mapping_record *mapping);

/* Closes the files, if they are open; see close() in jit_files.h. */
void xp_jit_compiler_end(struct xp_jit_compiler *compiler, uint64_t ended_ns);

/* Its names are dropped once those of its children are. */
void xp_jit_compiler_put(struct xp_jit_compiler *compiler);

#endif
