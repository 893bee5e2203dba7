#include "libperf/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int xp_ring_map(struct xp_ring *ring, int fd, size_t size)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	/* Writable, or the kernel would overwrite what is unread. */
	void *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	*ring = (struct xp_ring){ .control = base, .data = (uint8_t *)base + page, .size = size };
	return 0;
}

void xp_ring_unmap(struct xp_ring *ring)
{
	if (ring->control)
		munmap(ring->control, (size_t)sysconf(_SC_PAGESIZE) + ring->size);
	ring->control = NULL;
}

void xp_ring_refresh(struct xp_ring *ring)
{
	/* Pairs with the kernel's write barrier between a record and data_head. */
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

uint64_t xp_ring_word(const struct xp_ring *ring, size_t offset)
{
	uint64_t word;

	memcpy(&word, ring->data + ((ring->tail + offset) & (ring->size - 1)), sizeof(word));
	return word;
}

bool xp_ring_look(const struct xp_ring *ring, struct perf_event_header *header)
{
	uint64_t word;

	if (ring->tail == ring->head)
		return false;
	word = xp_ring_word(ring, 0);
	memcpy(header, &word, sizeof(*header));
	return header->size && header->size % 8 == 0 && header->size <= ring->head - ring->tail;
}

bool xp_ring_peek(struct xp_ring *ring, struct perf_event_header *header)
{
	if (xp_ring_look(ring, header))
		return true;
	/* No record can be found after one of impossible size. */
	if (ring->tail != ring->head)
		xp_ring_release(ring, ring->head - ring->tail);
	return false;
}

const void *xp_ring_record(const struct xp_ring *ring, size_t size, void *scratch)
{
	size_t start = ring->tail & (ring->size - 1);
	size_t before_end = ring->size - start;

	if (size <= before_end)
		return ring->data + start;
	memcpy(scratch, ring->data + start, before_end);
	memcpy((uint8_t *)scratch + before_end, ring->data, size - before_end);
	return scratch;
}

void xp_ring_prefetch(const struct xp_ring *ring, size_t size)
{
	enum {
		LINE_BYTES = 64,
		LINES = 16
	};
	uint64_t next = ring->tail + size;

	for (uint64_t at = next; at < ring->head && at < next + (uint64_t)LINES * LINE_BYTES;
	     at += LINE_BYTES)
		__builtin_prefetch(ring->data + (at & (ring->size - 1)));
	/* A sample ends with the valid size of its stack. */
	if (next + size <= ring->head)
		__builtin_prefetch(ring->data + ((next + size - 1) & (ring->size - 1)));
}

void xp_ring_release(struct xp_ring *ring, size_t size)
{
	ring->tail += size;
	/* Pairs with the kernel's load of data_tail: our reads end before it may overwrite. */
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
