#include "libbase/heap.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
	HUGE_PAGE_BYTES = 2 << 20,
	PREPARED_BYTES = 30 << 20, /* malloc takes no threshold above 32 MiB */
};

void xp_heap_prepare(void)
{
	void *room;

	/* Another allocator, such as a sanitizer's, refuses this, and would not reuse the room. */
	if (mallopt(M_MMAP_THRESHOLD, PREPARED_BYTES + HUGE_PAGE_BYTES) != 1)
		return;
	mallopt(M_TRIM_THRESHOLD, 2 * PREPARED_BYTES);
	room = aligned_alloc(HUGE_PAGE_BYTES, PREPARED_BYTES - HUGE_PAGE_BYTES);
	if (room)
		madvise(room, PREPARED_BYTES - HUGE_PAGE_BYTES, MADV_HUGEPAGE);
	free(room);
}
