/*
 * Usage: large_stacks [thread|near] MODE KIB MS
 * Spends MS of CPU time in hot(), on a stack that a copy of 64 KiB from its pointer does not hold.
 */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define USE(bytes) __asm__ volatile("" : : "r"(bytes) : "memory")
#ifndef SIGNAL_STACK_FLAGS
#define SIGNAL_STACK_FLAGS 0
#endif

static volatile unsigned long sink;
static long kib, ms;

static long cpu_us(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

KEEP void hot(long us)
{
	for (long end = cpu_us() + us; cpu_us() < end;)
		for (int i = 0; i < 20000; i++)
			sink += i;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
KEEP void descend(long depth, void (*leaf)(long), long us)
{
	char pad[992];

	memset(pad, (int)depth, sizeof(pad));
	USE(pad);
	depth ? descend(depth - 1, leaf, us) : leaf(us);
	sink++;
}

KEEP void recursion(void)
{
	descend(kib, hot, ms * 1000);
	sink++;
}

KEEP void array(void)
{
	char untouched[kib << 10];

	USE(untouched);
	hot(ms * 1000);
	sink++;
}

/* The large frame comes and goes, and small ones then lie where it was. */
KEEP void shifting(void)
{
	long rounds = ms / 4;

	for (ms = 2; rounds--;) {
		array();
		recursion();
	}
}

KEEP void left_leaf(long us)
{
	hot(us);
	sink++;
}

KEEP void right_leaf(long us)
{
	hot(us);
	sink += 2;
}

KEEP void left(void)
{
	descend(kib, left_leaf, 300);
	sink++;
}

KEEP void right(void)
{
	descend(kib, right_leaf, 300);
	sink++;
}

/* The two stacks differ only at their ends. */
KEEP void twins(void)
{
	for (long end = cpu_us() + ms * 1000; cpu_us() < end;) {
		left();
		right();
	}
}

KEEP void on_signal(int signo)
{
	hot(ms * 1000);
	sink += signo;
}

KEEP void interrupted(long unused)
{
	raise(SIGUSR1);
	sink += unused;
}

KEEP void alternate(void)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ stack, SIGNAL_STACK_FLAGS, sizeof(stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	descend(kib, interrupted, 0);
	sink++;
}

/* A mapped stack would at times lie so near the thread's pointer that it passes for its own. */
KEEP void coroutine(void)
{
	static ucontext_t back, own;
	static char stack[2 << 20];

	getcontext(&own);
	own.uc_link = &back;
	own.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
	makecontext(&own, recursion, 0);
	swapcontext(&back, &own);
}

static int out_fd, in_fd;

KEEP void play(long times)
{
	char ball = 0;

	while (times-- && write(out_fd, &ball, 1) == 1)
		sink += read(in_fd, &ball, 1);
}

/* Two processes wake each other, a thousand times for each of MS. */
KEEP void rally(void)
{
	int there[2], back[2];
	pid_t other;

	if (pipe(there) || pipe(back))
		exit(1);
	other = fork();
	/* On the first Arm CPUs, the kernel cannot copy a page that a child has not yet touched. */
	for (const volatile char *at = __builtin_frame_address(0); at < (char *)environ; at += 64)
		sink += *at;
	out_fd = other ? there[1] : back[1];
	in_fd = other ? back[0] : there[0];
	descend(kib, play, ms * 1000);
	wait(NULL);
}

KEEP void *run(void *name)
{
#define MODE(name)          \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { MODE(recursion), MODE(array),	MODE(shifting), MODE(twins),
		      MODE(alternate), MODE(coroutine), MODE(rally) };

	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		if (!strcmp(name, modes[i].name)) {
			modes[i].run();
			return NULL;
		}
	}
	exit(2);
}

/* On arm64 one process in a hundred has a thread's stack as near to the main one as this. */
static int place_near(pthread_attr_t *attributes)
{
	size_t size = 8 << 20;
	char *place = (char *)attributes - (size_t)attributes % size - 4 * size;

	return mmap(place, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
		       place ||
	       pthread_attr_setstack(attributes, place, size);
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (argc != 4 && argc != 5)
		return 2;
	kib = strtol(argv[argc - 2], NULL, 10);
	ms = strtol(argv[argc - 1], NULL, 10);
	if (argc == 4)
		return run(argv[1]) != NULL;
	if (pthread_attr_init(&attributes) || (!strcmp(argv[1], "near") && place_near(&attributes)))
		return 1;
	return pthread_create(&thread, &attributes, run, argv[2]) || pthread_join(thread, NULL);
}
