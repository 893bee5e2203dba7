/* Settles with the kernel which events will be sampled, and how. */
#ifndef XP_DAEMON_SOURCE_PERF_PLAN_H
#define XP_DAEMON_SOURCE_PERF_PLAN_H

#include "daemon/request.h"
#include "daemon/source/perf/budget.h"
#include "daemon/source/perf/wakings.h"
#include "libevents/event_selection.h"
#include "libperf/trial.h"
#include "libsession/event_kind.h"

enum {
	XP_LARGEST_STACK_COPY = 65528,
	/* The kernel runs a shorter period at this one, but reports the shorter. */
	XP_SHORTEST_CLOCK_PERIOD_NS = 10000
};

/* The counters that can take the place of inherited ones: see run/standby.h. */
enum xp_standby_kind {
	XP_STANDBY_NONE,
	XP_STANDBY_SHARED,
	XP_STANDBY_LIGHT,
};

struct xp_unwinder_needs {
	uint16_t machine;    /* the kernel's, as in ELF; 0 if its stacks cannot be unwound */
	uint64_t regs;	     /* for sample_regs_user */
	bool frame_pointers; /* the kernel is to follow them in user mode, beside the copy */
};

/* It lasts until the exit. */
struct xp_plan {
	size_t count;	  /* of the events that have counters */
	size_t all_count; /* with those of the heap, which follow them */
	struct xp_event_info info[XP_MAX_EVENTS];
	double split[XP_MAX_EVENTS];	 /* see split_clock.h */
	GArray *metrics;		 /* struct xp_metric_info */
	struct perf_event_attr sideband; /* reports mappings and tasks, and counts CPU time */
	struct perf_event_attr clock;	 /* only counts the time */
	struct xp_wakings wakings;
	enum xp_stack_mode stacks;
	uint64_t stack_copy; /* perf's */
	enum xp_standby_kind standby;
	uint64_t light_copy; /* the stack copy of light standby counters */
	uint64_t rate_hz;    /* samples a second on one busy CPU, as far as that is known */
	enum xp_bursts bursty;

	struct xp_unwinder_needs unwinder;
	struct xp_event_selection selection;
	struct xp_trial trial;
	struct xp_error no_cycles; /* why the clock stands in */
	guint first_counter[XP_MAX_EVENTS];
};

/* Tries each event, falls back where it may, and says so. */
int xp_plan_make(const struct xp_request *request, struct xp_unwinder_needs unwinder,
		 struct xp_plan *plan, struct xp_error *err);

/* What to open for an event on one CPU; NULL if that CPU does not have it. */
struct xp_event *xp_plan_counter(const struct xp_plan *plan, uint32_t event, int cpu);

bool xp_plan_has_standby(const struct xp_plan *plan, uint32_t event);

void xp_plan_set_stack_copy(struct xp_plan *plan, uint64_t bytes);

/* An event that samples nothing and needs no privilege, on the clock of the others. */
struct perf_event_attr xp_plan_silent_event(void);

bool xp_plan_may_watch_cpus(void);

#endif
