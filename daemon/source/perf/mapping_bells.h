/*
 * A ring wakes its reader either at each record or at some fill, and the ring of mappings needs
 * both: a new file should be opened soon, and a storm of forks must end a long pause before the
 * ring overflows. So that ring may wake by its fill, and leave the other job to a bell: a counter
 * that hears of the same mappings, with a ring of one page that nobody reads.
 */
#ifndef XP_DAEMON_SOURCE_PERF_MAPPING_BELLS_H
#define XP_DAEMON_SOURCE_PERF_MAPPING_BELLS_H

#include <glib.h>

#include "libbase/error.h"
#include "libperf/ring.h"

/* A zeroed struct has none. */
struct xp_mapping_bells {
	struct xp_ring *ring;
	int *fd; /* each becomes readable at a new mapping or task on its CPU; -1 for none */
	guint count;
};

/* For all the tasks of a CPU, in the place of any earlier bell with that index. */
int xp_mapping_bells_open(struct xp_mapping_bells *bells, guint index, int cpu,
			  struct xp_error *err);
void xp_mapping_bells_close(struct xp_mapping_bells *bells);

/* Comes before each drain. A bell that is full stays silent until then, and interrupts nobody. */
void xp_mapping_bells_hush(struct xp_mapping_bells *bells);

#endif
