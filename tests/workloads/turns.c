/*
 * Two callers take turns far above their leaves, and only left() leads to left_leaf().
 * Usage: turns HOW TURN_MS TURNS [main|thread], where HOW is what lies between them:
 *
 *   recursion  900 KiB of frames
 *   array      one large frame, mostly untouched. It fails if those pages come into memory.
 *   longjmp    100 KiB of frames, which the leaf leaves without returning
 *   memset     100 KiB of frames, and a leaf that clears memory with `rep stos`
 *   read       the same, and the leaf has the kernel do that
 *   signal     a handler on an alternate stack
 *   coroutine  100 KiB on a stack of its own, where another thread changes the caller
 *
 * With `turns busy`, it takes all four debug registers for itself first, and with `turns spare`
 * two of them last; both then run 100 KiB deep, and fail unless their breakpoints work.
 */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

enum {
	PAGE = 4096,
	ARRAY_PAGES = 50,
	STACK_BYTES = 1 << 18
};

static const char *how;
static long turn_ms, turns, turn;
static void (*leaf)(void);
static volatile uint32_t sink, watched;
static jmp_buf top;
static ucontext_t coroutine, resumer;

static bool is(const char *name)
{
	return !strcmp(how, name);
}

static long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int take_register(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_BREAKPOINT,
					.size = sizeof(attr),
					.bp_type = HW_BREAKPOINT_W,
					.bp_addr = (uintptr_t)&watched,
					.bp_len = sizeof(watched),
					.exclude_kernel = 1 };

	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

static void check_register(int fd)
{
	uint64_t count = 0;

	watched = 1;
	if (read(fd, &count, sizeof(count)) < 0 || !count)
		exit(1);
}

static void clear_memory(void)
{
	static char bytes[1 << 20];
	size_t size = sizeof(bytes);
	char *at = bytes;
	static int zeros;

	if (is("memset")) {
#if defined(__x86_64__) || defined(__i386__)
		__asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(0) : "memory");
#endif
		return;
	}
	zeros = zeros ? zeros : open("/dev/zero", O_RDONLY | O_CLOEXEC);
	if (read(zeros, at, size) < 0)
		exit(1);
}

KEEP static void work(void)
{
	bool clears = is("memset") || is("read");

	if (is("coroutine"))
		swapcontext(&coroutine, &resumer);
	for (long end = cpu_us() + turn_ms * 1000; cpu_us() < end;) {
		if (clears)
			clear_memory();
		/* Beside the kernel's clearing, this is all that an ordinary user can sample. */
		for (int i = 0; i < (clears ? 10000 : 50000); i++)
			sink = sink * 3 + 1;
	}
	if (is("coroutine"))
		swapcontext(&coroutine, &resumer);
	if (is("longjmp"))
		longjmp(top, 1);
	for (int i = 0; i < 2 && is("spare"); i++)
		check_register(take_register());
}

KEEP static void left_leaf(void)
{
	work();
}

KEEP static void right_leaf(void)
{
	work();
}

KEEP static void descend(int kib)
{
	char pad[1000];

	memset(pad, 1, sizeof(pad));
	__asm__ volatile("" ::"r"(pad) : "memory");
	if (kib)
		descend(kib - 1);
	else
		leaf();
}

KEEP static void with_array(void)
{
	char array[ARRAY_PAGES * PAGE];
	char *middle = array + (size_t)10 * PAGE - (uintptr_t)array % PAGE;
	unsigned char in_memory[ARRAY_PAGES - 12];

	madvise(middle, sizeof(in_memory) * PAGE, MADV_NOHUGEPAGE);
	madvise(middle, sizeof(in_memory) * PAGE, MADV_DONTNEED);
	leaf();
	if (mincore(middle, sizeof(in_memory) * PAGE, in_memory) ||
	    memchr(in_memory, 1, sizeof(in_memory)))
		exit(1);
}

KEEP static void on_signal(int number)
{
	(void)number;
	leaf();
}

KEEP static void go_down(void)
{
	if (is("array"))
		with_array();
	else if (is("signal"))
		raise(SIGUSR1);
	else
		descend(is("recursion") ? 900 : 100);
}

KEEP static void left(void)
{
	leaf = left_leaf;
	go_down();
}

KEEP static void right(void)
{
	leaf = right_leaf;
	go_down();
}

KEEP static void take_turns(void)
{
	for (turn = 0; turn < turns; turn++)
		if (!setjmp(top))
			(turn % 2 ? right : left)();
}

static void *resume(void *unused)
{
	swapcontext(&resumer, &coroutine);
	return unused;
}

static void in_thread(void *(*start)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, start, NULL);
	pthread_join(thread, NULL);
}

/* This thread runs only the leaves, so it writes none of the return addresses above them. */
static void pass_coroutine_round(void)
{
	static char stack[STACK_BYTES];

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&coroutine, take_turns, 0);
	for (long i = 0; i < turns; i++) {
		in_thread(resume);
		resume(NULL);
	}
}

KEEP static void *play(void *unused)
{
	static char stack[STACK_BYTES];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	for (int i = 0; i < 4 && is("busy"); i++)
		check_register(take_register());
	if (is("coroutine"))
		pass_coroutine_round();
	else
		take_turns();
	return unused;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	how = argv[1];
	turn_ms = strtol(argv[2], NULL, 10);
	turns = strtol(argv[3], NULL, 10);
	if (argc > 4 && !strcmp(argv[4], "thread"))
		in_thread(play);
	else
		play(NULL);
	return 0;
}
