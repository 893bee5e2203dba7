/* Says which heaps the preloaded library cannot see. Each adds a sentence, unless that is there. */
#ifndef XP_DAEMON_MEASURE_UNSEEN_HEAPS_H
#define XP_DAEMON_MEASURE_UNSEEN_HEAPS_H

#include "daemon/system/tasks.h"

/* That none of a heap is seen, or only a part of it. */
void xp_unseen_heap_add(GPtrArray *caveats, const struct xp_process *process, const char *reason);
void xp_unseen_heap_add_part(GPtrArray *caveats, const struct xp_process *process,
			     const char *reason);

/* As its program ends. `is_heard` if the library has reached the collector from it. */
void xp_unseen_heap_explain(GPtrArray *caveats, const struct xp_process *process, bool is_heard);

/* At the end: the heaps' peak, and the most that one of the processes had in memory. */
void xp_unseen_heap_compare(GPtrArray *caveats, uint64_t peak_bytes, uint64_t resident_bytes);

/* The kernel has just said that the process is gone. */
void xp_unseen_heap_note_exit(GPtrArray *caveats, uint32_t pid);

#endif
