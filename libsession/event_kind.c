#include "libsession/event_kind.h"

#include <glib.h>

#include "libbase/clock.h"

const struct xp_unit xp_unit_events = { "events", "count", xp_text_number };
const struct xp_unit xp_unit_ns = { "ns", "nanoseconds", xp_text_signed_duration };
const struct xp_unit xp_unit_bytes = { "bytes", "bytes", xp_text_signed_size };

const struct xp_event_kind xp_event_kinds[XP_KIND_COUNT] = {
	[XP_KIND_OCCURRENCES] = { .unit = &xp_unit_events, .caption = "events", .grain = 1 },
	[XP_KIND_CPU_TIME] = { .flags = XP_EVENT_NANOSECONDS,
			       .unit = &xp_unit_ns,
			       .caption = "of CPU time",
			       .grain = 1 },
	/* Two runs agree on their waits about as well as a clock of 1 kHz would show. */
	[XP_KIND_OFF_CPU] = { .flags = XP_EVENT_NANOSECONDS | XP_EVENT_WAITS,
			      .unit = &xp_unit_ns,
			      .caption = "blocked",
			      .grain = XP_MS,
			      .exact = true },
	[XP_KIND_ALLOCATED] = { .flags = XP_EVENT_BYTES,
				.unit = &xp_unit_bytes,
				.caption = "allocated" },
	[XP_KIND_FREED] = { .flags = XP_EVENT_BYTES | XP_EVENT_FREES,
			    .unit = &xp_unit_bytes,
			    .caption = "freed" },
};

const struct xp_event_kind *xp_event_kind(const struct xp_event_info *event)
{
	uint64_t of_kinds = 0;

	for (size_t i = 0; i < XP_KIND_COUNT; i++)
		of_kinds |= xp_event_kinds[i].flags;
	for (size_t i = 0; i < XP_KIND_COUNT; i++)
		if (xp_event_kinds[i].flags == (event->flags & of_kinds))
			return &xp_event_kinds[i];
	return &xp_event_kinds[XP_KIND_OCCURRENCES];
}
