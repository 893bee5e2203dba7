#include "libsession/segment_filter.h"

#include "libsession/reader.h"
#include "libsession/writer.h"

struct copy {
	const struct xp_segment_filter *filter;
	struct xp_writer *writer;
	GHashTable *images; /* the ids that have an entry */
	GArray *rows;
	struct xp_tally tallies[XP_MAX_EVENTS];
	size_t event_count;
	struct xp_progress progress;
};

static void on_entry(void *user, const struct xp_entry *entry)
{
	struct copy *copy = user;
	bool kept = copy->filter->keeps_entry(copy->filter->user, entry);

	if (entry->tag == XP_ENTRY_IMAGE)
		g_hash_table_add(copy->images, GSIZE_TO_POINTER(entry->image.id));
	if (entry->tag == XP_ENTRY_EVENT)
		copy->event_count = MAX(copy->event_count, entry->event.id + 1);
	if (entry->tag == XP_ENTRY_TALLY)
		copy->tallies[entry->tally.event] = entry->tally;
	else if (entry->tag == XP_ENTRY_PROGRESS)
		copy->progress = entry->progress;
	else if (entry->tag != XP_ENTRY_RUN && (kept || entry->tag != XP_ENTRY_CONTEXT))
		xp_writer_add(copy->writer, entry);
}

static void on_tree(void *user, const struct xp_tree_part *part)
{
	xp_writer_add_tree(((struct copy *)user)->writer, part);
}

static void on_rows(void *user, const struct xp_row *rows, size_t count)
{
	struct copy *copy = user;

	for (size_t i = 0; i < count; i++)
		if (g_hash_table_contains(copy->images, GUINT_TO_POINTER(rows[i].leaf.image)) &&
		    copy->filter->keeps_row(copy->filter->user, &rows[i]))
			g_array_append_val(copy->rows, rows[i]);
}

int xp_segment_filter_copy(const char *path, bool live, const struct xp_segment_filter *filter,
			   int dir_fd, struct xp_error *err)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 16);
	g_autoptr(GHashTable) images = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct copy copy = { .filter = filter, .images = images, .rows = rows };
	const struct xp_segment_visitor visitor = { .entry = on_entry,
						    .tree = on_tree,
						    .rows = on_rows,
						    .user = &copy,
						    .strings = strings,
						    .branches = true,
						    .live = live };
	struct xp_run_info run = { 0 };
	int result;

	xp_segment_read_run(path, strings, &run);
	result = xp_writer_open(dir_fd, &run, NULL, 0, &copy.writer, err);
	if (!result)
		result = xp_segment_read(path, &visitor, err);
	if (live)
		copy.progress.state = XP_SEGMENT_CLOSED;
	if (!result)
		result = xp_writer_flush(copy.writer, rows, copy.tallies, copy.event_count,
					 &copy.progress, err);
	xp_writer_close(copy.writer);
	return result;
}
