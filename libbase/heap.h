/* The heap of a command that fills some megabytes once and exits. */
#ifndef XP_BASE_HEAP_H
#define XP_BASE_HEAP_H

/*
 * Puts the heap's next 30 MiB in huge pages, where the kernel gives them, and keeps what is freed
 * there. Faults on fresh pages are otherwise a quarter of a report's time.
 */
void xp_heap_prepare(void);

#endif
