#include "daemon/system/tasks.h"

#include <string.h>

#include "daemon/system/data_maps.h"
#include "libbase/clock.h"

/* A thread is sampled for a while after its EXIT, as the kernel frees its memory. */
#define LINGER_NS (2 * XP_SECOND)

/* A task goes without about one sample. With fewer than these, that matters. */
enum {
	FEW_SAMPLES = 20
};

struct xp_tasks {
	const struct xp_process_reader *reader;
	struct xp_process_hooks *hooks;
	GHashTable *threads;   /* by tid; owns them, and they own their processes */
	GHashTable *processes; /* by pid */
	GQueue departures;     /* the threads that have exited, in that order */
	struct xp_thread_counts thread_counts;
	uint64_t generation;
	GHashTable *data_names; /* NULL unless data is followed */
};

struct xp_tasks *xp_tasks_new(const struct xp_process_reader *reader,
			      struct xp_process_hooks *hooks)
{
	struct xp_tasks *tasks = g_new0(struct xp_tasks, 1);

	tasks->reader = reader;
	tasks->hooks = hooks;
	tasks->threads = g_hash_table_new(NULL, NULL);
	tasks->processes = g_hash_table_new(NULL, NULL);
	return tasks;
}

void xp_tasks_follow_data(struct xp_tasks *tasks)
{
	if (!tasks->data_names)
		tasks->data_names = xp_data_names_new();
}

static void *lookup(GHashTable *table, uint32_t id)
{
	return g_hash_table_lookup(table, GUINT_TO_POINTER(id));
}

static void forget_code(struct xp_process *process)
{
	xp_maps_clear(&process->maps);
	xp_maps_clear(&process->data);
	process->read_ns = 0;
	g_clear_pointer(&process->program, g_ref_string_release);
}

static void cancel_departure(struct xp_tasks *tasks, struct xp_thread *thread)
{
	if (thread->departure.data)
		g_queue_unlink(&tasks->departures, &thread->departure);
	thread->departure.data = NULL;
}

static void remove_thread(struct xp_tasks *tasks, struct xp_thread *thread)
{
	struct xp_process *process = thread->process;

	g_hash_table_remove(tasks->threads, GUINT_TO_POINTER(thread->tid));
	g_queue_unlink(&process->threads, &thread->link);
	cancel_departure(tasks, thread);
	tasks->thread_counts.living -= !thread->exited_ns;
	tasks->thread_counts.known--;
	if (thread->wait)
		thread->free_wait(thread->wait);
	if (thread->likeness)
		thread->free_likeness(thread->likeness);
	if (thread->watched)
		thread->free_watched(thread->watched);
	g_free(thread);
	if (process->threads.length)
		return;
	if (lookup(tasks->processes, process->pid) == process)
		g_hash_table_remove(tasks->processes, GUINT_TO_POINTER(process->pid));
	tasks->hooks->end(tasks->hooks, process, UINT64_MAX, true);
	forget_code(process);
	g_free(process);
}

void xp_tasks_forget_all(struct xp_tasks *tasks)
{
	g_autoptr(GList) threads = g_hash_table_get_values(tasks->threads);

	for (GList *item = threads; item; item = item->next)
		remove_thread(tasks, item->data);
}

void xp_tasks_free(struct xp_tasks *tasks)
{
	xp_tasks_forget_all(tasks);
	g_hash_table_unref(tasks->threads);
	g_hash_table_unref(tasks->processes);
	g_clear_pointer(&tasks->data_names, g_hash_table_unref);
	g_free(tasks);
}

/* Both replace any holder of the id: ids are reused. */
static struct xp_process *add_process(struct xp_tasks *tasks, uint32_t pid)
{
	struct xp_process *process = g_new(struct xp_process, 1);

	*process = (struct xp_process){ .pid = pid, .generation = tasks->generation };
	g_hash_table_insert(tasks->processes, GUINT_TO_POINTER(pid), process);
	return process;
}

