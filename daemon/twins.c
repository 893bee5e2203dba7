#include "daemon/twins.h"

#include <glib.h>
#include <math.h>

#include "libbase/clock.h"
#include "libevents/events.h"

/* Well clear of a third and a half, at which the twins would keep step with each other. */
#define LEAST_SHARE 0.345
#define MOST_SHARE 0.455

double xp_twins_draw(const struct perf_event_attr *attr)
{
	double share = g_random_double_range(LEAST_SHARE, MOST_SHARE);
	double hz = (double)attr->sample_freq;

	/* A clock takes any period, and other counters whole frequencies. */
	return xp_event_is_clock(attr) ? share : floor(share * hz) / hz;
}

double xp_twins_tune(struct perf_event_attr *attr, double split, unsigned twin)
{
	double share = split && !twin ? split : 1 - split;

	if (split && xp_event_is_clock(attr)) {
		attr->sample_period =
			(uint64_t)llround(XP_SECOND / (share * (double)attr->sample_freq));
		attr->freq = 0;
	} else if (split) {
		attr->sample_freq = xp_twins_part(attr->sample_freq, share);
	}
	return share;
}
