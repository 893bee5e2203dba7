/* Finds the times for which a hypervisor has had a thread's CPU. It needs _GNU_SOURCE. */
#ifndef XP_TESTS_WORKLOADS_STALL_H
#define XP_TESTS_WORKLOADS_STALL_H

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* How long this thread has waited for a CPU. */
static long queued_us(void)
{
	char text[80] = "";
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);
	char *second = read(fd, text, sizeof(text) - 1) > 0 ? strchr(text, ' ') : NULL;

	close(fd);
	return second ? strtol(second, NULL, 10) / 1000 : 0;
}

/* The time since this thread's last call, less its waits for a CPU; 0 if it has slept. */
static __attribute__((noinline)) long gap_us(void)
{
	static _Thread_local struct rusage last;
	static _Thread_local long last_us, waited_us;
	struct timespec now;
	struct rusage usage;
	long now_us, gap = 0;

	clock_gettime(CLOCK_MONOTONIC, &now);
	getrusage(RUSAGE_THREAD, &usage);
	if (usage.ru_nvcsw != last.ru_nvcsw || usage.ru_nivcsw != last.ru_nivcsw)
		waited_us = queued_us();
	now_us = now.tv_sec * 1000000 + now.tv_nsec / 1000 - waited_us;
	if (last_us && usage.ru_nvcsw == last.ru_nvcsw && usage.ru_nivcsw >= last.ru_nivcsw)
		gap = now_us - last_us;
	last = usage;
	last_us = now_us;
	return gap;
}

#endif
