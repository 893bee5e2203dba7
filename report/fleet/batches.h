/* The batches that a reader asks for, in SQL, and what they say of themselves. */
#ifndef XP_REPORT_FLEET_BATCHES_H
#define XP_REPORT_FLEET_BATCHES_H

#include "report/fleet/schema.h"
#include "report/load/windowing.h"

/* Set the first four, and zero the rest. */
struct xp_batches {
	struct xp_clickhouse *server;
	const struct xp_fleet_source *source;
	const struct xp_load_options *options;
	struct xp_profile *profile;

	char *chosen;		       /* the condition on `batch`, for either table */
	char *times;		       /* the condition on the time of a row of samples */
	struct xp_interner events;     /* by name, as the profile numbers them */
	struct xp_windowing windowing; /* of a timeline */
	uint64_t samples;	       /* that they say were pushed */
	bool partial;		       /* the window holds only a part of one */
};

/* Gives the profile its run, events, metrics, coverage and periods. Fails if there is no batch. */
int xp_batches_read(struct xp_batches *batches, struct xp_error *err);
void xp_batches_clear(struct xp_batches *batches);

/* The same count, asked again. */
int xp_batches_recount(const struct xp_batches *batches, uint64_t *samples, struct xp_error *err);

/* The index of an event, added if no batch has told of it. `name` is a string of the profile's. */
uint32_t xp_batches_event(struct xp_batches *batches, const char *name);

#endif
