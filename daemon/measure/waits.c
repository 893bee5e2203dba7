/* Follows threads off their CPUs and back, and credits that time to the stack that waited. */
#include "daemon/measure/measure.h"

#include <fcntl.h>

#include "libbase/file.h"
#include "libperf/host.h"

enum {
	STACK_BYTES = 64 << 10,
	FLUSHES_PER_CHECK = 8
};

/* A thread's. Its memory is reused from one wait to the next. */
struct wait {
	enum {
		RUNNING,
		SAMPLED, /* its stack has come; the record of its switch follows */
		WAITING,
	} state;
	uint64_t since_ns; /* the time up to here has been credited */
	uint32_t cpu;
	uint32_t flushes; /* that it has lasted through */
	enum xp_walk_end end;
	GArray *frames; /* struct xp_frame, each with a reference to its image */
};

struct waits {
	struct xp_event_measure measure;
	struct xp_event_measure_setup setup;
	struct xp_image *lost, *preempted, *starting;
	struct xp_thread_scope scope;
	uint64_t started_ns; /* UINT64_MAX until then */
	uint64_t now_ns;     /* of the step in hand */
};

static void frame_clear(void *frame)
{
	xp_image_put(((struct xp_frame *)frame)->image);
}

static void wait_free(void *wait)
{
	g_array_unref(((struct wait *)wait)->frames);
	g_free(wait);
}

static struct wait *wait_of(struct xp_thread *thread)
{
	struct wait *wait = thread->measured;

	if (!wait) {
		thread->measured = wait = g_new0(struct wait, 1);
		thread->free_measured = wait_free;
		wait->frames = g_array_new(FALSE, FALSE, sizeof(struct xp_frame));
		g_array_set_clear_func(wait->frames, frame_clear);
	}
	return wait;
}

static void set_stack(struct wait *wait, const struct xp_frame *frames, size_t count,
		      enum xp_walk_end end)
{
	for (size_t i = 0; i < count; i++)
		xp_image_get(frames[i].image);
	g_array_set_size(wait->frames, 0);
	g_array_append_vals(wait->frames, frames, (guint)count);
	wait->end = end;
	wait->state = SAMPLED;
}

static void add_leaf(struct wait *wait, struct xp_image *stand_in)
{
	struct xp_frame leaf = xp_frame_stand_in(stand_in);

	if (wait->frames->len == XP_MAX_FRAMES)
		return;
	xp_image_get(stand_in);
	g_array_prepend_val(wait->frames, leaf);
}

static void begin(struct wait *wait, uint64_t time_ns, uint32_t cpu)
{
	wait->state = WAITING;
	wait->since_ns = time_ns;
	wait->cpu = cpu;
	wait->flushes = 0;
}

static void credit(void *user, struct xp_thread *thread)
{
	const struct waits *waits = user;
	const struct xp_event_measure_setup *setup = &waits->setup;
	struct wait *wait = thread->measured;
	struct xp_observation part = { thread, .event = (uint32_t)setup->event->id,
				       .time_ns = waits->now_ns };

	if (!wait || wait->state != WAITING || waits->now_ns <= wait->since_ns)
		return;
	part.frames = &g_array_index(wait->frames, struct xp_frame, 0);
	part.frame_count = setup->stacks ? wait->frames->len : 1;
	part.end = setup->stacks ? wait->end : XP_WALK_NONE;
	part.cpu = wait->cpu;
	part.length_ns = waits->now_ns - wait->since_ns;
	part.weight = (int64_t)part.length_ns;
	wait->since_ns = waits->now_ns;
	setup->observe(setup->user, &part);
}

static void end(struct waits *waits, struct xp_thread *thread)
{
	credit(waits, thread);
	if (thread->measured)
		wait_of(thread)->state = RUNNING;
}

/* The idle task waits for nothing, and a task's last switch has no end. */
static bool wants(const struct xp_thread *thread)
{
	return thread->process->pid && thread->tid < XP_FOREIGN_ID && !thread->exited_ns;
}

static void on_sample(struct xp_event_measure *measure G_GNUC_UNUSED,
		      const struct xp_observation *sample)
{
	set_stack(wait_of(sample->thread), sample->frames, sample->frame_count, sample->end);
}

/*
 * The clock that samples CPU time runs while the stack is copied, and on a CPU it runs on through
 * the switch. So a wait starts only with its record, and ends with that of the thread before it.
 * A wait that is still on when another starts has lost its end, and gets no more.
 */
static void on_switch_out(struct waits *waits, struct xp_thread *thread,
			  const struct xp_record *record)
{
	uint32_t next_tid = record->task_switch.other_tid;
	struct xp_thread *next = next_tid ? xp_tasks_known(waits->setup.tasks, next_tid) : NULL;
	struct wait *wait = wait_of(thread);

	if (next)
		end(waits, next);
	/* The ring may have had room for this small record, but not for the stack before it. */
	if (wait->state != SAMPLED) {
		set_stack(wait, NULL, 0, XP_WALK_UNMAPPED);
		add_leaf(wait, waits->lost);
	} else if (record->task_switch.preempted) {
		add_leaf(wait, waits->preempted);
	}
	begin(wait, record->time_ns, record->task_switch.cpu);
}

/* No record would end the wait of a thread that is not sampled. */
static bool is_in_scope(const struct waits *waits, const struct xp_thread *thread)
{
	return thread &&
	       (!waits->scope.includes || waits->scope.includes(waits->scope.user, thread));
}

