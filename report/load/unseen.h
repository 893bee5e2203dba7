/*
 * What the target did that no sample shows. It joins the profile as stacks that have a weight and
 * no samples, so every share is of all of it, and every view has a row for it.
 */
#ifndef XP_REPORT_LOAD_UNSEEN_H
#define XP_REPORT_LOAD_UNSEEN_H

#include "report/load/windowing.h"

/* What the loader has read of one event in a segment. */
struct xp_unseen_rows {
	uint32_t event;	     /* its index in the profile */
	uint64_t missing;    /* samples that are in damaged files */
	double busy, idle;   /* the weight in the window */
	const char *host;    /* as the contexts have it */
	uint32_t run_period; /* the period of stacks that a timeline does not place */
};

/* Borrows the windowing, and through it the profile. */
struct xp_unseen *xp_unseen_new(struct xp_windowing *windowing);
void xp_unseen_free(struct xp_unseen *unseen);

/* Forgets the last segment's flushes. */
void xp_unseen_start_segment(struct xp_unseen *unseen);

/* Takes the events and the flushes, after the windowing has. */
void xp_unseen_take(struct xp_unseen *unseen, const struct xp_entry *entry);

/* At the end of a segment, for each of its events: places what it missed in time. */
void xp_unseen_place(struct xp_unseen *unseen, uint32_t id, const struct xp_unseen_rows *rows);

/* After the last segment: adds the stacks to the profile, with their places, contexts and times. */
void xp_unseen_add_stacks(struct xp_unseen *unseen);

#endif
