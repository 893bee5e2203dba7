#include "daemon/stack/runtime/jit/reader.h"

#include <unistd.h>

#include "libbase/io_job.h"

enum {
	WINDOW_BYTES = 1 << 17, /* no line, or name in a record, is longer */
	BLOCK_BYTES = 512,	/* a buffer is flushed in multiples of this */
};

/* Reads bytes that were left in the file. They count only if it still ends as it did. */
struct fetch {
	struct xp_io_job job;
	int fd;
	uint64_t start, end;
	guint size, checksum;
	bool intact;
	guint8 bytes[];
};

struct xp_jit_reader {
	int fd;
	struct fetch *fetch; /* one that has not returned, or NULL */
	bool timed, broken;
	bool buffered;	 /* it has been seen to end inside a line, or to be written anew */
	GArray *updates; /* struct xp_jit_update, from the first that is not wholly read */
	struct xp_jit_update latest; /* the one that was last read; it owns nothing */
	uint64_t at;		     /* of the next line or record */
	GByteArray *rest;	     /* what has been read from there on */
	uint64_t read_ns;	     /* when the last one was announced, at the earliest */
	xp_announcement_sink *sink;
	void *user;
};

struct xp_jit_reader *xp_jit_reader_new(xp_announcement_sink *sink, void *user)
{
	struct xp_jit_reader *reader = g_new(struct xp_jit_reader, 1);

	*reader = (struct xp_jit_reader){ .fd = -1, .sink = sink, .user = user };
	reader->rest = g_byte_array_new();
	reader->updates = g_array_new(FALSE, FALSE, sizeof(struct xp_jit_update));
	g_array_set_clear_func(reader->updates, xp_jit_update_clear);
	return reader;
}

void xp_jit_reader_free(struct xp_jit_reader *reader)
{
	if (!reader)
		return;
	xp_io_job_free((struct xp_io_job *)reader->fetch);
	xp_io_close(&reader->fd);
	g_array_unref(reader->updates);
	g_byte_array_unref(reader->rest);
	g_free(reader);
}

static struct xp_jit_update *update_at(const struct xp_jit_reader *reader, guint index)
{
	return &g_array_index(reader->updates, struct xp_jit_update, index);
}

void xp_jit_reader_add_update(struct xp_jit_reader *reader, struct xp_jit_update *update)
{
	if (update->ended)
		return;
	g_array_append_val(reader->updates, *update);
	*update = (struct xp_jit_update){ .fd = -1 };
}

void xp_jit_reader_merge_updates(struct xp_jit_reader *reader)
{
	struct xp_jit_update *first, *last;
	guint start = reader->updates->len;

	if (!start)
		return;
	last = update_at(reader, --start);
	for (; start && update_at(reader, start)->fd < 0; start--)
		last->doubtful |= update_at(reader, start - 1)->doubtful;
	first = update_at(reader, start);
	g_clear_pointer(&last->bytes, g_free);
	if (first != last) {
		last->after_ns = first->after_ns;
		last->from = first->from;
		last->fd = first->fd;
		first->fd = -1;
	}
	g_array_remove_range(reader->updates, 0, reader->updates->len - 1);
}

static int64_t decode(struct xp_jit_reader *reader, const char *bytes, size_t size,
		      struct xp_announcement *code)
{
	*code = (struct xp_announcement){ 0 };
	if (!reader->latest.is_dump)
		return xp_perf_map_line(bytes, size, code);
	return reader->at ? xp_dump_record(bytes, size, code) :
			    xp_dump_header(bytes, size, &reader->timed);
}

/* What waited in a buffer, or for a snapshot, may be as old as the write before. */
static uint64_t earliest(const struct xp_jit_reader *reader, uint64_t written_ns)
{
	return reader->buffered || reader->latest.is_dump ? MIN(written_ns, reader->read_ns) :
							    written_ns;
}

static bool has_times(const struct xp_jit_reader *reader)
{
	return reader->latest.is_dump && reader->timed && !reader->latest.other_clock;
}

/* For the announcement that ends at reader->at. */
static bool pass_on(struct xp_jit_reader *reader, const struct xp_announcement *code)
{
	const struct xp_jit_update *update = &reader->latest;
	uint64_t written_ns = reader->at == update->size ? update->last_ns : update->after_ns;
	struct xp_jit_info when = { .after_ns = earliest(reader, written_ns),
				    .by_ns = update->by_ns,
				    .flags = update->doubtful ? XP_JIT_DOUBTFUL : 0 };

	if (!code->size)
		return true;
	if (has_times(reader) && code->time_ns && code->time_ns <= when.by_ns)
		reader->read_ns = when.after_ns = when.by_ns = code->time_ns;
	return reader->sink(reader->user, code, &when);
}

