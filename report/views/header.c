#include "report/views/header.h"

#include <math.h>
#include <string.h>

#include "libbase/text.h"
#include "report/model/data_access.h"
#include "report/model/gaps.h"
#include "report/model/spelling.h"
#include "report/model/weigh.h"
#include "report/views/figures.h"

#define NOTABLE_UNRESOLVED 0.01
#define LONG_NS (60 * XP_SECOND)

enum {
	RUNS_SHOWN = 3,
	IMAGES_SHOWN = 4,
	DESCRIPTION_WIDTH = 200
};

static char *describe_run(const struct xp_run_info *run)
{
	g_autofree char *printable = xp_text_printable(run->description);
	g_autofree char *description = xp_text_elide(printable, DESCRIPTION_WIDTH);

	return g_strdup_printf("Profile of %s (%s, %s)", description, run->host,
			       xp_text_moment(run->started_unix_ns).text);
}

char *xp_header_span(const struct xp_profile *profile)
{
	const struct xp_window *span = &profile->span;
	bool asked = xp_window_is_set(&profile->asked);
	struct xp_figure (*format)(uint64_t unix_ns) = asked ? xp_text_instant : xp_text_moment;
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s to %s", format(span->since).text, format(span->until).text);
	if (asked && span->since >= profile->start_unix_ns &&
	    span->until - profile->start_unix_ns < XP_LONGEST_OFFSET_NS)
		g_string_append_printf(text, " (%s to %s)",
				       xp_text_offset(span->since - profile->start_unix_ns).text,
				       xp_text_offset(span->until - profile->start_unix_ns).text);
	if (profile->widened)
		g_string_append_printf(text, ", widened to the session's steps of %s",
				       xp_text_duration(profile->resolution_ns).text);
	return g_string_free(text, FALSE);
}

/* A restarted daemon has many recordings that differ only in their time. */
static void add_runs(const struct xp_profile *profile, GPtrArray *lines)
{
	g_autofree char *span = xp_header_span(profile);
	guint others = 0, repeats = 0;

	for (guint i = 0; i < profile->runs->len; i++) {
		const struct xp_run_info *run = XP_RUN(profile, i);

		if (run->repeat > 1 && i)
			repeats++;
		else if (lines->len == RUNS_SHOWN || (i && run->target >= XP_TARGET_SYSTEM &&
						      run->description == run[-1].description))
			others++;
		else
			g_ptr_array_add(lines, describe_run(run));
	}
	if (others)
		xp_texts_add(lines, "and %u more appended to it", others);
	if (repeats)
		xp_texts_add(lines, "Repeated: the figures add up %u runs", profile->runs->len);
	if (profile->elapsed_ns &&
	    (xp_window_is_set(&profile->asked) || profile->elapsed_ns >= LONG_NS))
		xp_texts_add(lines, "From %s", span);
}

