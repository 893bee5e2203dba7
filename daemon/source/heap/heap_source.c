#include "daemon/source/heap/heap_source.h"

#include <inttypes.h>
#include <string.h>
#include <sys/timerfd.h>

#include "daemon/source/heap/chance.h"
#include "daemon/source/heap/heap_ring.h"
#include "daemon/source/heap/listener.h"
#include "libbase/clock.h"
#include "libbase/file.h"

/* A process keeps no descriptor by which it could wake the collector. */
#define DRAIN_NS (10 * XP_MS)
#define SHORTEST_PAUSE_NS 20000

/* Of one program in one process. */
struct heap {
	struct xp_heap_ring ring;
	uint32_t pid;
	uint64_t number;
	uint64_t next_ns; /* of the record that was peeked at */
	bool is_queued, has_begun;
};

struct heap_source {
	struct xp_heap_source base;
	struct xp_heap_source_setup setup;
	struct xp_heap_listener listener;
	GPtrArray *heaps;
	GQueue queue; /* the heaps that have a record, by its time */
	uint64_t heap_count;
	uint64_t looked_ns, reached_ns;
	uint64_t drained_bytes, pause_ns;
	uint64_t lost[2]; /* allocations and frees, but for those that open rings tell of */
	int timer;
};

static struct heap_source *of_inlet(struct xp_sample_sink *inlet)
{
	return (struct heap_source *)((char *)inlet - offsetof(struct xp_heap_source, inlet));
}

static bool tell(struct heap_source *source, const struct heap *heap, enum xp_heap_happening change)
{
	return source->setup.sink->heap(source->setup.sink,
					&(struct xp_heap_news){ change, heap->pid, heap->number,
								heap->ring.next.record.block,
								source->reached_ns });
}

static void heap_free(void *heap)
{
	xp_heap_ring_close(&((struct heap *)heap)->ring);
	g_free(heap);
}

static void add_heap(void *user, uint32_t pid, int fd)
{
	struct heap_source *source = user;
	struct heap heap = { .pid = pid, .number = ++source->heap_count };

	if (xp_heap_ring_open(&heap.ring, fd))
		g_ptr_array_add(source->heaps, g_memdup2(&heap, sizeof(heap)));
	else
		close(fd);
}

static int by_time(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	return ((const struct heap *)a)->next_ns <= ((const struct heap *)b)->next_ns ? -1 : 1;
}

/* A record from the far future would hold up all that follows it. */
static void enqueue(struct heap_source *source, struct heap *heap)
{
	heap->is_queued = xp_heap_ring_peek(&heap->ring);
	if (!heap->is_queued)
		return;
	heap->next_ns = heap->ring.next.record.time_ns;
	if (heap->next_ns > source->looked_ns + XP_SECOND)
		heap->next_ns = source->looked_ns;
	g_queue_insert_sorted(&source->queue, heap, by_time, NULL);
}

static void look(struct heap_source *source)
{
	source->looked_ns = xp_now_ns();
	xp_heap_listener_poll(&source->listener, add_heap, source);
	for (guint i = 0; i < source->heaps->len; i++) {
		struct heap *heap = source->heaps->pdata[i];

		if (heap->is_queued && heap->ring.read == heap->ring.written)
			continue;
		xp_heap_ring_look(&heap->ring);
		if (!heap->is_queued)
			enqueue(source, heap);
	}
}

