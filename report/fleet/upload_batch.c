#include "report/fleet/upload_batch.h"

#include <inttypes.h>
#include <unistd.h>

#include "libbase/clock.h"
#include "libbase/cursor.h"
#include "libsession/reader.h"
#include "report/model/compare.h"
#include "report/symbols/symbolize.h"

/* The collector times a sample to the middle of a tenth of a second. */
#define COARSE_NS (100 * XP_MS)

/* The tables are read first: the rows that are read after them are then all that they tell of. */
struct survey {
	struct xp_upload_batch *upload;
	const struct xp_upload_request *request;
	GTree *windows; /* by their start */
	struct xp_run_info run;
	const char *events[XP_MAX_EVENTS]; /* by id */
	struct xp_tally tallies[XP_MAX_EVENTS], earlier_tallies[XP_MAX_EVENTS];
	struct xp_progress progress, earlier_progress;
};

static void free_window(void *data)
{
	struct xp_upload_window *window = data;

	g_array_unref(window->stacks);
	g_free(window);
}

static struct xp_upload_window *window_at(const struct survey *survey, uint64_t unix_ns)
{
	uint64_t start = unix_ns - unix_ns % survey->request->length_ns;
	struct xp_upload_window *window = g_tree_lookup(survey->windows, &start);

	if (!window) {
		window = g_new0(struct xp_upload_window, 1);
		window->start_unix_ns = start;
		window->time.since = window->time.until = MAX(start, survey->run.started_unix_ns);
		window->stacks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
		g_tree_insert(survey->windows, &window->start_unix_ns, window);
	}
	return window;
}

/* Its figures cannot be placed within it, and go to the window in which it ends. */
static void take_flush(struct survey *survey, const struct xp_progress *progress)
{
	uint64_t start = survey->run.started_unix_ns, length = survey->request->length_ns;
	uint64_t end = start + MAX(progress->elapsed_ns, survey->progress.elapsed_ns);
	struct xp_upload_window *window = window_at(survey, end - (end > start));

	/* A damaged figure may claim centuries. */
	for (uint64_t at = MAX(start + survey->progress.elapsed_ns, end - MIN(end, length << 12));
	     at < end; at += length - at % length)
		window_at(survey, at)->time.until = MIN(end, at - at % length + length);
	for (size_t i = 0; i < XP_MAX_EVENTS; i++) {
		xp_tally_add(&window->tallies[i], &survey->tallies[i], 1);
		xp_tally_add(&window->tallies[i], &survey->earlier_tallies[i], -1);
		survey->earlier_tallies[i] = survey->tallies[i];
	}
	xp_progress_add(&window->progress, progress, 1);
	xp_progress_add(&window->progress, &survey->progress, -1);
	survey->earlier_progress = survey->progress;
	survey->progress = *progress;
}

static void on_entry(void *user, const struct xp_entry *entry)
{
	struct survey *survey = user;

	if (entry->tag == XP_ENTRY_RUN) {
		survey->run = entry->run;
	} else if (entry->tag == XP_ENTRY_EVENT) {
		survey->events[entry->event.id] = entry->event.name;
	} else if (entry->tag == XP_ENTRY_TALLY) {
		struct xp_tally *tally = &survey->tallies[entry->tally.event];

		*tally = entry->tally;
		tally->enabled_ns = tally->enabled_ns ? tally->enabled_ns : tally->running_ns;
	} else if (entry->tag == XP_ENTRY_PROGRESS) {
		take_flush(survey, &entry->progress);
	}
}

/* All that happened before one flush is on disk after the next. */
static bool is_complete(const struct survey *survey, uint64_t start_unix_ns)
{
	return survey->upload->final ||
	       start_unix_ns + survey->request->length_ns + COARSE_NS <=
		       survey->run.started_unix_ns + survey->earlier_progress.elapsed_ns;
}

static bool is_wanted(const struct survey *survey, uint64_t start_unix_ns)
{
	return start_unix_ns >= survey->request->since_unix_ns &&
	       (survey->request->partial || survey->upload->ended ||
		is_complete(survey, start_unix_ns));
}

static bool wants_any(const struct survey *survey)
{
	for (GTreeNode *at = g_tree_node_first(survey->windows); at; at = g_tree_node_next(at))
		if (is_wanted(survey, *(uint64_t *)g_tree_node_key(at)))
			return true;
	return false;
}

/* The profile has one event for each name. */
static void renumber_tallies(const struct survey *survey, struct xp_upload_window *window)
{
	const struct xp_profile *profile = survey->upload->profile;
	struct xp_tally tallies[XP_MAX_EVENTS] = { 0 };

	for (size_t id = 0; id < XP_MAX_EVENTS && survey->events[id]; id++)
		for (guint i = 0; i < MIN(profile->events->len, XP_MAX_EVENTS); i++)
			if (g_str_equal(XP_EVENT(profile, i)->info.name, survey->events[id]))
				xp_tally_add(&tallies[i], &window->tallies[id], 1);
	memcpy(window->tallies, tallies, sizeof(tallies));
}

