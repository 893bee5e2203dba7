#include "daemon/measure/waits.h"

#include "daemon/measure/blocked.h"
#include "libbase/clock.h"
#include "libperf/host.h"

/* Without samples: a wait is read at the first poll after that age, and so well before 10 ms. */
#define POLL_NS (3 * XP_MS)
#define READ_AFTER_NS (2 * XP_MS)
#define LONG_NS (10 * XP_MS)
/* A thread can be woken while it is still on its way off the CPU. */
#define EARLY_WAKING_NS (XP_MS / 5)

enum {
	FLUSHES_PER_CHECK = 8
};

struct stack {
	GArray *frames; /* struct xp_frame, each with a reference to its image */
	enum xp_walk_end end;
};

/* A thread's. Its memory is reused from one wait to the next. */
struct wait {
	enum {
		RUNNING,
		SAMPLED, /* its stack has come; the record of its switch follows */
		WAITING,
	} state;
	uint64_t began_ns;
	uint64_t since_ns; /* the time up to here has been credited */
	uint64_t read_ns;  /* if its stack is from /proc, by when that had been read; else 0 */
	uint32_t cpu;
	uint32_t flushes; /* that it has lasted through */
	uint32_t number;  /* once it has been credited in part; else 0 */
	bool is_preempted;
	struct stack stack;
	struct xp_futex futex;

	uint64_t woken_ns;
	uint32_t waker_tid; /* 0 if that is none of the target's */
	struct stack waker;

	GQueue *unread; /* that it is in, or NULL */
	GList link;	/* whose data is its thread */
};

struct xp_waits {
	struct xp_waits_setup setup;
	struct xp_image *lost, *preempted, *starting, *brief, *missed, *unreadable;
	struct xp_image *interrupt, *kernel_thread, *other_process;
	struct xp_thread_scope scope;
	GQueue unread;	     /* the waits that are yet to be read, oldest first */
	uint64_t started_ns; /* UINT64_MAX until then */
	uint64_t now_ns;     /* of the step in hand */
	uint32_t last_number;
};

static bool has_samples(const struct xp_waits *waits)
{
	return !(waits->setup.event->flags & XP_EVENT_NO_KERNEL);
}

static void frame_clear(void *frame)
{
	xp_image_put(((struct xp_frame *)frame)->image);
}

static void add_frames(struct stack *stack, bool as_leaf, const struct xp_frame *frames,
		       size_t count)
{
	if (!stack->frames) {
		stack->frames = g_array_new(FALSE, FALSE, sizeof(struct xp_frame));
		g_array_set_clear_func(stack->frames, frame_clear);
	}
	count = MIN(count, XP_MAX_FRAMES - stack->frames->len);
	for (size_t i = 0; i < count; i++)
		xp_image_get(frames[i].image);
	g_array_insert_vals(stack->frames, as_leaf ? 0 : stack->frames->len, frames, (guint)count);
}

static void add_stand_in(struct stack *stack, bool as_leaf, struct xp_image *image)
{
	add_frames(stack, as_leaf, (struct xp_frame[]){ xp_frame_stand_in(image) }, 1);
}

static void set_stack(struct stack *stack, const struct xp_frame *frames, size_t count,
		      enum xp_walk_end end)
{
	if (stack->frames)
		g_array_set_size(stack->frames, 0);
	add_frames(stack, false, frames, count);
	stack->end = end;
}

/* In the place of a stack. */
static void set_state(struct wait *wait, struct xp_image *stand_in, enum xp_walk_end end)
{
	set_stack(&wait->stack, NULL, 0, end);
	add_stand_in(&wait->stack, true, stand_in);
	xp_futex_clear(&wait->futex);
}

static void leave_unread(struct wait *wait)
{
	if (wait->unread)
		g_queue_unlink(g_steal_pointer(&wait->unread), &wait->link);
}

static void wait_free(void *data)
{
	struct wait *wait = data;

	leave_unread(wait);
	g_clear_pointer(&wait->stack.frames, g_array_unref);
	g_clear_pointer(&wait->waker.frames, g_array_unref);
	xp_futex_clear(&wait->futex);
	g_free(wait);
}

