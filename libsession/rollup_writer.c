#include "libsession/rollup_writer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libbase/weight.h"
#include "libsession/chunk.h"
#include "libsession/coverage.h"
#include "libsession/layout.h"
#include "libsession/node_index.h"
#include "libsession/reader.h"
#include "libsession/rollup.h"
#include "libsession/row_set.h"

enum {
	FEWEST_SAMPLES = 1 << 19, /* a reader gets through so many in a tenth of a second */
	/* These bound the memory. */
	MOST_ITEMS = 1 << 20,
	MOST_ENTRY_BYTES = 16 << 20,
};

/* The kinds of things that each segment numbers for itself. */
enum table {
	IMAGES,
	CONTEXTS,
	LOCATIONS,
	NODES,
	TABLES
};

/* The segment being read, which may be one of a lesser rollup's. */
struct input {
	bool is_rollup;
	struct xp_run_info run;
	GString *events; /* their entries */
	size_t event_count;
	struct xp_tally tallies[XP_MAX_EVENTS];
	struct xp_progress progress;
	uint64_t offset_ns; /* of its rows' times */
	uint64_t stored, read;
	GArray *numbers[TABLES]; /* uint32_t: the rollup's number for each of its own, plus 1 */
};

struct merger {
	struct input in;
	bool failed;

	struct xp_rollup_info info;
	uint64_t samples, segment_count;
	struct xp_run_info first_run;
	GString *first_events;
	GString *entries, *segments;
	GHashTable *seen; /* the bytes of an entry without its id, to that id plus 1 */
	uint32_t counts[TABLES];
	/* bool. A node counts as JIT code if any frame up from it is. */
	GArray *is_jit_image, *is_jit_node, *is_idle_context;
	struct xp_tree_part tree; /* with its root */
	struct xp_interner locations;
	struct xp_node_index node_index;
	GArray *rows;
	struct xp_row_set row_set;
};

static void renumber(struct merger *m, enum table table, uint64_t own, uint32_t number)
{
	GArray *numbers = m->in.numbers[table];

	g_array_set_size(numbers, MAX(numbers->len, (guint)own + 1));
	g_array_index(numbers, uint32_t, own) = number + 1;
}

/* A number that was never defined means damage, which only the segment itself can tell of. */
static uint32_t number_of(struct merger *m, enum table table, uint64_t own)
{
	const GArray *numbers = m->in.numbers[table];
	uint32_t number = own < numbers->len ? g_array_index(numbers, uint32_t, own) : 0;

	m->failed |= !number;
	return number ? number - 1 : 0;
}

/* Keeps an entry unless its like is there. With an `id`, it is numbered in `table`. */
static bool keep(struct merger *m, struct xp_entry *entry, enum table table, uint64_t *id)
{
	GString *bytes = g_string_new(NULL);
	uint64_t own = id ? *id : 0;
	guint known;

	if (id)
		*id = 0;
	xp_entry_put(bytes, entry);
	known = GPOINTER_TO_UINT(g_hash_table_lookup(m->seen, bytes));
	if (id) {
		*id = known ? known - 1 : m->counts[table]++;
		renumber(m, table, own, (uint32_t)*id);
	}
	if (known) {
		g_string_free(bytes, TRUE);
		return false;
	}
	g_hash_table_insert(m->seen, bytes, GUINT_TO_POINTER(id ? *id + 1 : 1));
	xp_entry_put(m->entries, entry);
	m->failed |= m->entries->len > MOST_ENTRY_BYTES;
	return true;
}

static void start_segment(struct merger *m, const struct xp_run_info *run)
{
	if (!m->segment_count) {
		m->first_run = *run;
		m->info.since_unix_ns = run->started_unix_ns;
	}
	m->in.offset_ns = MIN(m->in.offset_ns, run->offset_ns);
	m->in.run = *run;
	m->in.event_count = 0;
	g_string_truncate(m->in.events, 0);
	m->failed |= run->part != m->first_run.part + m->segment_count++ || !run->slice_ns ||
		     run->offset_ns < m->first_run.offset_ns ||
		     run->started_unix_ns < m->info.since_unix_ns;
}

