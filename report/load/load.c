#include "report/load/load.h"

#include "libbase/clock.h"
#include "libbase/text.h"
#include "libsession/reader.h"
#include "report/load/segments.h"
#include "report/load/survey.h"
#include "report/load/totals.h"
#include "report/load/windowing.h"
#include "report/model/machinery.h"

static int plan_periods(struct xp_profile *profile, const struct xp_survey *survey,
			struct xp_error *err)
{
	uint64_t asked_ns = profile->needs.period_ns, step_ns = survey->resolution_ns;
	uint64_t period_ns = asked_ns ? asked_ns : xp_screenful_period(survey->recorded_ns);

	profile->period_ns = period_ns + (step_ns - period_ns % step_ns) % step_ns;
	if (asked_ns && asked_ns != profile->period_ns)
		xp_texts_add(profile->remarks,
			     "The session keeps times in steps of %s, so each period is %s.",
			     xp_text_duration(step_ns).text,
			     xp_text_duration(profile->period_ns).text);
	if (survey->recorded_ns / profile->period_ns > XP_MAX_PERIODS)
		return xp_refuse(
			err, -E2BIG,
			"%s in periods of %s are more than %s of them; choose a longer --period, or a part with --since and --until",
			xp_text_duration(survey->recorded_ns).text,
			xp_text_duration(profile->period_ns).text,
			xp_text_count(XP_MAX_PERIODS).text);
	return 0;
}

/* Leaves the segments that the window needs. */
static int plan_time(struct xp_profile *profile, const struct xp_load_options *options,
		     struct xp_session *session, struct xp_error *err)
{
	struct xp_needs *needs = &profile->needs;
	struct xp_survey survey;

	profile->start_unix_ns = xp_session_start(session);
	profile->asked = options->window;
	profile->period_ns = needs->period_ns;
	if (needs->whole_rows ||
	    !(xp_window_is_set(&options->window) || needs->timeline || needs->trace))
		return 0;
	if (needs->heap_curve) {
		/* How large the heap is depends on all that came before. */
		struct xp_session copy = *session;

		copy.segments = g_ptr_array_copy(session->segments,
						 (GCopyFunc)(void (*)(void))g_strdup, NULL);
		survey = xp_survey(&copy, options->window);
		g_ptr_array_unref(copy.segments);
	} else {
		survey = xp_survey(session, options->window);
	}
	profile->asked = survey.window;
	profile->widened = !xp_window_equal(survey.window, options->window);
	profile->resolution_ns = survey.resolution_ns;
	needs->trace &= !survey.is_large;
	needs->bursts &= !survey.is_large && survey.resolution_ns <= XP_MS;
	needs->trace |= needs->bursts;
	needs->callers |= needs->bursts;
	needs->tasks |= needs->trace;
	return needs->timeline ? plan_periods(profile, &survey, err) : 0;
}

static void note_unsampled_in_window(struct xp_profile *profile)
{
	profile->coverage.windowed = true;
	for (guint i = 0; i < profile->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(profile, i);

		if (stack->event < XP_MAX_EVENTS &&
		    !g_strcmp0(xp_stack_unseen_name(profile, stack), XP_UNSAMPLED_NAME))
			profile->coverage.unsampled[stack->event] +=
				stack->sum.gross /
				XP_EVENT(profile, stack->event)->grand_total.all.gross;
	}
}

static void note_whole_span(struct xp_profile *profile)
{
	struct xp_session session;

	if (xp_session_find(profile->path, NULL, &session, NULL))
		return;
	profile->span = xp_session_span(&session);
	xp_session_clear(&session);
}

static void note_flags(void *found, const struct xp_entry *entry)
{
	*(uint64_t *)found |= entry->tag == XP_ENTRY_EVENT ? entry->event.flags : 0;
}

/* Those of the events of its last segment. */
static uint64_t event_flags(const struct xp_session *session)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 16);
	uint64_t found = 0;

	if (session->segments->len)
		xp_segment_read(session->segments->pdata[session->segments->len - 1],
				&(struct xp_segment_visitor){ note_flags, .user = &found,
							      .strings = strings },
				NULL);
	return found;
}

/* They come first, since only the last segment may be a live one. */
static int add_others(struct xp_session *session, char *const *names, struct xp_error *err)
{
	for (; names && *names; names++) {
		struct xp_session other;
		int result = xp_session_find(session->dir, *names, &other, err);

		if (result)
			return result;
		g_ptr_array_extend_and_steal(other.segments, session->segments);
		session->segments = g_steal_pointer(&other.segments);
		xp_session_clear(&other);
	}
	return 0;
}

/* Some needs hold only of a session that has waits or a heap. */
static void fit_needs(struct xp_needs *needs, const struct xp_session *session)
{
	uint64_t flags = needs->wait_callers || needs->wakers || needs->heap_curve ?
				 event_flags(session) :
				 0;

	needs->callers |= needs->wait_callers && (flags & (XP_EVENT_WAITS | XP_EVENT_BYTES));
	needs->wakers &= !needs->data && (flags & XP_EVENT_WAKERS);
	needs->wakers_apart &= needs->wakers;
	needs->heap_curve &= (flags & XP_EVENT_BYTES) != 0;
}

static int load(struct xp_profile *profile, const struct xp_load_options *options,
		struct xp_error *err)
{
	__attribute__((cleanup(xp_session_clear))) struct xp_session session = { 0 };
	int result = xp_session_find(options->dir, options->session, &session, err);

	if (!result)
		result = add_others(&session, options->others, err);
	if (result)
		return result;
	profile->path = g_strdup(session.path);
	profile->dir = g_strdup(session.dir);
	profile->needs = options->needs;
	fit_needs(&profile->needs, &session);
	result = plan_time(profile, options, &session, err);
	profile->live = session.live;
	if (!result)
		result = xp_segments_load(profile, options, &session, err);
	if (result)
		return result;
	if (xp_window_is_set(&options->window) && !profile->needs.samples_only)
		note_unsampled_in_window(profile);
	xp_profile_sum_up(profile);
	if (!profile->elapsed_ns && xp_window_is_set(&options->window))
		note_whole_span(profile);
	if (!xp_profile_samples(profile) &&
	    (profile->warnings->len ||
	     (!profile->runs->len && !xp_window_is_set(&options->window))))
		return xp_refuse(err, -EBADMSG, "no samples can be read from %s", profile->path);
	return 0;
}

int xp_profile_load(struct xp_profile *profile, const struct xp_load_options *options,
		    struct xp_error *err)
{
	struct xp_load_options with_callers = *options;
	int result = load(profile, options, err);

	/* Starting again when a runtime turns up costs a session without any nothing. */
	if (result == -EAGAIN) {
		xp_profile_reset(profile);
		with_callers.needs.callers = true;
		result = load(profile, &with_callers, err);
	}
	profile->needs.names |= profile->needs.folding && xp_profile_has_runtimes(profile);
	return result;
}
