/*
 * The input is three words (how far the ring has been read, and how far the process says that it
 * has written the ring and the spill), and then bytes, which both the ring and the spill hold.
 */
#include "daemon/source/heap/heap_ring.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libbase/cursor.h"
#include "tests/fuzz/target.h"

static void put(int fd, uint64_t at, const struct xp_cursor *cur)
{
	g_assert_cmpint(pwrite(fd, cur->at, xp_cursor_left(cur), (off_t)at), >=, 0);
}

bool fuzz_heap_ring(const uint8_t *data, size_t size)
{
	struct xp_cursor cur = xp_cursor_over(data, size);
	int fd = memfd_create("heap", MFD_ALLOW_SEALING);
	struct xp_heap_ring ring;
	size_t records = 0;

	g_assert_false(ftruncate(fd, XP_HEAP_SPILL_AT));
	g_assert_false(xp_heap_ring_open(&ring, fd));
	g_assert_false(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
	g_assert_true(xp_heap_ring_open(&ring, fd));
	ring.read = xp_cursor_u64(&cur);
	ring.head->written = xp_cursor_u64(&cur);
	ring.head->spilled = xp_cursor_u64(&cur);
	put(fd, XP_HEAP_RING_AT + ring.read % XP_HEAP_RING, &cur);
	put(fd, XP_HEAP_SPILL_AT, &cur);
	for (xp_heap_ring_look(&ring); xp_heap_ring_peek(&ring); xp_heap_ring_release(&ring)) {
		g_assert_cmpuint(++records, <=, size);
		if (ring.stack)
			fuzz_touch(ring.stack, ring.stack_size);
	}
	xp_heap_ring_close(&ring);
	return records && !ring.is_damaged;
}
