/*
 * What the panes show: a selection of one profile, or a comparison of two, under the filters and
 * the measure that were chosen. It loads again when a choice needs more than the profiles hold.
 */
#ifndef XP_REPORT_BROWSE_SUBJECT_H
#define XP_REPORT_BROWSE_SUBJECT_H

#include "report/browse/filters.h"
#include "report/diff/comparison.h"

/* Fills a new profile. */
typedef int xp_side_loader(void *user, int side, struct xp_window window, struct xp_needs needs,
			   struct xp_profile *profile, struct xp_error *err);

struct xp_subject_side {
	struct xp_profile *profile; /* NULL before the first load */
	struct xp_window window;    /* that it was loaded with */
	struct xp_profile *whole;   /* kept while a range has one of its own; or NULL */
	struct xp_metric *metric;
	struct xp_selection *selection; /* whose filter passes one event, or has the metric */
};

/* What a pane asks of the subject. */
struct xp_demand {
	unsigned keys;	/* of its rows; 0 if any will do */
	bool inclusive; /* a comparison is of totals */
	bool tasks;	/* whatever the keys */
};

struct xp_subject {
	/* For the command to set. It may also hand over a first profile for each side. */
	int side_count;
	xp_side_loader *load;
	void *user;
	struct xp_needs needs;
	char **events; /* the patterns of --event, until another event is chosen */
	struct xp_subject_side sides[XP_SIDES];
	struct xp_comparison comparison; /* its basis and work */

	/* The choices. Set `changed` with them. */
	GArray *filters;
	char *measure; /* an event's name, or a metric; NULL for the first event */
	bool is_metric, inlines;
	enum xp_frame_view frames;
	enum xp_waker_view wakers;
	bool hide_idle;
	bool changed;
	bool outdated; /* to be loaded again */

	/* Set by xp_subject_update(). */
	struct xp_demand met;
	struct xp_patterns patterns;
	uint32_t shown; /* the event; in a comparison, the measure */
	char *summary;
	GPtrArray *facts, *caveats;
	char *problem; /* why there is nothing to show, and no selection; or NULL */
};

static inline bool xp_subject_is_diff(const struct xp_subject *subject)
{
	return subject->side_count == XP_SIDES;
}

/* The only side, or the new one. */
static inline const struct xp_subject_side *xp_subject_last(const struct xp_subject *subject)
{
	return &subject->sides[subject->side_count - 1];
}

bool xp_subject_meets(const struct xp_subject *subject, struct xp_demand demand);
bool xp_subject_must_load(const struct xp_subject *subject, struct xp_demand demand);

/* Frees the selections and the comparison, and maybe the profiles, and makes new ones. */
void xp_subject_update(struct xp_subject *subject, struct xp_demand demand);

/* For a pane that needs a selection of its own. All events pass. */
struct xp_selection_options xp_subject_options(const struct xp_subject *subject, int side);

/* These change nothing if they fail. */
int xp_subject_choose_measure(struct xp_subject *subject, const char *text, bool is_metric,
			      struct xp_error *err);
int xp_subject_choose_range(struct xp_subject *subject, const char *since, const char *until,
			    struct xp_error *err);

#endif