static bool is_sampled_cpu(const struct waits *waits, uint32_t cpu)
{
	return !waits->scope.cpus || xp_cpu_list_allows(waits->scope.cpus, (int)cpu);
}

/* A thread may have come into the scope since its fork, so its parent is asked about too. */
static void on_fork(struct waits *waits, struct xp_thread *thread, const struct xp_record *record)
{
	if (record->time_ns < waits->started_ns || !is_sampled_cpu(waits, record->parent.cpu) ||
	    !is_in_scope(waits, xp_tasks_known(waits->setup.tasks, record->parent.tid)) ||
	    !is_in_scope(waits, thread))
		return;
	set_stack(wait_of(thread), NULL, 0, XP_WALK_ROOT);
	add_leaf(wait_of(thread), waits->starting);
	begin(wait_of(thread), record->time_ns, record->parent.cpu);
}

static void on_record(struct xp_event_measure *measure, struct xp_thread *thread,
		      const struct xp_record *record)
{
	struct waits *waits = (struct waits *)measure;

	waits->now_ns = record->time_ns;
	if (record->type == PERF_RECORD_FORK)
		on_fork(waits, thread, record);
	else if (record->task_switch.out)
		on_switch_out(waits, thread, record);
	else
		end(waits, thread);
}

/* /proc gives only the pc and the stack pointer, so the walk may stop early. */
static enum xp_walk_end walk_blocked(struct xp_stacks *stacks, struct xp_thread *thread)
{
	struct xp_frames *frames = &stacks->frames;
	const struct xp_process *process = thread->process;
	g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/mem", process->pid, thread->tid);
	g_autofree uint8_t *stack = NULL;
	XP_AUTO_FD memory = -1;
	const struct xp_mapping *mapping;
	const struct xp_arch *arch;
	uint64_t sp, pc;
	ssize_t size;

	frames->count = 0;
	if (process->hidden || !xp_procfs_blocked_at(process->pid, thread->tid, &sp, &pc) ||
	    !(mapping = xp_maps_find(&process->maps, pc)))
		return XP_WALK_NONE;
	arch = xp_arch_of_machine(mapping->image->machine);
	stack = g_malloc(STACK_BYTES);
	memory = open(path, O_RDONLY | O_CLOEXEC);
	size = pread(memory, stack, STACK_BYTES, (off_t)sp);
	if (!arch || size <= 0) {
		xp_frames_add(frames, xp_frame_in(mapping, pc, sp));
		return XP_WALK_NO_RULE;
	}
	return xp_stacks_gather_blocked(
		stacks, thread, arch, pc,
		(struct xp_stack_piece){ stack, sp, (size_t)size, XP_WALK_SHORT_COPY });
}

static void begin_if_blocked(void *user, struct xp_thread *thread)
{
	const struct waits *waits = user;
	struct xp_frames *frames = &waits->setup.unwinder->frames;
	enum xp_walk_end walk_end;
	uint32_t cpu;

	if (!is_in_scope(waits, thread))
		return;
	cpu = xp_procfs_last_cpu(thread->process->pid, thread->tid);
	if (!is_sampled_cpu(waits, cpu))
		return;
	walk_end = walk_blocked(waits->setup.unwinder, thread);
	if (!frames->count)
		return;
	set_stack(wait_of(thread), frames->frame, frames->count, walk_end);
	begin(wait_of(thread), waits->now_ns, cpu);
}

static void start(struct xp_event_measure *measure, uint64_t now_ns, struct xp_thread_scope scope)
{
	struct waits *waits = (struct waits *)measure;

	waits->scope = scope;
	waits->started_ns = waits->now_ns = now_ns;
	xp_tasks_each(waits->setup.tasks, begin_if_blocked, waits);
}

/*
 * No record tells that a blocked thread has left the cgroup. So /proc is asked about a long wait,
 * but seldom, as thousands of threads may be idle.
 */
static void credit_if_in_scope(void *user, struct xp_thread *thread)
{
	struct wait *wait = thread->measured;

	if (wait && wait->state == WAITING && ++wait->flushes % FLUSHES_PER_CHECK == 2 &&
	    !is_in_scope(user, thread))
		wait->state = RUNNING;
	credit(user, thread);
}

/* So a long wait shows before it ends. */
static void flush(struct xp_event_measure *measure, uint64_t now_ns)
{
	struct waits *waits = (struct waits *)measure;

	waits->now_ns = now_ns;
	xp_tasks_each(waits->setup.tasks, credit_if_in_scope, waits);
}

static void free_waits(struct xp_event_measure *measure)
{
	struct waits *waits = (struct waits *)measure;

	xp_image_put(waits->lost);
	xp_image_put(waits->preempted);
	xp_image_put(waits->starting);
	g_free(waits);
}

struct xp_event_measure *xp_waits_new(const struct xp_event_measure_setup *setup)
{
	struct waits waits = {
		{ wants, on_sample, on_record, start, flush, free_waits },
		*setup,
		.lost = xp_image_placeholder("[lost]", "the kernel dropped the stack of the wait"),
		.preempted = xp_image_new(XP_IMAGE_UNMAPPED, "[waiting for a CPU]"),
		.starting = xp_image_new(XP_IMAGE_UNMAPPED, "[waiting to start]"),
		.started_ns = UINT64_MAX,
	};

	return g_memdup2(&waits, sizeof(waits));
}
