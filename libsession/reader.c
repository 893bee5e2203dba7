#include "libsession/reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libsession/chunk.h"

struct reading {
	const char *path;
	const struct xp_segment_visitor *visitor;
	int dir_fd;
	uint32_t version; /* of the last file whose header was intact */
	GArray *rows;
	struct xp_tree_part part;
	GArray *depths; /* uint16_t, by node */
	bool too_deep;
	guint chunks; /* of a rollup: those so far */
	struct xp_error *err;
};

/* False if the payload is malformed. */
typedef bool payload_reader(struct reading *reading, struct xp_cursor *payload);

static bool id_fits(const struct xp_entry *entry)
{
	switch (entry->tag) {
	case XP_ENTRY_EVENT:
		return entry->event.id < XP_MAX_EVENTS;
	case XP_ENTRY_TALLY:
		return entry->tally.event < XP_MAX_EVENTS;
	case XP_ENTRY_IMAGE:
		return entry->image.id < XP_MAX_IMAGES;
	case XP_ENTRY_SYMBOL:
		return entry->symbol.image < XP_MAX_IMAGES;
	case XP_ENTRY_CONTEXT:
		return entry->context.id < XP_MAX_CONTEXTS;
	default:
		return true;
	}
}

static bool read_entries(struct reading *reading, struct xp_cursor *payload)
{
	const struct xp_segment_visitor *visitor = reading->visitor;
	struct xp_entry entry;

	while (xp_entry_next(payload, visitor->strings, &entry)) {
		if (!id_fits(&entry))
			return false;
		visitor->entry(visitor->user, &entry);
	}
	return !payload->failed;
}

/* Readers walk each stack to its root, and millions of callers compress to a few bytes. */
static bool has_modest_depth(const struct xp_tree_part *part, GArray *depths)
{
	const struct xp_node *nodes = (const void *)part->nodes->data;
	uint16_t *depth;

	g_array_set_size(depths, MAX(depths->len, part->first_node + part->nodes->len));
	depth = (void *)depths->data;
	for (guint i = 0; i < part->nodes->len; i++) {
		uint16_t *own = &depth[part->first_node + i];

		if (depth[nodes[i].parent] == XP_MAX_CALLERS)
			return false;
		/* A number that comes twice may keep its first meaning. */
		*own = MAX(*own, depth[nodes[i].parent] + 1);
	}
	return true;
}

static bool read_tree(struct reading *reading, struct xp_cursor *payload)
{
	if (!xp_tree_part_get(payload, reading->version, &reading->part))
		return false;
	if (has_modest_depth(&reading->part, reading->depths))
		reading->visitor->tree(reading->visitor->user, &reading->part);
	else
		reading->too_deep = true;
	return true;
}

static bool read_rows(struct reading *reading, struct xp_cursor *payload)
{
	if (!xp_rows_get(payload, reading->version, reading->rows))
		return false;
	reading->visitor->rows(reading->visitor->user, (const void *)reading->rows->data,
			       reading->rows->len);
	return true;
}

static bool read_rollup_part(struct reading *reading, struct xp_cursor *payload)
{
	guint chunk = reading->chunks++;

	if (chunk == 0)
		return read_entries(reading, payload);
	if (chunk == 1)
		return !reading->visitor->tree || read_tree(reading, payload);
	return !reading->visitor->rows || read_rows(reading, payload);
}

static void warn(const struct reading *reading, const char *name, const char *what)
{
	g_autofree char *message = g_strdup_printf("%s/%s: %s", reading->path, name, what);

	if (reading->visitor->warn)
		reading->visitor->warn(reading->visitor->user, message);
}

/* -errno if the file is not there. */
static off_t size_of(const struct reading *reading, const char *name)
{
	struct stat status;

	return fstatat(reading->dir_fd, name, &status, 0) ? -errno : status.st_size;
}

/* Reads up to `size` bytes; a mapping would fault when a failed write is cut off again. */
static ssize_t load(const struct reading *reading, const char *name, off_t size, char **data)
{
	XP_AUTO_FD fd = xp_file_open_regular(reading->dir_fd, name);
	ssize_t done = 0, got = 1;

	if (fd < 0 || size < 0)
		return fd < 0 ? fd : (ssize_t)size;
	*data = g_try_malloc((size_t)size + 1);
	if (!*data)
		return -ENOMEM;
	while (done < size && (got = read(fd, *data + done, (size_t)(size - done))) > 0)
		done += got;
	return got < 0 ? -errno : done;
}

static int read_file(struct reading *reading, const char *name, off_t size, payload_reader *take)
{
	g_autofree char *data = NULL;
	ssize_t length = load(reading, name, size, &data);
	struct xp_chunk_reader chunks;
	struct xp_cursor payload;

	if (length < 0) {
		warn(reading, name, g_strerror((int)-length));
		return 0;
	}
	xp_chunk_reader_init(&chunks, data, (size_t)length);
	if (chunks.version > XP_FORMAT_VERSION)
		return xp_refuse(
			reading->err, -EPROTONOSUPPORT,
			"%s/%s has format version %u, and this xprof reads up to version %d; "
			"use a newer xprof",
			reading->path, name, chunks.version, XP_FORMAT_VERSION);
	if (chunks.version)
		reading->version = chunks.version;
	while (xp_chunk_next(&chunks, &payload))
		chunks.damaged += !take(reading, &payload);
	if (take == read_tree && reading->too_deep)
		warn(reading, name, "a stack has more than 32,768 callers; its chunk was left out");
	else if (chunks.damaged)
		warn(reading, name, "damaged; only its intact parts were read");
	else if (chunks.torn && !reading->visitor->live)
		warn(reading, name, "truncated; only its intact parts were read");
	xp_chunk_reader_clear(&chunks);
	return 0;
}

