/* Reads several rings in time order, in place. No system calls. */
#ifndef XP_MERGE_H
#define XP_MERGE_H

#include "libperf/ring.h"

struct xp_merge;

/* `record` is borrowed for the call. `id` is that of the event that wrote it. */
typedef void xp_record_sink(void *user, uint64_t id, const void *record, size_t size);

/* `rings` is borrowed until xp_merge_free(). */
struct xp_merge *xp_merge_new(struct xp_ring *rings, size_t count);
void xp_merge_free(struct xp_merge *merge);

/*
 * Passes on every record written before the call, oldest first, and never one before a record
 * that caused it: a sample does not overtake its FORK or MMAP2 on another ring.
 */
void xp_merge_drain(struct xp_merge *merge, xp_record_sink *sink, void *user);

#endif
