#include "libsession/summarizer.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libsession/chunk.h"
#include "libsession/coverage.h"
#include "libsession/layout.h"
#include "libsession/node_index.h"
#include "libsession/reader.h"
#include "libsession/row_set.h"
#include "libsession/summary.h"

enum {
	FEWEST_SAMPLES = 1 << 20, /* a reader gets through so many in a tenth of a second */
	/* These bound the memory. */
	MOST_ITEMS = 1 << 20,
	MOST_ENTRY_BYTES = 16 << 20,
};

/* A reader scales all of a summary's weights alike, for the time that a counter was shared. */
#define SCALES_APART 0.01

/* The kinds of things that each segment numbers for itself. */
enum table {
	EVENTS,
	IMAGES,
	CONTEXTS,
	LOCATIONS,
	NODES,
	TABLES
};

/* The segment or summary being read. */
struct input {
	guint index;
	struct xp_run_info run;
	struct xp_tally tallies[XP_MAX_EVENTS];
	struct xp_progress progress;
	uint64_t until_unix_ns, samples;
	GArray *numbers[TABLES]; /* uint32_t: the summary's number for each of its own, plus 1 */
};

struct summarizer {
	struct input in;
	bool failed;

	struct xp_run_info run;
	struct xp_summary_info info;
	struct xp_tally tallies[XP_MAX_EVENTS];
	struct xp_progress progress;
	uint64_t samples;

	GString *entries;
	GHashTable *seen; /* the bytes of an entry without its id, to that id plus 1 */
	uint32_t counts[TABLES];
	GArray *is_jit_image, *is_jit_node; /* bool; a node is if any frame up from it is */
	struct xp_tree_part tree;	    /* with its root */
	struct xp_interner locations;
	struct xp_node_index node_index;
	GArray *rows;
	struct xp_row_set row_set;
};

static void renumber(struct summarizer *s, enum table table, uint64_t own, uint32_t number)
{
	GArray *numbers = s->in.numbers[table];

	g_array_set_size(numbers, MAX(numbers->len, (guint)own + 1));
	g_array_index(numbers, uint32_t, own) = number + 1;
}

/* A number that was never defined means damage, which only the segment itself can tell of. */
static uint32_t number_of(struct summarizer *s, enum table table, uint64_t own)
{
	const GArray *numbers = s->in.numbers[table];
	uint32_t number = own < numbers->len ? g_array_index(numbers, uint32_t, own) : 0;

	s->failed |= !number;
	return number ? number - 1 : 0;
}

/* Keeps an entry unless its like is there. Entries that differ in `apart` are never alike. */
static void keep(struct summarizer *s, struct xp_entry *entry, enum table table, uint64_t *id,
		 guint apart)
{
	GString *bytes = g_string_new_len((const char *)&apart, sizeof(apart));
	uint64_t own = id ? *id : 0;
	guint number;

	if (id)
		*id = 0;
	xp_entry_put(bytes, entry);
	number = GPOINTER_TO_UINT(g_hash_table_lookup(s->seen, bytes));
	if (number) {
		g_string_free(bytes, TRUE);
	} else {
		number = id ? ++s->counts[table] : 1;
		if (id)
			*id = number - 1;
		g_hash_table_insert(s->seen, bytes, GUINT_TO_POINTER(number));
		xp_entry_put(s->entries, entry);
	}
	if (id)
		renumber(s, table, own, number - 1);
	s->failed |= s->entries->len > MOST_ENTRY_BYTES || s->counts[EVENTS] > XP_MAX_EVENTS;
}

static void keep_image(struct summarizer *s, struct xp_entry *entry)
{
	bool is_jit = xp_is_jit_image(&entry->image);

	keep(s, entry, IMAGES, &entry->image.id,
	     xp_image_holds_for_one_segment(&entry->image) ? s->in.index + 1 : 0);
	if (s->counts[IMAGES] > s->is_jit_image->len)
		g_array_append_val(s->is_jit_image, is_jit);
}

static void on_entry(void *user, const struct xp_entry *stored)
{
	struct summarizer *s = user;
	struct xp_entry entry = *stored;

	if (s->failed)
		return;
	switch (entry.tag) {
	case XP_ENTRY_RUN:
		s->in.run = entry.run;
		s->run = s->in.index ? s->run : entry.run;
		break;
	case XP_ENTRY_SUMMARY:
		s->in.until_unix_ns = entry.summary.until_unix_ns;
		break;
	case XP_ENTRY_TALLY:
		s->in.tallies[entry.tally.event] = entry.tally;
		break;
	case XP_ENTRY_PROGRESS:
		s->in.progress = entry.progress;
		break;
	case XP_ENTRY_EVENT:
		keep(s, &entry, EVENTS, &entry.event.id, 0);
		break;
	case XP_ENTRY_IMAGE:
		keep_image(s, &entry);
		break;
	case XP_ENTRY_CONTEXT:
		entry.context = xp_context_without_task(&entry.context);
		keep(s, &entry, CONTEXTS, &entry.context.id, 0);
		break;
	case XP_ENTRY_SYMBOL:
		entry.symbol.image = number_of(s, IMAGES, entry.symbol.image);
		keep(s, &entry, TABLES, NULL, 0);
		break;
	default:
		keep(s, &entry, TABLES, NULL, 0);
	}
}

