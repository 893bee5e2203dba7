#include "daemon/source/perf/pausers.h"

#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "daemon/source/perf/standstill.h"
#include "daemon/source/perf_event.h"
#include "libbase/clock.h"
#include "libbase/file.h"

enum {
	TURNS = 3, /* a CPU has so many pausers, since each rests after its pause */
	/* From Linux 6.12, a thread that asks for shorter slices than another's preempts it. */
	SLICE_NS = 100 * 1000,
	STACK_BYTES = 512 << 10,
	/* Of a drain, from the time of the sample. It waits only while the rings have room. */
	USUAL_WAIT_NS = 500 * 1000,
	LONGEST_WAIT_NS = 12 * 1000 * 1000,
	WAIT_STEP_US = 200,
};

struct pause {
	struct xp_standstill claim; /* its `until_ns` is 0 while the pauser reads */
	GByteArray *read;	    /* or NULL */
};

struct pauser {
	struct lane *lane;
	int epoll_fd; /* it has the ring, and is armed only in its turn */
	bool is_busy;
	uint64_t regs[64];
};

/* One CPU. */
struct lane {
	int cpu, ring_fd;

	GMutex lock; /* guards the rest, and keeps the ring and the counters from being closed */
	bool is_closed;
	struct pauser pausers[TURNS];
	size_t turn;
	bool is_unattended;  /* all were busy, so none is armed */
	struct xp_ring view; /* its tail is as far as the pausers have looked */
	GQueue pauses;	     /* oldest first; each is counted by g_rc_box */
	uint64_t scratch[XP_RECORD_MAX_BYTES / sizeof(uint64_t)];
};

static struct {
	const struct xp_rings *rings;
	struct xp_counters *counters;
	uint16_t machine;
	const struct xp_pause_hooks *hooks;
	int bell;
	struct lane *lanes;
	guint count;
} all;

static void pause_clear(void *pause)
{
	g_clear_pointer(&((struct pause *)pause)->read, g_byte_array_unref);
}

static void pause_put(void *pause)
{
	g_rc_box_release_full(pause, pause_clear);
}

/* Earlier samples are of a thread that has run on since, or of the same moment. */
static bool find_last_sample(struct lane *lane, struct xp_sample *sample)
{
	struct xp_ring *view = &lane->view, last = { 0 };
	uint64_t drained = __atomic_load_n(&view->control->data_tail, __ATOMIC_RELAXED);
	const struct xp_counter_role *role;
	struct perf_event_header header;
	struct xp_record record;
	const void *bytes;

	xp_ring_refresh(view);
	if (4 * (view->head - drained) > view->size)
		eventfd_write(all.bell, 1);
	for (view->tail = MAX(view->tail, drained); xp_ring_look(view, &header);
	     view->tail += header.size)
		if (header.type == PERF_RECORD_SAMPLE)
			last = *view;
	view->tail = view->head;
	if (!xp_ring_look(&last, &header))
		return false;
	role = xp_counters_find_locked(all.counters, xp_ring_word(&last, xp_record_id_at(&header)));
	bytes = xp_ring_record(&last, header.size, lane->scratch);
	if (!role || !xp_record_decode(bytes, header.size, role->attr, &record) ||
	    record.type != PERF_RECORD_SAMPLE || !record.sample.regs)
		return false;
	xp_perf_sample(role->attr, &record, all.machine, sample);
	return true;
}

/* Whoever polls a ring uses up its wake-up, so a pauser has not even added it before its turn. */
static bool arm(const struct pauser *pauser)
{
	struct epoll_event once = { .events = EPOLLIN | EPOLLONESHOT };

	return !epoll_ctl(pauser->epoll_fd, EPOLL_CTL_MOD, pauser->lane->ring_fd, &once) ||
	       !epoll_ctl(pauser->epoll_fd, EPOLL_CTL_ADD, pauser->lane->ring_fd, &once);
}

