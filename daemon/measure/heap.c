#include "daemon/measure/heap.h"

#include "daemon/measure/kept_stacks.h"
#include "daemon/measure/unseen_heaps.h"
#include "daemon/source/heap/layout.h"

enum {
	MOST_WRAPPER_FRAMES = 8
};

struct block {
	uint64_t number; /* first: the key */
	struct xp_kept_stack *stack;
	uint64_t time_ns; /* as it was stored, once it has been */
	uint64_t size;
	int64_t weight;
	uint32_t cpu;
};

struct heap {
	uint64_t number;    /* 0 until the library has reached the collector */
	GHashTable *blocks; /* a set of those that are live */
	uint32_t forks;	    /* that it has announced, and the kernel has yet to tell of */
	bool is_examined;
};

struct change {
	enum change_kind {
		ALLOCATED,
		FREED,
		UNFREED
	} kind;
	struct block *block;
	uint64_t time_ns;
};

struct xp_heaps {
	uint32_t event;
	uint64_t slice_ns, started_ns;
	bool keeps_callers;
	struct xp_tasks *tasks;
	struct xp_observation_sink sink;
	GHashTable *by_pid, *stacks;
	GPtrArray *caveats;
	size_t live_blocks;
	int64_t live_bytes, peak_bytes;
	uint64_t after_peak_ns;
	GArray *held; /* struct change: those since the peak, until that time */
};

struct xp_heaps *xp_heaps_new(uint32_t event, uint64_t slice_ns, bool stacks,
			      struct xp_tasks *tasks, struct xp_observation_sink sink)
{
	struct xp_heaps heaps = { event,
				  slice_ns,
				  UINT64_MAX,
				  stacks,
				  tasks,
				  sink,
				  g_hash_table_new(NULL, NULL),
				  xp_kept_stacks_new(),
				  g_ptr_array_new_with_free_func(g_free),
				  .held = g_array_new(FALSE, FALSE, sizeof(struct change)) };

	return g_memdup2(&heaps, sizeof(heaps));
}

static void store(struct xp_heaps *heaps, struct change change)
{
	struct block *block = change.block;
	const struct xp_kept_stack *stack = block->stack;

	if (change.kind == ALLOCATED)
		block->time_ns = change.time_ns;
	if (heaps->sink.take)
		heaps->sink.take(heaps->sink.user,
				 &(struct xp_observation){
					 stack->thread, stack->frames, stack->frame_count,
					 stack->end, heaps->event + (change.kind != ALLOCATED),
					 block->cpu, change.time_ns,
					 change.time_ns - MIN(change.time_ns, block->time_ns),
					 block->weight, .unfreed = change.kind == UNFREED,
					 .size = block->size });
	if (change.kind == ALLOCATED)
		return;
	xp_kept_stack_put(heaps->stacks, block->stack);
	g_free(block);
}

static void store_held(struct xp_heaps *heaps, uint64_t earliest_ns)
{
	for (guint i = 0; i < heaps->held->len; i++) {
		struct change change = g_array_index(heaps->held, struct change, i);

		change.time_ns = MAX(change.time_ns, earliest_ns);
		store(heaps, change);
	}
	g_array_set_size(heaps->held, 0);
}

/*
 * A reader knows the heap only at the end of each slice, and a peak may be over within one. So what
 * follows a new peak is stored a slice later, unless a higher peak comes first.
 */
static void apply(struct xp_heaps *heaps, struct change change)
{
	heaps->live_blocks += change.kind == ALLOCATED ? 1 : -1;
	heaps->live_bytes += change.kind == ALLOCATED ? change.block->weight :
							-change.block->weight;
	if (change.time_ns >= heaps->after_peak_ns)
		store_held(heaps, heaps->after_peak_ns);
	if (heaps->live_bytes > heaps->peak_bytes) {
		store_held(heaps, 0);
		heaps->peak_bytes = heaps->live_bytes;
		heaps->after_peak_ns = change.time_ns + heaps->slice_ns;
	} else if (change.time_ns < heaps->after_peak_ns) {
		g_array_append_val(heaps->held, change);
		return;
	}
	store(heaps, change);
}

static struct heap *heap_of(const struct xp_heaps *heaps, uint32_t pid)
{
	return g_hash_table_lookup(heaps->by_pid, GUINT_TO_POINTER(pid));
}