static struct xp_thread *add_thread(struct xp_tasks *tasks, struct xp_process *process,
				    uint32_t tid)
{
	struct xp_thread *thread = g_new(struct xp_thread, 1), *old = lookup(tasks->threads, tid);

	*thread = (struct xp_thread){ .tid = tid, .process = process, .link.data = thread };
	tasks->thread_counts.known++;
	tasks->thread_counts.living++;
	memcpy(thread->comm, process->comm, XP_COMM_BYTES);
	g_queue_push_tail_link(&process->threads, &thread->link);
	if (old)
		remove_thread(tasks, old);
	g_hash_table_insert(tasks->threads, GUINT_TO_POINTER(tid), thread);
	return thread;
}

/* Its threads need new contexts. */
static void renamed(struct xp_process *process)
{
	for (GList *item = process->threads.head; item; item = item->next)
		((struct xp_thread *)item->data)->segment = 0;
}

static void add_mapping(struct xp_tasks *tasks, struct xp_process *process, uint32_t tid,
			const struct xp_mapping_record *record, uint64_t time_ns)
{
	struct xp_image *image = record->is_data ? NULL :
						   tasks->hooks->map(tasks->hooks, process, tid,
								     record, time_ns);
	struct xp_mapping mapping = { record->start, record->start + record->length, 0, image };

	if (tasks->data_names)
		xp_data_maps_add(&process->data, tasks->data_names, record);
	if (!image)
		return;
	/* For the vDSO, as for anonymous memory, the kernel's offset may be an address. */
	if (image->kind == XP_IMAGE_FILE)
		mapping.bias = record->start - (image->path[0] == '/' ? record->file_off : 0);
	tasks->hooks->place(tasks->hooks, process, mapping);
	xp_maps_add(&process->maps, mapping);
	/* The first thing that exec maps. */
	if (!process->program && image->path[0] == '/') {
		process->program = g_ref_string_acquire(image->path);
		renamed(process);
	}
}

struct rereading {
	struct xp_tasks *tasks;
	struct xp_process *process;
};

static void add_listed_mapping(void *user, uint32_t tid, const struct xp_mapping_record *mapping)
{
	const struct rereading *rereading = user;

	add_mapping(rereading->tasks, rereading->process, tid, mapping, 0);
}

static void reread(struct xp_tasks *tasks, struct xp_process *process)
{
	g_autofree char *program = NULL;

	process->generation = tasks->generation;
	process->exec = XP_EXEC_OVER;
	process->hidden = false;
	if (!tasks->reader || !process->pid || process->pid >= XP_FOREIGN_ID)
		return;
	forget_code(process);
	program = tasks->reader->program(process->pid);
	process->program = program ? g_ref_string_new(program) : NULL;
	(tasks->data_names ? tasks->reader->all_mappings : tasks->reader->mappings)(
		process->pid, add_listed_mapping, &(struct rereading){ tasks, process });
	process->read_ns = process->maps.count ? xp_now_ns() : 0;
	tasks->reader->comm(process->pid, process->pid, process->comm);
	for (GList *item = process->threads.head; item; item = item->next) {
		struct xp_thread *thread = item->data;

		tasks->reader->comm(process->pid, thread->tid, thread->comm);
	}
	renamed(process);
}

static const char *default_name(uint32_t pid)
{
	switch (pid) {
	case 0:
		return "swapper";
	case XP_DYING_ID:
		return "[exiting]";
	case XP_FOREIGN_ID:
		return "[other pid ns]";
	default:
		return "[unknown]";
	}
}

struct xp_thread *xp_tasks_find(struct xp_tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct xp_thread *thread = lookup(tasks->threads, tid);
	struct xp_process *process;

	if (!thread || thread->process->pid != pid) {
		process = lookup(tasks->processes, pid);
		if (!process) {
			process = add_process(tasks, pid);
			g_strlcpy(process->comm, default_name(pid), XP_COMM_BYTES);
			reread(tasks, process);
		}
		thread = add_thread(tasks, process, tid);
		if (tid != pid && tid != XP_DYING_ID && tasks->reader)
			tasks->reader->comm(pid, tid, thread->comm);
	}
	if (thread->process->generation != tasks->generation)
		reread(tasks, thread->process);
	return thread;
}

