#include "report/html/plan.h"

#include "report/load/survey.h"
#include "report/load/windowing.h"

enum {
	PERIODS_IF_LARGE = 24
};

void xp_page_plan(struct xp_load_options *options)
{
	struct xp_needs *needs = &options->needs;
	struct xp_session session;
	struct xp_survey survey;

	if (xp_session_find(options->dir, options->session, &session, NULL))
		return;
	survey = xp_survey(&session, options->window);
	/* Told apart by thread and by moment, few of so many samples would add up. */
	needs->tasks = needs->trace = !survey.is_large;
	needs->timeline = survey.is_large;
	needs->doubts = true;
	if (!survey.is_large)
		needs->period_ns = 0;
	else if (!needs->period_ns)
		needs->period_ns = MAX(xp_fine_period(survey.recorded_ns, PERIODS_IF_LARGE),
				       survey.resolution_ns);
	xp_session_clear(&session);
}
