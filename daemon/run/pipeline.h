/* Turns what the sources give into rows: tasks, then stacks, then measures, then aggregation. */
#ifndef XP_DAEMON_RUN_PIPELINE_H
#define XP_DAEMON_RUN_PIPELINE_H

#include "daemon/measure/heap.h"
#include "daemon/measure/waits.h"
#include "daemon/stack/runtimes.h"
#include "daemon/store/aggregate.h"

struct xp_pipeline {
	struct xp_sample_sink sink;
	struct xp_tasks *tasks;
	struct xp_runtimes *runtimes;
	struct xp_aggregate *aggregate;
	struct xp_heaps *heaps; /* NULL without their events */
};

/* Borrows both. */
struct xp_pipeline *xp_pipeline_new(const struct xp_settings *settings, struct xp_system *system);
void xp_pipeline_free(struct xp_pipeline *pipeline);

/* See xp_runtimes_follow_vms(). */
struct xp_vms *xp_pipeline_follow_vms(struct xp_pipeline *pipeline, struct xp_vms_setup setup);

/*
 * Gives an event, borrowed, any measure that its kind needs. Not if its samples come weighed. There
 * can be one event of each such kind.
 */
void xp_pipeline_add_event(struct xp_pipeline *pipeline, const struct xp_event_info *event,
			   bool stacks);

/* After a drain: reads the processes that a loss has left in doubt, before their next samples. */
void xp_pipeline_refresh(struct xp_pipeline *pipeline, uint64_t now_ns);

/* These follow each drain. Each returns when it wants the next, or UINT64_MAX. */
uint64_t xp_pipeline_update(struct xp_pipeline *pipeline, uint64_t now_ns);
uint64_t xp_pipeline_read_waits(struct xp_pipeline *pipeline, uint64_t now_ns);

/* See the same of the waits. */
void xp_pipeline_start(struct xp_pipeline *pipeline, uint64_t now_ns, struct xp_thread_scope scope);
void xp_pipeline_flush(struct xp_pipeline *pipeline, uint64_t now_ns);

#endif
