/* Turns the addresses of generated code in a stack into the code that was there at its time. */
#ifndef XP_REPORT_LOAD_JIT_FRAMES_H
#define XP_REPORT_LOAD_JIT_FRAMES_H

#include "report/load/jit_history.h"
#include "report/model/profile.h"

struct xp_jit_frames;

/* Borrows all three. */
struct xp_jit_frames *xp_jit_frames_new(struct xp_profile *profile, struct xp_profile_index *index,
					struct xp_jit_history *history);
void xp_jit_frames_free(struct xp_jit_frames *frames);

/* Replaces the stack's place and caller. Each piece of code becomes an image with one symbol. */
void xp_jit_frames_resolve(struct xp_jit_frames *frames, struct xp_stack *stack,
			   struct xp_window time, uint64_t samples);

#endif
