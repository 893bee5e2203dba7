/* Reads one CPU's ring of copied stacks, in place. No system calls. */
#ifndef XP_DAEMON_SOURCE_BPF_COPY_READER_H
#define XP_DAEMON_SOURCE_BPF_COPY_READER_H

#include "daemon/sample.h"
#include "daemon/source/bpf/layout.h"

/* Set the first three, and zero the rest. */
struct xp_copy_reader {
	struct xp_copy_ring *ring;
	uint8_t (*mirror)[XP_COPY_PAGE]; /* XP_MIRROR_PAGES of them */
	uint32_t ring_bytes;
	uint64_t offset, read;
};

struct xp_copied_stack {
	struct xp_copy_head head;
	const struct xp_go_thread *go; /* or NULL */
	size_t count;
	struct xp_stack_piece pieces[XP_COPY_MAX_PAGES];
	uint64_t reading[XP_MAX_READING_BYTES / sizeof(uint64_t)];
};

/*
 * Finds the stack of the sample at a position in perf's ring, and passes over earlier ones. False
 * if there was no room for it. The pieces last until the next call of either function.
 */
bool xp_copy_reader_take(struct xp_copy_reader *reader, uint64_t position,
			 struct xp_copied_stack *stack);

/* Lets the program write over all that was taken. */
void xp_copy_reader_release(struct xp_copy_reader *reader);

enum xp_walk_end xp_copy_gap_end(enum xp_copy_gap gap);

#endif
