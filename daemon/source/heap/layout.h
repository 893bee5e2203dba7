/*
 * What the preloaded library and the collector share. Each process makes a sealed memfd, and passes
 * it over the socket that XP_HEAP_VARIABLE names. It has a struct xp_heap_head, a ring and a spill.
 *
 * A record never wraps round the ring: it may run on into the slack, and the next then starts at 0.
 * If the collector stalls, the ring fills. Allocations are then only counted, but frees go to the
 * spill, which has room for every block that is live. The ring is not used again until the spill
 * has been read, so whatever is unread in the ring is older than whatever is unread in the spill.
 */
#ifndef XP_DAEMON_SOURCE_HEAP_LAYOUT_H
#define XP_DAEMON_SOURCE_HEAP_LAYOUT_H

#include <stdatomic.h>
#include <stdint.h>

/* Its value is "MEAN STACK_BYTES SOCKET". */
#define XP_HEAP_VARIABLE "XPROF_HEAP"
#define XP_HEAP_LIBRARY "libxprof-heap.so"

/* The registers that calls keep, as perf numbers them. */
#if defined(__x86_64__)
#define XP_HEAP_REGS 0xf001c2ULL /* bx, bp, sp, ip, and r12 to r15 */
#elif defined(__aarch64__)
#define XP_HEAP_REGS 0x1fff80000ULL /* x19 to x30, sp and pc */
#else
#define XP_HEAP_REGS 0
#endif

enum {
	XP_HEAP_VERSION = 1,
	XP_HEAP_MOST_REGS = 14,
	XP_HEAP_MOST_STACK = 1 << 20,
	XP_HEAP_MOST_LIVE = 1 << 25, /* sampled blocks */

	XP_HEAP_RING_AT = 64 << 10, /* a page on any machine */
	XP_HEAP_RING = 4 << 20,
	XP_HEAP_SPILL_AT = XP_HEAP_RING_AT + XP_HEAP_RING + XP_HEAP_MOST_STACK + (64 << 10),
	XP_HEAP_FILE_BYTES = 1 << 30,
};

/* Positions count bytes from the start. The process publishes with release stores, as does the
 * collector what it has read. */
struct xp_heap_head {
	uint32_t pid; /* in the process's own namespace */
	_Atomic uint64_t written, spilled;
	_Atomic uint64_t lost_allocations, lost_frees;
	uint64_t unused[3];

	/* The collector's, in a cache line of their own. */
	_Atomic uint64_t read, spill_read;
	_Atomic uint32_t closed;
};

/* A free of one of these blocks is news of the program. */
#define XP_HEAP_OWN_MALLOC UINT64_MAX
#define XP_HEAP_FORK (UINT64_MAX - 1)	     /* it is about to */
#define XP_HEAP_DEEP_PLUGIN (UINT64_MAX - 2) /* see preload/plugins.c */

/* Starts each record. Alone, it is a free; or with block 0, the start of the process's heap. */
struct xp_heap_record {
	uint64_t time_ns;
	uint64_t block; /* its number in the process */
	uint64_t bytes; /* of the record: a multiple of 8 */
};

/* The stack follows, from the stack pointer up. */
struct xp_heap_allocation {
	struct xp_heap_record record;
	uint64_t size;
	uint64_t caller; /* the return address of the allocator */
	uint32_t tid, cpu;
	uint64_t regs[XP_HEAP_MOST_REGS];
};

static inline uint64_t xp_heap_position_after(uint64_t position, uint64_t bytes)
{
	uint64_t left = XP_HEAP_RING - position % XP_HEAP_RING;

	return position + (bytes < left ? bytes : left);
}

#endif
