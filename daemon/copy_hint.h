/*
 * What the unwinder has learnt of one thread's stacks, for the BPF program that copies them. That
 * may read a hint while it changes. A wrong hint can cut a stack short, but never alter a byte.
 */
#ifndef XP_DAEMON_COPY_HINT_H
#define XP_DAEMON_COPY_HINT_H

#include <stdint.h>

enum {
	XP_LARGEST_BPF_COPY = 1 << 20,
	XP_HINT_FRAMES = 4,
	XP_FRAME_MARGIN = 512, /* at each end of a large frame, where it may save registers */
};

/* A frame that is copied without its middle, for as long as the stack shows that it is there. */
struct xp_large_frame {
	uint64_t start, end; /* `end` is 0 in an unused one */
	uint64_t lowest_sp;  /* that a sample with this frame has had */
	/* The return address into its function, and the values seen. Unknown if only a leaf was. */
	uint64_t inner_slot, least_inner, most_inner;
	uint64_t outer_slot, outer; /* its own return address; 0 for what lies above the root */
};

struct xp_copy_hint {
	uint64_t key; /* of the thread */

	/* Of a stack that is not the thread's own, such as a coroutine's, no end is known. */
	uint64_t own_from; /* a stack pointer below this is on such a stack */
	uint32_t reach;	   /* how much to copy of one; 0 for as much as perf would */

	/* A signal stack that the program cannot follow alone: disarmed, or of a 32-bit task. */
	uint64_t signal_from, signal_bytes; /* the part in use, up to the saved stack pointer */
	uint64_t word_mask;

	/* The unwinder's own. */
	uint32_t deepest;    /* that such a stack has been */
	uint64_t own_lowest; /* the lowest stack pointer from which the own root was reached */
	uint32_t misled;     /* one of the frames has cut a stack short, so there are no more */
	uint32_t next;	     /* the frame to be replaced */

	struct xp_large_frame frames[XP_HINT_FRAMES];
};

#endif