/* What was lost or unsampled is worked out segment by segment, so each keeps its own figures. */
static void end_segment(struct merger *m)
{
	struct input *in = &m->in;

	if (m->segment_count == 1)
		g_string_append_len(m->first_events, in->events->str, (gssize)in->events->len);
	m->failed |= !g_string_equal(in->events, m->first_events) ||
		     in->event_count > XP_MAX_EVENTS || in->progress.state != XP_SEGMENT_CLOSED;
	xp_entry_put(m->segments, &(struct xp_entry){ XP_ENTRY_RUN, .run = in->run });
	g_string_append_len(m->segments, in->events->str, (gssize)in->events->len);
	for (size_t id = 0; id < in->event_count && !m->failed; id++) {
		in->tallies[id].event = id;
		in->stored += in->tallies[id].stored;
		xp_entry_put(m->segments,
			     &(struct xp_entry){ XP_ENTRY_TALLY, .tally = in->tallies[id] });
	}
	xp_entry_put(m->segments,
		     &(struct xp_entry){ XP_ENTRY_PROGRESS, .progress = in->progress });
	m->info.until_unix_ns = MAX(m->info.until_unix_ns,
				    in->run.started_unix_ns + in->progress.elapsed_ns);
}

static void on_entry(void *user, const struct xp_entry *stored)
{
	struct merger *m = user;
	struct xp_entry entry = *stored;
	bool flag;

	if (m->failed)
		return;
	switch (entry.tag) {
	case XP_ENTRY_ROLLUP:
		m->in.is_rollup = true;
		break;
	case XP_ENTRY_RUN:
		start_segment(m, &entry.run);
		break;
	case XP_ENTRY_EVENT:
		m->in.event_count++;
		xp_entry_put(m->in.events, &entry);
		break;
	case XP_ENTRY_TALLY:
		m->in.tallies[entry.tally.event] = entry.tally;
		break;
	case XP_ENTRY_PROGRESS:
		m->in.progress = entry.progress;
		if (m->in.is_rollup)
			end_segment(m);
		break;
	case XP_ENTRY_IMAGE:
		m->failed = xp_image_holds_for_one_segment(&entry.image);
		flag = xp_is_jit_image(&entry.image);
		if (keep(m, &entry, IMAGES, &entry.image.id))
			g_array_append_val(m->is_jit_image, flag);
		break;
	case XP_ENTRY_CONTEXT:
		entry.context = xp_context_without_task(&entry.context);
		flag = entry.context.flags & XP_CONTEXT_IDLE;
		if (keep(m, &entry, CONTEXTS, &entry.context.id))
			g_array_append_val(m->is_idle_context, flag);
		break;
	case XP_ENTRY_SYMBOL:
		entry.symbol.image = number_of(m, IMAGES, entry.symbol.image);
		keep(m, &entry, TABLES, NULL);
		break;
	default:
		keep(m, &entry, TABLES, NULL);
	}
}

static void add_node(struct merger *m, uint32_t own, struct xp_node node)
{
	uint32_t number = xp_node_index_find(&m->node_index, m->tree.nodes, node);
	uint32_t image = g_array_index(m->tree.locations, struct xp_location, node.location).image;
	bool is_jit = g_array_index(m->is_jit_node, bool, node.parent) ||
		      g_array_index(m->is_jit_image, bool, image);

	if (number == m->is_jit_node->len)
		g_array_append_val(m->is_jit_node, is_jit);
	renumber(m, NODES, own, number);
	m->failed |= number >= MOST_ITEMS;
}

static void on_tree(void *user, const struct xp_tree_part *part)
{
	struct merger *m = user;

	for (guint i = 0; i < part->locations->len && !m->failed; i++) {
		struct xp_location location = g_array_index(part->locations, struct xp_location, i);
		uint32_t number;

		location.image = number_of(m, IMAGES, location.image);
		number = xp_intern(&m->locations, location.offset, location.image);
		if (number == m->tree.locations->len)
			g_array_append_val(m->tree.locations, location);
		renumber(m, LOCATIONS, part->first_location + i, number);
	}
	for (guint i = 0; i < part->nodes->len && !m->failed; i++) {
		const struct xp_node *own = &g_array_index(part->nodes, struct xp_node, i);
		struct xp_node node = { number_of(m, NODES, own->parent),
					number_of(m, LOCATIONS, own->location) };

		if (!m->failed)
			add_node(m, part->first_node + i, node);
	}
}

/* The name of JIT code depends on its time, so such a row keeps that, on the rollup's slices. */
static void keep_time(struct merger *m, const struct xp_row *own, struct xp_row *row)
{
	uint64_t shift_ns = m->in.offset_ns - m->first_run.offset_ns;
	uint64_t end = own->slice + shift_ns / m->first_run.slice_ns;
	bool straddles = shift_ns % m->first_run.slice_ns;

	row->slice = (uint32_t)end + straddles;
	row->length = own->length + straddles;
	m->failed |= end >= UINT32_MAX - 1;
}

