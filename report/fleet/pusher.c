#include "report/fleet/pusher.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "libbase/clock.h"
#include "libbase/command.h"
#include "libbase/text.h"
#include "libsession/layout.h"
#include "libsession/reader.h"

#define POLL_NS (500 * XP_MS)

enum {
	MOST_RESTARTS = 5 /* of a pass whose session changes under it */
};

/* One look at the session. */
struct pass {
	struct xp_pusher *pusher;
	struct xp_session session;
	char *name;
	GStringChunk *strings;
	struct xp_run_info *runs;   /* of each segment; zeros if it is unreadable */
	struct xp_interner present; /* their ids */
	uint64_t since_unix_ns;
	bool partial;
	uint64_t passed_over; /* samples */
};

static void pass_clear(struct pass *pass)
{
	xp_session_clear(&pass->session);
	g_free(pass->name);
	g_clear_pointer(&pass->strings, g_string_chunk_free);
	g_free(pass->runs);
	xp_interner_clear(&pass->present);
}

static void G_GNUC_PRINTF(2, 3) warn_once(struct xp_pusher *pusher, const char *format, ...)
{
	char *message;
	va_list args;

	va_start(args, format);
	message = g_strdup_vprintf(format, args);
	va_end(args);
	if (!pusher->told)
		pusher->told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (g_hash_table_add(pusher->told, message))
		xp_say("%s", message);
}

int xp_pusher_connect(struct xp_pusher *pusher, struct xp_error *err)
{
	int result;

	do
		result = pusher->sink->connect(pusher->sink, &pusher->destination, err);
	while (xp_retry_again(&pusher->retry, result, pusher->sink->http, err));
	return result;
}

static uint64_t number_of(const struct pass *pass, guint index)
{
	return g_ascii_strtoull(strrchr(pass->session.segments->pdata[index], '/') + 1, NULL, 10);
}

/* What retention took since the bookmark. The count is whole only within one recording. */
static void find_removed(const struct pass *pass, guint index, struct xp_upload_batch *upload)
{
	struct xp_pusher *pusher = pass->pusher;
	const struct xp_run_info *run = &pass->runs[index];
	struct xp_session_position at = xp_bookmark_position(&pusher->bookmark, pass->name);
	uint64_t number = number_of(pass, index);
	bool cut_short = at.segment && !xp_bookmark_mark(&pusher->bookmark, at.segment).done;
	bool one_recording = at.segment && number > at.number &&
			     run->part - at.part == number - at.number;
	uint64_t samples = run->earlier_samples -
			   (one_recording ? MIN(at.samples, run->earlier_samples) : 0);

	if (at.segment && xp_interner_find(&pass->present, at.segment, 0) != XP_NONE)
		return;
	if (at.segment && number <= at.number) {
		if (cut_short)
			warn_once(
				pusher,
				"a new recording replaced %s before what followed %s was sent; if that is still there, push it with --session previous",
				pass->session.path, xp_text_moment(at.unix_ns).text);
	} else if (at.segment && (cut_short || number > at.number + 1)) {
		upload->removed_ns = run->started_unix_ns - MIN(at.unix_ns, run->started_unix_ns);
		upload->removed_samples = samples;
		warn_once(
			pusher,
			"%s%s samples, from %s to %s (%s), were removed from %s before they were sent",
			one_recording ? "" : "at least ", xp_text_count(samples).text,
			xp_text_moment(at.unix_ns).text, xp_text_moment(run->started_unix_ns).text,
			xp_text_duration(upload->removed_ns).text, pass->session.path);
		return;
	} else if (at.segment) {
		return;
	}
	if (!index && number > 1)
		warn_once(
			pusher,
			"%" PRIu64
			" segment%s before %s, with %s%s samples, had been removed from %s before anything was sent",
			number - 1, xp_plural(number - 1),
			xp_text_moment(run->started_unix_ns).text,
			run->part == number - 1 ? "" : "at least ",
			xp_text_count(run->earlier_samples).text, pass->session.path);
}

