#include "commands/stat/functions.h"

#include <math.h>
#include <signal.h>

#include "libbase/text.h"
#include "libbinary/kallsyms.h"

static int check_events(const struct xp_choice *choice, struct xp_error *err)
{
	const GArray *counters = choice->selection.events;

	for (guint i = 0; i < counters->len; i++) {
		const struct xp_event *event = XP_EVENT_AT(counters, i);

		if (event->system_only)
			return xp_refuse(
				err, -EINVAL,
				"%s counts a whole package, so no function can be credited with it",
				event->name);
		if (event->part)
			return xp_refuse(
				err, -EINVAL,
				"on a hybrid CPU, --function needs the events of one kind of core, as in "
				"-e %s/%s/, and the target kept on CPUs %s with taskset",
				event->pmu, event->name, event->cpus);
	}
	if (xp_event_selection_has_term(&choice->selection, XP_ELAPSED))
		return xp_refuse(err, -EINVAL, "--function has no elapsed time; use task-clock");
	return 0;
}

static void measure_cost(struct xp_functions *functions, const struct xp_choice *choice,
			 enum xp_probe_kind kind, GPtrArray *notes)
{
	g_autofree struct xp_probe_cost *costs = g_new0(struct xp_probe_cost, choice->firsts->len);
	struct xp_error why;

	if (xp_cost_measure(functions->probes, choice, kind, costs, &why))
		xp_texts_add(notes, "The probes' cost is unknown: %s.", why.message);
	else
		functions->costs[kind] = g_steal_pointer(&costs);
}

int xp_functions_prepare(struct xp_functions *functions, const struct xp_stat_request *request,
			 const struct xp_choice *choice, GPtrArray *notes, struct xp_error *err)
{
	bool used[XP_PROBE_KINDS] = { false };
	int result = check_events(choice, err);

	functions->sites = g_ptr_array_new();
	if (!result)
		result = xp_probes_open(&functions->probes, err);
	if (!result)
		result = xp_sites_find(request, functions->sites, err);
	functions->pairs = g_new0(struct xp_probe_pair, functions->sites->len);
	for (guint i = 0; i < functions->sites->len && !result; i++) {
		const struct xp_sites *sites = functions->sites->pdata[i];

		result = xp_probes_define(functions->probes, sites, &functions->pairs[i], err);
		if (sites->absence && result && result != -EACCES &&
		    !xp_kallsyms_lookup(XP_KALLSYMS, sites->name, &(uint64_t){ 0 }))
			xp_refuse(err, result, "%s", sites->absence);
		used[sites->kind] = true;
	}
	for (int kind = 0; kind < XP_PROBE_KINDS && !result; kind++)
		if (used[kind])
			measure_cost(functions, choice, kind, notes);
	return result;
}

double xp_functions_cost(const struct xp_functions *functions, const struct xp_subject *subject,
			 guint event)
{
	enum xp_probe_kind own = functions->pairs[subject->function].kind;
	double cost = 0;

	for (int kind = 0; kind < XP_PROBE_KINDS; kind++) {
		const struct xp_probe_cost *costs = functions->costs[kind];
		double pairs = (double)subject->calls.nested_hits[kind] / 2;
		double calls = kind == (int)own ? (double)subject->calls.measured : 0;

		if (!costs && pairs + calls > 0)
			return NAN;
		if (costs)
			cost += calls * costs[event].inside + pairs * costs[event].whole;
	}
	return fmin(cost, (double)subject->counts[event].raw);
}

static void note_calls(GPtrArray *notes, uint64_t count, const char *name, const char *what)
{
	if (count)
		xp_texts_add(notes, "%s call%s of %s %s", xp_text_count(count).text,
			     xp_plural(count), name, what);
}

static void add_function_caveats(const struct xp_functions *functions,
				 const struct xp_count_set *set, guint function, GPtrArray *notes)
{
	const struct xp_sites *sites = functions->sites->pdata[function];
	const char *name = sites->name;
	struct xp_call_counts sum = { 0 };

	for (guint i = 0; i < set->subjects->len; i++) {
		const struct xp_subject *subject = set->subjects->pdata[i];

		if (subject->function != (int)function)
			continue;
		sum.calls += subject->calls.calls;
		sum.unfinished += subject->calls.unfinished;
		sum.abandoned += subject->calls.abandoned;
	}
	if (!sum.calls)
		xp_texts_add(
			notes,
			"%s was never called; inlined copies, and calls that began before counting did, are not seen.",
			name);
	if (sites->is_split)
		xp_texts_add(
			notes,
			"The compiler split %s. Where it inlined the first part, calls that ended there are not seen; elsewhere a call may count twice.",
			name);
	note_calls(
		notes, sum.unfinished, name,
		"never returned, or left by longjmp, and went on being counted to the end of the thread or the run.");
	note_calls(notes, sum.abandoned, name,
		   "went unmeasured: left by longjmp, or nested in 64 other probed calls.");
	note_calls(notes, xp_probes_missed(functions->probes, &functions->pairs[function]), name,
		   "went unseen by the kernel's probe, in this or another process.");
}

void xp_functions_caveats(const struct xp_functions *functions, const struct xp_count_set *set,
			  int status, GPtrArray *notes)
{
	if (status == 128 + SIGABRT)
		xp_texts_add(
			notes,
			"The command was aborted. An exception that leaves a probed function does that, since the probe hides its caller.");
	if (status == 128 + SIGILL)
		xp_texts_add(
			notes,
			"The command got SIGILL. The kernel sends that when a probed call returns after a switch of stacks, as between coroutines.");
	if (set->lost_hits)
		xp_texts_add(notes,
			     "The readings of %s entries and returns were lost, so the "
			     "events are too few; probe a function that is called less often.",
			     xp_text_count(set->lost_hits).text);
	if (set->evicted)
		xp_texts_add(notes, "The events could not all keep a counter, so calls and "
				    "events are missing; choose fewer with -e.");
	for (guint i = 0; i < functions->sites->len; i++)
		add_function_caveats(functions, set, i, notes);
}
