#include "daemon/cmd/known_work.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A sanitizer's checks would add events of their own. */
#define UNCHECKED no_sanitize("address", "undefined")
#define SHARED __attribute__((always_inline, UNCHECKED)) static inline

/* The linker tells where a section begins and ends, in a stripped program too. */
#define WORK(name)                                                 \
	extern const char __start_xp_##name[], __stop_xp_##name[]; \
	__attribute__((noinline, UNCHECKED, section("xp_" #name))) static void name(uint64_t steps)
#define CAUSE_AND_CONTROL(cause, control) cause, control, __start_xp_##cause, __stop_xp_##cause

/* The compiler must take the value as changed, and keep this place apart from any other. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))
#define NEXT_RANDOM(state) ((state)*1664525 + 1013904223)

enum {
	MEMORY_BYTES = 16 << 20,
	LINE_BITS = 16, /* so they lie 256 bytes apart, more than any core fetches at once */
	FAULT_PAGES = 384,
	PREDICTABLE_TIMES = 4,
	HIT_TIMES = 40
};

static volatile char *memory, *untouched;
static size_t page_bytes;

/* It goes on from round to round, or a predictor could learn the sequence. */
static uint32_t random_state;

/* Each step waits for the last, and so takes the latency of a multiplication and an addition. */
SHARED void multiply_in_turn(uint32_t steps)
{
	for (uint32_t value = 3; steps; steps--) {
		value = value * value + 1;
		OPAQUE(value);
	}
}

WORK(multiply)
{
	multiply_in_turn((uint32_t)steps);
}

WORK(multiply_a_third)
{
	multiply_in_turn((uint32_t)steps / 3);
}

SHARED void touch(uint64_t pages)
{
	for (uint64_t page = 0; page < pages; page++)
		untouched[page * page_bytes] = 1;
	madvise((void *)untouched, pages * page_bytes, MADV_DONTNEED);
}

WORK(touch_pages)
{
	touch(steps);
}

WORK(touch_a_third)
{
	touch(steps / 3);
}

/*
 * Only the top bit of such a generator has a period beyond any predictor's history. The branch must
 * skip something, or both of its ways would lead to the same place.
 */
SHARED void branch_on(uint32_t mask, uint64_t steps)
{
	uint32_t state = random_state, taken = 0;

	OPAQUE(mask);
	for (; steps; steps--) {
		state = NEXT_RANDOM(state);
		if (state & mask) {
			taken++;
			OPAQUE(taken);
		}
	}
	random_state = state;
}

WORK(branch_at_random)
{
	branch_on(1U << 31, steps);
}

WORK(branch_one_way)
{
	branch_on(0, PREDICTABLE_TIMES * steps);
}

/*
 * The generic event is a miss of the last level on Intel, which can be larger than any buffer that
 * is quick to fill, and of the second on AMD. So there each line is flushed first. On Arm and POWER
 * it is a miss of the first level, which holds a small part of these lines.
 */
#if defined(__x86_64__) || defined(__i386__)
#define EVICT(address)                      \
	if (__builtin_cpu_supports("sse2")) \
	__asm__ volatile("clflush %0; mfence; lfence" : : "m"(*(address)) : "memory")
#else
#define EVICT(address)
#endif

/* The next address depends on the load, and is nowhere in memory for a prefetcher to find. */
WORK(load_at_random)
{
	uint32_t state = random_state;

	for (; steps; steps--) {
		volatile char *line = memory + (size_t)(state >> (32 - LINE_BITS)) *
						       (MEMORY_BYTES >> LINE_BITS);

		EVICT(line);
		state = NEXT_RANDOM(state) + (uint32_t)(*line - 1);
	}
	random_state = state;
}

WORK(load_one_line)
{
	for (uint64_t left = HIT_TIMES * steps, at = 0; left; left--)
		at = (uint64_t)(memory[at] - 1);
}

/*
 * A multiplication and an addition take 3 to 7 cycles, and some 20 if they are not optimized.
 * Half of the random branches miss, and Arm also counts those on a wrong path. A miss of the cache
 * may bring others: the neighbouring line, and the walk of the page tables.
 */
const struct xp_known_work xp_known_works[XP_KNOWN_WORKS] = {
	{ "cpu-clock", "ns of CPU time", CAUSE_AND_CONTROL(multiply, multiply_a_third), 6000000, 0,
	  0, 0.75 },
	{ "page-faults", "new page", CAUSE_AND_CONTROL(touch_pages, touch_a_third), FAULT_PAGES,
	  0.99, 1.01, 0.75 },
	{ "cycles", "multiplication", CAUSE_AND_CONTROL(multiply, multiply_a_third), 6000000, 1.9,
	  24, 0.75 },
	{ "branch-misses", "random branch", CAUSE_AND_CONTROL(branch_at_random, branch_one_way),
	  1000000, 0.4, 1, 1 },
	{ "cache-misses", "load of an uncached line",
	  CAUSE_AND_CONTROL(load_at_random, load_one_line), 100000, 0.5, 5, 1 },
};

bool xp_known_work_prepare(void)
{
	size_t fault_bytes = FAULT_PAGES * (page_bytes = (size_t)getpagesize());
	char *map = mmap(NULL, MEMORY_BYTES + fault_bytes, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (map == MAP_FAILED)
		return false;
	madvise(map + MEMORY_BYTES, fault_bytes, MADV_NOHUGEPAGE);
	/* Pages that were never written would all be the same one. */
	memory = memset(map, 1, MEMORY_BYTES);
	untouched = map + MEMORY_BYTES;
	return true;
}
