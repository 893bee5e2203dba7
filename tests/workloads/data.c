/*
 * data SCENE: touches known numbers of fresh pages in each kind of memory, so that their page
 * faults have known places.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define PAGES(count) ((count)*4096L)
#define ALIGNED __attribute__((aligned(4096)))

ALIGNED char zeroed[PAGES(300)];
ALIGNED char filled[PAGES(200)] = { 1 };
ALIGNED static char hidden[PAGES(100)];
__attribute__((aligned(64))) volatile long counters[8];

static KEEP void touch(volatile char *start, long size)
{
	for (long at = 0; at < size; at += PAGES(1))
		start[at] = 1;
}

static KEEP void variables(void)
{
	touch(zeroed, sizeof(zeroed));
	touch(filled, sizeof(filled));
	touch(hidden, sizeof(hidden));
}

static char *map(void *at, long size, int flags, int fd)
{
	char *start = mmap(at, (size_t)size, PROT_READ | PROT_WRITE,
			   flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (start == MAP_FAILED)
		abort();
	return start;
}

static KEEP void deep(int pages)
{
	volatile char frame[PAGES(1) - 64];

	frame[0] = 1;
	if (pages > 1)
		deep(pages - 1);
	frame[1] = frame[0];
}

static void *thread_stack(void *unused)
{
	char unseen[PAGES(30)]; /* until it is touched, no copy of the stack gets past it */

	touch(unseen, sizeof(unseen));
	deep(120);
	return unused;
}

static void coroutine(void)
{
	deep(60);
}

static void run_on(char *stack, long size)
{
	ucontext_t here, there;

	getcontext(&there);
	there.uc_stack = (stack_t){ stack, .ss_size = (size_t)size };
	there.uc_link = &here;
	makecontext(&there, coroutine, 0);
	swapcontext(&here, &there);
}

/* One mapping is a guard, a stack and other memory, as when the kernel has joined them. */
static void *neighbour(void *unused)
{
	char *all = map(NULL, PAGES(301), MAP_PRIVATE, -1);

	mprotect(all, PAGES(1), PROT_NONE);
	run_on(all + PAGES(1), PAGES(100));
	touch(all + PAGES(101), PAGES(200));
	return unused;
}

static void in_thread(void *(*work)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
}

static KEEP void kinds(void)
{
	int fd = open("mapped.bin", O_RDWR | O_CREAT, 0600);

	touch(sbrk(PAGES(400)), PAGES(400));
	touch(map(NULL, PAGES(500), MAP_PRIVATE, -1), PAGES(500));
	touch(map(NULL, PAGES(40), MAP_SHARED, -1), PAGES(40));
	if (ftruncate(fd, PAGES(80)))
		abort();
	touch(map(NULL, PAGES(80), MAP_PRIVATE, fd), PAGES(80));
	deep(250);
	in_thread(thread_stack);
	run_on(map(NULL, PAGES(100), MAP_PRIVATE, -1), PAGES(100));
}

/* Other memory comes to lie just where there was a library's variable. */
static KEEP void unloaded(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	char *table = dlsym(library, "library_table");

	touch(table, PAGES(100));
	dlclose(library);
	touch(map(table, PAGES(100), MAP_PRIVATE | MAP_FIXED, -1), PAGES(100));
}

static void *count(void *slot)
{
	for (int i = 0; i < 1000; i++)
		++*(volatile long *)slot;
	return NULL;
}

static void sharing(void)
{
	pthread_t threads[2];

	for (long i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, count, (void *)&counters[i]);
	for (long i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "variables"))
			variables();
		else if (!strcmp(argv[i], "kinds"))
			kinds();
		else if (!strcmp(argv[i], "neighbour"))
			in_thread(neighbour);
		else if (!strcmp(argv[i], "unloaded"))
			unloaded(argv[++i]);
		else if (!strcmp(argv[i], "sharing"))
			sharing();
		else if (!strcmp(argv[i], "fork") && fork())
			return wait(NULL) < 0;
		else if (!strcmp(argv[i], "wait"))
			while (access("go", F_OK))
				usleep(1000);
	}
	return 0;
}
