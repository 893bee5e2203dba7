/*
 * Usage: allocate COUNT [STEPS]
 * Replaces one of 1,024 blocks of up to 256 bytes, COUNT times, and prints the seconds that took.
 * After each it computes for STEPS multiplications.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static __attribute__((noinline)) double run(long count, long steps)
{
	static void *volatile blocks[1024];
	unsigned long value = 1;
	double start = now();

	for (long i = 0; i < count; i++) {
		free(blocks[i % 1024]);
		blocks[i % 1024] = malloc(16 + 16 * (size_t)(i % 16));
		for (long step = 0; step < steps; step++)
			value = value * value + 3;
	}
	sink = value;
	return now() - start;
}

int main(int argc, char **argv)
{
	printf("seconds %.6f\n", run(argc > 1 ? strtol(argv[1], NULL, 10) : 0,
				     argc > 2 ? strtol(argv[2], NULL, 10) : 0));
	return 0;
}
