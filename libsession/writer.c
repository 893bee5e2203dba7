#include "libsession/writer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libsession/chunk.h"

enum {
	/* Keeps a payload far below XP_CHUNK_MAX_BYTES, and what one damaged byte costs small. */
	CHUNK_ENTRY_BYTES = 1 << 20,
	/* Room set aside in the tables file, so that a full disk can still be recorded there. */
	RESERVE_BYTES = 64 << 10,
	BLOCK_BYTES = 4096,
};

/* An append-only file. It is opened for each write: a segment may have thousands. */
struct log {
	char *name;
	off_t size;
	GString *unwritten; /* whole chunks */
};

struct xp_writer {
	int dir_fd;
	mode_t mode; /* of the files: whoever may read the directory */
	GString *entries;
	struct log *tables, *stacks;
	GHashTable *logs;	 /* by name; owns them all */
	GPtrArray *log_of_image; /* by image id */
	off_t reserved;
	uint64_t bytes;
	uint64_t stored[XP_MAX_EVENTS], dropped[XP_MAX_EVENTS], branches[XP_MAX_EVENTS];
	/* Drops, by whether the disk has their count. */
	uint64_t untold[XP_MAX_EVENTS], told[XP_MAX_EVENTS];
};

static void log_free(void *data)
{
	struct log *log = data;

	g_string_free(log->unwritten, TRUE);
	g_free(log->name);
	g_free(log);
}

static struct log *log_named(struct xp_writer *writer, const char *name)
{
	struct log *log = g_hash_table_lookup(writer->logs, name);

	if (!log) {
		log = g_new0(struct log, 1);
		log->name = g_strdup(name);
		log->unwritten = g_string_new(NULL);
		g_hash_table_insert(writer->logs, log->name, log);
	}
	return log;
}

static void log_add(struct log *log, const GString *payload)
{
	if (!log->size && !log->unwritten->len)
		xp_chunk_put_header(log->unwritten, XP_FORMAT_VERSION);
	xp_chunk_put(log->unwritten, payload);
}

static int log_open(const struct xp_writer *writer, const struct log *log)
{
	return openat(writer->dir_fd, log->name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
		      writer->mode);
}

static int log_write(struct xp_writer *writer, struct log *log, struct xp_error *err)
{
	XP_AUTO_FD fd = -1;
	int result;

	if (!log->unwritten->len)
		return 0;
	fd = log_open(writer, log);
	if (fd < 0)
		return xp_fail(err, -errno, "cannot write %s", log->name);
	result = xp_file_write_at(fd, log->unwritten->str, log->unwritten->len, log->size);
	if (result) {
		/* If this fails too, the next write covers the torn chunk. */
		if (ftruncate(fd, log->size))
			result = -errno;
		return xp_fail(err, result, "cannot write %s", log->name);
	}
	log->size += (off_t)log->unwritten->len;
	writer->bytes += log->unwritten->len;
	g_string_truncate(log->unwritten, 0);

	if (log == writer->tables && writer->reserved < log->size + RESERVE_BYTES / 2 &&
	    !fallocate(fd, FALLOC_FL_KEEP_SIZE, log->size, RESERVE_BYTES))
		writer->reserved = log->size + RESERVE_BYTES;
	return 0;
}

static void seal_entries(struct xp_writer *writer)
{
	if (writer->entries->len)
		log_add(writer->tables, writer->entries);
	g_string_truncate(writer->entries, 0);
}

int xp_writer_open(int dir_fd, const struct xp_run_info *run, const struct xp_event_info *events,
		   size_t event_count, struct xp_writer **result, struct xp_error *err)
{
	struct xp_writer *writer = g_new0(struct xp_writer, 1);
	struct stat dir;
	int status;

	writer->dir_fd = dir_fd;
	writer->mode = fstat(dir_fd, &dir) ? 0600 : dir.st_mode & 0640;
	writer->entries = g_string_new(NULL);
	writer->logs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, log_free);
	writer->log_of_image = g_ptr_array_new();
	writer->tables = log_named(writer, XP_TABLES_FILE);
	writer->stacks = log_named(writer, XP_STACKS_FILE);

	xp_writer_add(writer, &(struct xp_entry){ .tag = XP_ENTRY_RUN, .run = *run });
	for (size_t i = 0; i < event_count; i++)
		xp_writer_add(writer,
			      &(struct xp_entry){ .tag = XP_ENTRY_EVENT, .event = events[i] });
	seal_entries(writer);
	status = log_write(writer, writer->tables, err);
	if (status)
		xp_writer_close(writer);
	else
		*result = writer;
	return status;
}

