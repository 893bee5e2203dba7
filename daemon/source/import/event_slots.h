/*
 * A recording's events, and what became of their samples. A segment has room for XP_MAX_EVENTS of
 * them, so each gets its number there when it is first needed.
 */
#ifndef XP_DAEMON_SOURCE_IMPORT_EVENT_SLOTS_H
#define XP_DAEMON_SOURCE_IMPORT_EVENT_SLOTS_H

#include "daemon/source/source.h"
#include "libperf/data/reader.h"

#define XP_NO_SLOT UINT32_MAX

struct xp_event_slots;

/* Borrows the reader. */
struct xp_event_slots *xp_event_slots_new(const struct xp_data_reader *reader);
void xp_event_slots_free(struct xp_event_slots *slots);

/* The event's number in this segment; XP_NO_SLOT if the segment is full. */
uint32_t xp_event_slots_find(struct xp_event_slots *slots, const struct xp_data_event *event);

/* Counts what any record says of loss and throttling. True if it says nothing else. */
bool xp_event_slots_count(struct xp_event_slots *slots, const struct xp_data_event *event,
			  const struct xp_record *record);

/* Counts the loss that perf has told of only at the end of the recording. */
void xp_event_slots_finish(struct xp_event_slots *slots);

/* Sets the tallies and the new events, whose names last as long as `slots`. */
void xp_event_slots_tally(struct xp_event_slots *slots, struct xp_totals *totals);

void xp_event_slots_start_segment(struct xp_event_slots *slots);

#endif