static void take_allocation(struct heap_source *source, const struct heap *heap)
{
	const struct xp_heap_source_setup *setup = &source->setup;
	const struct xp_heap_ring *ring = &heap->ring;
	const struct xp_heap_allocation *taken = &ring->next;
	const struct xp_sample sample = {
		.event = setup->event,
		.pid = heap->pid,
		/* The ids of another pid namespace mean nothing here. */
		.tid = ring->head->pid == heap->pid ? taken->tid : heap->pid,
		.cpu = taken->cpu,
		.time_ns = source->reached_ns,
		.weight = xp_heap_weight(taken->size, setup->mean),
		.mode = XP_MODE_USER,
		.ip = taken->caller - 1,
		.callers = setup->stack_bytes ? XP_CALLERS_STACK_COPY : XP_CALLERS_NONE,
		.regs = taken->regs,
		.regs_mask = XP_HEAP_REGS,
		.machine = setup->machine,
		.stack = ring->stack,
		.stack_size = ring->stack_size,
		.stack_end = XP_WALK_SHORT_COPY,
		.is_unread = true,
		.block = { heap->number, taken->record.block, taken->size },
	};

	source->lost[0] += setup->sink->sample(setup->sink, &sample) == XP_SAMPLE_REFUSED;
}

/* Passes on all that is older than `until_ns`, which is not in the future. */
static void catch_up(struct heap_source *source, uint64_t until_ns)
{
	struct heap *heap;

	if (until_ns > source->looked_ns)
		look(source);
	while ((heap = g_queue_peek_head(&source->queue)) && heap->next_ns < until_ns) {
		g_queue_pop_head(&source->queue);
		source->reached_ns = MAX(source->reached_ns, heap->next_ns);
		source->drained_bytes += heap->ring.next.record.bytes;
		if (!heap->has_begun)
			tell(source, heap, XP_HEAP_BEGINS);
		else if (heap->ring.stack)
			take_allocation(source, heap);
		else
			tell(source, heap, XP_HEAP_FREES);
		heap->has_begun = true;
		xp_heap_ring_release(&heap->ring);
		enqueue(source, heap);
	}
	source->reached_ns = MAX(source->reached_ns, until_ns);
}

static enum xp_sample_fate pass_sample(struct xp_sample_sink *inlet, const struct xp_sample *sample)
{
	return of_inlet(inlet)->setup.sink->sample(of_inlet(inlet)->setup.sink, sample);
}

static void pass_record(struct xp_sample_sink *inlet, const struct xp_record *record,
			struct xp_observer observer)
{
	struct heap_source *source = of_inlet(inlet);

	if (!xp_record_is_switch(record))
		catch_up(source, record->time_ns);
	source->setup.sink->record(source->setup.sink, record, observer);
}

static void pass_missed_mappings(struct xp_sample_sink *inlet, uint64_t from_ns, uint64_t until_ns)
{
	of_inlet(inlet)->setup.sink->missed_mappings(of_inlet(inlet)->setup.sink, from_ns,
						     until_ns);
}

/* The counts are the process's word, and must not overflow what they are added to. */
static void add_losses(const struct heap *heap, uint64_t lost[2])
{
	if (!heap->has_begun || heap->ring.is_damaged)
		return;
	lost[0] += (uint32_t)heap->ring.head->lost_allocations;
	lost[1] += (uint32_t)heap->ring.head->lost_frees;
}

static void remove_ended(struct heap_source *source)
{
	for (guint i = source->heaps->len; i-- > 0;) {
		struct heap *heap = source->heaps->pdata[i];

		/* The library has a record ready before it passes its memory. */
		if (!heap->has_begun && heap->is_queued)
			continue;
		if (heap->ring.is_damaged)
			tell(source, heap, XP_HEAP_IS_DAMAGED);
		else if (tell(source, heap, XP_HEAP_GOES_ON))
			continue;
		add_losses(heap, source->lost);
		g_queue_remove(&source->queue, heap);
		g_ptr_array_remove_index_fast(source->heaps, i);
	}
}

static void set_timer(const struct heap_source *source, uint64_t after_ns)
{
	timerfd_settime(source->timer, 0,
			&(struct itimerspec){ .it_value.tv_nsec = (long)after_ns }, NULL);
}