static int move_bookmark(const struct pass *pass, guint index, const struct xp_upload_batch *upload,
			 const struct xp_segment_mark *mark, struct xp_error *err)
{
	const struct xp_run_info *run = &pass->runs[index];
	uint64_t until_unix_ns = mark->done ? UINT64_MAX : mark->until_unix_ns;
	struct xp_session_position at = { xp_segment_id(run), number_of(pass, index), run->part,
					  CLAMP(until_unix_ns, run->started_unix_ns,
						upload->until_unix_ns),
					  run->earlier_samples + upload->earlier_samples };

	for (guint i = 0;
	     i < upload->windows->len && XP_UPLOAD_WINDOW(upload, i)->start_unix_ns < until_unix_ns;
	     i++)
		for (size_t event = 0; event < XP_MAX_EVENTS; event++)
			at.samples += XP_UPLOAD_WINDOW(upload, i)->tallies[event].stored;
	return xp_bookmark_move(&pass->pusher->bookmark, pass->name, &at, mark, err);
}

/* The start of the first window that --since wants by now. The command has checked its form. */
static uint64_t earliest_wanted(const struct xp_pusher *pusher)
{
	struct xp_window window = { 0 };

	xp_window_parse(pusher->since, NULL, 0, xp_clock_ns(CLOCK_REALTIME), &window, NULL);
	return window.since - window.since % pusher->sink->length_ns;
}

/* However the pusher ends, the disk tells of any request that the server may have stored. */
static int send_next(struct xp_pusher *pusher, struct xp_upload_batch *upload,
		     struct xp_segment_mark *mark, struct xp_error *err)
{
	struct xp_sink *sink = pusher->sink;
	uint64_t segment = xp_segment_id(&upload->run);
	int result, more;

	if (!sink->announce)
		return sink->send(sink, upload, mark, err);
	result = sink->announce(sink, upload, mark, err);
	if (!result)
		result = xp_bookmark_note(&pusher->bookmark, segment, mark, err);
	if (result)
		return result;
	more = sink->send(sink, upload, mark, err);
	result = xp_bookmark_note(&pusher->bookmark, segment, mark, err);
	return result ? result : more;
}

static int send_all(const struct pass *pass, guint index, struct xp_upload_batch *upload,
		    struct xp_segment_mark *mark, struct xp_error *err)
{
	struct xp_pusher *pusher = pass->pusher;
	int more = upload->windows->len > 0, result = 0;

	do {
		if (more)
			do
				more = send_next(pusher, upload, mark, err);
			while (xp_retry_again(&pusher->retry, more, pusher->sink->http, err));
		/* It has grown too old during an outage, and the next pass will leave it out. */
		if (more == -EPERM &&
		    MAX(mark->until_unix_ns, XP_UPLOAD_WINDOW(upload, 0)->start_unix_ns) <
			    earliest_wanted(pusher))
			return -ESTALE;
		if (more < 0)
			return more;
		mark->done = !more && upload->ended;
		mark->reach_unix_ns = mark->done && !upload->final ? upload->until_unix_ns : 0;
		if (!more || !mark->part)
			result = move_bookmark(pass, index, upload, mark, err);
	} while (more && !result);
	return result;
}

/* A saved or copied segment has ended, and yet its original grows. */
static struct xp_segment_mark mark_of(const struct pass *pass, guint index)
{
	const struct xp_run_info *run = &pass->runs[index];
	const char *path = pass->session.segments->pdata[index];
	struct xp_segment_mark mark = xp_bookmark_mark(&pass->pusher->bookmark, xp_segment_id(run));

	if (!mark.reach_unix_ns ||
	    run->started_unix_ns + xp_segment_read_progress(path).elapsed_ns <= mark.reach_unix_ns)
		return mark;
	if (mark.until_unix_ns > mark.reach_unix_ns && !pass->pusher->sink->takes_partial)
		warn_once(
			pass->pusher,
			"warning: %s was sent from a copy that ended at %s; the samples of the next %s are left out",
			path, xp_text_moment(mark.reach_unix_ns).text,
			xp_text_duration(mark.until_unix_ns - mark.reach_unix_ns).text);
	return (struct xp_segment_mark){ .until_unix_ns = mark.until_unix_ns };
}

/* To keep a server small, a host that samples for good has one row a window for each stack. */
static uint64_t period_for(const struct xp_sink *sink, const struct xp_run_info *run)
{
	if (sink->options->period_ns)
		return sink->options->period_ns;
	return run->target >= XP_TARGET_SYSTEM ? sink->length_ns : sink->period_ns;
}

