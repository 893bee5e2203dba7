#include "report/views/empty.h"

#include <inttypes.h>
#include <string.h>

#include "libbase/text.h"
#include "libsession/cgroup_path.h"
#include "report/model/machinery.h"
#include "report/model/spelling.h"
#include "report/model/weigh.h"
#include "report/views/header.h"
#include "report/views/view.h"

enum {
	FEW_PERIODS = 3,
	NAMES_SHOWN = 8,
	NAME_WIDTH = 60
};

static char *bare_name(const struct xp_function *function)
{
	return function->of_runtime ? g_strdup(function->symbol) : xp_spell_bare(function->symbol);
}

static char *name_of(const struct xp_selection *selection, const struct xp_line *line,
		     enum xp_by by)
{
	const struct xp_context_info *context = XP_CONTEXT(selection, line->context);
	const struct xp_place *place = XP_PLACE(selection, line->place);

	switch (by) {
	case XP_BY_PID:
		return g_strdup_printf("%" PRIu64 " (%s)", context->pid, context->command);
	case XP_BY_THREAD:
		return g_strdup_printf("%" PRIu64 " (%s)", context->tid, context->thread_name);
	case XP_BY_CGROUP:
		return xp_cgroup_label(context->cgroup);
	case XP_BY_COMMAND:
		return g_strdup(context->command);
	case XP_BY_IMAGE:
		return g_strdup(xp_image_base_name(XP_IMAGE(selection, place->image)));
	default:
		return bare_name(XP_FUNCTION(selection, place->function));
	}
}

/* The names that have samples, the most first; with `part`, only those that contain it. */
static GPtrArray *names_held(const struct xp_selection *selection, enum xp_by by, const char *part)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	struct xp_view view;

	xp_view_build(&view, selection,
		      &(struct xp_view_options){
			      .keys = XP_KEY(by) | (by == XP_BY_THREAD ? XP_KEY(XP_BY_PID) : 0) });
	for (guint i = 0; i < view.lines->len && names->len <= NAMES_SHOWN; i++) {
		g_autofree char *name = name_of(selection, XP_AT(view.lines, xp_line, i), by);
		g_autofree char *printable = xp_text_printable(name);
		g_autofree char *brief = xp_text_elide(printable, NAME_WIDTH);

		if (!XP_AT(view.lines, xp_line, i)->unseen && (!part || strcasestr(name, part)) &&
		    !g_ptr_array_find_with_equal_func(names, brief, g_str_equal, NULL))
			g_ptr_array_add(names, g_steal_pointer(&brief));
	}
	xp_view_clear(&view);
	return names;
}

static void list_held(GString *text, const struct xp_selection *selection, enum xp_by by,
		      const char *wanted)
{
	g_autoptr(GPtrArray) names = wanted ? names_held(selection, by, wanted) : NULL;

	if (names && names->len) {
		g_string_append_printf(text, "\nIts %ss that contain '%s': ", xp_key_name(by),
				       wanted);
	} else {
		g_clear_pointer(&names, g_ptr_array_unref);
		names = names_held(selection, by, NULL);
		g_string_append_printf(text, "\nIts %ss: ", xp_key_name(by));
	}
	for (guint i = 0; i < names->len; i++)
		g_string_append_printf(text, "%s%s", i ? ", " : "",
				       i < NAMES_SHOWN ? (const char *)names->pdata[i] : "...");
}

/* A thread that runs all through such a window may still have no sample in it. */
static bool is_between_samples(const struct xp_profile *profile)
{
	for (guint i = 0; i < profile->events->len && xp_window_is_set(&profile->asked); i++) {
		const struct xp_event_coverage event = xp_event_coverage(XP_EVENT(profile, i));

		if (xp_event_is(&event.info, XP_KIND_CPU_TIME) &&
		    (double)profile->elapsed_ns < FEW_PERIODS * xp_sample_weight(&event))
			return true;
	}
	return false;
}

static bool is_all_freed(const struct xp_selection *selection)
{
	const struct xp_profile *profile = selection->profile;

	return selection->metric && xp_weigh_cancels(profile, selection->metric) &&
	       XP_EVENT(profile, xp_profile_event_of_kind(profile, XP_KIND_FREED))
		       ->grand_total.all.count;
}

