/* Adds samples up into rows and a tree of callers. Only the growth of a table allocates. */
#ifndef XP_DAEMON_STORE_AGGREGATE_H
#define XP_DAEMON_STORE_AGGREGATE_H

#include "daemon/measure/observation.h"
#include "daemon/settings.h"
#include "daemon/store/batch.h"
#include "libsession/unnamed.h"

struct xp_aggregate;

/* Called once in each segment for each image, when a frame first lies in it. */
typedef void xp_image_sink(void *user, uint32_t id, struct xp_image *image);

/* All that was added, in every segment. */
struct xp_aggregate_counts {
	uint64_t samples[XP_MAX_EVENTS], weight[XP_MAX_EVENTS];
	uint64_t unfreed; /* those of `samples` that only mark a block as never freed */

	/* Of the others. */
	uint64_t ends[XP_WALK_END_COUNT];
	struct xp_unnamed unnamed;
};

/* Borrows both. */
struct xp_aggregate *xp_aggregate_new(const struct xp_settings *settings,
				      struct xp_cgroup_names *cgroups);
void xp_aggregate_free(struct xp_aggregate *aggregate);

/* Forgets all numbers. Comes before the first sample, and after that only right after a take. */
void xp_aggregate_start_segment(struct xp_aggregate *aggregate, uint64_t start_ns,
				xp_image_sink *sink, void *user);

void xp_aggregate_add(struct xp_aggregate *aggregate, const struct xp_observation *sample);

/* What was added since the last take. */
struct xp_batch *xp_aggregate_take(struct xp_aggregate *aggregate);

const struct xp_aggregate_counts *xp_aggregate_counts(const struct xp_aggregate *aggregate);

/* Whether the tables have grown so far that a new segment should begin. */
bool xp_aggregate_is_full(const struct xp_aggregate *aggregate);

#endif
