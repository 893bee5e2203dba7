#include "daemon/source/import/import_source.h"

#include <elf.h>

#include "daemon/source/perf_event.h"
#include "libbase/clock.h"
#include "libevents/events.h"
#include "libperf/data/off_cpu.h"
#include "libperf/ring.h"

/* The registers that perf asks for, which tell the machine if nothing else does. */
#define X86_64_REGS 0xff0fffULL
#define AARCH64_REGS 0x1ffffffffULL

struct import {
	struct xp_import_source base;
	struct xp_data_reader *reader;
	const struct xp_manifest *manifest;
	struct xp_sample_sink *sink;
	xp_import_pause *pause;
	void *user;
	int machine; /* -1 until the first sample, before which a pipe may not have said */
	uint64_t calls[XP_RECORD_MAX_BYTES / sizeof(uint64_t)];
};

static uint16_t machine_of(const struct xp_manifest *manifest)
{
	const char *name = manifest->machine;
	uint64_t regs = 0;

	for (guint i = 0; i < manifest->events->len; i++)
		regs |= ((const struct xp_data_event *)manifest->events->pdata[i])
				->attr.sample_regs_user;
	/* The unwinder reads a stack in the host's byte order. */
	if (xp_manifest_is_swapped(manifest))
		return EM_NONE;
	if (name ? !strcmp(name, "x86_64") || g_pattern_match_simple("i?86", name) :
		   regs == X86_64_REGS)
		return EM_X86_64;
	if (name ? !strcmp(name, "aarch64") || !strcmp(name, "arm64") : regs == AARCH64_REGS)
		return EM_AARCH64;
	return EM_NONE;
}

/* With `--call-graph lbr` the processor has kept the user's calls that have not returned. */
static void chain_calls(const struct xp_sample_record *raw, uint64_t *calls,
			struct xp_sample *sample)
{
	/* Where the user's code was; failing that, the function that the last call led to. */
	calls[0] = sample->user_chain.count ? xp_word_at(sample->user_chain.addresses, 0) :
					      xp_branch_at(&raw->branches, 0).to;
	/* A chain has return addresses, which are looked up one byte back. */
	for (size_t i = 0; i < raw->branches.count; i++)
		calls[i + 1] = xp_branch_at(&raw->branches, i).from + 1;
	sample->user_chain = (struct xp_chain){ calls, raw->branches.count + 1 };
	if (sample->callers != XP_CALLERS_STACK_COPY)
		sample->callers = XP_CALLERS_CALL_RECORD;
}

static void mend_sample(struct import *import, const struct perf_event_attr *attr,
			const struct xp_sample_record *raw, struct xp_sample *sample)
{
	/* What stands in for a missing period is the frequency. */
	if (attr->freq && !(attr->sample_type & PERF_SAMPLE_PERIOD) && !raw->value_id_at)
		sample->weight = xp_event_is_clock(attr) ?
					 (int64_t)(XP_SECOND / MAX(attr->sample_freq, 1)) :
					 1;
	if (raw->branches.count && (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		chain_calls(raw, import->calls, sample);
}

/* Its chain is not the kernel's, whatever that was asked for. One without a time is a sum. */
static void mend_wait(struct xp_sample *sample)
{
	sample->callers = XP_CALLERS_FRAME_POINTERS;
	sample->chain_limit = XP_OFF_CPU_MAX_FRAMES;
	sample->length_ns = sample->time_ns ? (uint64_t)sample->weight : 0;
}

static int take_sample(struct import *import, const struct xp_data_event *event,
		       const struct perf_event_attr *attr, const struct xp_record *record)
{
	int result = import->pause(import->user,
				   xp_event_slots_find(import->base.slots, event) == XP_NO_SLOT);
	struct xp_sample sample;

	if (result)
		return result;
	if (import->machine < 0)
		import->machine = machine_of(import->manifest);
	xp_perf_sample(attr, record, (uint16_t)import->machine, &sample);
	if (xp_off_cpu_is_event(import->manifest, event))
		mend_wait(&sample);
	else
		mend_sample(import, attr, &record->sample, &sample);
	/* It is never `idle`: perf counts that task like any other, and the sums should agree. */
	sample.event = xp_event_slots_find(import->base.slots, event);
	sample.time_ns = sample.time_ns ? sample.time_ns : import->base.now_ns;
	import->sink->sample(import->sink, &sample);
	return 0;
}

static int take_record(void *user, const struct xp_data_event *event,
		       const struct perf_event_attr *attr, const struct xp_record *record)
{
	struct import *import = user;

	import->base.now_ns = MAX(import->base.now_ns, record->time_ns);
	if (record->type == PERF_RECORD_SAMPLE)
		return take_sample(import, event, attr, record);
	/* The sums of --off-cpu come last, and need the mappings of tasks that have ended. */
	if (record->type == PERF_RECORD_EXIT && import->manifest->has_bpf_output)
		return 0;
	if (!xp_event_slots_count(import->base.slots, event, record))
		import->sink->record(import->sink, record, (struct xp_observer){ 0 });
	return 0;
}

static int drain(struct xp_source *source, struct xp_error *err)
{
	struct import *import = (struct import *)source;
	int result = xp_data_reader_run(import->reader, take_record, import, err);

	xp_event_slots_finish(import->base.slots);
	return result;
}

static void tally(struct xp_source *source, struct xp_totals *totals)
{
	xp_event_slots_tally(((struct xp_import_source *)source)->slots, totals);
}

static void free_import(struct xp_source *source)
{
	xp_event_slots_free(((struct xp_import_source *)source)->slots);
	g_free(source);
}

struct xp_import_source *xp_import_source_new(struct xp_data_reader *reader,
					      struct xp_sample_sink *sink, xp_import_pause *pause,
					      void *user)
{
	struct import *import = g_new(struct import, 1);

	*import = (struct import){ { { drain, tally, .free = free_import },
				     .slots = xp_event_slots_new(reader) },
				   reader,
				   xp_data_reader_manifest(reader),
				   sink,
				   pause,
				   user,
				   .machine = -1 };
	return &import->base;
}

void xp_import_describe_run(const struct xp_manifest *manifest, struct xp_run_info *run)
{
	uint64_t types = 0, stack_types = 0;
	bool from_exec = false;

	for (guint i = 0; i < manifest->events->len; i++) {
		const struct xp_data_event *event = manifest->events->pdata[i];

		from_exec |= event->attr.enable_on_exec;
		types |= event->attr.sample_type;
		stack_types |= xp_off_cpu_is_event(manifest, event) ? PERF_SAMPLE_CALLCHAIN :
								      event->attr.sample_type;
		run->stack_copy = MAX(run->stack_copy, event->attr.sample_stack_user);
	}
	/* perf counts a command from its exec; whatever else it samples was running already. */
	run->target = from_exec		      ? XP_TARGET_COMMAND :
		      types & PERF_SAMPLE_CPU ? XP_TARGET_SYSTEM :
						XP_TARGET_PIDS;
	run->stack_mode = stack_types & PERF_SAMPLE_STACK_USER ? XP_STACKS_CFI :
			  stack_types & PERF_SAMPLE_CALLCHAIN  ? XP_STACKS_CHAIN :
								 XP_STACKS_NONE;
}
