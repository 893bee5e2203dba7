#include "libbase/heap.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
	PAGE_BYTES = 4096,
	HUGE_PAGE_BYTES = 2 << 20,
	PREPARED_BYTES = 30 << 20, /* malloc takes no threshold above 32 MiB */
	REUSED_BYTES = 256 << 20,
};

static void reserve(size_t bytes, size_t touched)
{
	char *room;

	mallopt(M_TRIM_THRESHOLD, (int)(2 * bytes));
	room = aligned_alloc(HUGE_PAGE_BYTES, bytes - HUGE_PAGE_BYTES);
	if (room)
		madvise(room, bytes - HUGE_PAGE_BYTES, MADV_HUGEPAGE);
	for (size_t at = 0; room && at < touched && at < bytes - HUGE_PAGE_BYTES; at += PAGE_BYTES)
		((volatile char *)room)[at] = 0;
	free(room);
}

/* Another allocator, such as a sanitizer's, refuses the options, and would not reuse the room. */
void xp_heap_prepare(void)
{
	if (mallopt(M_MMAP_THRESHOLD, PREPARED_BYTES + HUGE_PAGE_BYTES) == 1)
		reserve(PREPARED_BYTES, 0);
}

void xp_heap_prepare_for_reuse(size_t bytes)
{
	if (mallopt(M_MMAP_MAX, 0) == 1)
		reserve(REUSED_BYTES, bytes);
}
