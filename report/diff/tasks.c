#include "report/diff/tasks.h"

#include "report/diff/pairing.h"
#include "report/views/keys.h"

struct matcher {
	struct xp_pairing commands;
	struct xp_interner keys; /* numbers pairs of numbers, and so any tuple */
	GStringChunk *strings;
	bool by_name;
};

/* A process or a thread of one side. */
struct task {
	uint32_t run, parent; /* the number of a thread's process */
	uint64_t name, birth, id;
	uint32_t context;
	uint32_t rank; /* among its namesakes */
};

/* The first member of each tuple, so that tuples of different kinds differ. */
enum kind {
	NAMED = 1,
	IDENTIFIED,
	GROUP
};

static uint32_t tuple(struct matcher *m, enum kind kind, uint32_t outer, uint64_t a, uint64_t b)
{
	uint64_t head = xp_intern(&m->keys, a, (uint64_t)outer << 2 | kind);

	return xp_intern(&m->keys, b, head << 2);
}

static uint64_t text_key(const struct matcher *m, const char *text)
{
	return (uintptr_t)g_string_chunk_insert_const(m->strings, text);
}

static uint32_t command_key(struct matcher *m, int side, const char *command)
{
	uint32_t member = xp_pairing_add(&m->commands, side, command, NULL);

	return XP_PAIRED_NAME(&m->commands, member)->group;
}

/* What was not seen has a detail, and is no command. */
static char *any_leftover(const struct xp_paired_name *member, int level G_GNUC_UNUSED)
{
	return member->paired || member->detail ? NULL : g_strdup("");
}

static void pair_commands(struct matcher *m, const struct xp_side *sides)
{
	for (int side = 0; side < XP_SIDES; side++)
		for (guint i = 0; i < sides[side].selection->stacks->len; i++) {
			const struct xp_selection *selection = sides[side].selection;

			xp_pairing_add(
				&m->commands, side,
				XP_CONTEXT(selection, XP_STACK(selection, i)->context)->command,
				xp_stack_unseen_name(selection->profile, XP_STACK(selection, i)));
		}
	xp_pairing_pair_equal(&m->commands);
	/* As ./before and ./after. */
	if (m->by_name)
		xp_pairing_pair(&m->commands, any_leftover, 0, true);
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task *a = left, *b = right;
	const uint64_t ours[] = { a->run, a->parent, a->name, a->birth, a->id };
	const uint64_t theirs[] = { b->run, b->parent, b->name, b->birth, b->id };

	for (size_t i = 0; i < G_N_ELEMENTS(ours); i++)
		if (ours[i] != theirs[i])
			return ours[i] < theirs[i] ? -1 : 1;
	return 0;
}

/* The sampled processes or threads of a side, in order, each once for every context that it has. */
static GArray *list_tasks(struct matcher *m, const struct xp_selection *selection, int side,
			  bool threads, const uint32_t *parents)
{
	GArray *tasks = g_array_new(FALSE, FALSE, sizeof(struct task));
	g_autofree bool *listed = g_new0(bool, selection->contexts->len);

	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);
		const struct xp_context_info *context = XP_CONTEXT(selection, stack->context);
		struct task task = { .run = stack->period,
				     .parent = parents[stack->context],
				     .birth = context->birth,
				     .id = threads ? context->tid : context->pid,
				     .context = stack->context };

		if (listed[stack->context])
			continue;
		listed[stack->context] = true;
		/* An unnamed thread is called after its program, which may have been renamed. */
		if (!threads)
			task.name = command_key(m, side, context->command);
		else
			task.name = text_key(m, context->thread_name == context->command ?
							"" :
							context->thread_name);
		g_array_append_val(tasks, task);
	}
	g_array_sort(tasks, compare_tasks);
	return tasks;
}

static bool are_namesakes(const struct task *a, const struct task *b)
{
	return a->run == b->run && a->parent == b->parent && a->name == b->name;
}