/* A pauser may be preempted in its turn, or block, so the next one does not wait for it. */
static void pass_turn(struct lane *lane)
{
	lane->is_unattended = true;
	for (size_t i = 0; i < TURNS && lane->is_unattended; i++) {
		lane->turn = (lane->turn + 1) % TURNS;
		lane->is_unattended = lane->pausers[lane->turn].is_busy ||
				      !arm(&lane->pausers[lane->turn]);
	}
}

/* Takes and leaves the lock held. */
static void make_pause(struct pauser *pauser)
{
	struct lane *lane = pauser->lane;
	struct xp_sample sample;
	struct pause *pause;
	GByteArray *read;
	uint64_t until_ns;

	if (!find_last_sample(lane, &sample))
		return;
	pause = g_rc_box_new0(struct pause);
	pause->claim = (struct xp_standstill){ sample.tid, sample.time_ns, .from_ns = xp_now_ns() };
	g_queue_push_tail(&lane->pauses, g_rc_box_acquire(pause));
	sample.regs = memcpy(pauser->regs, sample.regs,
			     sizeof(uint64_t) * (size_t)__builtin_popcountll(sample.regs_mask));
	g_mutex_unlock(&lane->lock);
	read = all.hooks->read(&sample);
	until_ns = xp_now_ns();
	g_mutex_lock(&lane->lock);
	pause->read = read;
	pause->claim.until_ns = until_ns;
	pause_put(pause);
}

static void take_turn(struct pauser *pauser)
{
	struct lane *lane = pauser->lane;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lane->lock);

	if (lane->is_closed)
		return;
	pauser->is_busy = true;
	pass_turn(lane);
	make_pause(pauser);
	g_mutex_unlock(&lane->lock);
	/*
	 * From Linux 6.6 a thread that wakes is sure of the CPU only if it is owed time, which it
	 * earns by waiting for the CPU. Without this, one pause in twelve was refused.
	 */
	sched_yield();
	g_mutex_lock(&lane->lock);
	pauser->is_busy = false;
	if (!lane->is_unattended || lane->is_closed)
		return;
	/* A sample has woken nobody meanwhile, but other threads may have kept its own waiting. */
	pass_turn(lane);
	make_pause(pauser);
}

