#include "daemon/stack/runtime/jit/names.h"

#include "daemon/stack/runtime/jit/code_map.h"
#include "daemon/stack/runtime/jit/reader.h"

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
	struct xp_jit_reader *reader;
	struct xp_jit_code_map *map; /* NULL until the process is sampled */
	uint32_t warned;	     /* the segment that has its horizon */
};

struct process {
	struct xp_jit_names *names;
	struct xp_image *image;
	struct file files[FILES]; /* by is_dump */
	bool ended;

	struct process *parent; /* once its code is wanted; a parent ends no earlier */
	uint32_t fork_segment;	/* the segment that has its fork, and with which flags */
	uint64_t fork_flags;
};

struct xp_jit_names {
	GHashTable *processes; /* by image; owns them */
	GHashTable *by_id;     /* in this segment */
	uint32_t segment;
	size_t bytes; /* of all the code maps */

	/* For the batch in hand. */
	const struct xp_name_request *request;
	uint64_t budget;
};

static void process_free(void *data)
{
	struct process *process = data;

	for (size_t i = 0; i < FILES; i++) {
		xp_jit_code_map_free(process->files[i].map);
		xp_jit_reader_free(process->files[i].reader);
	}
	xp_image_put(process->image);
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
	g_hash_table_unref(names->by_id);
	g_hash_table_unref(names->processes);
	g_free(names);
}

static bool add_code(void *user, const struct xp_announcement *code, const struct xp_jit_info *when)
{
	struct file *file = user;
	struct xp_jit_names *names = file->process->names;

	xp_jit_code_map_add(file->map, code, when, names->segment);
	return names->bytes < MAX_BYTES;
}

static struct process *process_of(struct xp_jit_names *names, struct xp_image *image)
{
	struct process *process = g_hash_table_lookup(names->processes, image);

	if (process)
		return process;
	process = g_new0(struct process, 1);
	process->names = names;
	process->image = xp_image_get(image);
	for (size_t i = 0; i < FILES; i++)
		process->files[i] =
			(struct file){ .process = process,
				       .flags = i ? XP_JIT_FROM_DUMP : 0,
				       .reader = xp_jit_reader_new(add_code, &process->files[i]) };
	g_hash_table_insert(names->processes, image, process);
	return process;
}

static void write_entry(const struct process *process, struct xp_jit_info info)
{
	const struct xp_name_request *request = process->names->request;
	uint64_t origin_ns = request->origin_ns;

	info.load = xp_image_load_id(process->image);
	info.after_early_ns = origin_ns - MIN(info.after_ns, origin_ns);
	info.by_early_ns = origin_ns - MIN(info.by_ns, origin_ns);
	info.after_ns -= MIN(info.after_ns, origin_ns);
	info.by_ns -= MIN(info.by_ns, origin_ns);
	if (request->writer)
		xp_writer_add(request->writer, &(struct xp_entry){ XP_ENTRY_JIT, .jit = info });
}

static void write_code(void *user, const struct xp_jit_info *code)
{
	const struct file *file = user;
	struct xp_jit_info info = *code;

	info.flags |= file->flags;
	write_entry(file->process, info);
}

/* Their numbers are beyond those of all code. */
static void write_fork(struct process *process)
{
	const struct xp_code_origin *origin = &process->image->origin;
	const struct xp_shared_code *shared = &origin->shared;
	uint64_t flags = XP_JIT_FORK | (process->image->is_announced ? XP_JIT_ANNOUNCES : 0);

	if (process->fork_segment == process->names->segment && process->fork_flags == flags)
		return;
	process->fork_segment = process->names->segment;
	process->fork_flags = flags;
	write_entry(process, (struct xp_jit_info){ .order = INT64_MAX - flags,
						   .after_ns = origin->forked.since,
						   .by_ns = origin->forked.until,
						   .flags = flags,
						   .name = xp_image_load_id(origin->parent) });
	if (shared->end)
		write_entry(process, (struct xp_jit_info){
					     .order = INT64_MAX,
					     .start = shared->start,
					     .size = shared->end - shared->start,
					     .flags = XP_JIT_FORK | XP_JIT_SHARES |
						      (shared->has_gaps ? XP_JIT_DOUBTFUL : 0) });
}

/* All the children of a process share its maps, and its names in the session. */
static struct process *want_code(struct xp_jit_names *names, struct xp_image *image)
{
	struct process *process = process_of(names, image);

	for (struct file *file = process->files; file < process->files + FILES; file++)
		if (!file->map)
			file->map = xp_jit_code_map_new(write_code, file, &names->bytes);
	if (image->origin.parent)
		process->parent = want_code(names, image->origin.parent);
	return process;
}

void xp_jit_names_add_image(struct xp_jit_names *names, uint32_t id, struct xp_image *image)
{
	g_hash_table_insert(names->by_id, GUINT_TO_POINTER(id), want_code(names, image));
}

static void note_sample(struct xp_jit_names *names, struct xp_location location)
{
	for (struct process *process =
		     g_hash_table_lookup(names->by_id, GUINT_TO_POINTER(location.image));
	     process; process = process->parent)
		for (size_t i = 0; i < FILES; i++)
			xp_jit_code_map_sample(process->files[i].map, location.offset,
					       names->segment);
}

static void read_file(struct file *file, bool last)
{
	struct xp_jit_names *names = file->process->names;
	struct xp_jit_info horizon;

	if (!file->map) {
		xp_jit_reader_merge_updates(file->reader);
		return;
	}
	xp_jit_code_map_keep(file->map, file->process->image->last_fork_ns);
	xp_jit_reader_read(file->reader, &names->budget, last);
	if (!xp_jit_reader_horizon(file->reader, last, &horizon))
		return;
	if (file->warned != names->segment)
		write_code(file, &horizon);
	file->warned = names->segment;
}

static gboolean has_ended(void *key G_GNUC_UNUSED, void *process, void *unused G_GNUC_UNUSED)
{
	return ((const struct process *)process)->ended;
}

void xp_jit_names_save(struct xp_jit_names *names, GArray *updates,
		       const struct xp_name_request *request)
{
	const GArray *callers = request->callers;
	struct process *process;
	GHashTableIter all;

	for (guint i = 0; i < updates->len; i++) {
		struct xp_jit_update *update = &g_array_index(updates, struct xp_jit_update, i);

		process = process_of(names, update->image);
		process->ended |= update->ended;
		xp_jit_reader_add_update(process->files[update->is_dump].reader, update);
	}
	if (!g_hash_table_size(names->processes))
		return;
	names->request = request;

	/* Before the reading, which may replace the code that these samples fell in. */
	for (guint i = 0; i < callers->len; i++)
		note_sample(names, g_array_index(callers, struct xp_location, i));
	for (guint i = 0; i < request->rows->len; i++)
		note_sample(names, g_array_index(request->rows, struct xp_row, i).leaf);
	for (g_hash_table_iter_init(&all, names->by_id);
	     g_hash_table_iter_next(&all, NULL, (void **)&process);)
		for (; process->parent; process = process->parent)
			write_fork(process);
	names->budget = READ_PER_BATCH;
	for (g_hash_table_iter_init(&all, names->processes);
	     g_hash_table_iter_next(&all, NULL, (void **)&process);)
		for (size_t i = 0; i < FILES; i++)
			read_file(&process->files[i], request->ends_recording || process->ended);
	g_hash_table_foreach_remove(names->by_id, has_ended, NULL);
	g_hash_table_foreach_remove(names->processes, has_ended, NULL);
	if (!request->ends_segment)
		return;
	g_hash_table_remove_all(names->by_id);
	names->segment++;
}