static struct wait *wait_of(struct xp_thread *thread)
{
	if (!thread->wait) {
		thread->wait = g_memdup2(&(struct wait){ .link.data = thread },
					 sizeof(struct wait));
		thread->free_wait = wait_free;
	}
	return thread->wait;
}

static void begin(struct wait *wait, uint64_t time_ns, uint32_t cpu)
{
	leave_unread(wait);
	wait->state = WAITING;
	wait->began_ns = wait->since_ns = time_ns;
	wait->cpu = cpu;
	wait->flushes = wait->number = 0;
	wait->read_ns = 0;
	wait->is_preempted = false;
}

static struct xp_observation observation_of(struct xp_thread *thread, const struct stack *stack)
{
	return (struct xp_observation){ thread, &g_array_index(stack->frames, struct xp_frame, 0),
					stack->frames->len, .end = stack->end };
}

static void credit(struct xp_waits *waits, struct xp_thread *thread, bool has_ended)
{
	const struct xp_waits_setup *setup = &waits->setup;
	struct wait *wait = thread->wait;
	struct xp_observation part, waker;

	if (!wait || wait->state != WAITING ||
	    waits->now_ns < wait->since_ns + !(has_ended && wait->number))
		return;
	/* What was read may then be of a later wait. */
	if (has_ended && waits->now_ns <= wait->read_ns)
		set_state(wait, waits->brief, XP_WALK_UNREAD);
	if (g_array_index(wait->stack.frames, struct xp_frame, 0).image == waits->brief &&
	    waits->now_ns - wait->began_ns >= LONG_NS)
		set_state(wait, waits->missed, XP_WALK_UNREAD);
	if (!has_ended && !wait->number && (setup->event->flags & XP_EVENT_WAKERS))
		wait->number = ++waits->last_number;
	part = observation_of(thread, &wait->stack);
	if (!setup->stacks) {
		part.frame_count = 1;
		part.end = XP_WALK_NONE;
	}
	part.event = (uint32_t)setup->event->id;
	part.cpu = wait->cpu;
	part.time_ns = waits->now_ns;
	part.length_ns = waits->now_ns - wait->since_ns;
	part.weight = (int64_t)part.length_ns;
	part.wait_number = wait->number;
	part.futex = wait->futex.kind;
	part.data = (struct xp_row_data){ wait->futex.address, .offset = wait->futex.elf_vaddr };
	part.data_image = wait->futex.binary;
	if (has_ended && !wait->is_preempted && wait->waker.frames &&
	    wait->woken_ns + EARLY_WAKING_NS > wait->began_ns) {
		waker = observation_of(
			wait->waker_tid ? xp_tasks_known(setup->tasks, wait->waker_tid) : NULL,
			&wait->waker);
		waker.time_ns = wait->woken_ns;
		part.waker = &waker;
	}
	wait->since_ns = waits->now_ns;
	setup->sink.take(setup->sink.user, &part);
}

static void end(struct xp_waits *waits, struct xp_thread *thread)
{
	struct wait *wait = thread->wait;

	if (!wait)
		return;
	credit(waits, thread, true);
	leave_unread(wait);
	if (wait->state == WAITING)
		wait->woken_ns = 0;
	wait->state = RUNNING;
}

void xp_waits_sample(struct xp_waits *waits, const struct xp_sample *sample,
		     const struct xp_observation *seen)
{
	struct wait *wait = wait_of(seen->thread);

	set_stack(&wait->stack, seen->frames, seen->frame_count, seen->end);
	xp_futex_clear(&wait->futex);
	if (waits->setup.event->flags & XP_EVENT_LOCKS)
		wait->futex = xp_futex_of_sample(seen->thread->process, sample);
	wait->state = SAMPLED;
}

/* Two counters may tell of one waking, in either order. That with the user's frames holds. */
bool xp_waits_want_waker(const struct xp_waits *waits, const struct xp_sample *sample)
{
	const struct xp_thread *woken = xp_tasks_known(waits->setup.tasks, sample->waking.tid);
	const struct wait *wait = xp_waits_concern(woken) ? woken->wait : NULL;

	return wait &&
	       (sample->callers != XP_CALLERS_KERNEL_ONLY || wait->waker_tid != sample->tid ||
		!wait->waker_tid || sample->time_ns > wait->woken_ns + EARLY_WAKING_NS);
}

