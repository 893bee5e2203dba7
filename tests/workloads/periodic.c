/* Spends half of each period in early(), and half in late(). Usage: periodic NANOSECONDS
 * MILLISECONDS */
#include <stdlib.h>
#include <time.h>

static volatile long sink;

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

#define WORK_UNTIL(end)                        \
	while (now() < (end))                  \
		for (int i = 0; i < 1000; i++) \
	sink += i

__attribute__((noinline)) void early(long end)
{
	WORK_UNTIL(end);
}

__attribute__((noinline)) void late(long end)
{
	WORK_UNTIL(end);
	sink++;
}

int main(int argc, char **argv)
{
	long period, start = now();

	if (argc != 3)
		return 2;
	period = strtol(argv[1], NULL, 10);
	for (long at = start; at < start + strtol(argv[2], NULL, 10) * 1000000; at += period) {
		early(at + period / 2);
		late(at + period);
	}
	return 0;
}
