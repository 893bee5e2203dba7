/* The heap of a command that fills many megabytes. */
#ifndef XP_BASE_HEAP_H
#define XP_BASE_HEAP_H

#include <stddef.h>

/*
 * Puts the heap's next 30 MiB in huge pages, where the kernel gives them, and keeps what is freed
 * there. Faults on fresh pages are otherwise a quarter of a report's time.
 */
void xp_heap_prepare(void);

/*
 * The same for a command that makes and frees far larger arrays while a user waits. The faults of
 * the first `bytes` are taken now.
 */
void xp_heap_prepare_for_reuse(size_t bytes);

#endif