void xp_waits_waker(struct xp_waits *waits, const struct xp_sample *sample,
		    const struct xp_observation *seen)
{
	struct xp_thread *woken = xp_tasks_known(waits->setup.tasks, sample->waking.tid);
	struct wait *wait = woken ? woken->wait : NULL;

	if (!wait)
		return;
	wait->woken_ns = sample->time_ns;
	wait->waker_tid = seen->thread ? seen->thread->tid : 0;
	set_stack(&wait->waker, seen->frames, seen->frame_count, seen->end);
	if (!seen->thread)
		add_stand_in(&wait->waker, false,
			     sample->waking.in_interrupt ? waits->interrupt :
			     sample->regs		 ? waits->other_process :
							   waits->kernel_thread);
}

/*
 * The clock that samples CPU time runs while the stack is copied, and on a CPU it runs on through
 * the switch. So a wait starts only with its record, and ends with that of the thread before it.
 * A wait that is still on when another starts has lost its end, and gets no more.
 */
static void on_switch_out(struct xp_waits *waits, struct xp_thread *thread,
			  const struct xp_record *record)
{
	uint32_t next_tid = record->task_switch.other_tid;
	struct xp_thread *next = next_tid ? xp_tasks_known(waits->setup.tasks, next_tid) : NULL;
	struct wait *wait = wait_of(thread);
	bool preempted = record->task_switch.preempted;

	if (next)
		end(waits, next);
	if (!has_samples(waits)) {
		set_state(wait, preempted ? waits->preempted : waits->brief, XP_WALK_UNREAD);
	} else if (wait->state != SAMPLED) {
		/* The ring may have had room for this small record, but not for the stack. */
		set_state(wait, waits->lost, XP_WALK_UNMAPPED);
	} else if (preempted) {
		add_stand_in(&wait->stack, true, waits->preempted);
		xp_futex_clear(&wait->futex);
	}
	begin(wait, record->time_ns, record->task_switch.cpu);
	wait->is_preempted = preempted;
	if (!has_samples(waits) && !preempted)
		g_queue_push_tail_link(wait->unread = &waits->unread, &wait->link);
}

/* No record would end the wait of a thread that is not sampled. */
static bool is_in_scope(const struct xp_waits *waits, const struct xp_thread *thread)
{
	return thread &&
	       (!waits->scope.includes || waits->scope.includes(waits->scope.user, thread));
}

static bool is_sampled_cpu(const struct xp_waits *waits, uint32_t cpu)
{
	return !waits->scope.cpus || xp_cpu_list_allows(waits->scope.cpus, (int)cpu);
}

/* A thread may have come into the scope since its fork, so its parent is asked about too. */
static void on_fork(struct xp_waits *waits, struct xp_thread *thread,
		    const struct xp_record *record)
{
	if (record->time_ns < waits->started_ns || !is_sampled_cpu(waits, record->parent.cpu) ||
	    !is_in_scope(waits, xp_tasks_known(waits->setup.tasks, record->parent.tid)) ||
	    !is_in_scope(waits, thread))
		return;
	set_state(wait_of(thread), waits->starting, XP_WALK_ROOT);
	begin(wait_of(thread), record->time_ns, record->parent.cpu);
}

void xp_waits_record(struct xp_waits *waits, struct xp_thread *thread,
		     const struct xp_record *record)
{
	waits->now_ns = record->time_ns;
	if (record->type == PERF_RECORD_FORK)
		on_fork(waits, thread, record);
	else if (record->task_switch.out)
		on_switch_out(waits, thread, record);
	else
		end(waits, thread);
}

/* False if it is not blocked, or cannot be read. */
static bool read_blocked(struct xp_waits *waits, struct xp_thread *thread)
{
	const struct xp_frames *frames = &waits->setup.unwinder->frames;
	struct xp_futex futex;
	enum xp_walk_end walk_end = xp_blocked_read(waits->setup.unwinder, thread, &futex);

	if (!frames->count)
		return false;
	set_stack(&wait_of(thread)->stack, frames->frame, frames->count, walk_end);
	xp_futex_clear(&wait_of(thread)->futex);
	wait_of(thread)->futex = futex;
	return true;
}