/* If either is refused, samples go without their pauses, and say so. */
static void get_ahead_on(int cpu)
{
	/* The kernel's struct sched_attr, which not every C library declares. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attr = { sizeof(attr), SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
		   .runtime_ns = SLICE_NS };
	cpu_set_t *set = CPU_ALLOC(cpu + 1);
	size_t size = CPU_ALLOC_SIZE(cpu + 1);

	CPU_ZERO_S(size, set);
	CPU_SET_S(cpu, size, set);
	sched_setaffinity(0, size, set);
	CPU_FREE(set);
	/* With privilege it has the draining thread's real-time priority, which is better. */
	if (sched_getscheduler(0) != SCHED_FIFO)
		syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void *serve(void *data)
{
	struct pauser *pauser = data;
	struct epoll_event event;

	get_ahead_on(pauser->lane->cpu);
	/* A suspension of the collector interrupts the wait. */
	while (TEMP_FAILURE_RETRY(epoll_wait(pauser->epoll_fd, &event, 1, -1)) > 0)
		take_turn(pauser);
	return NULL;
}

static bool open_lane(struct lane *lane, guint index)
{
	lane->cpu = g_array_index(all.rings->cpus, int, index);
	lane->ring_fd = all.rings->fd[index];
	lane->view = all.rings->ring[index];
	for (size_t i = 0; i < TURNS; i++) {
		lane->pausers[i] = (struct pauser){ lane,
						    .epoll_fd = epoll_create1(EPOLL_CLOEXEC) };
		if (lane->pausers[i].epoll_fd < 0)
			return false;
	}
	return arm(lane->pausers);
}

int xp_pausers_open(const struct xp_rings *rings, struct xp_counters *counters, uint16_t machine,
		    const struct xp_pause_hooks *hooks, struct xp_error *err)
{
	bool is_open;

	all.rings = rings;
	all.counters = counters;
	all.machine = machine;
	all.hooks = hooks;
	all.lanes = g_new0(struct lane, rings->cpus->len);
	all.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	for (is_open = all.bell >= 0; is_open && all.count < rings->cpus->len; all.count++)
		is_open = open_lane(&all.lanes[all.count], all.count);
	xp_counters_serve_pauses(counters);
	return is_open ? all.bell : xp_fail(err, -errno, "cannot prepare for --runtimes=pause");
}

int xp_pausers_start(struct xp_error *err)
{
	pthread_attr_t attr;
	pthread_t thread;
	int result = 0;

	pthread_attr_init(&attr);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	for (guint i = 0; i < all.count * TURNS && !result; i++) {
		result = pthread_create(&thread, &attr, serve,
					&all.lanes[i / TURNS].pausers[i % TURNS]);
		if (!result)
			pthread_setname_np(thread, "pauser");
	}
	pthread_attr_destroy(&attr);
	return result ? xp_fail(err, -result, "cannot start the threads of --runtimes=pause") : 0;
}

void xp_pausers_hush(void)
{
	eventfd_read(all.bell, &(eventfd_t){ 0 });
}

/* The first pause from a sample's time on; NULL if there is none, or it is not over. */
static const struct pause *first_pause(struct lane *lane, uint64_t time_ns)
{
	const struct pause *pause;

	while ((pause = g_queue_peek_head(&lane->pauses)) && pause->claim.sample_ns < time_ns)
		pause_put(g_queue_pop_head(&lane->pauses));
	return pause && pause->claim.until_ns ? pause : NULL;
}

/* On a busy CPU the pauser may have to wait, and can as long as the sample's thread waits too. */
static bool may_yet_come(const struct xp_sample *sample)
{
	uint64_t now_ns = xp_now_ns(), age_ns = now_ns - sample->time_ns;
	struct xp_standstill so_far = { sample->tid, sample->time_ns, now_ns, now_ns };

	for (guint i = 0; i < all.count; i++) {
		struct xp_ring view = all.rings->ring[i];

		xp_ring_refresh(&view);
		if (2 * (view.head - view.tail) > view.size)
			return false;
	}
	return age_ns < USUAL_WAIT_NS || (age_ns < LONGEST_WAIT_NS &&
					  xp_standstill_holds(&so_far, all.rings->ring, all.count));
}

/* The pause lasts until the next call. */
static const struct pause *await_pause(struct lane *lane, const struct xp_sample *sample)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lane->lock);
	const struct pause *pause;

	while (!(pause = first_pause(lane, sample->time_ns)) && may_yet_come(sample)) {
		g_mutex_unlock(&lane->lock);
		g_usleep(WAIT_STEP_US);
		g_mutex_lock(&lane->lock);
	}
	return pause;
}

void xp_pausers_take(guint ring, struct xp_sample *sample)
{
	const struct pause *pause = await_pause(&all.lanes[ring], sample);
	struct xp_standstill claim;

	if (!pause || !pause->read || pause->claim.tid != sample->tid)
		return;
	/* Two counters may overflow in one interrupt, and then share a pause. */
	claim = pause->claim;
	claim.sample_ns = sample->time_ns;
	if (xp_standstill_holds(&claim, all.rings->ring, all.count))
		all.hooks->apply(pause->read, sample);
}

void xp_pausers_close(void)
{
	for (struct lane *lane = all.lanes; lane < all.lanes + all.count; lane++) {
		g_mutex_lock(&lane->lock);
		lane->is_closed = true;
		g_queue_clear_full(&lane->pauses, pause_put);
		g_mutex_unlock(&lane->lock);
	}
}
