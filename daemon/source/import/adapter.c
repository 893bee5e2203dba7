#include "daemon/source/import/adapter.h"

#include "libbase/clock.h"
#include "libevents/events.h"
#include "libperf/data/off_cpu.h"

/* The registers that perf asks for, which tell the machine if nothing else does. */
#define X86_64_REGS 0xff0fffULL

/* With `--call-graph lbr` the processor has kept the user's calls that have not returned. */
static void chain_calls(struct xp_sample *sample, uint64_t *chain)
{
	size_t length = 0;

	while (length < sample->chain_length &&
	       xp_word_at(sample->chain, length) != PERF_CONTEXT_USER) {
		chain[length] = xp_word_at(sample->chain, length);
		length++;
	}
	chain[length] = PERF_CONTEXT_USER;
	/* Where the user's code was; failing that, the function that the last call led to. */
	chain[length + 1] = length + 1 < sample->chain_length ?
				    xp_word_at(sample->chain, length + 1) :
				    xp_word_at(sample->branches, 1);
	length += 2;
	/* A chain has return addresses, which are looked up one byte back. */
	for (size_t i = 0; i < sample->branch_count; i++)
		chain[length++] = xp_word_at(sample->branches, i * XP_BRANCH_WORDS) + 1;
	sample->chain = chain;
	sample->chain_length = length;
}

void xp_adapt_sample(const struct perf_event_attr *attr, bool off_cpu,
		     const struct xp_record *record, struct xp_adapted *adapted)
{
	struct xp_sample *sample = &adapted->record.sample;

	adapted->attr = *attr;
	adapted->record = *record;
	/* For the collector that marks its own event for waits. */
	adapted->attr.context_switch = 0;
	/* Its chain and its period are not the kernel's, whatever that was asked for. */
	if (off_cpu) {
		adapted->attr.sample_type = PERF_SAMPLE_CALLCHAIN;
		adapted->attr.exclude_callchain_user = 0;
		adapted->attr.sample_max_stack = XP_OFF_CPU_MAX_FRAMES;
		return;
	}
	if (!attr->sample_max_stack)
		adapted->attr.sample_max_stack = PERF_MAX_STACK_DEPTH;
	/* What stands in for a missing period is then the frequency. */
	if (attr->freq && !(attr->sample_type & PERF_SAMPLE_PERIOD) && !sample->value_id_at)
		sample->period = xp_event_is_clock(attr) ? XP_SECOND / MAX(attr->sample_freq, 1) :
							   1;
	if (sample->branch_count && (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)) {
		chain_calls(sample, adapted->chain);
		adapted->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		adapted->attr.exclude_callchain_user = 0;
	}
}

static void choose_archs(const struct xp_manifest *manifest, uint64_t regs,
			 struct xp_pipeline *pipeline)
{
	const char *machine = manifest->machine;
	bool x86 = machine ? !strcmp(machine, "x86_64") || g_pattern_match_simple("i?86", machine) :
			     regs == X86_64_REGS;
	bool arm = machine ? !strcmp(machine, "aarch64") || !strcmp(machine, "arm64") :
			     regs == xp_arch_aarch64.perf_regs;

	/* The unwinder reads a stack in the host's byte order. */
	if (xp_manifest_is_swapped(manifest))
		x86 = arm = false;
	xp_pipeline_set_archs(pipeline, x86 ? &xp_arch_i386 : NULL,
			      x86 ? &xp_arch_x86_64 :
			      arm ? &xp_arch_aarch64 :
				    NULL);
}

void xp_adapt_stacks(const struct xp_manifest *manifest, struct xp_pipeline *pipeline,
		     struct xp_run_info *run)
{
	uint64_t types = 0, regs = 0;

	for (guint i = 0; i < manifest->events->len; i++) {
		const struct xp_data_event *event = manifest->events->pdata[i];

		types |= xp_off_cpu_is_event(manifest, event) ? PERF_SAMPLE_CALLCHAIN :
								event->attr.sample_type;
		regs |= event->attr.sample_regs_user;
		run->stack_copy = MAX(run->stack_copy, event->attr.sample_stack_user);
	}
	run->stack_mode = types & PERF_SAMPLE_STACK_USER ? XP_STACKS_CFI :
			  types & PERF_SAMPLE_CALLCHAIN	 ? XP_STACKS_CHAIN :
							   XP_STACKS_NONE;
	choose_archs(manifest, regs, pipeline);
}