static void begin_if_blocked(void *user, struct xp_thread *thread)
{
	struct xp_waits *waits = user;
	uint32_t cpu;

	if (!is_in_scope(waits, thread))
		return;
	cpu = xp_procfs_last_cpu(thread->process->pid, thread->tid);
	if (is_sampled_cpu(waits, cpu) && read_blocked(waits, thread))
		begin(wait_of(thread), waits->now_ns, cpu);
}

void xp_waits_start(struct xp_waits *waits, uint64_t now_ns, struct xp_thread_scope scope)
{
	waits->scope = scope;
	waits->started_ns = waits->now_ns = now_ns;
	xp_tasks_each(waits->setup.tasks, begin_if_blocked, waits);
}

/* A thread that is found running has been woken, and keeps the stand-in that it has. */
uint64_t xp_waits_update(struct xp_waits *waits, uint64_t now_ns)
{
	for (struct xp_thread *thread; (thread = g_queue_peek_head(&waits->unread)) &&
				       wait_of(thread)->began_ns + READ_AFTER_NS <= now_ns &&
				       xp_now_ns() < now_ns + POLL_NS;) {
		leave_unread(wait_of(thread));
		errno = 0;
		if (read_blocked(waits, thread))
			wait_of(thread)->read_ns = xp_now_ns();
		else if (errno == EPERM || errno == EACCES)
			set_state(wait_of(thread), waits->unreadable, XP_WALK_NO_REGISTERS);
	}
	return has_samples(waits) ? UINT64_MAX : now_ns + POLL_NS;
}

/*
 * No record tells that a blocked thread has left the cgroup. So /proc is asked about a long wait,
 * but seldom, as thousands of threads may be idle.
 */
static void credit_if_in_scope(void *user, struct xp_thread *thread)
{
	struct wait *wait = thread->wait;

	if (wait && wait->state == WAITING && ++wait->flushes % FLUSHES_PER_CHECK == 2 &&
	    !is_in_scope(user, thread))
		wait->state = RUNNING;
	/* One that is about to be read can have its stack for all its time. */
	if (wait && !wait->unread)
		credit(user, thread, false);
}

void xp_waits_flush(struct xp_waits *waits, uint64_t now_ns)
{
	waits->now_ns = now_ns;
	xp_tasks_each(waits->setup.tasks, credit_if_in_scope, waits);
}

void xp_waits_free(struct xp_waits *waits)
{
	if (!waits)
		return;
	for (struct xp_image **image =
		     (struct xp_image *[]){ waits->lost, waits->preempted, waits->starting,
					    waits->brief, waits->missed, waits->unreadable,
					    waits->interrupt, waits->kernel_thread,
					    waits->other_process, NULL };
	     *image; image++)
		xp_image_put(*image);
	g_free(waits);
}

struct xp_waits *xp_waits_new(const struct xp_waits_setup *setup)
{
	struct xp_waits waits = {
		*setup,
		.lost = xp_image_placeholder("[lost]", "the kernel dropped the stack of the wait"),
		.preempted = xp_image_new(XP_IMAGE_UNMAPPED, XP_WAITING_FOR_CPU),
		.starting = xp_image_new(XP_IMAGE_UNMAPPED, XP_WAITING_TO_START),
		.brief = xp_image_new(XP_IMAGE_UNMAPPED, "[brief waits]"),
		.missed = xp_image_placeholder(
			"[missed waits]",
			"the collector could not read so many waits in time; record as root"),
		.unreadable = xp_image_placeholder(
			"[unreadable waits]",
			"xprof may not read the process; start it from 'xprof record', or record as root"),
		.interrupt = xp_image_new(XP_IMAGE_UNMAPPED, XP_INTERRUPT),
		.kernel_thread = xp_image_new(XP_IMAGE_UNMAPPED, XP_KERNEL_THREAD),
		.other_process = xp_image_new(XP_IMAGE_UNMAPPED, XP_OTHER_PROCESS),
		.started_ns = UINT64_MAX,
	};

	return g_memdup2(&waits, sizeof(waits));
}
