/* What a join needs of a thread that still runs: see stack/joins.h. For the draining thread. */
#ifndef XP_DAEMON_SYSTEM_STACK_WATCHER_H
#define XP_DAEMON_SYSTEM_STACK_WATCHER_H

#include <stdint.h>

enum {
	XP_EXCERPT_PAGE_BYTES = 4096,
	XP_EXCERPT_PAGES = 48
};

/* Some pages of a process's memory. */
struct xp_excerpt {
	uint8_t *bytes;	  /* for g_free() */
	uint64_t present; /* a bit for each page that was in memory; no other is touched */
};

struct xp_breakpoint;

/* Those that return an int give 0 or -errno, and -EACCES where it is no use to try again. */
struct xp_stack_watcher {
	/* From its return on, it notes the first write to a word by that thread in user mode. */
	int (*arm)(uint32_t tid, uint64_t address, unsigned size, struct xp_breakpoint **result);
	/* The time of that write, or UINT64_MAX. It makes no system call. */
	uint64_t (*written_ns)(struct xp_breakpoint *breakpoint);
	void (*disarm)(struct xp_breakpoint *breakpoint);

	/* Up to XP_EXCERPT_PAGES, from the start of one. -ETIMEDOUT while the memory is locked. */
	int (*read)(uint32_t tid, uint64_t address, unsigned pages, struct xp_excerpt *result);
	/* The stack pointer with which the program began; 0 if that is unknown. */
	uint64_t (*first_sp)(uint32_t pid, uint32_t tid);
	/* How long the thread has run in each mode; 0 if that is unknown. */
	void (*cpu_times)(uint32_t tid, uint64_t *user_ns, uint64_t *system_ns);
	uint64_t (*now_ns)(void); /* on the clock of the samples */
};

#endif
