/*
 * A recording's events, and what became of their samples. A segment has room for XP_MAX_EVENTS of
 * them, so each gets its number there when it is first needed.
 */
#ifndef XP_DAEMON_SOURCE_IMPORT_EVENT_SLOTS_H
#define XP_DAEMON_SOURCE_IMPORT_EVENT_SLOTS_H

#include "daemon/run/pipeline.h"
#include "libperf/data/reader.h"

#define XP_NO_SLOT UINT32_MAX

struct xp_event_slots;

/* Borrows both. */
struct xp_event_slots *xp_event_slots_new(const struct xp_data_reader *reader,
					  struct xp_pipeline *pipeline);
void xp_event_slots_free(struct xp_event_slots *event_slots);

/*
 * The event's number in this segment; XP_NO_SLOT if the segment is full. With `or_first`, an event
 * that takes no samples, or that there is no room for, gets that of the first.
 */
uint32_t xp_event_slots_slot(struct xp_event_slots *event_slots, const struct xp_data_event *event,
			     bool or_first);

/* Takes LOST or LOST_SAMPLES. */
void xp_event_slots_add_loss(struct xp_event_slots *event_slots, const struct xp_data_event *event,
			     const struct xp_record *record);

/* Mappings may be missing here. */
void xp_event_slots_add_gap(struct xp_event_slots *event_slots);

/* Sets the batch's events and tallies. The names last as long as the table. */
void xp_event_slots_fill(struct xp_event_slots *event_slots, struct xp_batch *batch, bool last);

/* Starts another segment after that batch. *sum is that of all the segments so far. */
void xp_event_slots_close_segment(struct xp_event_slots *event_slots, const struct xp_batch *batch,
				  struct xp_tally *sum);

#endif