struct xp_thread *xp_tasks_known(const struct xp_tasks *tasks, uint32_t tid)
{
	return lookup(tasks->threads, tid);
}

void xp_tasks_expect(struct xp_tasks *tasks, uint32_t pid)
{
	add_thread(tasks, add_process(tasks, pid), pid)->process->hidden = true;
}

static void on_fork(struct xp_tasks *tasks, const struct xp_record *record)
{
	struct xp_thread parent = *xp_tasks_find(tasks, record->parent.pid, record->parent.tid);
	struct xp_process *process = parent.process;
	struct xp_thread *thread;

	if (!record->tid) /* outside our pid namespace */
		return;
	if (record->pid != record->parent.pid && record->tid != record->pid) {
		/* Some versions of perf give an old thread the parent of its process. */
		process = xp_tasks_find(tasks, record->pid, record->pid)->process;
	} else if (record->pid != record->parent.pid) {
		/* A new process gets no mapping records. */
		process = add_process(tasks, record->pid);
		process->birth = process->began_ns = record->time_ns;
		process->ancestors[0] = record->parent.pid;
		memcpy(process->ancestors + 1, parent.process->ancestors,
		       sizeof(process->ancestors) - sizeof(*process->ancestors));
		memcpy(process->comm, parent.comm, XP_COMM_BYTES);
		if (!record->parent.long_ago)
			tasks->hooks->fork(tasks->hooks, &parent, process);
		if (record->time_ns < parent.process->read_ns) {
			/* The parent may have mapped more since, so the child is read by itself. */
			process->generation--;
		} else if (!record->parent.long_ago) {
			process->forked = true;
			xp_maps_copy(&process->maps, &parent.process->maps);
			xp_maps_copy(&process->data, &parent.process->data);
			if (parent.process->program)
				process->program = g_ref_string_acquire(parent.process->program);
		}
	}
	thread = add_thread(tasks, process, record->tid);
	memcpy(thread->comm, parent.comm, XP_COMM_BYTES);
	thread->attached_tid = parent.attached_tid;
}

static bool has_living_thread(const struct xp_process *process)
{
	const GList *item = process->threads.head;

	while (item && ((const struct xp_thread *)item->data)->exited_ns)
		item = item->next;
	return item;
}

struct xp_process *xp_tasks_living(const struct xp_tasks *tasks, uint32_t pid)
{
	struct xp_process *process = lookup(tasks->processes, pid);

	return process && has_living_thread(process) ? process : NULL;
}

/* A process that was there before, or was read again, may have threads that no record told of. */
static bool knows_all_threads(const struct xp_tasks *tasks, const struct xp_process *process)
{
	return tasks->reader && process->birth && !process->read_ns &&
	       process->generation == tasks->generation;
}

static void depart(struct xp_tasks *tasks, struct xp_thread *thread, uint64_t time_ns)
{
	struct xp_process *process = thread->process;

	tasks->thread_counts.living -= !thread->exited_ns && time_ns;
	tasks->thread_counts.brief += thread->samples < FEW_SAMPLES;
	thread->exited_ns = time_ns;
	cancel_departure(tasks, thread);
	thread->departure.data = thread;
	g_queue_push_tail_link(&tasks->departures, &thread->departure);
	if (process->runtimes && !has_living_thread(process))
		tasks->hooks->end(tasks->hooks, process, time_ns, false);
	/* Now, while they are in the processor's cache, where the next process finds their room. */
	if (process->threads.length == 1 && knows_all_threads(tasks, process))
		xp_maps_clear(&process->maps);
}

static void forget_departed(struct xp_tasks *tasks, uint64_t now_ns)
{
	struct xp_thread *oldest;

	while ((oldest = g_queue_peek_head(&tasks->departures)) &&
	       oldest->exited_ns + LINGER_NS < now_ns)
		remove_thread(tasks, oldest);
}

