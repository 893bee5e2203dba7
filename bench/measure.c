/*
 * Usage: measure FILE COMMAND...
 * Runs the command and writes to FILE: wall seconds, CPU seconds (descendants included), its peak
 * resident KiB, and the peak resident KiB of this program's parent. Run as a profiler's command,
 * it so tells the workload's share of the CPU time, and the profiler's own memory.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static long parent_peak_kib(void)
{
	char line[256];
	long kib = 0;
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%d/status", getppid());
	status = fopen(line, "r");
	if (!status)
		return 0;
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "VmHWM:", strlen("VmHWM:")))
			kib = strtol(line + strlen("VmHWM:"), NULL, 10);
	fclose(status);
	return kib;
}

int main(int argc, char **argv)
{
	double start = now(), wall;
	struct rusage usage;
	int status;
	FILE *out;

	if (argc < 3)
		return 2;
	if (!fork()) {
		execvp(argv[2], argv + 2);
		_exit(127);
	}
	if (wait4(-1, &status, 0, &usage) < 0)
		return 1;
	wall = now() - start;
	out = fopen(argv[1], "w");
	if (!out)
		return 1;
	fprintf(out, "%.6f %.6f %ld %ld\n", wall, seconds(usage.ru_utime) + seconds(usage.ru_stime),
		usage.ru_maxrss, parent_peak_kib());
	return fclose(out) || status;
}
