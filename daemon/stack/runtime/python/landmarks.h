/* The functions of CPython that a stack is read by. They are found in a stripped binary too. */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_LANDMARKS_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_LANDMARKS_H

#include "libbinary/exports.h"

/* A function, and the part that the compiler has moved out of it as cold. Either may be empty. */
struct xp_python_landmark {
	struct {
		uint64_t file_off, size;
	} parts[2];
};

struct xp_python_landmarks {
	struct xp_python_landmark interpreter;
	struct xp_python_landmark collector; /* a guess; believe it only during a collection */
	struct xp_python_landmark compilers[2];
	struct xp_python_landmark start_up;
};

struct xp_python_landmarks xp_python_find_landmarks(const struct xp_exports *exports);

static inline bool xp_python_landmark_has(const struct xp_python_landmark *landmark,
					  uint64_t file_off)
{
	return file_off - landmark->parts[0].file_off < landmark->parts[0].size ||
	       file_off - landmark->parts[1].file_off < landmark->parts[1].size;
}

#endif
