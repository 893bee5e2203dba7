/* Reads several rings in time order, in place. No system calls. */
#ifndef XP_PERF_MERGE_H
#define XP_PERF_MERGE_H

#include "libperf/ring.h"

struct xp_merge;

/* `record` is borrowed for the call. `id` is that of the event that wrote it. */
typedef void xp_record_sink(void *user, uint64_t id, const void *record, size_t size);

/* A ring may have dropped records, none of them older than `since_ns`. */
typedef void xp_overflow_sink(void *user, uint64_t since_ns);

/* `rings` is borrowed until xp_merge_free(). */
struct xp_merge *xp_merge_new(struct xp_ring *rings, size_t count);
void xp_merge_free(struct xp_merge *merge);

/*
 * Has a drain call `sink`, with its own `user`, if a ring from the `first` on has had less than
 * `room` bytes free: before any record that is younger than the shortage, and again once it is
 * over. The kernel owns up to a loss only with the next record that fits, which is too late.
 */
void xp_merge_watch(struct xp_merge *merge, size_t first, size_t room, xp_overflow_sink *sink);

/*
 * Passes on every record written before the call, oldest first, and never one before a record
 * that caused it: a sample does not overtake its FORK or MMAP2 on another ring.
 */
void xp_merge_drain(struct xp_merge *merge, xp_record_sink *sink, void *user);

#endif
