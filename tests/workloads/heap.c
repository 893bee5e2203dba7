/* Programs whose heap is known to the byte. usage: heap SCENE [NUMBER] */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline)) static
#else
#define KEEP __attribute__((noipa)) static
#endif
#define CHECK(claim) ((claim) ? (void)0 : (fprintf(stderr, "false: %s\n", #claim), _exit(1)))

enum {
	MANY = 1000000
};

static void *volatile block, *held[MANY];
static long number;
static char **words;

/* Each leaks a size of its own. */
#define LEAKS(name, call)                \
	KEEP void by_##name(void)        \
	{                                \
		CHECK((block = (call))); \
	}

static inline __attribute__((always_inline)) void *stored(size_t size)
{
	void *result;

	return posix_memalign(&result, 64, size) ? NULL : result;
}

LEAKS(malloc, malloc(101))
LEAKS(calloc, calloc(3, 34))
LEAKS(realloc, realloc(block = malloc(7), 103))
LEAKS(reallocarray, reallocarray(block = malloc(7), 2, 52))
LEAKS(memalign, memalign(32, 105))
LEAKS(aligned_alloc, aligned_alloc(2, 106))
LEAKS(posix_memalign, stored(107))
LEAKS(valloc, valloc(108))

KEEP void by_failed_realloc(void)
{
	volatile size_t too_much = (size_t)1 << 62;

	block = malloc(109);
	CHECK(!realloc(block, too_much) && errno == ENOMEM && !malloc(too_much));
}

KEEP void gives_back(void)
{
	errno = EDOM;
	block = malloc(1000);
	free(block);
	CHECK(errno == EDOM);
	block = malloc(2000);
	block = realloc(block, 0); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
	free(block);
}

static void family(void)
{
	by_malloc();
	by_calloc();
	by_realloc();
	by_reallocarray();
	by_memalign();
	by_aligned_alloc();
	by_posix_memalign();
	by_valloc();
	by_failed_realloc();
	gives_back();
}

KEEP void hoard(long count, size_t size)
{
	for (long i = 0; i < count; i++)
		held[i] = malloc(size);
}

KEEP void release(long count)
{
	for (long i = 0; i < count; i++)
		free(held[i]);
}

KEEP void *releaser(void *unused)
{
	pthread_attr_t attributes;

	/* It allocates while it holds the thread's own lock. */
	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_destroy(&attributes);
	release(900);
	by_malloc();
	return unused;
}

/* 100 blocks of 1,000 bytes are left. */
static void threads(void)
{
	pthread_t thread;

	hoard(1000, 1000);
	pthread_create(&thread, NULL, releaser, NULL);
	pthread_join(thread, NULL);
}

KEEP void spike(void)
{
	block = malloc(5000000);
	free(block);
}

static void brief_peak(void)
{
	by_malloc();
	spike();
	by_calloc();
}

/* Each child frees its copy of the parent's blocks, which stay live in the parent. */
static void forks(void)
{
	hoard(10, 1000);
	for (int kind = 0, status; kind < 3; kind++) {
		pid_t pid = kind == 1 ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();

		if (!pid) {
			release(10);
			by_calloc();
			if (kind == 2)
				execl(*words, *words, "family", NULL);
			_exit(0);
		}
		CHECK(wait(&status) == pid && !status);
	}
}

static void leak_on(stack_t stack)
{
	static ucontext_t own, other;

	getcontext(&other);
	other.uc_stack = stack;
	other.uc_link = &own;
	makecontext(&other, by_malloc, 0);
	swapcontext(&own, &other);
}

static void coroutine(void)
{
	char *stack = mmap(NULL, 3 << 14, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			   0);

	mprotect(stack + (2 << 14), 1 << 14, PROT_NONE);
	leak_on((stack_t){ .ss_sp = stack, .ss_size = 2 << 14 });
}

KEEP void grows(void)
{
	block = malloc(3000000);
	block = reallocarray(block, 4, 1000000);
}

/* Its stack is part of the main one, below a guard page. */
static void carved_coroutine(void)
{
	_Alignas(1 << 16) char stack[2 << 16];

	mprotect(stack + (1 << 16), 1 << 16, PROT_NONE);
	leak_on((stack_t){ .ss_sp = stack, .ss_size = 1 << 16 });
	mprotect(stack + (1 << 16), 1 << 16, PROT_READ | PROT_WRITE);
}

static void forks_without_descriptors(void)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 3 });
	if (!fork())
		_exit(0);
	wait(NULL);
}

KEEP void churn(long count)
{
	for (long i = 0; i < count; i++) {
		block = malloc(64);
		free(block);
	}
}

/* Between the two lines that it reads, it frees more than the ring has room for. */
static void pauses(void)
{
	hoard(MANY / 4, 16);
	CHECK(write(1, "ready\n", 6) == 6 && read(0, (char[1]){ 0 }, 1) == 1);
	release(MANY / 4);
	churn(1000);
	CHECK(write(1, "done\n", 5) == 5 && read(0, (char[1]){ 0 }, 1) == 1);
	by_malloc();
}

/* As a wild pointer might. */
static void scribbles(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	srandom((unsigned)number);
	while (fgets(line, sizeof(line), maps) && !strstr(line, "memfd:xprof-heap"))
		;
	CHECK(strstr(line, "memfd:xprof-heap"));
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	for (long i = 0, *memory = (long *)strtoul(line, NULL, 16); i < 200000; i++) {
		memory[i % 3 ? 8192 + random() % 4096 : random() % 6] = random() >> random() % 32;
		if (i % 1000 == 0)
			usleep(100);
	}
	_exit(0);
}

static void pairs(void)
{
	churn(number);
}

int main(int argc, char **argv)
{
#define SCENE(name)         \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { SCENE(family),
		       SCENE(threads),
		       SCENE(brief_peak),
		       SCENE(forks),
		       SCENE(coroutine),
		       SCENE(pauses),
		       SCENE(scribbles),
		       SCENE(pairs),
		       SCENE(grows),
		       SCENE(carved_coroutine),
		       SCENE(forks_without_descriptors) };

	words = argv;
	number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++)
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	return 2;
}
