/*
 * Usage: compare plain|changes COMMAND...
 * Has perf and the BPF program both copy the stack of each sample of a command, and compares them.
 * Prints the samples that have both copies; those in which a byte differs; those in which BPF lacks
 * a byte that perf has of the thread's stack; and the samples that were lost. It reads late now and
 * then, so that some are.
 */
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "daemon/source/bpf/bpf_stacks.h"
#include "daemon/source/perf/plan.h"
#include "daemon/source/perf_event.h"
#include "daemon/stack/unwind/walk.h"
#include "libperf/host.h"
#include "libperf/merge.h"

enum {
	MOST_CPUS = 64,
	RING_BYTES = 2 << 20
};

static struct perf_event_attr attr;
static struct xp_bpf_stacks *stacks;
static struct xp_ring rings[MOST_CPUS];
static size_t ring_of_cpu[MOST_CPUS];
static unsigned both, differing, lacking, lost;

static void compare(const struct xp_sample *sample, uint64_t sp)
{
	struct xp_stack_copy copy = { .pieces = sample->pieces,
				      .count = sample->piece_count,
				      .word_size = sizeof(uint64_t) };
	size_t size = MIN(sample->stack_size, sample->hinting.own_end - sp);
	bool differs = false, lacks = false;
	uint64_t word;

	for (size_t i = 0; i < size / sizeof(word); i++) {
		if (xp_stack_read(&copy, sp + i * sizeof(word), &word))
			differs |= word != xp_word_at(sample->stack, i);
		else
			lacks = true;
	}
	both++;
	differing += differs;
	lacking += lacks;
}

static void take(void *user G_GNUC_UNUSED, uint64_t id G_GNUC_UNUSED, const void *bytes,
		 size_t size)
{
	const struct xp_arch *arch = xp_arch_native();
	struct xp_record record;
	struct xp_sample sample;
	struct xp_regs regs;

	g_assert_true(xp_record_decode(bytes, size, &attr, &record));
	lost += record.type == PERF_RECORD_LOST ? record.lost : 0;
	if (record.type != PERF_RECORD_SAMPLE)
		return;
	xp_perf_sample(&attr, &record, arch->elf_machine, &sample);
	xp_bpf_stacks_take(stacks, rings[ring_of_cpu[sample.cpu]].tail, &sample);
	if (sample.stack_size && sample.piece_count &&
	    xp_regs_pick(&regs, arch, sample.regs, sample.regs_mask))
		compare(&sample, regs.value[arch->sp]);
	xp_bpf_stacks_release(stacks, sample.cpu);
}

static void watch(pid_t child, const GArray *cpus)
{
	attr = xp_plan_silent_event();
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_period = 500000;
	attr.exclude_kernel = 0;
	attr.inherit = attr.enable_on_exec = 1;
	attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = xp_arch_native()->perf_regs;
	attr.sample_stack_user = XP_LARGEST_STACK_COPY;
	for (guint i = 0; i < cpus->len; i++) {
		int cpu = g_array_index(cpus, int, i);
		int fd = xp_counter_open(&attr, (struct xp_counter_scope){ child, cpu, 0 });

		ring_of_cpu[cpu] = i;
		g_assert_cmpint(xp_ring_map(&rings[i], fd, RING_BYTES), ==, 0);
		g_assert_cmpint(xp_bpf_stacks_attach(stacks, fd), ==, 0);
	}
}

int main(int argc, char **argv)
{
	g_autoptr(GArray) cpus = xp_host_cpus();
	struct xp_bpf_setup setup = { (uint32_t)g_array_index(cpus, int, cpus->len - 1) + 1,
				      .ring_bytes = 16 << 20, .most_bytes = XP_LARGEST_BPF_COPY,
				      .only_changes = argc > 1 && !strcmp(argv[1], "changes") };
	struct xp_merge *merge;
	struct xp_error err;
	int status = 1;
	pid_t child;

	if (argc < 3 || setup.cpus > MOST_CPUS)
		return 2;
	if (xp_bpf_stacks_open(&setup, &stacks, &err))
		g_error("%s", err.message);
	child = fork();
	if (!child)
		_exit(raise(SIGSTOP) || execvp(argv[2], argv + 2));
	waitpid(child, NULL, WUNTRACED);
	watch(child, cpus);
	merge = xp_merge_new(rings, cpus->len);
	kill(child, SIGCONT);
	for (int round = 0; !waitpid(child, &status, WNOHANG); round++) {
		g_usleep(round % 16 == 1 ? 100000 : 4000);
		xp_merge_drain(merge, take, NULL);
	}
	printf("%u %u %u %u\n", both, differing, lacking, lost);
	xp_merge_free(merge);
	xp_bpf_stacks_close(stacks);
	return status != 0;
}
