#include "daemon/stack/runtime/jit/tail.h"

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
	guint size, mark;
	bool intact;
	guint8 bytes[];
};

struct xp_jit_tail {
	int fd;
	struct fetch *fetch; /* one that has not returned, or NULL */
	bool timed, broken;
	bool buffered; /* it has been seen to end inside a line, or to be written anew */
	GArray *steps; /* struct xp_jit_growth, from the first that is not wholly read */
	struct xp_jit_growth step; /* the one that was last read; it owns nothing */
	uint64_t at;		   /* of the next line or record */
	GByteArray *rest;	   /* what has been read from there on */
	uint64_t read_ns;	   /* when the last one was announced, at the earliest */
	xp_announcement_sink *sink;
	void *user;
};

struct xp_jit_tail *xp_jit_tail_new(xp_announcement_sink *sink, void *user)
{
	struct xp_jit_tail *tail = g_new(struct xp_jit_tail, 1);

	*tail = (struct xp_jit_tail){ .fd = -1,
				      .steps = g_array_new(FALSE, FALSE, sizeof(tail->step)),
				      .rest = g_byte_array_new(),
				      .sink = sink,
				      .user = user };
	g_array_set_clear_func(tail->steps, xp_jit_growth_clear);
	return tail;
}

void xp_jit_tail_free(struct xp_jit_tail *tail)
{
	if (!tail)
		return;
	xp_io_job_free((struct xp_io_job *)tail->fetch);
	xp_io_close(&tail->fd);
	g_array_unref(tail->steps);
	g_byte_array_unref(tail->rest);
	g_free(tail);
}

static struct xp_jit_growth *step_at(const struct xp_jit_tail *tail, guint index)
{
	return &g_array_index(tail->steps, struct xp_jit_growth, index);
}

void xp_jit_tail_note(struct xp_jit_tail *tail, struct xp_jit_growth *growth)
{
	if (growth->ended)
		return;
	g_array_append_val(tail->steps, *growth);
	*growth = (struct xp_jit_growth){ .fd = -1 };
}

void xp_jit_tail_blur(struct xp_jit_tail *tail)
{
	struct xp_jit_growth *first, *last;
	guint start = tail->steps->len;

	if (!start)
		return;
	last = step_at(tail, --start);
	for (; start && step_at(tail, start)->fd < 0; start--)
		last->doubtful |= step_at(tail, start - 1)->doubtful;
	first = step_at(tail, start);
	g_clear_pointer(&last->bytes, g_free);
	if (first != last) {
		last->after_ns = first->after_ns;
		last->from = first->from;
		last->fd = first->fd;
		first->fd = -1;
	}
	g_array_remove_range(tail->steps, 0, tail->steps->len - 1);
}

static int64_t decode(struct xp_jit_tail *tail, const char *bytes, size_t size,
		      struct xp_announcement *code)
{
	*code = (struct xp_announcement){ 0 };
	if (!tail->step.is_dump)
		return xp_perf_map_line(bytes, size, code);
	return tail->at ? xp_dump_record(bytes, size, code) :
			  xp_dump_header(bytes, size, &tail->timed);
}

/* What waited in a buffer, or for a snapshot, may be as old as the write before. */
static uint64_t earliest(const struct xp_jit_tail *tail, uint64_t written_ns)
{
	return tail->buffered || tail->step.is_dump ? MIN(written_ns, tail->read_ns) : written_ns;
}

static bool has_times(const struct xp_jit_tail *tail)
{
	return tail->step.is_dump && tail->timed && !tail->step.other_clock;
}

/* For the announcement that ends at tail->at. */
static bool pass_on(struct xp_jit_tail *tail, const struct xp_announcement *code)
{
	const struct xp_jit_growth *step = &tail->step;
	struct xp_jit_info when = {
		.after_ns = earliest(tail, tail->at == step->size ? step->last_ns : step->after_ns),
		.by_ns = step->by_ns,
		.flags = step->doubtful ? XP_JIT_DOUBTFUL : 0
	};

	if (!code->size)
		return true;
	if (has_times(tail) && code->time_ns && code->time_ns <= when.by_ns)
		tail->read_ns = when.after_ns = when.by_ns = code->time_ns;
	return tail->sink(tail->user, code, &when);
}