/* Scales a segment's own row as a reader would, and counts it in that segment's figures. */
static void weigh(struct merger *m, struct xp_row *row)
{
	struct xp_tally *tally = &m->in.tallies[row->event];

	row->weight = xp_tally_scaled(tally, row->weight);
	*(g_array_index(m->is_idle_context, bool, row->context) ?
		  &tally->idle_weight :
		  &tally->busy_weight) += xp_weight_size(row->weight);
}

static void on_rows(void *user, const struct xp_row *rows, size_t count)
{
	struct merger *m = user;

	for (const struct xp_row *own = rows; own < rows + count; own++) {
		struct xp_row row = *own;

		row.leaf.image = number_of(m, IMAGES, own->leaf.image);
		row.context = number_of(m, CONTEXTS, own->context);
		row.caller = m->info.has_callers ? number_of(m, NODES, own->caller) : 0;
		row.slice = row.length = row.cpu = 0;
		row.data = (struct xp_row_data){ 0 };
		row.wait = (struct xp_row_wait){ 0 };
		/* Without its time, a free could not be matched with its allocation. */
		m->failed |= own->size != 0;
		if (m->failed)
			return;
		if (g_array_index(m->is_jit_image, bool, row.leaf.image) ||
		    g_array_index(m->is_jit_node, bool, row.caller))
			keep_time(m, own, &row);
		if (!m->in.is_rollup)
			weigh(m, &row);
		xp_row_set_add(&m->row_set, m->rows, &row);
		m->in.read += row.count;
		m->failed |= m->rows->len > MOST_ITEMS;
	}
}

static void on_damage(void *user, const char *message G_GNUC_UNUSED)
{
	((struct merger *)user)->failed = true;
}

static void add_input(struct merger *m, const char *path, GStringChunk *strings)
{
	const struct xp_segment_visitor visitor = { on_entry, m->info.has_callers ? on_tree : NULL,
						    on_rows,  on_damage,
						    m,	      .strings = strings };
	g_autoptr(GString) events = g_string_new(NULL);

	m->in = (struct input){ .events = events, .offset_ns = UINT64_MAX };
	for (int table = 0; table < TABLES; table++)
		m->in.numbers[table] = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	renumber(m, NODES, 0, 0);
	if (xp_segment_read(path, &visitor, NULL))
		m->failed = true;
	if (!m->in.is_rollup)
		end_segment(m);
	m->samples += m->in.read;
	/* If stacks seldom come twice, a rollup would save a reader little, and fill the memory. */
	m->failed |= m->in.stored != m->in.read || m->rows->len > m->samples / 2;
	for (int table = 0; table < TABLES; table++)
		g_array_unref(m->in.numbers[table]);
}

static GString *encode(struct merger *m)
{
	g_autoptr(GString) payload = g_string_new(NULL), body = g_string_new(NULL);
	GString *file = g_string_new(NULL);

	g_array_remove_index(m->tree.nodes, 0);
	m->tree.first_node = 1;
	xp_tree_part_put(payload, &m->tree);
	xp_chunk_put(body, payload);
	xp_rows_sort(m->rows);
	for (guint first = 0, count; first < m->rows->len; first += count, m->info.row_chunks++) {
		count = xp_rows_in_chunk(m->rows, first);
		xp_rows_put(g_string_truncate(payload, 0),
			    &g_array_index(m->rows, struct xp_row, first), count);
		xp_chunk_put(body, payload);
	}

	g_string_truncate(payload, 0);
	xp_entry_put(payload, &(struct xp_entry){ XP_ENTRY_ROLLUP, .rollup = m->info });
	g_string_append_len(payload, m->entries->str, (gssize)m->entries->len);
	g_string_append_len(payload, m->segments->str, (gssize)m->segments->len);
	xp_chunk_put_header(file, XP_FORMAT_VERSION);
	xp_chunk_put(file, payload);
	return g_string_append_len(file, body->str, (gssize)body->len);
}

static void free_bytes(void *bytes)
{
	g_string_free(bytes, TRUE);
}

