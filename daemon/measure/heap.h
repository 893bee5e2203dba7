/* Keeps each sampled block until it is freed, and then credits that to the stack that allocated. */
#ifndef XP_DAEMON_MEASURE_HEAP_H
#define XP_DAEMON_MEASURE_HEAP_H

#include "daemon/measure/observation.h"
#include "daemon/source/source.h"

struct xp_heaps;

/* `event` is that of allocations, and the next that of frees. Borrows `tasks`. */
struct xp_heaps *xp_heaps_new(uint32_t event, uint64_t slice_ns, bool stacks,
			      struct xp_tasks *tasks, struct xp_observation_sink sink);
void xp_heaps_free(struct xp_heaps *heaps);

/* Allocations count from then on. */
void xp_heaps_start(struct xp_heaps *heaps, uint64_t now_ns);

/* The thread that an allocation is credited to; NULL if it does not count. */
struct xp_thread *xp_heaps_thread_of(const struct xp_heaps *heaps, const struct xp_sample *sample);

/* Takes one that counts. False if too many are live. */
bool xp_heaps_allocate(struct xp_heaps *heaps, const struct xp_sample *sample,
		       const struct xp_observation *seen);

/* As heap() in struct xp_sample_sink. */
bool xp_heaps_take_news(struct xp_heaps *heaps, const struct xp_heap_news *news);

/* Sees each record of tasks, before those do. */
void xp_heaps_record(struct xp_heaps *heaps, const struct xp_record *record);

void xp_heaps_flush(struct xp_heaps *heaps, uint64_t now_ns);

/* Ends every heap. `resident_bytes` is the most that one process had in memory; 0 if unknown. */
void xp_heaps_end(struct xp_heaps *heaps, uint64_t now_ns, uint64_t resident_bytes);

/* Sentences on what could not be seen, as they have come up. Borrowed. */
GPtrArray *xp_heaps_caveats(struct xp_heaps *heaps);

#endif
