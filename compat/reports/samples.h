/* The samples that a profile specification chooses. */
#ifndef XP_COMPAT_REPORTS_SAMPLES_H
#define XP_COMPAT_REPORTS_SAMPLES_H

#include "compat/reports/naming.h"
#include "libsession/session.h"
#include "report/model/selection.h"

/* Where a stack's leaf belongs. */
struct xp_op_owner {
	const char *app, *image;
};

/* A command keeps these, and what it makes of them, in static storage: they last until the exit. */
struct xp_op_samples {
	const struct xp_op_options *options;
	bool quiet; /* for the caller to set: nothing goes to stderr unasked */
	struct xp_profile *profile;
	struct xp_selection *selection; /* has only the chosen stacks */
	struct xp_op_naming naming;
	GArray *owners;	  /* struct xp_op_owner, for each stack */
	char **sessions;  /* their names */
	char *dir;	  /* that has them */
	const char *base; /* with each of `located`, what xp_session_find() takes */
	char **located;
	bool *shown; /* by function, after the filters of symbols; NULL for all */
};

#define XP_OP_OWNER(samples, index) XP_AT((samples)->owners, xp_op_owner, index)

/* Borrows the options and the spec. Fails if no sample matches. */
int xp_op_samples_open(struct xp_op_samples *samples, const struct xp_op_options *options,
		       const struct xp_op_profile_spec *spec, struct xp_needs needs,
		       struct xp_error *err);

/* Ends a load without names: names the binaries of the chosen leaves, or of callers too. */
void xp_op_samples_name(struct xp_op_samples *samples, bool callers);

/* Drops each stack for which `kept` is false. */
void xp_op_samples_narrow(struct xp_op_samples *samples, const bool *kept);

/* Where any frame of a stack belongs. */
struct xp_op_owner xp_op_samples_owner(struct xp_op_samples *samples, uint32_t place,
				       uint32_t context);

static inline bool xp_op_samples_show(const struct xp_op_samples *samples, uint32_t place)
{
	return !samples->shown || samples->shown[XP_PLACE(samples->selection, place)->function];
}

/* What is lost or damaged, and what has no name: sentences. */
GPtrArray *xp_op_samples_caveats(const struct xp_op_samples *samples);

/* Prints those on stderr. */
void xp_op_samples_warn(const struct xp_op_samples *samples);

#endif