static gboolean hand_over(void *key, void *data, void *user)
{
	uint64_t start = *(uint64_t *)key;
	struct survey *survey = user;
	struct xp_upload_window *window = data;

	window->complete = is_complete(survey, start);
	if (survey->upload->profile && is_wanted(survey, start)) {
		renumber_tallies(survey, window);
		g_ptr_array_add(survey->upload->windows, window);
		return FALSE;
	}
	for (size_t i = 0; start < survey->request->since_unix_ns && i < XP_MAX_EVENTS; i++) {
		survey->upload->earlier_samples += window->tallies[i].stored;
		if (start >= survey->request->sent_unix_ns)
			survey->upload->passed_over += window->tallies[i].stored;
	}
	free_window(window);
	return FALSE;
}

static int load_stacks(struct survey *survey, const char *path, struct xp_error *err)
{
	const struct xp_upload_request *request = survey->request;
	g_autofree char *name = g_path_get_basename(request->session->path);
	struct xp_profile *profile = survey->upload->profile = xp_profile_new();
	int result;

	profile->lookup = *request->lookup;
	result = xp_profile_load(
		profile,
		&(struct xp_load_options){ .dir = request->session->dir,
					   .session = name,
					   .segment = path,
					   .needs = { .callers = true,
						      .idle = true,
						      .lines = request->lines,
						      .timeline = true,
						      .whole_rows = true,
						      .period_ns = request->period_ns },
					   .window.since = request->since_unix_ns },
		err);
	/* A recorder may have replaced the session, or removed the segment for its age. */
	if (access(path, F_OK) || !profile->runs->len ||
	    xp_segment_id(XP_RUN(profile, 0)) != xp_segment_id(&survey->run))
		return xp_refuse(err, -ESTALE, "%s changed while it was read", path);
	/* Damage that leaves no sample still leaves their count to be sent. */
	if (result && result != -EBADMSG)
		return result;
	survey->upload->run = *XP_RUN(profile, 0);
	xp_symbolize(profile);
	for (uint32_t i = 0; i < profile->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(profile, i);
		struct xp_upload_window *window = window_at(
			survey,
			MAX(XP_AT(profile->periods, xp_period, stack->period)->start_unix_ns,
			    survey->run.started_unix_ns));

		g_array_append_val(window->stacks, i);
		window->samples += stack->sum.count;
	}
	return 0;
}

int xp_upload_batch_load(struct xp_upload_batch *upload, const struct xp_upload_request *request,
			 struct xp_error *err)
{
	const struct xp_session *session = request->session;
	const char *path = session->segments->pdata[request->index];
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 16);
	g_autoptr(GTree) windows = g_tree_new(xp_by_value);
	struct survey survey = { .upload = upload, .request = request, .windows = windows };
	int result = xp_segment_read(path,
				     &(struct xp_segment_visitor){ .entry = on_entry,
								   .user = &survey,
								   .strings = strings },
				     err);
	bool closed = survey.progress.state == XP_SEGMENT_CLOSED;

	*upload = (struct xp_upload_batch){ .windows = g_ptr_array_new_with_free_func(free_window),
					    .final = (closed && survey.progress.ending) ||
						     request->index + 1 < session->segments->len,
					    .until_unix_ns = survey.run.started_unix_ns +
							     survey.progress.elapsed_ns };
	upload->ended = upload->final || closed || !session->live;
	upload->unfinished = upload->ended && !closed;
	/* A recorder that was killed at once may have left rows and no flush. */
	if (upload->ended)
		window_at(&survey, survey.run.started_unix_ns);
	if (result == -ENOENT ||
	    (!result && (!survey.run.description || xp_segment_id(&survey.run) != request->id)))
		result = xp_refuse(err, -ESTALE, "%s changed while it was read", path);
	if (!result && wants_any(&survey))
		result = load_stacks(&survey, path, err);
	g_tree_foreach(windows, hand_over, &survey);
	return result;
}

void xp_upload_batch_clear(struct xp_upload_batch *upload)
{
	g_clear_pointer(&upload->windows, g_ptr_array_unref);
	g_clear_pointer(&upload->profile, xp_profile_free);
}

uint64_t xp_sha256_64(const void *bytes, size_t size)
{
	static GChecksum *checksum;
	uint8_t digest[32];
	gsize length = sizeof(digest);
	struct xp_cursor cur = xp_cursor_over(digest, length);

	checksum = checksum ? checksum : g_checksum_new(G_CHECKSUM_SHA256);
	g_checksum_reset(checksum);
	g_checksum_update(checksum, bytes, (gssize)size);
	g_checksum_get_digest(checksum, digest, &length);
	return xp_cursor_fixed(&cur, sizeof(uint64_t), true);
}

uint64_t xp_segment_id(const struct xp_run_info *run)
{
	g_autofree char *text = g_strdup_printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n%s",
						run->started_unix_ns, run->offset_ns, run->part,
						run->host, run->description);

	return xp_sha256_64(text, strlen(text));
}