static void add_node(struct summarizer *s, uint32_t own, struct xp_node node)
{
	uint32_t number = xp_node_index_find(&s->node_index, s->tree.nodes, node);
	uint32_t image = g_array_index(s->tree.locations, struct xp_location, node.location).image;
	bool is_jit = g_array_index(s->is_jit_node, bool, node.parent) ||
		      g_array_index(s->is_jit_image, bool, image);

	if (number == s->is_jit_node->len)
		g_array_append_val(s->is_jit_node, is_jit);
	renumber(s, NODES, own, number);
	s->failed |= number >= MOST_ITEMS;
}

static void on_tree(void *user, const struct xp_tree_part *part)
{
	struct summarizer *s = user;

	for (guint i = 0; i < part->locations->len && !s->failed; i++) {
		struct xp_location location = g_array_index(part->locations, struct xp_location, i);
		uint32_t number;

		location.image = number_of(s, IMAGES, location.image);
		number = xp_intern(&s->locations, location.offset, location.image);
		if (number == s->tree.locations->len)
			g_array_append_val(s->tree.locations, location);
		renumber(s, LOCATIONS, part->first_location + i, number);
	}
	for (guint i = 0; i < part->nodes->len && !s->failed; i++) {
		const struct xp_node *own = &g_array_index(part->nodes, struct xp_node, i);
		struct xp_node node = { number_of(s, NODES, own->parent),
					number_of(s, LOCATIONS, own->location) };

		if (!s->failed)
			add_node(s, part->first_node + i, node);
	}
}

/* The name of JIT code depends on its time, so such a row keeps that, on the summary's slices. */
static void keep_time(struct summarizer *s, const struct xp_row *own, struct xp_row *row)
{
	uint64_t shift_ns = s->in.run.offset_ns - s->run.offset_ns;
	uint64_t end = own->slice + shift_ns / s->run.slice_ns;
	bool straddles = shift_ns % s->run.slice_ns;

	row->slice = (uint32_t)end + straddles;
	row->length = own->length + straddles;
	s->failed |= end >= UINT32_MAX - 1;
}

static void on_rows(void *user, const struct xp_row *rows, size_t count)
{
	struct summarizer *s = user;

	for (const struct xp_row *own = rows; own < rows + count && !s->failed; own++) {
		struct xp_row row = *own;

		row.leaf.image = number_of(s, IMAGES, own->leaf.image);
		row.event = number_of(s, EVENTS, own->event);
		row.context = number_of(s, CONTEXTS, own->context);
		row.caller = number_of(s, NODES, own->caller);
		row.slice = row.length = row.cpu = 0;
		if (!s->failed && (g_array_index(s->is_jit_image, bool, row.leaf.image) ||
				   g_array_index(s->is_jit_node, bool, row.caller)))
			keep_time(s, own, &row);
		xp_row_set_add(&s->row_set, s->rows, &row);
		s->in.samples += row.count;
		s->failed |= s->rows->len > MOST_ITEMS;
	}
}

static void on_damage(void *user, const char *message)
{
	(void)message;
	((struct summarizer *)user)->failed = true;
}

static void add_figures(struct summarizer *s)
{
	const struct input *in = &s->in;
	uint64_t stored = 0;

	for (guint own = 0; own < in->numbers[EVENTS]->len && !s->failed; own++) {
		struct xp_tally part = in->tallies[own];
		struct xp_tally *sum = &s->tallies[number_of(s, EVENTS, own)];

		s->failed |= sum->stored && part.stored &&
			     fabs(xp_tally_scale(&part) / xp_tally_scale(sum) - 1) > SCALES_APART;
		part.enabled_ns = part.enabled_ns ? part.enabled_ns : part.running_ns;
		xp_tally_add(sum, &part, 1);
		stored += part.stored;
	}
	xp_progress_add(&s->progress, &in->progress, 1);
	s->samples += stored;
	s->info.until_unix_ns = MAX(MAX(s->info.until_unix_ns, in->until_unix_ns),
				    MAX(in->run.started_unix_ns + in->progress.elapsed_ns,
					s->run.started_unix_ns + s->progress.elapsed_ns));
	/* If stacks seldom come twice, a summary saves a reader little, and takes much room. */
	s->failed |= stored != in->samples || in->progress.state != XP_SEGMENT_CLOSED ||
		     in->run.started_unix_ns < s->run.started_unix_ns ||
		     s->rows->len > s->samples / 2;
}

static void add_input(struct summarizer *s, guint index, const char *path, GStringChunk *strings)
{
	const struct xp_segment_visitor visitor = { on_entry, on_tree, on_rows, on_damage,
						    s,	      strings, false };

	s->in = (struct input){ .index = index };
	for (int table = 0; table < TABLES; table++)
		s->in.numbers[table] = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	renumber(s, NODES, 0, 0);
	if (xp_segment_read(path, &visitor, NULL))
		s->failed = true;
	add_figures(s);
	for (int table = 0; table < TABLES; table++)
		g_array_unref(s->in.numbers[table]);
}