static int push_segment(struct pass *pass, guint index, struct xp_error *err)
{
	struct xp_pusher *pusher = pass->pusher;
	const struct xp_sink *sink = pusher->sink;
	const struct xp_run_info *run = &pass->runs[index];
	const struct xp_segment_mark before = mark_of(pass, index);
	const struct xp_segment_mark earliest = { .until_unix_ns = pass->since_unix_ns };
	struct xp_segment_mark mark = before.until_unix_ns < earliest.until_unix_ns ? earliest :
										      before;
	const struct xp_upload_request request = { .session = &pass->session,
						   .index = index,
						   .id = xp_segment_id(run),
						   .length_ns = sink->length_ns,
						   .period_ns = period_for(sink, run),
						   .sent_unix_ns = before.until_unix_ns,
						   .since_unix_ns = mark.until_unix_ns,
						   .partial = pass->partial && sink->takes_partial,
						   .lines = pusher->lines,
						   .lookup = pusher->lookup };
	__attribute__((cleanup(xp_upload_batch_clear))) struct xp_upload_batch upload = { 0 };
	int result;

	if (before.done)
		return 0;
	result = xp_upload_batch_load(&upload, &request, err);
	if (result)
		return result;
	for (guint i = 0; upload.profile && i < upload.profile->warnings->len; i++)
		warn_once(pusher, "warning: %s", (const char *)upload.profile->warnings->pdata[i]);
	/* Only the bookmark tells of a gap, so it stays until something can be sent. */
	if (upload.windows->len || upload.ended ||
	    mark.until_unix_ns > MAX(before.until_unix_ns, run->started_unix_ns)) {
		find_removed(pass, index, &upload);
		result = send_all(pass, index, &upload, &mark, err);
	}
	/* While the bookmark stays, the next pass counts them. */
	if (!result ||
	    xp_bookmark_mark(&pusher->bookmark, request.id).until_unix_ns > before.until_unix_ns)
		pass->passed_over += upload.passed_over;
	pusher->live = !upload.ended;
	pusher->waiting_unix_ns = MAX(
		mark.until_unix_ns, run->started_unix_ns - run->started_unix_ns % sink->length_ns);
	return result;
}

/* A segment that cannot be opened now may be readable later, and is not to be passed over. */
static int read_runs(struct pass *pass, struct xp_error *err)
{
	const GPtrArray *paths = pass->session.segments;

	pass->strings = g_string_chunk_new(1 << 12);
	pass->runs = g_new0(struct xp_run_info, paths->len);
	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *tables = g_build_filename(paths->pdata[i], XP_TABLES_FILE, NULL);

		if (xp_segment_read_run(paths->pdata[i], pass->strings, &pass->runs[i]))
			xp_intern(&pass->present, xp_segment_id(&pass->runs[i]), 0);
		else if (access(paths->pdata[i], F_OK))
			return xp_refuse(err, -ESTALE, "%s changed while it was read",
					 pass->session.path);
		else if (access(tables, R_OK) && errno != ENOENT)
			return xp_fail(err, -errno, "cannot read %s", tables);
		else
			warn_once(
				pass->pusher,
				"warning: the start of %s is damaged, so that segment is not sent",
				tables);
	}
	return 0;
}

/* A recording that was replaced before it was sent is now `previous`. To the bookmark it is still
 * `current`, since the new one follows on from it. */
static int finish_replaced(struct pass *current, struct xp_error *err)
{
	struct xp_pusher *pusher = current->pusher;
	struct xp_session_position at = xp_bookmark_position(&pusher->bookmark, current->name);
	__attribute__((cleanup(pass_clear))) struct pass pass = { .pusher = pusher,
								  .name = g_strdup(current->name),
								  .since_unix_ns =
									  current->since_unix_ns };
	guint first = 0;
	int result;

	if (xp_interner_find(&current->present, at.segment, 0) != XP_NONE ||
	    xp_session_find(current->session.dir, XP_PREVIOUS, &pass.session, NULL) ||
	    xp_session_span(&pass.session).until <
		    (at.segment ? at.unix_ns : pusher->following_unix_ns))
		return 0;
	result = read_runs(&pass, err);
	for (guint i = 0; i < pass.session.segments->len && !result; i++)
		if (pass.runs[i].description && xp_segment_id(&pass.runs[i]) == at.segment)
			first = i;
	for (guint i = first; i < pass.session.segments->len && !result; i++)
		if (pass.runs[i].description)
			result = push_segment(&pass, i, err);
	current->passed_over += pass.passed_over;
	return result;
}

