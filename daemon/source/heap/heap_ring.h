/*
 * The collector's end of one process's shared memory (layout.h). The process can write anything
 * there at any time, so each value is copied out before it is checked.
 */
#ifndef XP_DAEMON_SOURCE_HEAP_HEAP_RING_H
#define XP_DAEMON_SOURCE_HEAP_HEAP_RING_H

#include <stdbool.h>
#include <stddef.h>

#include "daemon/source/heap/layout.h"

struct xp_heap_ring {
	int fd;
	struct xp_heap_head *head;
	uint64_t read, spill_read;
	uint64_t written, spilled; /* as of the last look */
	bool is_damaged;	   /* then it has no more records */

	/* The oldest record, after a peek. The stack is borrowed until the release. */
	struct xp_heap_allocation next;
	const void *stack; /* NULL unless it is an allocation */
	size_t stack_size;
};

/* Takes over `fd`, unless it fails: that is no memory which is safe to map. */
bool xp_heap_ring_open(struct xp_heap_ring *ring, int fd);

/* Tells the process to send no more. */
void xp_heap_ring_close(struct xp_heap_ring *ring);

void xp_heap_ring_look(struct xp_heap_ring *ring);

/* False if all that the last look found has been released. */
bool xp_heap_ring_peek(struct xp_heap_ring *ring);
void xp_heap_ring_release(struct xp_heap_ring *ring);

#endif
