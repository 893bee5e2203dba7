/*
 * Ends a reader that has run out of memory, with one message and the status 1. GLib would abort,
 * the other libraries would give wrong answers, and the kernel would kill it without a word.
 */
#ifndef XP_REPORT_CMD_MEMORY_LIMIT_H
#define XP_REPORT_CMD_MEMORY_LIMIT_H

#include <stdint.h>

/*
 * The most that a reader takes: 95% of the memory and swap of the machine, or of its cgroup if that
 * has less. `root` is "", but for a test.
 */
uint64_t xp_memory_limit(const char *root);

/*
 * From now on the process ends once it holds more than `bytes`, or is refused memory. That removes
 * the draft of xp_output_open(), and then calls `clean_up`, which may be NULL. It may run in a
 * signal handler, and must not allocate.
 */
void xp_memory_limit_enforce(uint64_t bytes, void (*clean_up)(void));

#endif
