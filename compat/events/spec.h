/* OProfile's event specifications, parsed and resolved into libevents' syntax. */
#ifndef XP_COMPAT_EVENTS_SPEC_H
#define XP_COMPAT_EVENTS_SPEC_H

#include "compat/events/event.h"

enum {
	XP_OP_DEFAULT_COUNT = 100000
};

enum xp_op_spec_flag {
	XP_OP_NO_COUNT = 1,  /* ocount's form */
	XP_OP_CALLGRAPH = 2, /* the minimum count, and the default of real cycles, times 15 */
	XP_OP_LOOK_ONLY = 4, /* any count will do, or none, and the event need not open */
};

struct xp_op_spec {
	struct xp_op_event *event;
	char *asked;	       /* the name that was given, if the clock replaces it; else NULL */
	const char *why_clock; /* if that is for another reason than the want of a PMU */
	char *code;	       /* with the mask, and without the modes */
	const char *modes;     /* libevents' modifier: "u", "k" or "" */
	char *full_code;       /* with both; NULL after XP_OP_LOOK_ONLY */
	uint64_t count;
	uint32_t mask;
	const struct xp_op_mask *listed; /* NULL for no mask, and for a sum of several */
	bool mask_given, mask_by_name, modes_given;
	bool mask_guessed; /* among those that share the number */
	bool kernel, user;
};

/*
 * Gives the specs (struct xp_op_spec) of some comma lists, or with `lists` NULL, the default one.
 * Both uses also take the five or six fields that Eclipse sends.
 */
int xp_op_specs_parse(const struct xp_op_cpu *cpu, char *const *lists, unsigned flags,
		      GPtrArray **result, struct xp_error *err);

/* Says on stderr where an event or a mask is not quite what was asked for. */
void xp_op_specs_announce(const GPtrArray *specs);

const char *xp_op_spec_mask_text(const struct xp_op_spec *spec);

#endif
