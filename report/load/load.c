#include "report/load/load.h"

#include "report/load/segments.h"
#include "report/load/totals.h"
#include "report/load/windowing.h"

/* Leaves the segments that the window needs. */
static void plan_time(struct xp_profile *profile, const struct xp_load_options *options,
		      struct xp_session *session)
{
	struct xp_window span;

	profile->asked = options->window;
	if (!options->segment)
		xp_session_narrow(session, &options->window);
	if (!profile->needs.timeline)
		return;
	profile->period_ns = profile->needs.period_ns;
	if (profile->period_ns)
		return;
	span = xp_session_span(session);
	span.since = MAX(span.since, options->window.since);
	span.until = MIN(span.until, xp_window_end(&options->window));
	profile->period_ns = xp_screenful_period(span.until - MIN(span.until, span.since));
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

int xp_profile_load(struct xp_profile *profile, const struct xp_load_options *options,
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
	plan_time(profile, options, &session);
	profile->live = session.live;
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
