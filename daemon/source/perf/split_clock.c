#include "daemon/source/perf/split_clock.h"

#include <glib.h>
#include <math.h>

#include "libbase/clock.h"

/* Well clear of a third and a half, at which the twins would keep step with each other. */
#define LEAST_SHARE 0.345
#define MOST_SHARE 0.455
/* Of a frequency: far enough that a loop of that frequency slips by within 50 samples. */
#define LEAST_DETUNING 0.02
#define MOST_DETUNING 0.05

double xp_split_clock_draw(void)
{
	return g_random_double_range(LEAST_SHARE, MOST_SHARE);
}

double xp_split_clock_tune(struct perf_event_attr *attr, double split, unsigned twin)
{
	double share = split && !twin ? split : 1 - split;

	if (split) {
		attr->sample_period =
			(uint64_t)llround(XP_SECOND / (share * (double)attr->sample_freq));
		attr->freq = 0;
	}
	return share;
}

uint64_t xp_split_clock_detune(uint64_t hz, uint64_t most_hz)
{
	uint64_t by = xp_split_clock_part(hz, g_random_double_range(LEAST_DETUNING, MOST_DETUNING));

	return hz + by <= most_hz && g_random_boolean() ? hz + by : hz - by;
}
