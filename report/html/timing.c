#include "report/html/timing.h"

#include <time.h>

#include "libbase/clock.h"
#include "report/html/values.h"

/* Zones change their offsets only at its multiples. */
#define QUARTER_HOUR_NS (900 * XP_SECOND)

static double ns_from_origin(const struct xp_page_rows *rows, uint64_t unix_ns)
{
	return (double)(int64_t)(unix_ns - rows->origin_unix_ns);
}

static void add_pair(json_object *pairs, double first, double second)
{
	json_object *pair = json_object_new_array();

	json_object_array_add(pair, xp_page_number(first));
	json_object_array_add(pair, xp_page_number(second));
	json_object_array_add(pairs, pair);
}

/* A new array of struct xp_window. */
static GArray *find_recorded(const struct xp_profile *profile)
{
	GArray *recorded = g_array_new(FALSE, FALSE, sizeof(struct xp_window));
	guint runs = profile->periods->len ? 0 : MIN(profile->runs->len, profile->run_results->len);

	for (guint i = 0; i < profile->periods->len; i++) {
		uint64_t since = XP_AT(profile->periods, xp_period, i)->start_unix_ns;
		const struct xp_window time = { since, since + profile->period_ns };

		g_array_append_val(recorded, time);
	}
	for (guint i = 0; i < runs; i++) {
		uint64_t since = MAX(XP_RUN(profile, i)->started_unix_ns, profile->asked.since);
		const struct xp_window time = {
			since, since + XP_AT(profile->run_results, xp_run_result, i)->elapsed_ns
		};

		if (xp_window_length(time))
			g_array_append_val(recorded, time);
	}
	return recorded;
}

static json_object *clocks_of(const struct xp_page_rows *rows, const GArray *recorded)
{
	json_object *clocks = json_object_new_array();
	long last = LONG_MIN;

	for (guint i = 0; i < recorded->len; i++) {
		const struct xp_window *time = XP_AT(recorded, xp_window, i);

		for (uint64_t at = time->since / QUARTER_HOUR_NS;
		     at <= time->until / QUARTER_HOUR_NS; at++) {
			time_t seconds = (time_t)(at * (QUARTER_HOUR_NS / XP_SECOND));
			struct tm local;

			if (!localtime_r(&seconds, &local) || local.tm_gmtoff == last)
				continue;
			last = local.tm_gmtoff;
			add_pair(clocks, ns_from_origin(rows, at * QUARTER_HOUR_NS),
				 (double)rows->origin_unix_ns / XP_MS + (double)last * 1000);
		}
	}
	return clocks;
}

/* NULL if the page has every millisecond. */
static const char *why_coarse(const struct xp_page_rows *rows, const struct xp_profile *profile)
{
	if (!profile->start_unix_ns)
		return "a fleet's samples are added up by period and by command; each host's own session has its threads and finer times";
	if (!profile->needs.trace)
		return "so large a session is added up by period and by command; a part of it, chosen with --since and --until, has threads and finer times";
	if (rows->coarsened)
		return "finer ones would make the page too large; a part of the session, chosen with --since and --until, has them";
	if (rows->step_ns > (int64_t)profile->resolution_ns)
		return "--period asked for that";
	if (profile->resolution_ns > XP_MS)
		return "the session keeps no finer ones, as with the daemon and format version 1";
	return NULL;
}

json_object *xp_page_timing(const struct xp_page_rows *rows, const struct xp_profile *profile)
{
	g_autoptr(GArray) recorded = find_recorded(profile);
	json_object *timing, *stretches;

	if (!rows->step_ns || !recorded->len)
		return NULL;
	timing = json_object_new_object();
	stretches = json_object_new_array();
	for (guint i = 0; i < recorded->len; i++)
		add_pair(stretches, ns_from_origin(rows, XP_AT(recorded, xp_window, i)->since),
			 ns_from_origin(rows, XP_AT(recorded, xp_window, i)->until));
	xp_json_put(timing, "recorded", stretches);
	xp_json_put(timing, "clocks", clocks_of(rows, recorded));
	xp_json_put(timing, "stepNs", xp_page_number((double)rows->step_ns));
	xp_json_put(timing, "isFromStart",
		    xp_json_bool(rows->origin_unix_ns == profile->start_unix_ns));
	xp_json_put(timing, "isTraced", xp_json_bool(profile->needs.trace));
	xp_json_put(timing, "whyCoarse", xp_page_text(why_coarse(rows, profile)));
	return timing;
}