/* The bytes of a rollup of these segments and lesser rollups, or NULL. */
static GString *merge(const GPtrArray *inputs, bool callers)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 16);
	g_autoptr(GString) entries = g_string_new(NULL), segments = g_string_new(NULL);
	g_autoptr(GString) events = g_string_new(NULL);
	g_autoptr(GArray) contexts = g_array_new(FALSE, TRUE, sizeof(bool));
	g_autoptr(GHashTable) seen = g_hash_table_new_full(
		(GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, free_bytes, NULL);
	g_autoptr(GArray) images = g_array_new(FALSE, TRUE, sizeof(bool));
	g_autoptr(GArray) nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(bool)), 1);
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct merger m = { .info.has_callers = callers,
			    .first_events = events,
			    .entries = entries,
			    .segments = segments,
			    .is_idle_context = contexts,
			    .seen = seen,
			    .is_jit_image = images,
			    .is_jit_node = nodes,
			    .rows = rows };
	GString *file;

	xp_tree_part_init(&m.tree);
	g_array_append_vals(m.tree.nodes, &(struct xp_node){ 0 }, 1);
	for (guint i = 0; i < inputs->len && !m.failed; i++)
		add_input(&m, inputs->pdata[i], strings);
	xp_interner_clear(&m.locations);
	xp_node_index_clear(&m.node_index);
	xp_row_set_clear(&m.row_set);
	file = m.failed ? NULL : encode(&m);
	xp_tree_part_clear(&m.tree);
	return file;
}

/* A file that is left in part is one that no reader uses. */
static void save(const char *segment, guint count, const GString *file)
{
	g_autofree char *path = xp_rollup_path(segment, count);
	struct stat dir;
	XP_AUTO_FD fd = stat(segment, &dir) ? -1 :
					      open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
						   dir.st_mode & 0640);

	if (fd >= 0 && xp_file_write_at(fd, file->str, file->len, 0))
		unlink(path);
}

/* With callers, unless a lesser rollup has had to do without. */
static GString *merge_last(const GPtrArray *segments, guint count)
{
	g_autoptr(GPtrArray) full = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) flat = g_ptr_array_new_with_free_func(g_free);
	GString *file = NULL;
	bool callers = true;

	for (guint i = segments->len - count; i < segments->len; i++) {
		g_ptr_array_add(full, g_strdup(segments->pdata[i]));
		g_ptr_array_add(flat, g_strdup(segments->pdata[i]));
	}
	xp_rollups_substitute(full, true, NULL, NULL);
	xp_rollups_substitute(flat, false, NULL, NULL);
	for (guint i = 0; i < flat->len; i++)
		callers &= g_ptr_array_find_with_equal_func(full, flat->pdata[i], g_str_equal,
							    NULL);
	if (callers)
		file = merge(full, true);
	return file ? file : merge(flat, false);
}

static bool is_worth_it(const struct xp_rollup_writer *writer, guint count)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	guint kept = writer->segments->len;
	struct xp_run_info first;

	/* Where old segments are being removed, it should outlast those of its own age. */
	return (writer->part < kept || 2 * count <= kept) &&
	       xp_segment_read_run(writer->segments->pdata[kept - count], strings, &first) &&
	       writer->samples - first.earlier_samples >= FEWEST_SAMPLES;
}

static void *write_all(void *user)
{
	struct xp_rollup_writer *writer = user;
	const GPtrArray *segments = writer->segments;

	for (guint count = 1;
	     count <= MIN(segments->len, XP_LARGEST_ROLLUP) && !((writer->part + 1) % count);
	     count *= XP_ROLLUP_FAN) {
		g_autoptr(GString) file = is_worth_it(writer, count) ? merge_last(segments, count) :
								       NULL;

		if (file)
			save(segments->pdata[segments->len - 1], count, file);
	}
	/* Pairs with the load in xp_rollup_writer_finish(). */
	atomic_store(&writer->done, true);
	return NULL;
}

void xp_rollup_writer_start(struct xp_rollup_writer *writer, int dir_fd, uint64_t part,
			    uint64_t samples)
{
	g_autofree char *session = g_strdup_printf("/proc/self/fd/%d/" XP_CURRENT, dir_fd);

	if (samples < FEWEST_SAMPLES)
		return;
	xp_rollup_writer_finish(writer, true);
	*writer = (struct xp_rollup_writer){ xp_layout_segments(session), part,
					     .samples = samples };
	if (writer->segments)
		writer->thread = g_thread_try_new("rollups", write_all, writer, NULL);
}

bool xp_rollup_writer_finish(struct xp_rollup_writer *writer, bool wait)
{
	if (!writer->segments || !(wait || atomic_load(&writer->done)))
		return false;
	if (writer->thread)
		g_thread_join(g_steal_pointer(&writer->thread));
	g_clear_pointer(&writer->segments, g_ptr_array_unref);
	return true;
}
