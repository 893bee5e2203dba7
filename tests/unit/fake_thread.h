/* A made-up thread calls and returns, and its samples reach the pipeline when a test says so. */
#ifndef XP_TESTS_UNIT_FAKE_THREAD_H
#define XP_TESTS_UNIT_FAKE_THREAD_H

#include "tests/unit/replay.h"

enum {
	PID = 10,
	PAGE = XP_EXCERPT_PAGE_BYTES,
	CODE_AT = 16 * PAGE,
	JIT_AT = 17 * PAGE,
	STACK_END = 480 * PAGE,
	MEMORY_BYTES = 512 * PAGE,
	COPY_BYTES = 1024,
	SMALL = 64,
	LARGE = 8 * PAGE,
	DEEP = 40, /* small frames, which are more than a copy */
	RBP = 6,
	RSP = 7,
	RIP = 16,
	SAMPLED_RBP = 6,
	SAMPLED_RSP = 7,
	SAMPLED_RIP = 8,
};

/* Each is a function's one address. */
enum function {
	START = CODE_AT + 0x100,
	LEFT = CODE_AT + 0x200,
	RIGHT = CODE_AT + 0x300,
	PLAIN = CODE_AT + 0x400,
	ARRAY = CODE_AT + 0x500,  /* has a large frame, and saves the frame pointer */
	FRAMED = CODE_AT + 0x600, /* has a frame that only the frame pointer describes */
	BARE = CODE_AT + 0x700,	  /* the same, without a rule */
	TRAMPOLINE = CODE_AT + 0x800,
	WIDE = CODE_AT + 0x900,	    /* has a large frame, and saves nothing */
	COPYING = CODE_AT + 0xa00,  /* like PLAIN, at a `rep movs` */
	GENERATED = JIT_AT + 0x100, /* like PLAIN */
};

struct cpu {
	uint64_t pc, sp, fp;
};

struct taken {
	struct xp_sample sample;
	uint64_t regs[17];
	uint8_t stack[COPY_BYTES];
};

/* The thread, and what the kernel answers about it. */
struct fake_thread {
	uint8_t memory[MEMORY_BYTES];
	bool present[MEMORY_BYTES / PAGE];
	struct cpu cpu;
	uint32_t tid;
	uint64_t now_ns, reading_ns, first_sp, in_kernel_ns;
	GPtrArray *breakpoints;
	unsigned armings;
	int arm_result, read_result;
	void (*while_reading)(void);
};

extern struct fake_thread fake;

void fake_tell(uint32_t type, uint32_t thread);
void fake_map(uint64_t start, const char *path);
void fake_begin_with(const struct xp_settings *settings);
void fake_begin(void);
void fake_end(void);
/* As the kernel or another thread does it, which no breakpoint sees. */
void fake_write_unseen(uint64_t address, uint64_t value);
void fake_enter(enum function function);
/* Returns the state that a return, a longjmp or an exception would restore. */
struct cpu fake_call(enum function function);
void fake_descend(unsigned frames);
struct cpu fake_descend_from(enum function caller);
void fake_deliver_signal(uint64_t frame_sp, enum function handler);
struct taken fake_take(void);
/* The caller that its row has: "left" or "right"; or "cut". */
const char *fake_drain(struct taken taken);

#endif
