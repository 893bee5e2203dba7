/*
 * What a command needs of a session. It says so once, here: the loaders leave out or merge all
 * else, xp_symbolize() reads no more of the binaries, and the profile keeps a copy.
 */
#ifndef XP_REPORT_MODEL_NEEDS_H
#define XP_REPORT_MODEL_NEEDS_H

#include <stdbool.h>
#include <stdint.h>

struct xp_needs {
	bool callers;	   /* else the tree is not opened */
	bool wait_callers; /* as `callers`, if it has waits or a heap, whose leaves are trimmed */
	bool folding;	   /* as `callers` and `names`, if it has runtimes: see folding.h */
	bool cpus;	   /* else all CPUs count as CPU 0 */
	bool idle;	   /* keep the samples of idle CPUs */
	bool tasks;	   /* else all threads of one command and cgroup count as one */
	bool cgroups;	   /* else a server may leave them out */
	bool hosts;	   /* else no context has one */
	bool programs;	   /* else no context has one */
	bool rates;	   /* else an event that was sampled at several periods counts as one */
	bool samples_only; /* else what was not seen has stacks too: see load/unseen.h */
	bool doubts;	   /* the profile keeps its doubts, and its minor stacks */
	bool no_code;	   /* a server may put all samples at one place */

	bool data;	  /* else no stack has an access */
	bool cache_lines; /* with `data`: every access has its address, and not only writes */
	bool branches;	  /* else the profile has none */

	/* With `callers`, and without `data`: the waits have their details. */
	bool wakers, locks;
	bool wakers_apart; /* with `wakers`: only a copy of them has, which is an event of its own
			    */

	bool exits;	 /* a block that went with its process counts as freed */
	bool heap_curve; /* the profile has its heap_changes; a free then cancels only within a
			    period */

	bool names; /* of the functions */
	bool lines, inlines;
	bool call_lines; /* with `lines`, and no `inlines`: inlined code has the line of its call */
	bool entries;	 /* with `lines`: also that of each function's start */
	bool declarations; /* with `inlines`: the line on which each function is declared */

	/* See trace.h. A profile has it only if its session is small enough, and then `tasks`. */
	bool trace;
	bool bursts; /* as `trace` and `callers`, if it can have a trace of milliseconds */
	bool timeline;
	uint64_t period_ns; /* of the timeline; 0 to choose one */
	/* Each row is in just one window and period: no wait is spread, and no window widened. */
	bool whole_rows;
	/*
	 * For a comparison, and not with a timeline: a stack's `period` is the index of its run,
	 * and its variance also allows for events that fall differently from one run to the next.
	 */
	bool compared;
};

static inline bool xp_needs_dwarf(const struct xp_needs *needs)
{
	return needs->lines || needs->inlines;
}

#endif
