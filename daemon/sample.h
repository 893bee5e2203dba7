/* One sample, whatever took it. Its pointers are borrowed for one call, and may be unaligned. */
#ifndef XP_DAEMON_SAMPLE_H
#define XP_DAEMON_SAMPLE_H

#include "daemon/copy_hint.h"
#include "daemon/go_thread.h"
#include "daemon/reading.h"
#include "libperf/record.h"
#include "libsession/format.h"

/* The kernel's id for a task whose own is already released, and ours for one that it hides. */
#define XP_DYING_ID UINT32_MAX
#define XP_FOREIGN_ID (UINT32_MAX - 1)

enum xp_cpu_mode {
	XP_MODE_OTHER,
	XP_MODE_USER,
	XP_MODE_KERNEL,
	XP_MODE_GUEST,
};

/* What a sample has of its callers. Each but the first may come with the kernel's chain. */
enum xp_callers_kind {
	XP_CALLERS_NONE,
	XP_CALLERS_KERNEL_ONLY,
	XP_CALLERS_FRAME_POINTERS, /* user_chain, by following those */
	XP_CALLERS_CALL_RECORD,	   /* user_chain, as the processor has kept it */
	XP_CALLERS_STACK_COPY,	   /* registers and stack; perhaps frame pointers as well */
};

/* The address that was interrupted, then return addresses. */
struct xp_chain {
	const void *addresses; /* uint64_t */
	size_t count;
};

/* A run of bytes that was copied from a user stack. */
struct xp_stack_piece {
	const uint8_t *bytes;
	uint64_t address; /* of the first, in the sampled process */
	size_t size;
	enum xp_walk_end end; /* why what follows it was not copied */
};

/* How the unwinder answers a source that takes hints. */
struct xp_hinting {
	struct xp_copy_hint
		*hint; /* the place for the thread's, which may hold another's; or NULL */
	uint64_t key;
	uint64_t own_end; /* of the thread's own stack */
	bool wanted;	  /* until the thread has a hint, its samples wake the collector */
};

/* The observer that saw a task, which decides whether what it saw counts. */
struct xp_observer {
	uint32_t attached_tid; /* the thread that -p gave it to; else 0 */
	bool sees_others;      /* than the target's tasks */
};

/* A block of a heap. The numbers are never used twice. */
struct xp_block {
	uint64_t heap, number;
	uint64_t size;
};

/* The sample is of no event, but of whatever has just woken a thread. */
struct xp_waking {
	uint32_t tid;	   /* of that thread; 0 in any other sample */
	bool in_interrupt; /* so the sample's own task had no part in it */
};

struct xp_sample {
	uint32_t event; /* its number in the segment */
	uint32_t pid, tid, cpu;
	uint64_t time_ns;
	uint64_t length_ns; /* of something that ended at that time; 0 for a moment */
	int64_t weight;
	uint64_t cgroup; /* its id, or 0 */
	struct xp_observer observer;
	bool idle; /* the idle task's, and to be kept apart as such */

	enum xp_cpu_mode mode;
	uint64_t ip;
	enum xp_callers_kind callers;
	struct xp_chain kernel_chain, user_chain;
	size_t chain_limit;   /* chains with so many addresses were cut off there */
	bool user_chain_lost; /* it was to come later, and never did */
	bool in_exec; /* exec has taken the stack away, though no record may have said so yet */

	const void *regs;   /* uint64_t; NULL if the task has no user state */
	uint64_t regs_mask; /* which they are, in the kernel's numbering */
	uint16_t machine;   /* the task's, as in ELF; 0 if it is unknown */
	const void *stack;  /* from the stack pointer up */
	size_t stack_size;
	enum xp_walk_end stack_end;	     /* why there is no more of it */
	const struct xp_stack_piece *pieces; /* in the place of those three, if there are any */
	size_t piece_count;
	const struct xp_go_thread *go; /* NULL unless the pieces are of both its stacks */
	struct xp_hinting hinting;
	struct xp_reading reading;
	bool is_unread;	 /* it is no counter's, and so has no reading and is not joined */
	bool is_blocked; /* its thread is so now, and can still be read */

	struct xp_row_data data; /* without its image and offset */
	struct xp_branches branches;
	struct xp_block block; /* that it allocates; else zeros */
	struct xp_waking waking;
};

#endif