static void name_sample_file(struct xp_writer *writer, const struct xp_image_info *image)
{
	g_autofree char *base = g_path_get_basename(image->path);
	const char *identity = image->identity && *image->identity ? image->identity : NULL;
	g_autofree char *name = NULL;

	g_strdelimit(base, "[]", ' ');
	g_strcanon(g_strstrip(base), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._", '_');
	if (*base == '.')
		*base = '_';
	name = g_strdup_printf("%.64s%s%.160s" XP_SAMPLES_SUFFIX, *base ? base : "_",
			       identity ? "-" : "", identity ? identity : "");
	if (image->id >= writer->log_of_image->len)
		g_ptr_array_set_size(writer->log_of_image, (int)image->id + 1);
	writer->log_of_image->pdata[image->id] = log_named(writer, name);
}

void xp_writer_add(struct xp_writer *writer, const struct xp_entry *entry)
{
	if (entry->tag == XP_ENTRY_IMAGE)
		name_sample_file(writer, &entry->image);
	xp_entry_put(writer->entries, entry);
	if (writer->entries->len > CHUNK_ENTRY_BYTES)
		seal_entries(writer);
}

void xp_writer_add_tree(struct xp_writer *writer, const struct xp_tree_part *part)
{
	g_autoptr(GString) payload = NULL;

	if (!part->nodes->len)
		return;
	payload = g_string_new(NULL);
	xp_tree_part_put(payload, part);
	log_add(writer->stacks, payload);
}

static int write_rows(struct xp_writer *writer, const struct xp_row *rows, size_t count,
		      struct xp_error *err)
{
	struct log *log = rows->branch ? log_named(writer, XP_BRANCHES_FILE) :
					 writer->log_of_image->pdata[rows->leaf.image];
	g_autoptr(GString) payload = g_string_sized_new(count * 16);
	int result;

	xp_rows_put(payload, rows, count);
	log_add(log, payload);
	result = log_write(writer, log, err);
	g_string_truncate(log->unwritten, 0);
	return result;
}

int xp_writer_flush(struct xp_writer *writer, GArray *rows, const struct xp_tally *tallies,
		    size_t event_count, const struct xp_progress *progress, struct xp_error *err)
{
	const struct xp_row *all;
	int result, last;

	seal_entries(writer);
	result = log_write(writer, writer->tables, err);
	if (!result)
		result = log_write(writer, writer->stacks, err);

	xp_rows_sort(rows);
	all = (const void *)rows->data;
	for (guint first = 0, next = 0; first < rows->len; first = next) {
		next += xp_rows_in_chunk(rows, first);
		if (!result)
			result = write_rows(writer, all + first, next - first, err);
		for (const struct xp_row *row = all + first; row < all + next; row++) {
			(result ? writer->dropped :
				  writer->stored)[row->event] += xp_row_samples(row);
			writer->branches[row->event] += row->branch && !result ? row->count : 0;
		}
	}

	for (size_t i = 0; i < event_count; i++) {
		struct xp_entry entry = { .tag = XP_ENTRY_TALLY, .tally = tallies[i] };

		entry.tally.event = i;
		entry.tally.stored = writer->stored[i];
		entry.tally.branches = writer->branches[i];
		entry.tally.dropped += writer->dropped[i];
		writer->untold[i] = entry.tally.dropped - writer->told[i];
		xp_writer_add(writer, &entry);
	}
	xp_writer_add(writer,
		      &(struct xp_entry){ .tag = XP_ENTRY_PROGRESS, .progress = *progress });
	seal_entries(writer);
	last = log_write(writer, writer->tables, result ? NULL : err);
	for (size_t i = 0; i < event_count && !last; i++) {
		writer->told[i] += writer->untold[i];
		writer->untold[i] = 0;
	}
	return result ? result : last;
}

uint64_t xp_writer_bytes(const struct xp_writer *writer)
{
	return writer->bytes;
}

uint64_t xp_writer_footprint(const struct xp_writer *writer)
{
	return writer->bytes + RESERVE_BYTES +
	       (uint64_t)BLOCK_BYTES * (g_hash_table_size(writer->logs) + 1);
}

uint64_t xp_writer_untold(const struct xp_writer *writer, size_t event)
{
	return writer->untold[event];
}

static uint64_t over_events(const uint64_t *counts)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < XP_MAX_EVENTS; i++)
		sum += counts[i];
	return sum;
}

uint64_t xp_writer_stored(const struct xp_writer *writer)
{
	return over_events(writer->stored);
}

uint64_t xp_writer_dropped(const struct xp_writer *writer)
{
	return over_events(writer->dropped);
}

void xp_writer_close(struct xp_writer *writer)
{
	if (!writer)
		return;
	if (writer->reserved) {
		XP_AUTO_FD fd = log_open(writer, writer->tables);

		/* Gives the reserve back; a failure only wastes it. */
		if (fd >= 0 && !ftruncate(fd, writer->tables->size))
			writer->reserved = 0;
	}
	xp_close(&writer->dir_fd);
	g_string_free(writer->entries, TRUE);
	g_ptr_array_unref(writer->log_of_image);
	g_hash_table_unref(writer->logs);
	g_free(writer);
}

int xp_tables_append(int dir_fd, const struct xp_entry *entry)
{
	g_autoptr(GString) chunk = g_string_new(NULL);
	XP_AUTO_FD fd = openat(dir_fd, XP_TABLES_FILE, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);

	xp_chunk_put_entry(chunk, entry);
	return xp_file_write_at(fd, chunk->str, chunk->len, lseek(fd, 0, SEEK_END));
}
