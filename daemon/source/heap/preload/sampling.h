/* What the allocator's wrappers call. No function changes errno. */
#ifndef XP_DAEMON_SOURCE_HEAP_PRELOAD_SAMPLING_H
#define XP_DAEMON_SOURCE_HEAP_PRELOAD_SAMPLING_H

#include <pthread.h>

#include "daemon/source/heap/preload/blocks.h"
#include "daemon/source/heap/preload/channel.h"
#include "daemon/source/heap/preload/own_stack.h"

#ifdef __x86_64__
#define XP_LARGEST_PAGE 4096
#else
#define XP_LARGEST_PAGE 65536
#endif

struct xp_sampled_thread {
	uint64_t used; /* bytes so far; a block of none counts as one */
	uint64_t due;  /* where the next mark falls; 0 until that is drawn */
	uint64_t random;
	uint32_t pid, tid;
	volatile bool busy; /* in this library, whose own allocations do not count */
};

/* The kernel zeroes it in a child, however that was forked. */
struct xp_sampled_process {
	_Alignas(XP_LARGEST_PAGE) struct xp_live_blocks blocks;
	pthread_mutex_t lock; /* for all of it */
	struct xp_channel channel;
	uint32_t pid; /* 0 until it has tried to reach the collector */
	uint64_t last_number;
};

#pragma GCC visibility push(hidden)
extern XP_THREAD_LOCAL struct xp_sampled_thread xp_this_thread;
extern struct xp_sampled_process xp_this_process;
#pragma GCC visibility pop

/* Reaches the collector, even if nothing is ever sampled. */
void xp_sampling_start(bool has_own_malloc);

/* Sends one of the numbers of layout.h that stand for no block. */
void xp_sampling_tell(uint64_t news);

/* Sees a new block once `used` has reached `due`, and returns it. */
void *xp_sampling_allocated(void *block, size_t size, void *caller);

/*
 * Comes before the allocator takes a block back, since its address may then be used again. Returns
 * its number if it was sampled, or 0. The second says what became of it: freed, or `kept` in place.
 */
uint64_t xp_sampling_withdraw(uintptr_t address);
void xp_sampling_settle(uint64_t number, uintptr_t kept);

#endif