static char *describe_event(const struct xp_profile_event *event)
{
	const struct xp_event_info *info = &event->info;
	const struct xp_sum *all = &event->grand_total.all;
	struct xp_figure weight = xp_figure_of(event, (double)all->weight);
	double idle = (double)event->idle.weight;
	GString *line = g_string_new(info->name);

	if (info->flags & XP_EVENT_OF_WAKERS)
		return g_string_free(
			g_string_append(line,
					": the same waits, each with the stack that ended it"),
			FALSE);
	if (xp_event_is_heap(info)) {
		if (event->mixed)
			g_string_append(line, ", at more than one rate");
		else if (info->period > 1)
			g_string_append_printf(line, ", sampled every %s or so",
					       xp_text_size(info->period).text);
		else
			g_string_append(line, ", every block");
		g_string_append_printf(line, ": %s", weight.text);
		if (xp_sum_knows_objects(all))
			g_string_append_printf(line, " in %s objects",
					       xp_text_number(round(all->objects)).text);
		if (event->unseen > 0)
			g_string_append_printf(line, ", and about %s of those bytes were missed",
					       xp_figure_of(event, event->unseen).text);
		return g_string_free(line, FALSE);
	}
	if (xp_event_kind(info)->exact) {
		g_string_append_printf(line, ", every wait measured: %s %s%s", weight.text,
				       xp_event_kind(info)->caption,
				       info->flags & XP_EVENT_IMPORTED ? "" : " or preempted");
		return g_string_free(line, FALSE);
	}
	if (info->flags & XP_EVENT_REPLACES_CYCLES)
		g_string_append(line, " (no usable PMU)");
	if (event->mixed)
		g_string_append(line, ", at more than one rate or in more than one mode");
	else if (info->frequency)
		g_string_append_printf(line, " at %s Hz", xp_text_count(info->frequency).text);
	else if (info->period)
		g_string_append_printf(line, " at a period of %s",
				       xp_figure_of(event, (double)info->period).text);
	if (!event->mixed && (info->frequency || info->period))
		g_string_append(line, info->flags & XP_EVENT_NO_KERNEL ? ", user mode only" :
				      info->flags & XP_EVENT_NO_USER   ? ", kernel mode only" :
									 ", user and kernel");
	g_string_append_printf(line, ": %s %s", weight.text, xp_event_kind(info)->caption);
	if (event->unseen > 0)
		g_string_append_printf(line, ", %s of it without samples",
				       xp_text_percent(event->unseen / all->gross).text);
	if (idle > 0)
		g_string_append_printf(line, "; another %s was idle (--idle shows it)",
				       xp_text_percent(idle / (idle + all->gross)).text);
	return g_string_free(line, FALSE);
}

static char *describe_samples(const struct xp_profile *profile)
{
	const struct xp_coverage *coverage = &profile->coverage;
	uint64_t samples = xp_profile_samples(profile), stacks = xp_coverage_stacks(coverage);
	GString *line = g_string_new(NULL);

	g_string_printf(line, "%s sample%s in %s, %s lost, ", xp_text_count(samples).text,
			xp_plural(samples),
			xp_profile_is_timeless(profile) ?
				"an unknown time" :
				xp_text_duration(profile->elapsed_ns).text,
			xp_text_count(coverage->sum.lost + coverage->sum.dropped).text);
	if (stacks)
		g_string_append_printf(
			line, "%s of stacks complete",
			xp_text_percent((double)coverage->ends[XP_WALK_ROOT] / (double)stacks)
				.text);
	else
		g_string_append(line, samples ? "recorded without stacks" : "no stacks");
	return g_string_free(line, FALSE);
}

static char *describe_metric(const struct xp_selection *selection)
{
	const struct xp_metric *metric = selection->metric;
	const struct xp_profile_event *weighed = &selection->weighed;
	struct xp_estimate all = xp_estimate(&weighed->grand_total, &weighed->grand_total.all);
	GString *line = g_string_new("Showing ");

	if (strcmp(metric->name, metric->expression) != 0)
		g_string_append_printf(line, "%s = ", metric->name);
	g_string_append_printf(line, "%s: %s", metric->expression,
			       xp_figure_of(weighed, all.value).text);
	if (all.error > 0)
		g_string_append_printf(line, " +/- %s", xp_figure_of(weighed, all.error).text);
	g_string_append(line, " in all");
	if (metric->is_ratio)
		g_string_append(line, ". Share is of the denominator");
	else if (weighed->grand_total.all.gross > xp_sum_weight(&weighed->grand_total.all) + 0.5)
		g_string_append_printf(line, ". Share is of gains plus losses, %s",
				       xp_figure_of(weighed, weighed->grand_total.all.gross).text);
	for (guint i = 0, others = 0; i < selection->profile->metrics->len; i++) {
		const char *name = XP_AT(selection->profile->metrics, xp_metric_info, i)->name;

		if (strcmp(name, metric->name) != 0)
			g_string_append_printf(line, "%s%s",
					       others++ ? ", " : ". --metric also takes ", name);
	}
	return g_string_free(g_string_append_c(line, '.'), FALSE);
}

