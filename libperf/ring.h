/* A ring that the kernel fills with records. One reader per ring. */
#ifndef XP_PERF_RING_H
#define XP_PERF_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	XP_RECORD_MAX_BYTES = 1 << 16
};

struct xp_ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	uint64_t size; /* a power of two */
	uint64_t head; /* as of the last xp_ring_refresh() */
	uint64_t tail;
};

/* -EPERM means that locked memory is short. */
int xp_ring_map(struct xp_ring *ring, int fd, size_t size);
void xp_ring_unmap(struct xp_ring *ring);

/* Learns of the records written so far. */
void xp_ring_refresh(struct xp_ring *ring);

/* The header of the oldest unread record. False if there is none. */
bool xp_ring_peek(struct xp_ring *ring, struct perf_event_header *header);

/* The same for a copy of the struct, which is stepped along by its `tail`. It releases nothing. */
bool xp_ring_look(const struct xp_ring *ring, struct perf_event_header *header);

/* The word `offset` bytes into that record; a multiple of 8. */
uint64_t xp_ring_word(const struct xp_ring *ring, size_t offset);

/*
 * That record, in place, or in `scratch` (XP_RECORD_MAX_BYTES) if it straddles the end of the
 * ring. It is borrowed until xp_ring_release().
 */
const void *xp_ring_record(const struct xp_ring *ring, size_t size, void *scratch);
void xp_ring_release(struct xp_ring *ring, size_t size);

/* Starts loading the record after that one, which is `size` bytes long. */
void xp_ring_prefetch(const struct xp_ring *ring, size_t size);

#endif
