#include "daemon/stack/runtime/jit/names.h"

#include "daemon/stack/runtime/jit/space.h"
#include "daemon/stack/runtime/jit/tail.h"

enum {
	/* For all processes together: any user can write these files. */
	READ_PER_BATCH = 256 << 20,
	MAX_BYTES = 256 << 20,

	FILES = 2, /* of a process */
};

/* A process's perf map and its jitdump are stored apart, so that damage to one spares the other. */
struct file {
	struct process *process;
	uint64_t flags; /* of all its entries */
	struct xp_jit_tail *tail;
	struct xp_jit_space *space; /* NULL until the process is sampled */
	uint32_t warned;	    /* the segment that has its horizon */
};

struct process {
	struct xp_jit_names *names;
	struct xp_image *image;
	char *load;
	struct file files[FILES]; /* by is_dump */
	bool ended;
};

struct xp_jit_names {
	GHashTable *processes; /* by image; owns them */
	GHashTable *by_id;     /* in this segment */
	char *recording;
	uint32_t segment;

	/* For the batch in hand. */
	struct xp_writer *writer;
	uint64_t origin_ns, budget;
	size_t bytes;
};

static void process_free(void *data)
{
	struct process *process = data;

	for (size_t i = 0; i < FILES; i++) {
		xp_jit_space_free(process->files[i].space);
		xp_jit_tail_free(process->files[i].tail);
	}
	xp_image_put(process->image);
	g_free(process->load);
	g_free(process);
}

struct xp_jit_names *xp_jit_names_new(void)
{
	struct xp_jit_names *names = g_new0(struct xp_jit_names, 1);

	names->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	names->by_id = g_hash_table_new(NULL, NULL);
	names->segment = 1;
	return names;
}

void xp_jit_names_free(struct xp_jit_names *names)
{
	if (!names)
		return;
	g_hash_table_unref(names->by_id);
	g_hash_table_unref(names->processes);
	g_free(names->recording);
	g_free(names);
}

static bool add_code(void *user, const struct xp_announcement *code, const struct xp_jit_info *when)
{
	struct file *file = user;
	struct xp_jit_names *names = file->process->names;

	names->bytes -= xp_jit_space_bytes(file->space);
	xp_jit_space_add(file->space, code, when, names->segment);
	names->bytes += xp_jit_space_bytes(file->space);
	return names->bytes < MAX_BYTES;
}

static struct process *process_of(struct xp_jit_names *names, struct xp_image *image)
{
	struct process *process = g_hash_table_lookup(names->processes, image);

	if (process)
		return process;
	if (!names->recording)
		names->recording = g_uuid_string_random();
	process = g_new0(struct process, 1);
	process->names = names;
	process->image = xp_image_get(image);
	process->load = g_strdup_printf("%s-%" G_GUINT64_FORMAT, names->recording, image->serial);
	for (size_t i = 0; i < FILES; i++)
		process->files[i] =
			(struct file){ .process = process,
				       .flags = i ? XP_JIT_FROM_DUMP : 0,
				       .tail = xp_jit_tail_new(add_code, &process->files[i]) };
	g_hash_table_insert(names->processes, image, process);
	return process;
}

static void write_code(void *user, const struct xp_jit_info *code)
{
	const struct file *file = user;
	const struct process *process = file->process;
	struct xp_entry entry = { .tag = XP_ENTRY_JIT, .jit = *code };

	entry.jit.load = process->load;
	entry.jit.flags |= file->flags;
	entry.jit.after_ns -= MIN(code->after_ns, process->names->origin_ns);
	entry.jit.by_ns -= MIN(code->by_ns, process->names->origin_ns);
	if (process->names->writer)
		xp_writer_add(process->names->writer, &entry);
}

const char *xp_jit_names_add_image(struct xp_jit_names *names, uint32_t id, struct xp_image *image)
{
	struct process *process = process_of(names, image);

	for (size_t i = 0; i < FILES; i++)
		if (!process->files[i].space)
			process->files[i].space = xp_jit_space_new(write_code, &process->files[i]);
	g_hash_table_insert(names->by_id, GUINT_TO_POINTER(id), process);
	return process->load;
}

static void note_sample(struct xp_jit_names *names, struct xp_location location)
{
	struct process *process = g_hash_table_lookup(names->by_id,
						      GUINT_TO_POINTER(location.image));

	for (size_t i = 0; process && i < FILES; i++)
		xp_jit_space_sample(process->files[i].space, location.offset, names->segment);
}

/* What only the budget has held back is read with the next batch, if there is one. */
static void read_file(struct file *file, bool last)
{
	struct xp_jit_names *names = file->process->names;
	struct xp_jit_info horizon = { .flags = XP_JIT_HORIZON };
	bool whole;

	if (!file->space) {
		xp_jit_tail_blur(file->tail);
		return;
	}
	whole = xp_jit_tail_read(file->tail, &names->budget, last);
	if (whole && last && xp_jit_tail_is_cut(file->tail))
		horizon.flags |= XP_JIT_CUT;
	else if (whole || (!last && !xp_jit_tail_is_broken(file->tail)))
		return;
	horizon.after_ns = horizon.by_ns = xp_jit_tail_horizon(file->tail);
	if (file->warned != names->segment)
		write_code(file, &horizon);
	file->warned = names->segment;
}

static void read_files(struct xp_jit_names *names, bool last)
{
	GHashTableIter all;
	struct process *process;

	names->budget = READ_PER_BATCH;
	names->bytes = 0;
	for (g_hash_table_iter_init(&all, names->processes);
	     g_hash_table_iter_next(&all, NULL, (void **)&process);)
		for (size_t i = 0; i < FILES && process->files[i].space; i++)
			names->bytes += xp_jit_space_bytes(process->files[i].space);
	for (g_hash_table_iter_init(&all, names->processes);
	     g_hash_table_iter_next(&all, NULL, (void **)&process);)
		for (size_t i = 0; i < FILES; i++)
			read_file(&process->files[i], last || process->ended);
}

static gboolean has_ended(void *key, void *process, void *unused)
{
	(void)key;
	(void)unused;
	return ((const struct process *)process)->ended;
}

void xp_jit_names_save(struct xp_jit_names *names, struct xp_batch *batch, struct xp_writer *writer)
{
	bool last = batch->progress.state == XP_SEGMENT_CLOSED && !batch->next_segment_unix_ns;
	const GArray *callers = batch->tree.locations;

	for (guint i = 0; batch->jit_growth && i < batch->jit_growth->len; i++) {
		struct xp_jit_growth *growth = &g_array_index(batch->jit_growth,
							      struct xp_jit_growth, i);
		struct process *process = process_of(names, growth->image);

		process->ended |= growth->ended;
		xp_jit_tail_note(process->files[growth->is_dump].tail, growth);
	}
	if (!g_hash_table_size(names->processes))
		return;
	names->writer = writer;
	names->origin_ns = batch->origin_ns;

	/* Before the reading, which may replace the code that these samples fell in. */
	for (guint i = 0; i < callers->len; i++)
		note_sample(names, g_array_index(callers, struct xp_location, i));
	for (guint i = 0; i < batch->rows->len; i++)
		note_sample(names, g_array_index(batch->rows, struct xp_row, i).leaf);
	read_files(names, last);
	g_hash_table_foreach_remove(names->by_id, has_ended, NULL);
	g_hash_table_foreach_remove(names->processes, has_ended, NULL);
}

void xp_jit_names_start_segment(struct xp_jit_names *names)
{
	g_hash_table_remove_all(names->by_id);
	names->segment++;
}