static void decode_rest(struct xp_jit_reader *reader)
{
	GByteArray *rest = reader->rest;
	uint64_t used = 0;
	int64_t length = 0;

	while (!reader->broken && used < rest->len) {
		struct xp_announcement code;

		length = decode(reader, (const char *)rest->data + used, rest->len - used, &code);
		if (length <= 0)
			break;
		used += (uint64_t)length;
		reader->at += (uint64_t)length;
		reader->broken = !pass_on(reader, &code);
	}
	g_byte_array_remove_range(rest, 0, (guint)MIN(used, rest->len));
	reader->broken |= length < 0 || rest->len >= WINDOW_BYTES;
}

static void read_bytes(void *job)
{
	struct fetch *fetch = job;

	fetch->intact = pread(fetch->fd, fetch->bytes, fetch->size, (off_t)fetch->start) ==
				(ssize_t)fetch->size &&
			xp_jit_checksum(fetch->fd, fetch->end, NULL) == fetch->checksum;
}

/* Adds to `rest`. Returns false if the file system has not answered yet. */
static bool fetch_rest(struct xp_jit_reader *reader, const struct xp_jit_update *update,
		       uint64_t start, guint size)
{
	if (update->bytes && start >= update->from)
		return g_byte_array_append(reader->rest,
					   (guint8 *)update->bytes + (start - update->from), size);
	if (!reader->fetch) {
		reader->fetch = g_malloc(sizeof(struct fetch) + size);
		*reader->fetch = (struct fetch){
			{ .work = read_bytes }, reader->fd, start, update->size, size,
			update->checksum,	false
		};
		xp_io_job_run(&reader->fetch->job);
	}
	if (!xp_io_job_is_done(&reader->fetch->job))
		return false;
	reader->broken = !reader->fetch->intact;
	g_byte_array_append(reader->rest, reader->fetch->bytes, reader->broken ? 0 : size);
	xp_io_job_free((struct xp_io_job *)g_steal_pointer(&reader->fetch));
	return true;
}

/* A JVM writes its whole map again each time that it is asked. */
static void restart(struct xp_jit_reader *reader, struct xp_jit_update *update)
{
	reader->buffered |= reader->read_ns && !update->is_dump;
	xp_io_close(&reader->fd);
	reader->fd = update->fd;
	update->fd = -1;
	reader->broken = false;
	reader->at = update->from;
	g_byte_array_set_size(reader->rest, 0);
}

/* Returns false if the budget is used up, or the file does not answer. */
static bool read_update(struct xp_jit_reader *reader, struct xp_jit_update *update,
			uint64_t *budget)
{
	uint64_t first, start;

	if (update->fd >= 0 && !update->foreign)
		restart(reader, update);
	if (reader->broken)
		return true;
	reader->latest = *update;
	reader->buffered |= !update->is_dump && update->mid_line && update->from < update->size;
	if (update->foreign) {
		reader->read_ns = earliest(reader, update->after_ns);
		reader->broken = true;
	}
	for (first = reader->at;
	     !reader->broken && (start = reader->at + reader->rest->len) < update->size;) {
		guint size = (guint)MIN(WINDOW_BYTES, update->size - start);

		if (size > *budget || !fetch_rest(reader, update, start, size))
			return false;
		*budget -= size;
		decode_rest(reader);
	}
	/* A record that claims more bytes than the file has may hide those that follow it. */
	if (reader->at != first && !reader->broken && !has_times(reader) &&
	    reader->at <= update->size)
		reader->read_ns = update->last_ns;
	return true;
}

bool xp_jit_reader_read(struct xp_jit_reader *reader, uint64_t *budget, bool last)
{
	guint done = 0;

	while (done < reader->updates->len && read_update(reader, update_at(reader, done), budget))
		done++;
	g_array_remove_range(reader->updates, 0, done);
	/* The last line may lack its newline, unless it is the end of a buffer that cut it. */
	if (last && !reader->updates->len && !reader->latest.is_dump &&
	    reader->latest.size % BLOCK_BYTES) {
		g_byte_array_append(reader->rest, (const guint8 *)"\n", 1);
		decode_rest(reader);
	}
	return !reader->updates->len && !reader->broken;
}

/* What only the budget has held back is read with the next batch, if there is one. */
bool xp_jit_reader_horizon(const struct xp_jit_reader *reader, bool last,
			   struct xp_jit_info *horizon)
{
	bool whole = !reader->updates->len && !reader->broken;
	bool cut = whole && reader->latest.is_dump && reader->at != reader->latest.size;

	*horizon = (struct xp_jit_info){ .after_ns = reader->read_ns,
					 .by_ns = reader->read_ns,
					 .flags = XP_JIT_HORIZON | (cut ? XP_JIT_CUT : 0) };
	return reader->broken || (last && (cut || !whole));
}
