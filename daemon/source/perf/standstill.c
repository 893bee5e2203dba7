#include "daemon/source/perf/standstill.h"

#include <glib.h>

#include "libperf/record.h"

/*
 * A sample's time is taken early in its interrupt. The copy of the stack, the wake-up and the
 * switch take 20 to 100 µs more in a virtual machine. If the scheduler lets the thread go on
 * instead, that is nearly always until its next tick.
 */
enum {
	LONGEST_SWITCH_NS = 200 * 1000
};

static uint32_t tid_of_switch(const struct xp_ring *view)
{
	uint64_t word = xp_ring_word(view, sizeof(struct perf_event_header));
	uint32_t pid_and_tid[2];

	memcpy(pid_and_tid, &word, sizeof(word));
	return pid_and_tid[1];
}

bool xp_standstill_holds(const struct xp_standstill *claim, const struct xp_ring *rings,
			 size_t count)
{
	uint64_t latest_ns = MIN(claim->from_ns, claim->sample_ns + LONGEST_SWITCH_NS);
	bool has_left = false;

	for (size_t i = 0; i < count; i++) {
		struct xp_ring view = rings[i];
		struct perf_event_header header;

		for (xp_ring_refresh(&view); xp_ring_look(&view, &header);
		     view.tail += header.size) {
			uint64_t time_ns = xp_ring_word(&view, xp_record_time_at(&header));

			if (time_ns > claim->until_ns)
				break;
			if (header.type != PERF_RECORD_SWITCH || time_ns < claim->sample_ns ||
			    tid_of_switch(&view) != claim->tid)
				continue;
			if (!(header.misc & PERF_RECORD_MISC_SWITCH_OUT) || time_ns > latest_ns)
				return false;
			has_left = true;
		}
	}
	return has_left;
}
