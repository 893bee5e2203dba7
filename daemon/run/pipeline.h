/* Turns records, in time order, into rows: tasks, then unwinding, then aggregation. */
#ifndef XP_DAEMON_RUN_PIPELINE_H
#define XP_DAEMON_RUN_PIPELINE_H

#include "daemon/measure/switches.h"
#include "daemon/stack/stacks.h"

enum {
	XP_SIDEBAND = XP_MAX_EVENTS
};

/* The counter that wrote a record. */
struct xp_source {
	const struct perf_event_attr *attr;
	uint32_t event;	     /* its index, or XP_SIDEBAND for mappings and tasks */
	uint32_t attachment; /* the thread that it was attached to with -p; else 0 */
	bool reduced;	     /* it copies less of the stack than the recording asked for */
};

/* What the records said of one event, since the start. */
struct xp_intake {
	uint64_t samples, weight;
	uint64_t ignored_weight; /* counted, but not the target's: doubles, and our own child */
	uint64_t overruns;	 /* from LOST records, which a counter's own figure includes */
	uint64_t lost;		 /* other loss */
	uint64_t throttles;
};

struct xp_pipeline {
	struct xp_tasks *tasks;
	struct xp_aggregate *aggregate;
	struct xp_switches *switches; /* NULL unless waits are recorded */
	struct xp_cgroup_names cgroups;
	struct xp_intake intake[XP_SIDEBAND + 1];
	uint64_t ends[XP_WALK_END_COUNT];

	/* Private. */
	struct xp_kernel *kernel;
	bool replaying;
	uint64_t doubt_from_ns, doubt_until_ns;
	struct xp_stacks stacks;
};

/* Borrows `kernel`. */
struct xp_pipeline *xp_pipeline_new(struct xp_kernel *kernel, xp_image_sink *sink, void *user);
void xp_pipeline_free(struct xp_pipeline *pipeline);

void xp_pipeline_take(struct xp_pipeline *pipeline, const struct xp_source *source,
		      const struct xp_record *record);

/*
 * The records are of another time, and perhaps of another machine, so nothing is asked of the
 * running system. Comes before the first of them, and borrows `files`.
 */
void xp_pipeline_replay(struct xp_pipeline *pipeline, struct xp_files *files);

/* The unwinders of the recorded machine's 32-bit and 64-bit tasks; either may be NULL. */
void xp_pipeline_set_archs(struct xp_pipeline *pipeline, const struct xp_arch *narrow,
			   const struct xp_arch *wide);

/* A sample of this event starts a wait, which the thread's next switch onto a CPU ends. */
void xp_pipeline_expect_waits(struct xp_pipeline *pipeline, uint32_t event, bool stacks);

/* Mapping records may be missing between these times, so no user address is trusted there. */
void xp_pipeline_doubt(struct xp_pipeline *pipeline, uint64_t from_ns, uint64_t until_ns);

#endif
