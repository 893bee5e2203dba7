/* Adds samples up into rows and a tree of callers. Only the growth of a table allocates. */
#ifndef XP_DAEMON_STORE_AGGREGATE_H
#define XP_DAEMON_STORE_AGGREGATE_H

#include "daemon/stack/unwind/walk.h"
#include "daemon/store/batch.h"
#include "daemon/system/cgroup_names.h"
#include "daemon/system/tasks.h"
#include "libbase/clock.h"

/* How finely rows are timed. A stack with JIT code keeps its slice: the code at an address changes.
 */
struct xp_timing {
	uint64_t slice_ns, resolution_ns;
};

#define XP_FINE_TIMING ((struct xp_timing){ XP_MS, XP_MS })
#define XP_COARSE_TIMING ((struct xp_timing){ 4 * XP_MS, 100 * XP_MS })

struct xp_aggregate;

/* Called once in each segment for each image, when a frame first lies in it. */
typedef void xp_image_sink(void *user, uint32_t id, struct xp_image *image);

struct xp_observation {
	struct xp_thread *thread;
	const struct xp_frames *frames; /* one at least */
	enum xp_walk_end end;
	uint32_t event;
	uint32_t cpu;
	uint64_t time_ns;
	uint64_t length_ns; /* of a wait, which ended at that time */
	int64_t weight;
	bool idle;
};

struct xp_aggregate *xp_aggregate_new(struct xp_cgroup_names *cgroups, xp_image_sink *sink,
				      void *user);
void xp_aggregate_free(struct xp_aggregate *aggregate);

/* Forgets all numbers. Comes before the first sample, and after that only right after a take. */
void xp_aggregate_start_segment(struct xp_aggregate *aggregate, uint64_t start_ns,
				struct xp_timing timing);

void xp_aggregate_add(struct xp_aggregate *aggregate, const struct xp_observation *sample);

/* What was added since the last take. */
struct xp_batch *xp_aggregate_take(struct xp_aggregate *aggregate);

/* Whether the tables have grown so far that a new segment should begin. */
bool xp_aggregate_is_full(const struct xp_aggregate *aggregate, bool frugal);

#endif
