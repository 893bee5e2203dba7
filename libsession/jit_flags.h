/* More values of enum xp_jit_flag. */
#ifndef XP_JIT_FLAGS_H
#define XP_JIT_FLAGS_H

enum {
	XP_JIT_FROM_DUMP = 8, /* of the process's jitdump, which is numbered apart from its map */
	XP_JIT_CUT = 16,      /* of a horizon: the file only ends inside a record */
};

#endif
