/* An export's samples in time order, apart for each thread, and with no negative weight. */
#ifndef XP_REPORT_EXPORT_TRACKS_H
#define XP_REPORT_EXPORT_TRACKS_H

#include "report/export/data.h"

/* One thread's gains of a quantity, or its losses. */
struct xp_track {
	uint32_t quantity;
	uint32_t context; /* one of the thread's */
	bool losses;
	double total;
	GArray *occurrences; /* struct xp_occurrence, by the start of their times */
};

#define XP_TRACK(tracks, index) XP_AT(tracks, xp_track, index)

enum xp_track_split {
	XP_TRACKS_JOINED,    /* one track has all threads */
	XP_TRACKS_BY_THREAD, /* each goes by its last name */
	XP_TRACKS_BY_NAME,   /* a thread has a track for each name that it had */
};

/*
 * An array of struct xp_track: by quantity, gains before losses, then the heaviest thread first and
 * what was not seen last. Without a trace, each stack occurs once, at time 0. Adds notes, and lasts
 * until the exit.
 */
GArray *xp_tracks_new(struct xp_export_data *data, enum xp_track_split split);

/* Its quantity's name, and which part of that it has. Free it with g_free(). */
char *xp_track_caption(const struct xp_export_data *data, const struct xp_track *track);

static inline uint64_t xp_occurrence_middle(const struct xp_occurrence *occurrence)
{
	return occurrence->time.since + xp_window_length(occurrence->time) / 2;
}

#endif
