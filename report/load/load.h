/* Reads a session into a profile. Memory follows the distinct stacks, not the duration. */
#ifndef XP_REPORT_LOAD_LOAD_H
#define XP_REPORT_LOAD_LOAD_H

#include "libbase/error.h"
#include "report/model/profile.h"

struct xp_load_options {
	const char *dir;     /* NULL for the default ones */
	const char *session; /* NULL for the current one */
	char *const *others; /* further sessions to add to it; may be NULL */
	const char *segment; /* the path of the only one to load; NULL for all */
	bool callers;	     /* else the tree is not opened */
	bool cpus;	     /* else all CPUs count as CPU 0 */
	bool idle;	     /* keep the samples of idle CPUs */
	bool tasks;	     /* else all threads of one command and cgroup count as one */
	bool hosts;	     /* else no context has one */
	bool programs;	     /* else no context has one */
	bool periods;	     /* else an event that was sampled with several counts as one */
	bool samples_only;   /* else what was not seen has stacks too: see unseen.h */
	struct xp_window window;
	bool timeline;
	uint64_t period_ns; /* of the timeline; 0 to choose one */
	/*
	 * For a comparison, and not with a timeline: a stack's `period` is the index of its run,
	 * and its variance also allows for events that fall differently from one run to the next.
	 */
	bool compared;
};

/*
 * Fills a new profile. Damage gives warnings, and is an error only if nothing can be read;
 * the profile then still holds the warnings.
 */
int xp_profile_load(struct xp_profile *profile, const struct xp_load_options *options,
		    struct xp_error *err);

#endif
