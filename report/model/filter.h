/* Chooses the samples and the frames that a view shows. */
#ifndef XP_REPORT_MODEL_FILTER_H
#define XP_REPORT_MODEL_FILTER_H

#include "report/model/profile.h"

/* Each list holds names or globs, of which one must match; NULL lets all through. */
struct xp_patterns {
	char **images, **symbols, **commands, **events, **cgroups;
	const char *exact_cgroup; /* a path, without the cgroups below it */
	GArray *pids;		  /* uint32_t; may be NULL */
};

struct xp_filter {
	bool *event, *context;
	bool *place; /* NULL if all pass */
};

/* Symbolizes the profile if a pattern needs it. */
void xp_filter_init(struct xp_filter *filter, struct xp_profile *profile,
		    const struct xp_patterns *patterns);
void xp_filter_clear(struct xp_filter *filter);

/* For each function, whether a spelling of one of its names matches. Free it with g_free(). */
bool *xp_filter_functions(struct xp_profile *profile, char *const *patterns);

/* Whether the stack's event and thread pass, and at least one of its frames. */
bool xp_filter_keeps(const struct xp_filter *filter, const struct xp_profile *profile,
		     const struct xp_stack *stack);

static inline bool xp_filter_keeps_frame(const struct xp_filter *filter, uint32_t place)
{
	return !filter->place || filter->place[place];
}

#endif