static const char *describe_heap(const struct xp_profile *profile)
{
	if (profile->needs.exits)
		return "That is what was live at the moment asked for, which ends the time above.";
	if (profile->asked.since)
		return "That is by how much the heap grew in this time.";
	if (profile->asked.until)
		return "That is what had not been freed by the end of this time.";
	return "That is what had not been freed by the end; --at=peak shows the heap at its largest.";
}

GPtrArray *xp_header_facts(const struct xp_selection *selection)
{
	const struct xp_profile *profile = selection->profile;
	bool is_heap = selection->metric && xp_weigh_cancels(profile, selection->metric);
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	add_runs(profile, lines);
	for (guint i = 0; i < selection->events->len; i++)
		g_ptr_array_add(lines,
				describe_event(selection->of_branches ? XP_EVENT(profile, i) :
									XP_EVENT(selection, i)));
	if (profile->idle_ns)
		xp_texts_add(lines, "The CPUs were idle for %s of the time",
			     xp_text_percent((double)profile->idle_ns /
					     (double)MAX(profile->cpu_ns, profile->idle_ns))
				     .text);
	g_ptr_array_add(lines, describe_samples(profile));
	if (selection->of_branches)
		xp_texts_add(lines, "Showing the %s taken branches in their branch stacks",
			     xp_text_count(xp_selection_samples(selection)).text);
	/* In a timeline, a free does not cancel an earlier line's block, so the total's error is
	 * moot. */
	if (selection->metric && !(is_heap && profile->needs.heap_curve))
		g_ptr_array_add(lines, describe_metric(selection));
	if (is_heap && !profile->needs.heap_curve)
		xp_texts_add(lines, "%s", describe_heap(profile));
	if (selection->wakers == XP_WAKERS_INSTEAD)
		xp_texts_add(lines, "Each wait is charged to what ended it.");
	return lines;
}

static void add_gaps(const struct xp_selection *selection, GPtrArray *lines)
{
	g_autoptr(GArray) gaps = xp_gaps_find(selection, false);
	guint earlier = lines->len;

	for (guint i = 0; i < gaps->len && lines->len < earlier + IMAGES_SHOWN; i++) {
		const struct xp_gap *gap = XP_AT(gaps, xp_gap, i);
		double share = (double)(gap->samples - gap->explained) /
			       (double)xp_selection_samples(selection);

		if (share >= NOTABLE_UNRESOLVED)
			xp_texts_add(lines, "%s of the %s %s in %s: %s.",
				     xp_text_percent(share).text,
				     selection->of_branches ? "branches" : "samples",
				     xp_gap_phrase(gap->kind),
				     XP_IMAGE(selection, gap->image)->info.path, gap->reason);
	}
	if (lines->len > earlier) {
		g_autofree char *last = lines->pdata[lines->len - 1];

		lines->pdata[lines->len - 1] =
			g_strconcat(last, " 'xprof report --missing' says more.", NULL);
	}
}

/* A compiler or a linker keeps one copy of functions whose code is the same. */
static void add_shared_code(const struct xp_selection *selection, GPtrArray *lines)
{
	g_autofree uint64_t *samples = g_new0(uint64_t, selection->functions->len);
	g_autofree char *name = NULL, *other = NULL;
	g_auto(GStrv) aliases = NULL;
	uint64_t all = 0;
	uint32_t most = 0;

	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);
		uint32_t function = XP_PLACE(selection, stack->place)->function;

		if (!XP_FUNCTION(selection, function)->shared ||
		    !xp_selection_keeps(selection, stack) ||
		    !xp_selection_keeps_frame(selection, stack->place))
			continue;
		all += stack->sum.count;
		samples[function] += stack->sum.count;
		most = samples[function] > samples[most] ? function : most;
	}
	if (!all || (double)all < NOTABLE_UNRESOLVED * (double)xp_selection_samples(selection))
		return;
	aliases = xp_function_aliases(XP_FUNCTION(selection, most));
	name = xp_spell(XP_FUNCTION(selection, most)->symbol, XP_NAMES_SHORT);
	other = xp_spell(aliases[0], XP_NAMES_SHORT);
	xp_texts_add(
		lines,
		"%s of the samples are in code that several functions share, as %s does with %s. JSON rows list their aliases.",
		xp_text_percent((double)all / (double)xp_selection_samples(selection)).text, name,
		other);
}