/* One thread that took no sample would shift the ranks of the later ones. */
static void rank_threads(GArray *const *tasks)
{
	g_autoptr(GArray) last_ranks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	XP_AUTO_INTERNER names = { 0 };

	for (int side = 0; side < XP_SIDES; side++)
		for (guint i = 0; i < tasks[side]->len; i++) {
			struct task *task = XP_AT(tasks[side], task, i);
			uint32_t name = xp_intern(&names, task->parent, task->name);

			if (i && are_namesakes(task - 1, task))
				task->rank = task[-1].rank + (compare_tasks(task - 1, task) != 0);
			if (i + 1 < tasks[side]->len && are_namesakes(task, task + 1))
				continue;
			if (name == last_ranks->len)
				g_array_append_val(last_ranks, task->rank);
			else if (g_array_index(last_ranks, uint32_t, name) != task->rank)
				g_array_index(last_ranks, uint32_t, name) = XP_NONE;
		}
	for (int side = 0; side < XP_SIDES; side++)
		for (guint i = 0; i < tasks[side]->len; i++) {
			struct task *task = XP_AT(tasks[side], task, i);
			uint32_t name = xp_intern(&names, task->parent, task->name);

			if (g_array_index(last_ranks, uint32_t, name) == XP_NONE)
				task->rank = 0;
		}
}

/* Replaces each context's number, that of its parent, by that of its process or thread. */
static void number_tasks(struct matcher *m, const struct xp_side *sides, bool threads,
			 uint32_t *const *of_context)
{
	GArray *tasks[XP_SIDES];

	for (int side = 0; side < XP_SIDES; side++)
		tasks[side] = list_tasks(m, sides[side].selection, side, threads, of_context[side]);
	/* Processes of one name, as under make -j, start in no fixed order. */
	if (m->by_name && threads)
		rank_threads(tasks);
	for (int side = 0; side < XP_SIDES; side++) {
		for (guint i = 0; i < tasks[side]->len; i++) {
			const struct task *task = XP_AT(tasks[side], task, i);

			of_context[side][task->context] =
				m->by_name ?
					tuple(m, NAMED, task->parent, task->name, task->rank) :
					tuple(m, IDENTIFIED, task->parent, task->id, task->name);
		}
		g_array_unref(tasks[side]);
	}
}

void xp_tasks_match(const struct xp_side *sides, unsigned keys, uint32_t **of_context)
{
	struct matcher m = { .strings = g_string_chunk_new(1 << 12),
			     .by_name = sides[XP_OLD].is_command && sides[XP_NEW].is_command };

	xp_pairing_init(&m.commands);
	if (keys & (XP_KEY(XP_BY_COMMAND) | XP_KEY(XP_BY_PID)))
		pair_commands(&m, sides);
	for (int side = 0; side < XP_SIDES; side++)
		of_context[side] = g_new0(uint32_t, sides[side].selection->contexts->len);
	if (keys & XP_KEY(XP_BY_PID))
		number_tasks(&m, sides, false, of_context);
	if (keys & XP_KEY(XP_BY_THREAD))
		number_tasks(&m, sides, true, of_context);
	for (int side = 0; side < XP_SIDES; side++) {
		const struct xp_selection *selection = sides[side].selection;
		uint32_t *numbers = of_context[side];

		for (guint i = 0; i < selection->contexts->len; i++) {
			const struct xp_context_info *context = XP_CONTEXT(selection, i);

			numbers[i] = tuple(
				&m, GROUP, numbers[i],
				keys & XP_KEY(XP_BY_COMMAND) ?
					command_key(&m, side, context->command) :
					0,
				keys & XP_KEY(XP_BY_CGROUP) ? text_key(&m, context->cgroup) : 0);
			if (keys & XP_KEY(XP_BY_HOST))
				numbers[i] = tuple(&m, GROUP, numbers[i],
						   text_key(&m, context->host), 0);
		}
	}
	xp_pairing_clear(&m.commands);
	xp_interner_clear(&m.keys);
	g_string_chunk_free(m.strings);
}