static void on_comm(struct xp_tasks *tasks, const struct xp_record *record)
{
	struct xp_thread *thread = xp_tasks_find(tasks, record->pid, record->tid);
	struct xp_process *process = thread->process;

	g_strlcpy(thread->comm, record->comm.name, XP_COMM_BYTES);
	thread->segment = 0;
	if (record->tid == record->pid) {
		memcpy(process->comm, thread->comm, XP_COMM_BYTES);
		renamed(process);
	}
	if (!record->comm.exec)
		return;

	forget_code(process);
	tasks->hooks->end(tasks->hooks, process, record->time_ns, true);
	process->forked = false;
	process->began_ns = record->time_ns;
	process->exec = XP_EXEC_LOADING;
	process->hidden = false;
	/* If another thread called exec, it now has the id of the leader, which has just exited. */
	if (thread->exited_ns) {
		thread->attached_tid = 0;
		tasks->thread_counts.living++;
	}
	thread->exited_ns = 0;
	cancel_departure(tasks, thread);
	for (GList *item = process->threads.head; item; item = item->next) {
		struct xp_thread *other = item->data;

		if (other != thread && !other->exited_ns)
			depart(tasks, other, record->time_ns);
	}
}

static void on_mapping(struct xp_tasks *tasks, const struct xp_record *record)
{
	struct xp_process *process = xp_tasks_find(tasks, record->pid, record->tid)->process;

	add_mapping(tasks, process, record->tid, &record->mapping, record->time_ns);
	if (record->mapping.is_data)
		return;
	/* The last thing that exec maps. */
	if (!strcmp(record->mapping.path, "[vdso]"))
		process->exec = XP_EXEC_LOADED;
	else if (process->exec == XP_EXEC_LOADED)
		process->exec = XP_EXEC_OVER;
}

void xp_tasks_apply(struct xp_tasks *tasks, const struct xp_record *record)
{
	struct xp_thread *thread;

	forget_departed(tasks, record->time_ns);
	if (record->type == PERF_RECORD_FORK)
		on_fork(tasks, record);
	else if (!record->pid)
		return; /* outside our pid namespace, where all tasks look alike */
	else if (record->type == PERF_RECORD_COMM)
		on_comm(tasks, record);
	else if (record->type == PERF_RECORD_MMAP2)
		on_mapping(tasks, record);
	else if (record->type == PERF_RECORD_EXIT && (thread = lookup(tasks->threads, record->tid)))
		depart(tasks, thread, record->time_ns);
}

void xp_tasks_distrust(struct xp_tasks *tasks)
{
	tasks->generation++;
}

void xp_tasks_refresh(struct xp_tasks *tasks)
{
	g_autoptr(GList) pids = g_hash_table_get_keys(tasks->processes);

	for (GList *item = pids; item; item = item->next) {
		uint32_t pid = GPOINTER_TO_UINT(item->data);
		const struct xp_process *process = lookup(tasks->processes, pid);
		g_autoptr(GArray) tids = NULL;

		if (process && process->generation != tasks->generation &&
		    has_living_thread(process))
			tids = xp_procfs_ids(pid);
		for (guint i = 0; tids && i < tids->len; i++)
			xp_tasks_find(tasks, pid, g_array_index(tids, uint32_t, i));
	}
}

void xp_tasks_each(struct xp_tasks *tasks, void (*visit)(void *user, struct xp_thread *thread),
		   void *user)
{
	GHashTableIter all;
	void *thread;

	for (g_hash_table_iter_init(&all, tasks->threads);
	     g_hash_table_iter_next(&all, NULL, &thread);)
		if (!((const struct xp_thread *)thread)->exited_ns)
			visit(user, thread);
}

struct xp_thread_counts xp_tasks_thread_counts(const struct xp_tasks *tasks)
{
	return tasks->thread_counts;
}
