#include "daemon/source/heap/heap_ring.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define LARGEST_BLOCK (1ULL << 48)

/* Touching a file that has shrunk, or a huge page that cannot be had, would raise SIGBUS. */
bool xp_heap_ring_open(struct xp_heap_ring *ring, int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;
	struct stat status;
	void *head;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(fd, &system) ||
	    system.f_type != TMPFS_MAGIC || fstat(fd, &status) || status.st_size < XP_HEAP_SPILL_AT)
		return false;
	head = mmap(NULL, XP_HEAP_SPILL_AT, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (head == MAP_FAILED)
		return false;
	*ring = (struct xp_heap_ring){ fd, .head = head };
	return true;
}

void xp_heap_ring_close(struct xp_heap_ring *ring)
{
	ring->head->closed = true;
	munmap(ring->head, XP_HEAP_SPILL_AT);
	close(ring->fd);
}

/* In this order, it misses nothing of the ring that is older than what it finds in the spill. */
void xp_heap_ring_look(struct xp_heap_ring *ring)
{
	ring->spilled = ring->head->spilled;
	ring->written = ring->head->written;
}

static bool peek_ring(struct xp_heap_ring *ring)
{
	const char *at = (char *)ring->head + XP_HEAP_RING_AT + ring->read % XP_HEAP_RING;
	uint64_t unread = ring->written - ring->read, bytes;

	memcpy(&ring->next, at, sizeof(ring->next));
	bytes = ring->next.record.bytes;
	if (unread > XP_HEAP_RING ||
	    xp_heap_position_after(ring->read, bytes) - ring->read > unread)
		return false;
	if (bytes == sizeof(ring->next.record))
		return true;
	ring->stack = at + sizeof(ring->next);
	ring->stack_size = bytes - sizeof(ring->next);
	return bytes - sizeof(ring->next) <= XP_HEAP_MOST_STACK && ring->next.size < LARGEST_BLOCK;
}

static bool peek_spill(struct xp_heap_ring *ring)
{
	struct xp_heap_record *record = &ring->next.record;

	return ring->spilled >= ring->spill_read + sizeof(*record) &&
	       ring->spilled <= XP_HEAP_FILE_BYTES &&
	       pread(ring->fd, record, sizeof(*record),
		     (off_t)(XP_HEAP_SPILL_AT + ring->spill_read)) == sizeof(*record) &&
	       record->bytes == sizeof(*record);
}

bool xp_heap_ring_peek(struct xp_heap_ring *ring)
{
	bool in_ring = ring->read != ring->written;

	ring->stack = NULL;
	if (ring->is_damaged || (!in_ring && ring->spill_read == ring->spilled))
		return false;
	ring->is_damaged = !(in_ring ? peek_ring(ring) : peek_spill(ring));
	return !ring->is_damaged;
}

void xp_heap_ring_release(struct xp_heap_ring *ring)
{
	if (ring->read == ring->written) {
		ring->head->spill_read = ring->spill_read += sizeof(ring->next.record);
		return;
	}
	ring->read = xp_heap_position_after(ring->read, ring->next.record.bytes);
	atomic_store_explicit(&ring->head->read, ring->read, memory_order_release);
}