/* The stacks have CPUs only for a view that shows them. */
static void add_unknown_cpu(const struct xp_selection *selection, GPtrArray *lines)
{
	for (guint i = 0; i < selection->stacks->len; i++) {
		if (XP_STACK(selection, i)->cpu != XP_UNKNOWN_CPU)
			continue;
		xp_texts_add(lines, "perf notes a sample's CPU only with -a, -C or --sample-cpu.");
		return;
	}
}

static void add_unknown_data(const struct xp_selection *selection, GPtrArray *lines)
{
	double share = 0;

	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);
		const struct xp_data_access *access = xp_data_access_of(selection->profile,
									stack->detail);

		if (access && access->image != XP_NONE &&
		    !strcmp(XP_IMAGE(selection, access->image)->info.path, XP_UNKNOWN_MAPPING))
			share += (double)stack->sum.count / (double)xp_selection_samples(selection);
	}
	if (share >= NOTABLE_UNRESOLVED)
		xp_texts_add(
			lines,
			"%s of the samples use memory that the kernel has not told of. As a rule, that is heap which realloc() has moved with mremap().",
			xp_text_percent(share).text);
}

GPtrArray *xp_header_caveats(const struct xp_selection *selection)
{
	const struct xp_profile *profile = selection->profile;
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	if (profile->live)
		xp_texts_add(lines, "The recording is still running.");
	if (profile->unfinished && xp_coverage_is_imported(&profile->coverage))
		xp_texts_add(lines, "perf's file was unfinished, cut short or damaged. "
				    "Its last part is missing.");
	else if (profile->unfinished)
		xp_texts_add(lines, "The recording has no end mark: the recorder was killed, "
				    "or could not write. Its last part is missing.");
	if (xp_profile_is_timeless(profile))
		xp_texts_add(lines, "The samples have no times; 'perf record -T' notes them.");
	if (profile->missing)
		xp_texts_add(lines, "%s more samples are in damaged or missing files.",
			     xp_text_count(profile->missing).text);
	else if (profile->warnings->len)
		xp_texts_add(lines, "Some files of the session are damaged.");
	xp_coverage_caveats(&profile->coverage, lines);
	add_unknown_cpu(selection, lines);
	if (profile->needs.data)
		add_unknown_data(selection, lines);
	for (guint i = 0; i < profile->remarks->len; i++)
		g_ptr_array_add(lines, g_strdup(profile->remarks->pdata[i]));
	for (guint i = 0; i < selection->caveats->len; i++)
		g_ptr_array_add(lines, g_strdup(selection->caveats->pdata[i]));
	for (guint i = 0; i < selection->filter.unmatched->len; i++)
		g_ptr_array_add(lines, g_strdup(selection->filter.unmatched->pdata[i]));
	if (profile->named_late)
		xp_texts_add(
			lines,
			"%s samples have names that a JIT compiler listed only later, or in a file "
			"that another process had used. They are right unless other code has had the address.",
			xp_text_count(profile->named_late).text);
	xp_gaps_add_unnamed(selection, lines);
	if (selection->functions->len) {
		add_shared_code(selection, lines);
		add_gaps(selection, lines);
	}
	return lines;
}
