/*
 * A program whose phases a test can place in time. It prints "NAME BEGIN END" for each, in seconds
 * of the wall clock; and a "stall" whenever a hypervisor has had the CPU for long. Usage:
 *
 *   phases beat COUNT     so often: spike() for 30 ms, then nap() for 170 ms
 *   phases warm FILE      warm_up(), which starts the threads `worker` and `sleeper` and a process
 *                         that it leaves unreaped; once FILE exists, serve() for 100 ms of CPU
 *   phases siblings FILE  the threads `chosen` and `sibling`. Once FILE exists, the second loads
 *                         libm, and the first runs that for 100 ms of CPU, starts `offspring`,
 *                         naps and ends. The process goes on.
 */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stall.h"

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static const char *signal_file;
static double (*cube_root)(double);
static volatile double sink = 2;
static sem_t loaded;

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void note(const char *name, double begin)
{
	dprintf(STDOUT_FILENO, "%s %.6f %.6f\n", name, begin, seconds(CLOCK_REALTIME));
}

static inline __attribute__((always_inline)) void burn(clockid_t clock, int ms)
{
	gap_us();
	for (double end = seconds(clock) + ms / 1e3; seconds(clock) < end;) {
		/* In a register: on some CPUs, reloading `sink` takes as long as cbrt. */
		double value = sink;
		long gap;

		for (int i = 0; i < 5000; i++)
			value = cube_root ? cube_root(value + i) : value + i;
		sink = value;
		gap = gap_us();
		if (gap > 5000)
			note("stall", seconds(CLOCK_REALTIME) - (double)gap / 1e6);
	}
}

static void await_file(void)
{
	while (access(signal_file, F_OK))
		usleep(5000);
}

static void load_library(void)
{
	cube_root = (double (*)(double))dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
}

static pthread_t start(void *(*body)(void *), const char *name)
{
	pthread_t thread;

	pthread_create(&thread, NULL, body, NULL);
	pthread_setname_np(thread, name);
	return thread;
}

static KEEP void spike(void)
{
	burn(CLOCK_REALTIME, 30);
}

static KEEP void nap(void)
{
	usleep(170000);
}

static void announce(const char *name, void (*phase)(void))
{
	double begin = seconds(CLOCK_REALTIME);

	phase();
	note(name, begin);
}

static KEEP void *serve(void *unused)
{
	await_file();
	burn(CLOCK_THREAD_CPUTIME_ID, 100);
	return unused;
}

static KEEP void *sleep_for_good(void *unused)
{
	pause();
	return unused;
}

static pthread_t worker;

static KEEP void warm_up(void)
{
	siginfo_t ended;

	if (!fork()) {
		burn(CLOCK_THREAD_CPUTIME_ID, 30);
		_exit(0);
	}
	burn(CLOCK_THREAD_CPUTIME_ID, 30);
	waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT);
	load_library();
	worker = start(serve, "worker");
	start(sleep_for_good, "sleeper");
}

static KEEP void *offspring(void *unused)
{
	burn(CLOCK_THREAD_CPUTIME_ID, 30);
	return unused;
}

static KEEP void *chosen(void *unused)
{
	sem_wait(&loaded);
	burn(CLOCK_THREAD_CPUTIME_ID, 100);
	start(offspring, "offspring");
	announce("nap", nap);
	return unused;
}

static KEEP void *sibling(void *unused)
{
	await_file();
	load_library();
	sem_post(&loaded);
	burn(CLOCK_THREAD_CPUTIME_ID, 100);
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	signal_file = argv[2];
	if (!strcmp(argv[1], "beat")) {
		for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
			announce("spike", spike);
			announce("nap", nap);
		}
	} else if (!strcmp(argv[1], "warm")) {
		announce("warm_up", warm_up);
		pthread_join(worker, NULL);
		wait(NULL);
	} else {
		sem_init(&loaded, 0, 0);
		start(chosen, "chosen");
		start(sibling, "sibling");
		pause();
	}
	return 0;
}
