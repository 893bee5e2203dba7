/* Chooses the samples and the frames that a view shows. */
#ifndef XP_REPORT_MODEL_FILTER_H
#define XP_REPORT_MODEL_FILTER_H

#include "report/model/profile.h"

/* Each list holds names or globs, of which one must match; NULL lets all through. */
struct xp_patterns {
	char **images, **symbols, **commands, **threads, **events, **cgroups;
	char **focus, **ignore, **hide; /* functions: see reshaping.h */
	const char *exact_cgroup;	/* a path, without the cgroups below it */
	GArray *pids;			/* uint32_t; may be NULL */
};

static inline bool xp_patterns_reshape(const struct xp_patterns *patterns)
{
	return patterns->focus || patterns->ignore || patterns->hide;
}

struct xp_filter {
	bool *event, *context;
	bool *place; /* NULL if all pass */
	/* A sentence for each command, thread or image that matches nothing. */
	GPtrArray *unmatched;
};

/* Where to say that a name in an option's list matches nothing. */
struct xp_unmatched {
	const char *option, *noun;
	GPtrArray *caveats;
};

/* The four arrays are those of a selection of the profile. */
void xp_filter_init(struct xp_filter *filter, const struct xp_profile *profile,
		    const GArray *contexts, const GArray *images, const GArray *places,
		    const GArray *functions, const struct xp_patterns *patterns);
void xp_filter_clear(struct xp_filter *filter);

/* For each function, whether a spelling of one of its names matches. Free it with g_free(). */
bool *xp_functions_matching(const GArray *functions, char *const *patterns);

/* The same among the functions of these places. */
bool *xp_functions_matching_at(const GArray *functions, const GArray *places, char *const *patterns,
			       const struct xp_unmatched *unmatched);

/* Spells and keeps the names now, which is most of the first match's time. */
void xp_functions_prepare_matching(const GArray *functions);

#endif