static int read_files(struct reading *reading, const GPtrArray *names)
{
	g_autofree off_t *sizes = g_new(off_t, names->len);
	off_t stacks_size;
	int result;

	/* The reverse of the writer's order: every row then finds the tables that it uses. */
	for (guint i = 0; i < names->len; i++)
		sizes[i] = size_of(reading, names->pdata[i]);
	stacks_size = size_of(reading, XP_STACKS_FILE);
	result = read_file(reading, XP_TABLES_FILE, size_of(reading, XP_TABLES_FILE), read_entries);

	/* A segment in which no sample has a caller has no stacks file. */
	if (!result && reading->visitor->tree && stacks_size != -ENOENT)
		result = read_file(reading, XP_STACKS_FILE, stacks_size, read_tree);
	for (guint i = 0; i < names->len && !result && reading->visitor->rows; i++)
		if (g_str_has_suffix(names->pdata[i], XP_SAMPLES_SUFFIX) ||
		    (reading->visitor->branches && !strcmp(names->pdata[i], XP_BRANCHES_FILE)))
			result = read_file(reading, names->pdata[i], sizes[i], read_rows);
	return result;
}

int xp_segment_read(const char *path, const struct xp_segment_visitor *visitor,
		    struct xp_error *err)
{
	bool is_rollup = g_str_has_suffix(path, XP_ROLLUP_SUFFIX);
	g_autofree char *dir = is_rollup ? g_path_get_dirname(path) : g_strdup(path);
	g_autofree char *file = g_path_get_basename(path);
	XP_AUTO_FD dir_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(GPtrArray) names = dir_fd < 0 ? NULL : xp_file_list(dir_fd, ".");
	struct reading reading = { .path = dir,
				   .visitor = visitor,
				   .dir_fd = dir_fd,
				   .version = XP_FORMAT_VERSION,
				   .err = err };
	int result;

	if (!names)
		return xp_fail(err, -errno, "cannot read %s", path);
	reading.rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	reading.depths = g_array_new(FALSE, TRUE, sizeof(uint16_t));
	xp_tree_part_init(&reading.part);
	result = is_rollup ? read_file(&reading, file, size_of(&reading, file), read_rollup_part) :
			     read_files(&reading, names);
	xp_tree_part_clear(&reading.part);
	g_array_unref(reading.depths);
	g_array_unref(reading.rows);
	return result;
}

bool xp_rollup_check(const char *path, struct xp_rollup_info *info)
{
	const struct reading reading = { .dir_fd = AT_FDCWD };
	g_autofree char *data = NULL;
	ssize_t length = load(&reading, path, size_of(&reading, path), &data);
	g_autoptr(GStringChunk) strings = NULL;
	struct xp_entry first = { 0 };
	struct xp_chunk_reader chunks;
	struct xp_cursor payload;
	uint64_t count = 0;

	if (length < 0)
		return false;
	strings = g_string_chunk_new(1 << 10);
	xp_chunk_reader_init(&chunks, data, (size_t)length);
	for (; xp_chunk_next(&chunks, &payload); count++)
		if (!count)
			xp_entry_next(&payload, strings, &first);
	xp_chunk_reader_clear(&chunks);
	*info = first.rollup;
	return chunks.version == XP_FORMAT_VERSION && !chunks.damaged && !chunks.torn &&
	       first.tag == XP_ENTRY_ROLLUP && count == 2 + info->row_chunks;
}

bool xp_segment_read_run(const char *path, GStringChunk *strings, struct xp_run_info *run)
{
	g_autofree char *tables = g_build_filename(path, XP_TABLES_FILE, NULL);
	XP_AUTO_FD fd = xp_file_open_regular(AT_FDCWD, tables);
	struct xp_entry first;

	/* A command line can be long. */
	if (!xp_chunk_first_entry(fd, 4 << 10, XP_ENTRY_RUN, strings, &first) &&
	    !xp_chunk_first_entry(fd, 4 << 20, XP_ENTRY_RUN, strings, &first))
		return false;
	*run = first.run;
	return true;
}

static void keep_progress(void *progress, const struct xp_entry *entry)
{
	if (entry->tag == XP_ENTRY_PROGRESS)
		*(struct xp_progress *)progress = entry->progress;
}

struct xp_progress xp_segment_read_progress(const char *path)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 12);
	struct xp_progress progress = { 0 };

	xp_segment_read(path,
			&(struct xp_segment_visitor){
				.entry = keep_progress, .user = &progress, .strings = strings },
			NULL);
	return progress;
}

static void keep_identity(void *identities, const struct xp_entry *entry)
{
	if (entry->tag == XP_ENTRY_IMAGE && *entry->image.identity)
		g_ptr_array_add(identities, g_strdup(entry->image.identity));
}

GPtrArray *xp_tables_read_identities(int dir_fd, const char *path)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 12);
	GPtrArray *identities = g_ptr_array_new_with_free_func(g_free);
	const struct xp_segment_visitor visitor = { keep_identity, .user = identities,
						    .strings = strings };
	struct reading reading = { "", &visitor, dir_fd, .err = NULL };

	read_file(&reading, path, size_of(&reading, path), read_entries);
	return identities;
}
