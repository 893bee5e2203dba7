#include "daemon/measure/switches.h"

struct xp_switches {
	struct xp_tasks *tasks;
	struct xp_rule_cache *rules;
	uint32_t event;
	bool stacks;
	xp_wait_sink *sink;
	void *user;
	struct xp_image *lost, *preempted, *starting;
	uint64_t now_ns; /* of the step in hand */
	struct xp_frames frames;
};

struct xp_switches *xp_switches_new(struct xp_tasks *tasks, struct xp_rule_cache *rules,
				    uint32_t event, bool stacks, xp_wait_sink *sink, void *user)
{
	struct xp_switches *switches = g_new0(struct xp_switches, 1);

	switches->tasks = tasks;
	switches->rules = rules;
	switches->event = event;
	switches->stacks = stacks;
	switches->sink = sink;
	switches->user = user;
	switches->preempted = xp_image_new(XP_IMAGE_UNMAPPED, "[waiting for a CPU]");
	switches->starting = xp_image_new(XP_IMAGE_UNMAPPED, "[waiting to start]");
	switches->lost = xp_image_placeholder("[lost]", "the kernel dropped the stack of the wait");
	return switches;
}

void xp_switches_free(struct xp_switches *switches)
{
	if (!switches)
		return;
	xp_image_put(switches->lost);
	xp_image_put(switches->preempted);
	xp_image_put(switches->starting);
	g_free(switches);
}

void xp_switches_sample(struct xp_switches *switches, struct xp_thread *thread,
			const struct xp_frames *frames, enum xp_walk_end end)
{
	xp_wait_set_stack(&thread->wait, frames);
	thread->wait.end = switches->stacks ? end : XP_WALK_NONE;
	thread->wait.state = XP_WAIT_SAMPLED;
}

static void sample_nothing(struct xp_switches *switches, struct xp_thread *thread,
			   struct xp_image *stand_in, enum xp_walk_end end)
{
	switches->frames.frame[0] = (struct xp_frame){ stand_in, 0 };
	switches->frames.count = 1;
	xp_switches_sample(switches, thread, &switches->frames, end);
}

static void begin(struct xp_thread *thread, uint64_t time_ns, uint32_t cpu)
{
	thread->wait.state = XP_WAIT_ON;
	thread->wait.since_ns = time_ns;
	thread->wait.cpu = cpu;
}

static void credit(void *user, struct xp_thread *thread)
{
	struct xp_switches *switches = user;
	struct xp_observation seen = { .thread = thread,
				       .frames = &switches->frames,
				       .end = thread->wait.end,
				       .event = switches->event,
				       .cpu = thread->wait.cpu,
				       .time_ns = switches->now_ns };

	if (thread->wait.state == XP_WAIT_ON)
		seen.weight = (int64_t)xp_wait_take(&thread->wait, seen.time_ns, &switches->frames);
	seen.length_ns = (uint64_t)seen.weight;
	if (!switches->stacks)
		switches->frames.count = 1;
	if (seen.weight)
		switches->sink(switches->user, &seen);
}

static void end(struct xp_switches *switches, struct xp_thread *thread, uint64_t time_ns)
{
	switches->now_ns = time_ns;
	credit(switches, thread);
	thread->wait.state = XP_WAIT_NONE;
}

/*
 * The clock that samples CPU time runs while the stack is copied, and on a CPU it runs on through
 * the switch. So a wait starts only with its record, and ends with that of the thread before it.
 * A wait that is still on when another starts has lost its end, and gets no more.
 */
void xp_switches_turn(struct xp_switches *switches, struct xp_thread *thread,
		      const struct xp_record *record)
{
	struct xp_thread *next = record->turn.out && record->turn.other_tid ?
					 xp_tasks_known(switches->tasks, record->turn.other_tid) :
					 NULL;

	if (next)
		end(switches, next, record->time_ns);
	if (!record->turn.out) {
		end(switches, thread, record->time_ns);
		return;
	}
	/* The ring may have had room for this small record, but not for the stack before it. */
	if (thread->wait.state != XP_WAIT_SAMPLED)
		sample_nothing(switches, thread, switches->lost, XP_WALK_UNMAPPED);
	else if (record->turn.preempted)
		xp_wait_add_leaf(&thread->wait, switches->preempted);
	begin(thread, record->time_ns, record->turn.cpu);
}

void xp_switches_fork(struct xp_switches *switches, const struct xp_record *record)
{
	struct xp_thread *thread = record->tid ? xp_tasks_known(switches->tasks, record->tid) :
						 NULL;

	if (!thread)
		return;
	sample_nothing(switches, thread, switches->starting, XP_WALK_ROOT);
	begin(thread, record->time_ns, record->parent.cpu);
}

static void inspect(void *user, struct xp_thread *thread)
{
	struct xp_switches *switches = user;
	const struct xp_process *process = thread->process;
	enum xp_walk_end walk_end;

	if (process->hidden)
		return;
	walk_end = xp_wait_inspect(switches->rules, &process->maps, process->pid, thread->tid,
				   &switches->frames);
	if (!switches->frames.count)
		return;
	xp_switches_sample(switches, thread, &switches->frames, walk_end);
	begin(thread, switches->now_ns, xp_procfs_last_cpu(process->pid, thread->tid));
}

void xp_switches_begin(struct xp_switches *switches, uint64_t now_ns)
{
	switches->now_ns = now_ns;
	xp_tasks_each(switches->tasks, inspect, switches);
}

void xp_switches_credit(struct xp_switches *switches, uint64_t now_ns)
{
	switches->now_ns = now_ns;
	xp_tasks_each(switches->tasks, credit, switches);
}
