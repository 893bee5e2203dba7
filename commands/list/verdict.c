#include "commands/list/verdict.h"

#include "libperf/pulse.h"
#include "libperf/refusal.h"

enum {
	TRIAL_PERIOD = 1000000
};

/* The counters keep the modes that were asked for. */
static int ask_kernel(struct xp_catalog *catalog, const GArray *counters, bool quickly,
		      struct xp_error *why)
{
	g_autoptr(GArray) tried = g_array_copy((GArray *)counters);
	struct xp_trial trial = { .catalog = catalog };
	bool user_only = false;
	int result = 0;

	for (guint i = 0; i < tried->len && !result; i++) {
		struct xp_event *event = XP_EVENT_AT(tried, i);

		if (quickly && event->attr.type == PERF_TYPE_TRACEPOINT)
			continue;
		result = xp_trial_count(&trial, event, why);
		user_only |= trial.kernel_denied;
		if (!event->attr.sample_period && event->attr.precise_ip)
			event->attr.sample_period = TRIAL_PERIOD;
		if (!result && event->attr.sample_period)
			result = xp_trial_sample(&trial, event, why);
	}
	if (!result)
		result = xp_trial_groups(&trial, XP_EVENT_AT(tried, 0), tried->len, why);
	xp_trial_clear(&trial);
	if (result)
		return result;
	if (xp_pulse_stuck_group(XP_EVENT_AT(tried, 0), tried->len))
		return xp_refuse(why, 0, "the kernel accepts it, but the group does not run. %s",
				 xp_refusal_of_counters());
	return xp_refuse(why, 0, "the kernel accepts it%s",
			 user_only ? ", for this user in user mode only" : "");
}

static int ask_rules(struct xp_catalog *catalog, const GArray *counters, struct xp_error *why)
{
	int result = xp_events_check(catalog, XP_EVENT_AT(counters, 0), counters->len, why);

	return result ? result :
			xp_refuse(why, 0, "no rule that is known for %s refuses it",
				  xp_catalog_subject(catalog));
}

struct xp_verdict xp_judge(struct xp_catalog *catalog, const char *text, bool quickly)
{
	struct xp_verdict verdict;
	struct xp_event_selection selection;
	struct xp_error why;
	int fault;

	xp_event_selection_init(&selection, catalog, true);
	fault = xp_event_selection_add(&selection, text, &why);
	if (fault)
		g_array_set_size(selection.events, 0);
	/* The code of a name that lacks only the flag is worth showing. */
	if (fault == XP_UNDOCUMENTED) {
		catalog->flags |= XP_ALLOW_UNDOCUMENTED;
		xp_event_selection_add(&selection, text, NULL);
		catalog->flags &= ~XP_ALLOW_UNDOCUMENTED;
	}
	if (!fault)
		fault = catalog->live ? ask_kernel(catalog, selection.events, quickly, &why) :
					ask_rules(catalog, selection.events, &why);
	verdict = (struct xp_verdict){ fault, g_strdup(why.message), g_array_ref(selection.events),
				       NULL };
	if (selection.metrics->len == 1)
		verdict.expression = g_strdup(
			((const struct xp_metric *)selection.metrics->pdata[0])->expression);
	xp_event_selection_clear(&selection);
	return verdict;
}

void xp_verdict_clear(struct xp_verdict *verdict)
{
	g_clear_pointer(&verdict->reason, g_free);
	g_clear_pointer(&verdict->expression, g_free);
	g_clear_pointer(&verdict->counters, g_array_unref);
}

const char *xp_verdict_word(int fault)
{
	if (fault == XP_BAD_SYNTAX || fault == XP_UNKNOWN_NAME || fault == XP_FOREIGN_NAME ||
	    fault == XP_NO_TABLE)
		return "unknown";
	return fault ? "rejected" : "accepted";
}

const char *xp_verdict_cause(int fault)
{
	static const struct {
		int fault;
		const char *cause;
	} causes[] = {
		{ XP_BAD_SYNTAX, "bad_syntax" },
		{ XP_UNKNOWN_NAME, "unknown_name" },
		{ XP_FOREIGN_NAME, "not_on_model" },
		{ XP_NOT_ON_MODEL, "not_on_model" },
		{ XP_NO_SENSE, "no_sense" },
		{ XP_UNDOCUMENTED, "undocumented" },
		{ XP_NO_PMU, "no_pmu" },
		{ XP_NO_PERMISSION, "no_permission" },
		{ XP_GROUP_TOO_LARGE, "group_too_large" },
		{ XP_NO_TABLE, "no_table" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
		if (causes[i].fault == fault)
			return causes[i].cause;
	return fault ? "refused" : NULL;
}