static void examine(struct xp_heaps *heaps, struct heap *heap, uint32_t pid)
{
	const struct xp_process *process = xp_tasks_living(heaps->tasks, pid);

	if (process && !heap->is_examined)
		xp_unseen_heap_explain(heaps->caveats, process, heap->number);
	heap->is_examined = true;
}

static void end_heap(struct xp_heaps *heaps, uint32_t pid, uint64_t time_ns)
{
	struct heap *heap = heap_of(heaps, pid);
	GHashTableIter blocks;
	void *block;

	if (!heap)
		return;
	for (g_hash_table_iter_init(&blocks, heap->blocks);
	     g_hash_table_iter_next(&blocks, &block, NULL);)
		apply(heaps, (struct change){ UNFREED, block, time_ns });
	g_hash_table_unref(heap->blocks);
	g_hash_table_remove(heaps->by_pid, GUINT_TO_POINTER(pid));
	g_free(heap);
}

static void begin_heap(struct xp_heaps *heaps, uint32_t pid, uint64_t number, uint64_t time_ns)
{
	struct heap heap = { number, .blocks = g_hash_table_new(g_int64_hash, g_int64_equal) };

	end_heap(heaps, pid, time_ns);
	g_hash_table_insert(heaps->by_pid, GUINT_TO_POINTER(pid), g_memdup2(&heap, sizeof(heap)));
}

void xp_heaps_flush(struct xp_heaps *heaps, uint64_t now_ns)
{
	if (now_ns >= heaps->after_peak_ns)
		store_held(heaps, heaps->after_peak_ns);
}

void xp_heaps_end(struct xp_heaps *heaps, uint64_t now_ns, uint64_t resident_bytes)
{
	g_autoptr(GList) pids = g_hash_table_get_keys(heaps->by_pid);

	for (const GList *item = pids; item; item = item->next) {
		uint32_t pid = GPOINTER_TO_UINT(item->data);

		examine(heaps, heap_of(heaps, pid), pid);
		end_heap(heaps, pid, now_ns);
	}
	store_held(heaps, heaps->after_peak_ns);
	xp_unseen_heap_compare(heaps->caveats, (uint64_t)heaps->peak_bytes, resident_bytes);
}

void xp_heaps_free(struct xp_heaps *heaps)
{
	if (!heaps)
		return;
	heaps->sink.take = NULL;
	xp_heaps_end(heaps, 0, 0);
	g_hash_table_unref(heaps->by_pid);
	g_hash_table_unref(heaps->stacks);
	g_ptr_array_unref(heaps->caveats);
	g_array_unref(heaps->held);
	g_free(heaps);
}

void xp_heaps_start(struct xp_heaps *heaps, uint64_t now_ns)
{
	heaps->started_ns = now_ns;
}

/* The process has named the thread itself, so that may be none of its own. */
struct xp_thread *xp_heaps_thread_of(const struct xp_heaps *heaps, const struct xp_sample *sample)
{
	const struct heap *heap = heap_of(heaps, sample->pid);
	const struct xp_process *process = xp_tasks_living(heaps->tasks, sample->pid);
	const struct xp_thread *thread = xp_tasks_known(heaps->tasks, sample->tid);

	if (!heap || heap->number != sample->block.heap || !process ||
	    sample->time_ns < heaps->started_ns)
		return NULL;
	if (!thread || thread->process != process)
		thread = process->threads.head->data;
	return xp_tasks_find(heaps->tasks, sample->pid, thread->tid);
}

/*
 * The first frame is the preloaded library's, though it has the address of the allocator's caller
 * in case no other is found. More may follow, since the wrappers may have called one another.
 */
static struct xp_observation without_wrappers(const struct xp_heaps *heaps,
					      struct xp_observation seen)
{
	size_t inner = seen.frame_count > 1;

	for (size_t i = 1; i < MIN(seen.frame_count, MOST_WRAPPER_FRAMES); i++)
		if (g_str_has_suffix(seen.frames[i - 1].image->path, "/" XP_HEAP_LIBRARY))
			inner = i;
	seen.frames += inner;
	seen.frame_count = heaps->keeps_callers ? seen.frame_count - inner : 1;
	seen.end = heaps->keeps_callers ? seen.end : XP_WALK_NONE;
	return seen;
}