static void decode_rest(struct xp_jit_tail *tail)
{
	GByteArray *rest = tail->rest;
	uint64_t used = 0;
	int64_t length = 0;

	while (!tail->broken && used < rest->len) {
		struct xp_announcement code;

		length = decode(tail, (const char *)rest->data + used, rest->len - used, &code);
		if (length <= 0)
			break;
		used += (uint64_t)length;
		tail->at += (uint64_t)length;
		tail->broken = !pass_on(tail, &code);
	}
	g_byte_array_remove_range(rest, 0, (guint)MIN(used, rest->len));
	tail->broken |= length < 0 || rest->len >= WINDOW_BYTES;
}

static void read_bytes(void *job)
{
	struct fetch *fetch = job;

	fetch->intact = pread(fetch->fd, fetch->bytes, fetch->size, (off_t)fetch->start) ==
				(ssize_t)fetch->size &&
			xp_jit_mark(fetch->fd, fetch->end, NULL) == fetch->mark;
}

/* Adds to `rest`. Returns false if the file system has not answered yet. */
static bool fetch_rest(struct xp_jit_tail *tail, const struct xp_jit_growth *step, uint64_t start,
		       guint size)
{
	if (step->bytes && start >= step->from)
		return g_byte_array_append(tail->rest, (guint8 *)step->bytes + (start - step->from),
					   size);
	if (!tail->fetch) {
		tail->fetch = g_malloc(sizeof(struct fetch) + size);
		*tail->fetch = (struct fetch){
			{ .work = read_bytes }, tail->fd, start, step->size, size, step->mark, false
		};
		xp_io_job_run(&tail->fetch->job);
	}
	if (!xp_io_job_is_done(&tail->fetch->job))
		return false;
	tail->broken = !tail->fetch->intact;
	g_byte_array_append(tail->rest, tail->fetch->bytes, tail->broken ? 0 : size);
	xp_io_job_free((struct xp_io_job *)g_steal_pointer(&tail->fetch));
	return true;
}

/* A JVM writes its whole map again each time that it is asked. */
static void restart(struct xp_jit_tail *tail, struct xp_jit_growth *step)
{
	tail->buffered |= tail->read_ns && !step->is_dump;
	xp_io_close(&tail->fd);
	tail->fd = step->fd;
	step->fd = -1;
	tail->broken = false;
	tail->at = step->from;
	g_byte_array_set_size(tail->rest, 0);
}

/* Returns false if the budget is used up, or the file does not answer. */
static bool read_step(struct xp_jit_tail *tail, struct xp_jit_growth *step, uint64_t *budget)
{
	uint64_t first, start;

	if (step->fd >= 0 && !step->foreign)
		restart(tail, step);
	if (tail->broken)
		return true;
	tail->step = *step;
	tail->buffered |= !step->is_dump && step->mid_line && step->from < step->size;
	if (step->foreign) {
		tail->read_ns = earliest(tail, step->after_ns);
		tail->broken = true;
	}
	for (first = tail->at;
	     !tail->broken && (start = tail->at + tail->rest->len) < step->size;) {
		guint size = (guint)MIN(WINDOW_BYTES, step->size - start);

		if (size > *budget || !fetch_rest(tail, step, start, size))
			return false;
		*budget -= size;
		decode_rest(tail);
	}
	/* A record that claims more bytes than the file has may hide those that follow it. */
	if (tail->at != first && !tail->broken && !has_times(tail) && tail->at <= step->size)
		tail->read_ns = step->last_ns;
	return true;
}

bool xp_jit_tail_read(struct xp_jit_tail *tail, uint64_t *budget, bool last)
{
	guint done = 0;

	while (done < tail->steps->len && read_step(tail, step_at(tail, done), budget))
		done++;
	g_array_remove_range(tail->steps, 0, done);
	/* The last line may lack its newline, unless it is the end of a buffer that cut it. */
	if (last && !tail->steps->len && !tail->step.is_dump && tail->step.size % BLOCK_BYTES) {
		g_byte_array_append(tail->rest, (const guint8 *)"\n", 1);
		decode_rest(tail);
	}
	return !tail->steps->len && !tail->broken;
}

bool xp_jit_tail_is_broken(const struct xp_jit_tail *tail)
{
	return tail->broken;
}

bool xp_jit_tail_is_cut(const struct xp_jit_tail *tail)
{
	return tail->step.is_dump && tail->at != tail->step.size;
}

uint64_t xp_jit_tail_horizon(const struct xp_jit_tail *tail)
{
	return tail->read_ns;
}