static int drain(struct xp_source *base, struct xp_error *err)
{
	struct heap_source *source = (struct heap_source *)base;
	uint64_t now_ns = xp_now_ns();
	int result = source->base.perf->drain(source->base.perf, err);

	catch_up(source, now_ns);
	remove_ended(source);
	/* It slows down by steps, as a process that found its ring full has only begun a nap. */
	source->pause_ns = source->drained_bytes > XP_HEAP_RING / 4 ?
				   SHORTEST_PAUSE_NS :
				   MIN(2 * source->pause_ns,
				       source->drained_bytes > XP_HEAP_RING / 32 ? XP_MS :
										   DRAIN_NS);
	set_timer(source, source->pause_ns);
	source->drained_bytes = 0;
	return result;
}

static void tally(struct xp_source *base, struct xp_totals *totals)
{
	const struct heap_source *source = (struct heap_source *)base;
	uint64_t lost[2] = { source->lost[0], source->lost[1] };

	for (guint i = 0; i < source->heaps->len; i++)
		add_losses(source->heaps->pdata[i], lost);
	for (size_t i = 0; i < G_N_ELEMENTS(lost); i++) {
		struct xp_tally *tally = &totals->tallies[source->setup.event + i];

		tally->lost = MAX(tally->lost, lost[i]);
	}
}

static const int *fds(struct xp_source *base, enum xp_wakeup wakeup, size_t *count)
{
	*count = wakeup == XP_WAKE_FOR_SAMPLES;
	return &((struct heap_source *)base)->timer;
}

static void do_nothing(struct xp_source *base G_GNUC_UNUSED)
{
}

static void free_source(struct xp_source *base)
{
	struct heap_source *source = (struct heap_source *)base;

	xp_heap_listener_close(&source->listener);
	g_queue_clear(&source->queue);
	g_ptr_array_unref(source->heaps);
	xp_close(&source->timer);
	g_strfreev(source->base.environment);
	g_free(source);
}

/* The library comes first, so that an allocator that the user preloads is behind it. */
static int make_environment(struct heap_source *source, struct xp_error *err)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *dir = g_path_get_dirname(self ? self : "");
	g_autofree char *library = g_build_filename(dir, XP_HEAP_LIBRARY, NULL);
	const char *others = g_getenv("LD_PRELOAD");
	g_autofree char *preloaded = g_strjoin(":", library, others && *others ? others : NULL,
					       NULL);
	g_autofree char *settings = g_strdup_printf("%" PRIu64 " %" PRIu64 " %s",
						    source->setup.mean, source->setup.stack_bytes,
						    source->listener.name);

	if (access(library, R_OK))
		return xp_fail(err, -errno, "--heap needs %s", library);
	if (strpbrk(library, " :$"))
		return xp_refuse(
			err, -EINVAL,
			"--heap cannot preload %s, since LD_PRELOAD takes no path with a space, a colon or a $; install xprof elsewhere",
			library);
	source->base.environment =
		g_environ_setenv(g_environ_setenv(g_get_environ(), "LD_PRELOAD", preloaded, TRUE),
				 XP_HEAP_VARIABLE, settings, TRUE);
	return 0;
}

int xp_heap_source_open(struct xp_heap_source_setup setup, struct xp_heap_source **result,
			struct xp_error *err)
{
	struct heap_source *source = g_new(struct heap_source, 1);
	int status;

	*source = (struct heap_source){
		.base = { { drain, tally, free_source, fds, do_nothing, do_nothing, do_nothing },
			  .inlet = { pass_sample, pass_record,
				     .missed_mappings = pass_missed_mappings } },
		.setup = setup,
		.pause_ns = XP_MS,
		.heaps = g_ptr_array_new_with_free_func(heap_free),
		.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
	};
	status = xp_heap_listener_open(&source->listener, err);
	if (!status && source->timer < 0)
		status = xp_refuse(err, -EMFILE, "cannot make the timer for --heap");
	if (!status)
		status = make_environment(source, err);
	if (status) {
		free_source(&source->base.source);
		return status;
	}
	set_timer(source, source->pause_ns);
	*result = &source->base;
	return 0;
}