static GString *encode(struct summarizer *s)
{
	g_autoptr(GString) payload = g_string_new(NULL), body = g_string_new(NULL);
	GString *file = g_string_new(NULL);
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	g_array_remove_index(s->tree.nodes, 0);
	s->tree.first_node = 1;
	xp_tree_part_put(payload, &s->tree);
	xp_chunk_put(body, zstd, payload);
	xp_rows_sort(s->rows);
	for (guint first = 0, count; first < s->rows->len; first += count, s->info.row_chunks++) {
		count = xp_rows_in_chunk(s->rows, first);
		xp_rows_put(g_string_truncate(payload, 0),
			    &g_array_index(s->rows, struct xp_row, first), count);
		xp_chunk_put(body, zstd, payload);
	}

	g_string_truncate(payload, 0);
	xp_entry_put(payload, &(struct xp_entry){ XP_ENTRY_RUN, .run = s->run });
	xp_entry_put(payload, &(struct xp_entry){ XP_ENTRY_SUMMARY, .summary = s->info });
	g_string_append_len(payload, s->entries->str, (gssize)s->entries->len);
	for (uint32_t id = 0; id < s->counts[EVENTS]; id++) {
		s->tallies[id].event = id;
		xp_entry_put(payload,
			     &(struct xp_entry){ XP_ENTRY_TALLY, .tally = s->tallies[id] });
	}
	s->progress.state = XP_SEGMENT_CLOSED;
	xp_entry_put(payload, &(struct xp_entry){ XP_ENTRY_PROGRESS, .progress = s->progress });
	xp_chunk_put_header(file, XP_FORMAT_VERSION);
	xp_chunk_put(file, zstd, payload);
	ZSTD_freeCCtx(zstd);
	return g_string_append_len(file, body->str, (gssize)body->len);
}

static void free_bytes(void *bytes)
{
	g_string_free(bytes, TRUE);
}

/* The bytes of a summary of these segments and lesser summaries, or NULL. */
static GString *summarize(const GPtrArray *inputs)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 16);
	g_autoptr(GString) entries = g_string_new(NULL);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(
		(GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, free_bytes, NULL);
	g_autoptr(GArray) images = g_array_new(FALSE, TRUE, sizeof(bool));
	g_autoptr(GArray) nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(bool)), 1);
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct summarizer s = { .entries = entries,
				.seen = seen,
				.is_jit_image = images,
				.is_jit_node = nodes,
				.rows = rows };
	GString *file;

	xp_tree_part_init(&s.tree);
	g_array_append_vals(s.tree.nodes, &(struct xp_node){ 0 }, 1);
	for (guint i = 0; i < inputs->len && !s.failed; i++)
		add_input(&s, i, inputs->pdata[i], strings);
	xp_interner_clear(&s.locations);
	xp_node_index_clear(&s.node_index);
	xp_row_set_clear(&s.row_set);
	file = s.failed ? NULL : encode(&s);
	xp_tree_part_clear(&s.tree);
	return file;
}

/* A file that is left in part is one that no reader uses. */
static void save(const char *segment, guint count, const GString *file)
{
	g_autofree char *path = xp_summary_path(segment, count);
	struct stat dir;
	XP_AUTO_FD fd = stat(segment, &dir) ? -1 :
					      open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
						   dir.st_mode & 0640);

	if (fd >= 0 && xp_file_write_at(fd, file->str, file->len, 0))
		unlink(path);
}

/* Whether the last `count` are one recording's, without a gap, and have many samples. */
static bool are_worth_it(const GPtrArray *segments, guint count, const struct xp_run_info *last,
			 uint64_t all_samples)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	struct xp_run_info first;

	return xp_segment_read_run(segments->pdata[segments->len - count], strings, &first) &&
	       first.part + count == last->part + 1 && first.slice_ns &&
	       all_samples - first.earlier_samples >= FEWEST_SAMPLES;
}

void xp_summaries_write(int dir_fd, const struct xp_run_info *run, uint64_t all_samples)
{
	g_autofree char *session = g_strdup_printf("/proc/self/fd/%d/" XP_CURRENT, dir_fd);
	g_autoptr(GPtrArray) segments = xp_layout_segments(session);

	for (guint count = XP_SUMMARY_FAN;
	     segments && count <= MIN(segments->len, XP_LARGEST_SUMMARY) &&
	     !((run->part + 1) % count);
	     count *= XP_SUMMARY_FAN) {
		g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(GString) file = NULL;

		if (!are_worth_it(segments, count, run, all_samples))
			continue;
		for (guint i = segments->len - count; i < segments->len; i++)
			g_ptr_array_add(inputs, g_strdup(segments->pdata[i]));
		xp_summaries_substitute(inputs, NULL, NULL);
		file = summarize(inputs);
		if (file)
			save(segments->pdata[segments->len - 1], count, file);
	}
}
