/*
 * Runs as a counter overflows, just before perf writes the sample, and copies the user stack to
 * the ring of its CPU. The kernel never runs two such programs on one CPU at once.
 *
 * Every recording waits for the verifier, whose time goes with the number of instructions. So loops
 * are not unrolled, and most functions are not static: those are verified once each, and not once
 * for every call. They take only numbers, so each finds its ring again. Calls may be 8 frames deep.
 */
#include "daemon/source/bpf/go_stacks.bpf.h"
#include "daemon/source/bpf/ring_writer.bpf.h"
#include "daemon/source/bpf/stack_bounds.bpf.h"

enum {
	CHEAP_BYTES = 128 * KIB,
	CREDIT = 3,		  /* copies that may follow one another at once */
	MOST_CHARGE_NS = 4000000, /* any more is a hypervisor's doing */
};

/* An exiting task gives up its counters while it still runs, so it may be the target's. */
static __always_inline bool is_stranger(const struct task_struct *task)
{
	const struct task_struct___old *old = (const void *)task;

	if (!settings.only_counted_tasks || (task->flags & PF_EXITING))
		return false;
	if (bpf_core_field_exists(task->perf_event_ctxp))
		return !task->perf_event_ctxp;
	return !old->perf_event_ctxp[0] && !old->perf_event_ctxp[1];
}

/* Nothing is written to perf's ring between this program and its sample, unless that is lost. */
static __always_inline uint64_t sample_position(const struct sample_context *context)
{
	const struct perf_event *event = 0, *parent;
	const struct perf_buffer *buffer;
	uint64_t head = 0;

	bpf_probe_read_kernel(&event, sizeof(void *), &context->event);
	parent = BPF_CORE_READ(event, parent);
	buffer = BPF_CORE_READ(parent ? parent : event, rb);
	bpf_core_read(&head, sizeof(head), &buffer->head);
	return head;
}

/*
 * At a high rate, a deep stack could take longer to copy than the time between two samples. So each
 * costly copy is charged twice its time, and a CPU that is too far in debt makes only cheap ones.
 */
static __always_inline void charge(struct xp_copy_ring *ring, uint64_t began_ns)
{
	uint64_t charge_ns = at_most(2 * (bpf_ktime_get_ns() - began_ns), MOST_CHARGE_NS);

	ring->paid_ns = (ring->paid_ns > began_ns ? ring->paid_ns : began_ns) + charge_ns;
	ring->solvent_ns = ring->paid_ns - CREDIT * charge_ns;
}

/* Returns whether perf is to write the sample. */
SEC("perf_event")
int xprof_copy(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint32_t cpu = bpf_get_smp_processor_id();
	struct xp_copy_ring *ring = ring_of(cpu);
	uint64_t sp = ((const struct pt_regs *)context)->sp, head_offset, signal_start, signal_size;
	uint64_t now_ns, allowed = settings.most_bytes;
	struct xp_copy_head *head;

	if (is_stranger(task))
		return false;
	if (!ring || !task->mm || unread(ring) + XP_COPY_SLACK > settings.ring_bytes)
		return true;
	if ((int64_t)sp < 0) /* in the kernel; NOLINTNEXTLINE(performance-no-int-to-ptr) */
		sp = ((const struct pt_regs *)bpf_task_pt_regs(task))->sp;
	now_ns = bpf_ktime_get_ns();
	if (now_ns < ring->solvent_ns)
		allowed = at_most(allowed, CHEAP_BYTES);
	head_offset = ring->offset;
	head = next_in(ring);
	*head = (struct xp_copy_head){ .in_exec = !task->mm->start_stack };
	advance(ring, sizeof(*head));
	/* A ring that is filling up lasts longer on changes alone. */
	ring->progress = (struct xp_copy_progress){
		.sp = sp,
		.left_bytes = allowed + settings.red_zone,
		.allowed_bytes = allowed,
		.plain_bytes =
			unread(ring) < settings.wake_bytes * 3ULL / 2 ? settings.plain_bytes : 0,
		.salt = mix(0, task->pid) >> 32,
	};

	signal_start = task->sas_ss_sp;
	signal_size = task->sas_ss_size;
	if (may_be_go(signal_start, signal_size))
		head->of_go = start_go(cpu, context, task);
	if (sp - signal_start < signal_size) {
		uint64_t saved_at = find_saved_sp(cpu, signal_start, signal_size);

		if (saved_at) {
			copy_range(cpu, sp - settings.red_zone, signal_start + signal_size);
			ring->progress.sp = user_word(saved_at);
		}
	}
	if (head->of_go)
		copy_go_stacks(cpu);
	if (ring->progress.sp)
		copy_stack(cpu, head_offset);

	head->pages = ring->progress.pages;
	head->gap = ring->progress.gap;
	if (ring->progress.tried_bytes > CHEAP_BYTES + settings.red_zone)
		charge(ring, now_ns);
	((struct xp_copy_head *)next_in(ring))->position = 0;
	head->position = sample_position(context) + 1;
	wake_if_due(ring, head->wants_hint, now_ns);
	if (settings.has_readers) {
		ring->head_offset = head_offset;
		bpf_tail_call(context, &xprof_readers, 0);
	}
	return true;
}