static int push_once(struct xp_pusher *pusher, bool partial, struct xp_error *err)
{
	__attribute__((cleanup(pass_clear))) struct pass pass = { .pusher = pusher,
								  .partial = partial };
	int result = xp_session_find(pusher->dir, pusher->session, &pass.session, err);

	if (!result && !pusher->bookmark.file)
		result = xp_bookmark_open(pusher->state_dir,
					  pusher->origin ? pusher->origin : pass.session.dir,
					  pusher->destination, &pusher->bookmark, err);
	if (!result)
		result = read_runs(&pass, err);
	if (result)
		return result;
	pass.name = g_path_get_basename(pass.session.path);
	pass.since_unix_ns = earliest_wanted(pusher);
	if (pusher->following_unix_ns && g_str_equal(pass.name, XP_CURRENT))
		result = finish_replaced(&pass, err);
	pusher->live = false;
	xp_bookmark_prune(&pusher->bookmark, pass.name, &pass.present);
	for (guint i = 0; i < pass.session.segments->len && !result; i++)
		if (pass.runs[i].description)
			result = push_segment(&pass, i, err);
	if (pass.passed_over)
		xp_say("passed over %s samples from before %s",
		       xp_text_count(pass.passed_over).text,
		       xp_text_moment(pass.since_unix_ns).text);
	return result;
}

int xp_pusher_push(struct xp_pusher *pusher, bool partial, struct xp_error *err)
{
	int result = -ESTALE;

	for (int tries = 0; result == -ESTALE && tries < MOST_RESTARTS; tries++)
		result = push_once(pusher, partial, err);
	return result;
}

/* Changes when a segment begins, or a recording ends. */
static char *shape_of(const struct xp_pusher *pusher)
{
	__attribute__((cleanup(xp_session_clear))) struct xp_session session = { 0 };
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 8);
	struct xp_run_info run = { 0 };
	const char *last;

	if (xp_session_find(pusher->dir, pusher->session, &session, NULL))
		return g_strdup("");
	last = session.segments->pdata[session.segments->len - 1];
	xp_segment_read_run(last, strings, &run);
	return g_strdup_printf("%s %" PRIu64 " %d", last, run.started_unix_ns, session.live);
}

/* Whoever has just set it up sees samples at once: at first it also sends the window in progress,
 * at growing intervals. */
int xp_pusher_follow(struct xp_pusher *pusher, struct xp_error *err)
{
	uint64_t length_ns = pusher->sink->length_ns, eager_ns = 0, next_eager_ns = 0;
	g_autofree char *shape = NULL;

	pusher->following_unix_ns = xp_clock_ns(CLOCK_REALTIME);
	for (bool last = false; !last; xp_pause(POLL_NS)) {
		g_autofree char *earlier = g_steal_pointer(&shape);
		bool eager, due;
		int result;

		last = xp_stop_is_asked();
		shape = shape_of(pusher);
		if (!pusher->live && g_strcmp0(shape, earlier))
			eager_ns = next_eager_ns = 0;
		eager = pusher->sink->takes_partial && eager_ns < length_ns / 2 &&
			xp_now_ns() >= next_eager_ns;
		due = pusher->live &&
		      xp_clock_ns(CLOCK_REALTIME) > pusher->waiting_unix_ns + length_ns + XP_SECOND;
		if (!g_strcmp0(shape, earlier) && !due && !(pusher->live && (eager || last)))
			continue;
		if (eager) {
			eager_ns = MAX(2 * eager_ns, XP_SECOND);
			next_eager_ns = xp_now_ns() + eager_ns;
		}
		result = xp_pusher_push(pusher, eager || last, err);
		if (result == -ENOENT && !*shape)
			warn_once(pusher, "waiting for a recording in %s",
				  xp_session_dir(pusher->dir));
		else if (result == -ESTALE)
			g_clear_pointer(&shape, g_free);
		else if (result)
			return result;
	}
	return 0;
}
