#include "report/cmd/heap_moment.h"

#include "libbase/clock.h"
#include "libsession/session.h"
#include "report/model/heap.h"

static int find_peak(const struct xp_patterns *patterns, struct xp_load_options *options,
		     struct xp_error *err)
{
	struct xp_load_options first = *options;
	struct xp_profile *profile = xp_profile_new();
	int result;

	first.needs = (struct xp_needs){ .heap_curve = true,
					 .samples_only = true,
					 .tasks = patterns->pids || patterns->threads };
	result = xp_profile_load(profile, &first, err);
	if (!result) {
		g_autoptr(xp_selection_t) selection =
			xp_select(profile, &(struct xp_selection_options){
						   .patterns = { .commands = patterns->commands,
								 .threads = patterns->threads,
								 .pids = patterns->pids } });
		g_autoptr(GArray) levels = xp_heap_levels(profile, &selection->filter);
		struct xp_heap_level peak = xp_heap_peak(levels, options->window);

		/* A row's time is the middle of its slice. */
		options->window = (struct xp_window){ 0,
						      peak.bytes ? peak.unix_ns + XP_MS / 2 : 0 };
		options->needs.exits = peak.bytes;
	}
	xp_profile_free(profile);
	return result;
}

static int find_time(const char *at, struct xp_load_options *options, struct xp_error *err)
{
	struct xp_session session;
	int result = xp_session_window(options->dir, options->session, NULL, at, &options->window,
				       err);

	if (result)
		return xp_refuse(err, -EINVAL,
				 "--at takes end, peak or a time such as +1.5s or 03:10, not '%s'",
				 at);
	if (xp_session_find(options->dir, options->session, &session, NULL))
		return 0;
	/* Once a recording is over, every heap has gone. */
	options->needs.exits = options->window.until < xp_session_span(&session).until;
	if (!options->needs.exits)
		options->window.until = 0;
	xp_session_clear(&session);
	return 0;
}

int xp_heap_moment_apply(const char *at, const struct xp_patterns *patterns,
			 struct xp_load_options *options, struct xp_error *err)
{
	if (!at || !g_ascii_strcasecmp(at, "end"))
		return 0;
	if (!g_ascii_strcasecmp(at, "peak"))
		return find_peak(patterns, options, err);
	if (xp_window_is_set(&options->window))
		return xp_refuse(err, -EINVAL, "--at with a time takes no --since or --until");
	return find_time(at, options, err);
}
