#include "daemon/source/perf_event.h"

#include <elf.h>
#include <glib.h>
#include <linux/hw_breakpoint.h>

#include "libevents/events.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

bool xp_perf_gives_addresses(const struct perf_event_attr *attr)
{
	const uint64_t faults = 1 << PERF_COUNT_SW_PAGE_FAULTS |
				1 << PERF_COUNT_SW_PAGE_FAULTS_MIN |
				1 << PERF_COUNT_SW_PAGE_FAULTS_MAJ |
				1 << PERF_COUNT_SW_ALIGNMENT_FAULTS;

	if (!(attr->sample_type & PERF_SAMPLE_ADDR) || attr->type == PERF_TYPE_TRACEPOINT)
		return false;
	return attr->type != PERF_TYPE_SOFTWARE ||
	       (attr->config < 64 && faults >> attr->config & 1);
}

/* With `--call-graph lbr` the records are of the calls that have not returned. */
static bool gives_branches(const struct perf_event_attr *attr)
{
	return (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
	       !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

struct xp_event_info xp_perf_event_info(const struct perf_event_attr *attr,
					const struct xp_event_kind *kind)
{
	if (!kind)
		kind = &xp_event_kinds[xp_event_is_clock(attr) ? XP_KIND_CPU_TIME :
								 XP_KIND_OCCURRENCES];
	return (struct xp_event_info){
		.type = attr->type,
		.config = attr->config,
		.flags = kind->flags | (attr->exclude_user ? XP_EVENT_NO_USER : 0) |
			 (attr->exclude_kernel ? XP_EVENT_NO_KERNEL : 0) |
			 (xp_perf_gives_addresses(attr) ? XP_EVENT_DATA : 0) |
			 (gives_branches(attr) ? XP_EVENT_BRANCHES : 0),
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
	};
}

/* The addresses that follow a context marker. */
static struct xp_chain chain_part(const struct xp_sample_record *raw, uint64_t marker)
{
	size_t at = 0, end;

	while (at < raw->chain_length && xp_word_at(raw->chain, at++) != marker)
		;
	for (end = at; end < raw->chain_length && xp_word_at(raw->chain, end) < PERF_CONTEXT_MAX;)
		end++;
	return (struct xp_chain){ at ? (const uint8_t *)raw->chain + at * sizeof(marker) : NULL,
				  end - at };
}

static uint16_t task_machine(uint16_t kernels, uint64_t abi)
{
	if (abi == PERF_SAMPLE_REGS_ABI_32)
		return kernels == EM_X86_64 || kernels == EM_386 ? EM_386 : EM_NONE;
	return abi == PERF_SAMPLE_REGS_ABI_64 && kernels != EM_386 ? kernels : EM_NONE;
}

static enum xp_callers_kind callers_of(const struct perf_event_attr *attr)
{
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		return XP_CALLERS_STACK_COPY;
	if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		return XP_CALLERS_NONE;
	return attr->exclude_callchain_user ? XP_CALLERS_KERNEL_ONLY : XP_CALLERS_FRAME_POINTERS;
}

static struct xp_row_data data_of(const struct perf_event_attr *attr,
				  const struct xp_sample_record *raw)
{
	struct xp_row_data data = { .address = raw->address,
				    .source = raw->source,
				    .latency = raw->latency };

	if (attr->type == PERF_TYPE_BREAKPOINT && attr->bp_type == HW_BREAKPOINT_W)
		data.source = PERF_MEM_S(OP, STORE);
	return data;
}

void xp_perf_sample(const struct perf_event_attr *attr, const struct xp_record *record,
		    uint16_t machine, struct xp_sample *sample)
{
	const struct xp_sample_record *raw = &record->sample;
	/* Tasks of other pid namespaces have pid 0 too, but the idle task has no user state. */
	bool foreign = !record->pid && (raw->in_user || raw->regs);

	*sample = (struct xp_sample){
		.pid = foreign ? XP_FOREIGN_ID : record->pid,
		.tid = foreign ? XP_FOREIGN_ID : record->tid,
		.cpu = raw->cpu,
		.time_ns = record->time_ns,
		.weight = (int64_t)MIN(raw->period, INT64_MAX),
		.cgroup = raw->cgroup,
		.mode = raw->in_kernel		    ? XP_MODE_KERNEL :
			raw->in_user		    ? XP_MODE_USER :
			xp_record_is_guests(record) ? XP_MODE_GUEST :
						      XP_MODE_OTHER,
		.ip = raw->ip,
		.callers = callers_of(attr),
		.kernel_chain = chain_part(raw, PERF_CONTEXT_KERNEL),
		.user_chain = chain_part(raw, PERF_CONTEXT_USER),
		.chain_limit = attr->sample_max_stack ? attr->sample_max_stack :
							PERF_MAX_STACK_DEPTH,
		.user_chain_lost = raw->chain_length >= 2 &&
				   xp_word_at(raw->chain, raw->chain_length - 2) ==
					   CONTEXT_USER_DEFERRED,
		.regs = raw->regs,
		.regs_mask = attr->sample_regs_user,
		.machine = task_machine(machine, raw->regs_abi),
		.stack = raw->stack,
		.stack_size = raw->stack_size,
		.stack_end = raw->stack_size < raw->stack_room ? XP_WALK_STACK_GAP :
								 XP_WALK_SHORT_COPY,
	};
	if (xp_perf_gives_addresses(attr))
		sample->data = data_of(attr, raw);
	if (gives_branches(attr))
		sample->branches = raw->branches;
}