static const char *why_no_samples(const struct xp_selection *selection, bool has_caveats)
{
	const struct xp_profile *profile = selection->profile;
	const struct xp_tally *sum = &profile->coverage.sum;

	if (xp_profile_has_heap(profile) && !sum->stored && !sum->lost && !profile->live)
		return has_caveats ? "the heap was not seen" : XP_NO_HEAP_SAMPLES;
	if (selection->profile->needs.locks && xp_profile_samples(profile))
		return "none is left: --by lock keeps only waits on a futex, and --hide-idle drops waits for work";
	if (selection->metric && xp_profile_samples(profile))
		return "none is of the metric's events";
	if (is_between_samples(profile))
		return "the window is too short for the rate of sampling; widen it, or sample more often (-F, -c)";
	for (guint i = 0; i < profile->events->len; i++)
		if (XP_EVENT(profile, i)->idle.count)
			return "all that were taken are of idle CPUs, which --idle shows";
	if (sum->stored)
		return "none was taken in that time; the target may have been waiting, which 'record --wall' shows";
	if (sum->lost || sum->dropped)
		return "all were lost";
	if (profile->live)
		return "the recording is still running, and has taken none so far";
	if (profile->unfinished)
		return "the recorder was killed, or could not write, before it stored any";
	if (profile->coverage.left_out)
		return "the work may be in the target's children";
	if (has_caveats)
		return "the target went unsampled";
	return "the target did too little for even one; run it for longer, or sample more often (-F, -c)";
}

static struct xp_selection *select_unfiltered(const struct xp_profile *profile,
					      struct xp_selection_options options)
{
	options.patterns = (struct xp_patterns){ 0 };
	return xp_select(profile, &options);
}

char *xp_empty_explain(const struct xp_profile *profile, const struct xp_selection_options *options,
		       const char *function)
{
	const struct xp_patterns *patterns = &options->patterns;
	const struct xp_window asked = profile->asked;
	g_autoptr(xp_selection_t) selection = select_unfiltered(profile, *options);
	g_autoptr(GPtrArray) facts = xp_header_facts(selection);
	g_autoptr(GPtrArray) caveats = xp_header_caveats(selection);
	GString *text = g_string_new(NULL);

	if (!profile->elapsed_ns && !selection->stacks->len && xp_window_is_set(&asked)) {
		g_string_printf(text, "%s has nothing from %s to %s; it reaches from %s to %s",
				profile->path,
				asked.since ? xp_text_instant(asked.since).text : "its start",
				asked.until ? xp_text_instant(asked.until).text : "now",
				xp_text_instant(profile->span.since).text,
				xp_text_instant(profile->span.until).text);
		if (profile->start_unix_ns &&
		    profile->span.until - profile->start_unix_ns < XP_LONGEST_OFFSET_NS)
			g_string_append_printf(
				text, ", or from +0s to %s",
				xp_text_offset(profile->span.until - profile->start_unix_ns).text);
		return g_string_free(text, FALSE);
	}
	if (selection->stacks->len)
		g_string_printf(text, "no sample in %s matches what was asked for. It holds:",
				profile->path);
	else if (is_all_freed(selection))
		g_string_printf(text,
				"every block that was sampled has been freed; -e " XP_HEAP_ALLOCATED
				" shows what was allocated. %s holds:",
				profile->path);
	else
		g_string_printf(text, "%s has no samples: %s. It holds:", profile->path,
				why_no_samples(selection, caveats->len));
	xp_coverage_advice(&profile->coverage, caveats);
	if (!selection->stacks->len)
		g_ptr_array_extend_and_steal(facts, g_steal_pointer(&caveats));
	for (guint i = 0; i < facts->len; i++) {
		g_autofree char *fact = xp_text_printable(facts->pdata[i]);

		g_string_append_printf(text, "\n%s", fact);
	}
	if (!selection->stacks->len)
		return g_string_free(text, FALSE);

	if (function && patterns->hide)
		g_string_append(text,
				"\nA function that --hide removes has no callers or callees.");
	if (xp_profile_has_runtimes(profile) && options->frames != XP_FRAMES_ALL &&
	    (function || patterns->symbols || patterns->focus || patterns->images))
		g_string_append_printf(
			text, "\n--frames %s leaves out some frames, which --frames all shows.",
			xp_frame_view_names[options->frames]);
	if (patterns->pids)
		list_held(text, selection, XP_BY_PID, NULL);
	if (patterns->cgroups)
		list_held(text, selection, XP_BY_CGROUP, *patterns->cgroups);
	if (patterns->commands)
		list_held(text, selection, XP_BY_COMMAND, *patterns->commands);
	if (patterns->threads)
		list_held(text, selection, XP_BY_THREAD, *patterns->threads);
	if (patterns->focus)
		list_held(text, selection, XP_BY_SYMBOL, *patterns->focus);
	if (patterns->images)
		list_held(text, selection, XP_BY_IMAGE, *patterns->images);
	if (patterns->symbols || function)
		list_held(text, selection, XP_BY_SYMBOL, function ? function : *patterns->symbols);
	return g_string_free(text, FALSE);
}
