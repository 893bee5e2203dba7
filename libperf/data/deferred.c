#include "libperf/data/deferred.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A sample with only its chain, which ends in that marker and the cookie. */
struct waiting {
	const struct xp_data_event *event;
	const struct perf_event_attr *attr;
	struct xp_record record;
	uint64_t chain[];
};

struct thread {
	GList link;
	uint32_t tid;
	GPtrArray *waiting;
	size_t bytes;

	/* Of its last record: a sample on the rest of the way out of the kernel has that cookie. */
	uint64_t cookie;
	GArray *callers; /* uint64_t */
};

struct xp_deferred {
	GHashTable *threads; /* by tid; owns them */
	GQueue by_age;	     /* the longest silent first */
	size_t bytes, max_bytes;
	GArray *joined; /* uint64_t */
	xp_data_sink *sink;
	void *user;
};

static void thread_free(void *data)
{
	struct thread *thread = data;

	g_ptr_array_unref(thread->waiting);
	g_array_unref(thread->callers);
	g_free(thread);
}

struct xp_deferred *xp_deferred_new(size_t max_bytes, xp_data_sink *sink, void *user)
{
	struct xp_deferred *deferred = g_new(struct xp_deferred, 1);

	*deferred = (struct xp_deferred){
		.threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free),
		.max_bytes = max_bytes,
		.joined = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.sink = sink,
		.user = user,
	};
	return deferred;
}

void xp_deferred_free(struct xp_deferred *deferred)
{
	if (!deferred)
		return;
	g_hash_table_unref(deferred->threads);
	g_array_unref(deferred->joined);
	g_free(deferred);
}

static void charge(struct xp_deferred *deferred, struct thread *thread, size_t bytes)
{
	thread->bytes += bytes;
	deferred->bytes += bytes;
}

/* It becomes the youngest. */
static struct thread *thread_of(struct xp_deferred *deferred, uint32_t tid)
{
	struct thread *thread = g_hash_table_lookup(deferred->threads, GUINT_TO_POINTER(tid));

	if (thread) {
		g_queue_unlink(&deferred->by_age, &thread->link);
	} else {
		thread = g_new(struct thread, 1);
		*thread = (struct thread){ .link.data = thread,
					   .tid = tid,
					   .waiting = g_ptr_array_new_with_free_func(g_free),
					   .callers = g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
		g_hash_table_insert(deferred->threads, GUINT_TO_POINTER(tid), thread);
		charge(deferred, thread, sizeof(*thread));
	}
	g_queue_push_tail_link(&deferred->by_age, &thread->link);
	return thread;
}

static bool has_callers_for(const struct thread *thread, const struct xp_sample_record *sample)
{
	return thread->callers->len &&
	       xp_word_at(sample->chain, sample->chain_length - 1) == thread->cookie;
}

static int pass_on(struct xp_deferred *deferred, const struct thread *thread,
		   const struct xp_data_event *event, const struct perf_event_attr *attr,
		   struct xp_record record)
{
	const uint64_t marker = PERF_CONTEXT_USER;
	struct xp_sample_record *sample = &record.sample;
	GArray *joined = g_array_set_size(deferred->joined, 0);

	if (has_callers_for(thread, sample)) {
		g_array_append_vals(joined, sample->chain, (guint)sample->chain_length - 2);
		g_array_append_val(joined, marker);
		g_array_append_vals(joined, thread->callers->data, thread->callers->len);
		sample->chain = joined->data;
		sample->chain_length = joined->len;
	}
	return deferred->sink(deferred->user, event, attr, &record);
}

/* Passes on what waits for the thread, and forgets it. */
static int release(struct xp_deferred *deferred, struct thread *thread)
{
	int result = 0;

	for (guint i = 0; i < thread->waiting->len && !result; i++) {
		const struct waiting *waiting = thread->waiting->pdata[i];

		result = pass_on(deferred, thread, waiting->event, waiting->attr, waiting->record);
	}
	deferred->bytes -= thread->bytes;
	g_queue_unlink(&deferred->by_age, &thread->link);
	g_hash_table_remove(deferred->threads, GUINT_TO_POINTER(thread->tid));
	return result;
}

static int shrink(struct xp_deferred *deferred, size_t bytes)
{
	int result = 0;

	while (!result && deferred->bytes > bytes)
		result = release(deferred, g_queue_peek_head(&deferred->by_age));
	return result;
}

static int take_sample(struct xp_deferred *deferred, const struct xp_data_event *event,
		       const struct perf_event_attr *attr, const struct xp_record *record)
{
	struct thread *thread = thread_of(deferred, record->tid);
	size_t chain_bytes = record->sample.chain_length * sizeof(uint64_t);
	size_t branch_bytes = record->sample.branches.count * XP_BRANCH_WORDS * sizeof(uint64_t);
	struct waiting *waiting;
	struct xp_sample_record *sample;

	if (has_callers_for(thread, &record->sample))
		return pass_on(deferred, thread, event, attr, *record);
	waiting = g_malloc(sizeof(*waiting) + chain_bytes + branch_bytes);
	*waiting = (struct waiting){ event, attr, *record };
	sample = &waiting->record.sample;
	sample->chain = memcpy(waiting->chain, sample->chain, chain_bytes);
	if (branch_bytes)
		sample->branches.words = memcpy(waiting->chain + sample->chain_length,
						sample->branches.words, branch_bytes);
	sample->values = sample->raw = sample->regs = NULL;
	sample->value_count = sample->raw_size = 0;
	g_ptr_array_add(thread->waiting, waiting);
	charge(deferred, thread, sizeof(*waiting) + chain_bytes + branch_bytes);
	return shrink(deferred, deferred->max_bytes);
}

static struct thread *note_callers(struct xp_deferred *deferred, const struct xp_record *record)
{
	struct thread *thread = thread_of(deferred, record->tid);

	thread->cookie = record->callers.cookie;
	g_array_set_size(thread->callers, 0);
	g_array_append_vals(thread->callers, record->callers.chain, (guint)record->callers.length);
	charge(deferred, thread, record->callers.length * sizeof(uint64_t));
	return thread;
}

/* The thread has left the kernel, so a sample with another cookie has lost its record. */
static int take_callers(struct xp_deferred *deferred, const struct xp_record *record)
{
	int result = release(deferred, note_callers(deferred, record));

	note_callers(deferred, record);
	return result ? result : shrink(deferred, deferred->max_bytes);
}

/* A copy of the stack gives the callers by itself. */
static bool is_deferred(const struct xp_sample_record *sample)
{
	return !sample->stack && sample->chain_length >= 2 &&
	       xp_word_at(sample->chain, sample->chain_length - 2) == CONTEXT_USER_DEFERRED;
}

/* The callers are gone by the time that the thread leaves the kernel, if it ever does. */
static bool ends_program(const struct xp_record *record)
{
	return record->type == PERF_RECORD_EXIT ||
	       (record->type == PERF_RECORD_COMM && record->comm.exec);
}

int xp_deferred_take(struct xp_deferred *deferred, const struct xp_data_event *event,
		     const struct perf_event_attr *attr, const struct xp_record *record)
{
	int result = 0;

	if (record->type == XP_RECORD_DEFERRED_CHAIN)
		return take_callers(deferred, record);
	if (record->type == PERF_RECORD_SAMPLE && is_deferred(&record->sample))
		return take_sample(deferred, event, attr, record);
	if (ends_program(record))
		result = release(deferred, thread_of(deferred, record->tid));
	return result ? result : deferred->sink(deferred->user, event, attr, record);
}

int xp_deferred_finish(struct xp_deferred *deferred)
{
	return shrink(deferred, 0);
}
