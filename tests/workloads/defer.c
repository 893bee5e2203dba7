/*
 * A recorder in miniature, for kernels that are newer than their perf: defer COMMAND... >FILE
 * It samples the clock with deferred call chains, and writes perf's pipe form. It exits with 77 if
 * the kernel refuses.
 */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	FLAGS_AT = 40,
	DEFER_BITS_AT = 38,
	RECORD_ATTR = 64,
	RING_BYTES = 4 << 20, /* it is read only at the end */
};

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = 1000000,
					.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
						       PERF_SAMPLE_CALLCHAIN,
					.disabled = 1,
					.enable_on_exec = 1,
					.mmap = 1,
					.mmap2 = 1,
					.build_id = 1,
					.comm = 1,
					.comm_exec = 1,
					.task = 1,
					.sample_id_all = 1 };
	const struct perf_event_header header = { RECORD_ATTR, 0, sizeof(header) + sizeof(attr) };
	const uint64_t head[] = { 0x32454c4946524550, 16 };
	struct perf_event_mmap_page *ring;
	uint64_t flags;
	int gate[2], fd;
	pid_t child;

	memcpy(&flags, (char *)&attr + FLAGS_AT, sizeof(flags));
	flags |= 3ULL << DEFER_BITS_AT;
	memcpy((char *)&attr + FLAGS_AT, &flags, sizeof(flags));
	if (argc < 2 || pipe(gate) || (child = fork()) < 0)
		return 2;
	if (!child) {
		close(gate[1]);
		dup2(STDERR_FILENO, STDOUT_FILENO);
		if (read(gate[0], &flags, 1) == 1)
			execvp(argv[1], argv + 1);
		return 2;
	}
	fd = (int)syscall(SYS_perf_event_open, &attr, child, -1, -1, 0);
	ring = mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return 77;
	if (write(gate[1], "", 1) != 1 || wait(NULL) != child)
		return 2;
	fwrite(head, sizeof(head), 1, stdout);
	fwrite(&header, sizeof(header), 1, stdout);
	fwrite(&attr, sizeof(attr), 1, stdout);
	fwrite((char *)ring + ring->data_offset, ring->data_head, 1, stdout);
	return 0;
}
