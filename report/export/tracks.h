/* The columns of the formats that give each stack several whole numbers: pprof and callgrind. */
#ifndef XP_REPORT_EXPORT_TRACKS_H
#define XP_REPORT_EXPORT_TRACKS_H

#include "report/export/extract.h"

enum xp_track_kind {
	XP_TRACK_WEIGHT,
	XP_TRACK_GAINS,
	XP_TRACK_LOSSES,
	XP_TRACK_SAMPLES,
};

struct xp_track {
	char *name;
	bool is_time; /* in nanoseconds */
	enum xp_track_kind kind;
	uint32_t quantity;
	double scale; /* what weights are multiplied by, to make them whole */
};

#define XP_TRACK(all, index) XP_AT(all, xp_track, index)

/*
 * For each quantity: its weight; its gains and its losses, if it has losses; and its samples.
 * NULL if the weights do not fit in 64 bits.
 */
GArray *xp_tracks_new(struct xp_extract *extract, struct xp_error *err);

/* Adds what a stack has in each track to `values`. */
void xp_tracks_add(const GArray *tracks, const struct xp_extract *extract,
		   const struct xp_stack *stack, int64_t *values);

#endif