bool xp_heaps_allocate(struct xp_heaps *heaps, const struct xp_sample *sample,
		       const struct xp_observation *seen)
{
	const struct xp_observation trimmed = without_wrappers(heaps, *seen);
	GHashTable *blocks = heap_of(heaps, sample->pid)->blocks;
	struct block *block;

	if (heaps->live_blocks >= XP_HEAP_MOST_LIVE ||
	    heaps->live_bytes > INT64_MAX - sample->weight ||
	    g_hash_table_contains(blocks, &sample->block.number))
		return false;
	block = g_new(struct block, 1);
	*block = (struct block){ sample->block.number, xp_kept_stack_get(heaps->stacks, &trimmed),
				 .size = sample->block.size, .weight = sample->weight,
				 .cpu = sample->cpu };
	g_hash_table_add(blocks, block);
	apply(heaps, (struct change){ ALLOCATED, block, sample->time_ns });
	return true;
}

bool xp_heaps_take_news(struct xp_heaps *heaps, const struct xp_heap_news *news)
{
	const struct xp_process *process = xp_tasks_living(heaps->tasks, news->pid);
	struct heap *heap;
	void *block;

	if (process && news->change == XP_HEAP_BEGINS)
		begin_heap(heaps, news->pid, news->heap, news->time_ns);
	heap = heap_of(heaps, news->pid);
	if (!heap || heap->number != news->heap)
		return false;
	if (!process)
		end_heap(heaps, news->pid, news->time_ns);
	else if (news->change == XP_HEAP_FREES && news->block == XP_HEAP_FORK)
		heap->forks++;
	else if (news->change == XP_HEAP_FREES && news->block == XP_HEAP_OWN_MALLOC)
		xp_unseen_heap_add(
			heaps->caveats, process,
			"it has a malloc() of its own, which comes before any library's");
	else if (news->change == XP_HEAP_FREES && news->block == XP_HEAP_DEEP_PLUGIN)
		xp_unseen_heap_add_part(
			heaps->caveats, process,
			"it asks for a plugin with RTLD_DEEPBIND or dlmopen(). What that allocates is missing, and what it frees for the program shows as never freed");
	else if (news->change == XP_HEAP_IS_DAMAGED)
		xp_unseen_heap_add(
			heaps->caveats, process,
			"it overwrote the memory that it shares with xprof, and what was live then shows as never freed");
	else if (news->change == XP_HEAP_FREES &&
		 g_hash_table_steal_extended(heap->blocks, &news->block, &block, NULL))
		apply(heaps, (struct change){ FREED, block, news->time_ns });
	return process;
}

static bool is_last_thread(const struct xp_process *process, uint32_t tid)
{
	for (const GList *item = process->threads.head; item; item = item->next) {
		const struct xp_thread *thread = item->data;

		if (thread->tid != tid && !thread->exited_ns)
			return false;
	}
	return true;
}

/* A child of vfork() or of a bare clone() is not announced, and need not be heard. */
static void expect_child(struct xp_heaps *heaps, const struct xp_record *record)
{
	struct heap *parent = heap_of(heaps, record->parent.pid);

	if (!parent || !parent->forks)
		return;
	parent->forks--;
	begin_heap(heaps, record->pid, 0, record->time_ns);
}

void xp_heaps_record(struct xp_heaps *heaps, const struct xp_record *record)
{
	const struct xp_process *process = xp_tasks_living(heaps->tasks, record->pid);
	bool execs = record->type == PERF_RECORD_COMM && record->comm.exec;
	bool exits = record->type == PERF_RECORD_EXIT && process &&
		     is_last_thread(process, record->tid);
	struct heap *heap = heap_of(heaps, record->pid);

	if (record->type == PERF_RECORD_FORK && record->pid != record->parent.pid)
		expect_child(heaps, record);
	if (heap && (execs || exits))
		examine(heaps, heap, record->pid);
	if (execs)
		begin_heap(heaps, record->pid, 0, record->time_ns);
	if (!exits)
		return;
	end_heap(heaps, record->pid, record->time_ns);
	xp_unseen_heap_note_exit(heaps->caveats, record->pid);
}

GPtrArray *xp_heaps_caveats(struct xp_heaps *heaps)
{
	return heaps->caveats;
}
