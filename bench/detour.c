/*
 * Usage: detour HZ KIB [FRAMES]
 * Prints the microseconds that one sample takes from a program with that much stack in use, in
 * one frame or in so many.
 *
 * It reads the clock in a loop, and every gap between two readings is an interruption. When a
 * profiler samples at several kHz most gaps are its samples, so their median is the cost of one,
 * whatever else the machine is doing. Comparing run times would drown that in noise.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
	RUN_NS = 1000000000,
	LEAST_GAP_NS = 700,
	MAX_GAPS = 1 << 18
};

static long gaps[MAX_GAPS];

static long now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int longest_first(const void *left, const void *right)
{
	long a = *(const long *)left, b = *(const long *)right;

	return (a < b) - (a > b);
}

/* Returns the number of gaps. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) size_t find_gaps(size_t frames, size_t frame_bytes)
{
	volatile char in_use[1 + frame_bytes];
	size_t count = 0;

	for (size_t i = 0; i < sizeof(in_use); i++)
		in_use[i] = 1;
	if (frames > 1) {
		count = find_gaps(frames - 1, frame_bytes);
		in_use[0] = 0; /* so that it is no tail call */
		return count;
	}
	for (long last = now_ns(), end = last + RUN_NS; last < end && count < MAX_GAPS;) {
		long now = now_ns();

		if (now - last >= LEAST_GAP_NS)
			gaps[count++] = now - last;
		last = now;
	}
	return count;
}

int main(int argc, char **argv)
{
	size_t samples = argc > 2 ? strtoul(argv[1], NULL, 10) : 0, middle;
	size_t frames = argc > 3 ? strtoul(argv[3], NULL, 10) : 1;
	size_t count = samples && frames ?
			       find_gaps(frames, (strtoul(argv[2], NULL, 10) << 10) / frames) :
			       0;

	if (!samples || count < samples / 2) {
		fputs("detour: too few interruptions for that rate\n", stderr);
		return 1;
	}
	/* Shorter gaps than the samples' may be many, so count from the long end. */
	qsort(gaps, count, sizeof(*gaps), longest_first);
	middle = samples / 2;
	printf("%.2f\n", (double)gaps[middle] / 1000);
	return 0;
}
