#include "report/diff/header.h"

#include <math.h>
#include <string.h>

#include "libbase/text.h"
#include "report/views/header.h"

#define UNEVEN_LENGTHS 0.1

enum {
	DESCRIPTION_WIDTH = 100,
	RENAMED_SHOWN = 3
};

static const char *const titles[XP_SIDES] = { "Old", "New" };

static char *describe_side(const struct xp_side *side, const char *title)
{
	const struct xp_selection *selection = side->selection;
	const struct xp_profile *profile = selection->profile;
	const struct xp_run_info *first = profile->runs->len ? XP_RUN(profile, 0) : NULL;
	g_autofree char *printable = xp_text_printable(first ? first->description : "nothing");
	g_autofree char *target = xp_text_elide(printable, DESCRIPTION_WIDTH);
	g_autofree char *span = xp_header_span(profile);
	uint64_t samples = xp_selection_samples(selection);
	GString *line = g_string_new(NULL);

	g_string_printf(line, "%s: %s (%s, %s", title, target, profile->path,
			xp_window_is_set(&profile->asked) ?
				span :
				xp_text_moment(profile->span.since).text);
	g_string_append_printf(line, "), %s sample%s in ", xp_text_count(samples).text,
			       xp_plural(samples));
	if (side->runs > 1)
		g_string_append_printf(line, "%u runs", side->runs);
	else
		g_string_append(line, xp_text_duration(side->run_ns[0]).text);
	g_string_append_printf(
		line, ", %s lost",
		xp_text_count(profile->coverage.sum.lost + profile->coverage.sum.dropped).text);
	return g_string_free(line, FALSE);
}

static bool is_repeated(const struct xp_comparison *diff)
{
	return diff->sides[XP_OLD].runs > 1 || diff->sides[XP_NEW].runs > 1;
}

static char *describe_method(const struct xp_comparison *diff)
{
	const struct xp_metric *metric = diff->sides[XP_NEW].selection->metric;
	GString *line = g_string_new("Comparing ");

	for (guint i = 0; i < diff->measures->len; i++)
		g_string_append_printf(line, "%s%s", i ? ", " : "",
				       XP_MEASURE(diff, i)->of[XP_NEW]->info.name);
	if (metric && strcmp(metric->name, metric->expression) != 0)
		g_string_append_printf(line, " = %s", metric->expression);
	if (diff->options.basis == XP_PER_WORK)
		g_string_append_printf(line, " per unit of work, of which %s did %s and the new %s",
				       is_repeated(diff) ? "each old run" : "the old side",
				       xp_text_number(diff->options.work[XP_OLD]).text,
				       xp_text_number(diff->options.work[XP_NEW]).text);
	else if (diff->options.basis != XP_PER_RUN)
		g_string_append(line, diff->options.basis == XP_PER_TOTAL ?
					      " as shares of each side" :
					      " per second");
	else if (is_repeated(diff) && !(metric && metric->is_ratio))
		g_string_append(line, " per run");
	if (diff->options.inclusive)
		g_string_append(line, ", callees included");
	g_string_append(
		line,
		is_repeated(diff) ?
			". Noise is that of sampling and the spread between runs." :
			". Noise is that of sampling alone; 'xprof record --repeat' adds the machine's.");
	return g_string_free(line, FALSE);
}

static void add_renamed(const GPtrArray *renamed, GPtrArray *lines)
{
	GString *line;

	if (!renamed || !renamed->len)
		return;
	line = g_string_new("Paired ");
	for (guint i = 0; i < MIN(renamed->len, RENAMED_SHOWN); i++)
		g_string_append_printf(line, "%s%s", i ? ", " : "",
				       (const char *)renamed->pdata[i]);
	if (renamed->len > RENAMED_SHOWN)
		g_string_append_printf(line, ", and %u more", renamed->len - RENAMED_SHOWN);
	g_ptr_array_add(lines, g_string_free(g_string_append_c(line, '.'), FALSE));
}

GPtrArray *xp_diff_header_facts(const struct xp_comparison *diff)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	bool filtered = false;

	for (int side = 0; side < XP_SIDES; side++) {
		const struct xp_side *one = &diff->sides[side];

		g_ptr_array_add(lines, describe_side(one, titles[side]));
		filtered |= one->selection->filter.place || one->selection->reshaped;
		for (guint i = 0; i < one->selection->contexts->len; i++)
			filtered |= !one->selection->filter.context[i];
	}
	g_ptr_array_add(lines, describe_method(diff));
	add_renamed(diff->code.renamed, lines);
	if ((diff->options.keys & XP_KEY(XP_BY_PID)) && diff->sides[XP_OLD].is_command &&
	    diff->sides[XP_NEW].is_command)
		xp_texts_add(
			lines,
			"Ids differ between runs, so a row may stand for several tasks of one name.");
	if (filtered)
		xp_texts_add(lines, "The total is of all samples, whatever the filters.");
	return lines;
}

/* The path of a sampled binary that has had two contents, or NULL. */
static const char *rebuilt_between_runs(const struct xp_selection *selection)
{
	g_autoptr(GHashTable) identities = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_image_info *image =
			&XP_IMAGE_AT(selection, XP_STACK(selection, i)->place)->info;
		const char *other = g_hash_table_lookup(identities, image->path);

		if (other && *image->identity && other != image->identity)
			return image->path;
		if (*image->identity)
			g_hash_table_insert(identities, (char *)image->path,
					    (char *)image->identity);
	}
	return NULL;
}

static void add_side_caveats(const struct xp_comparison *diff, int index, GPtrArray *lines)
{
	const struct xp_side *side = &diff->sides[index];
	const struct xp_selection *selection = side->selection;
	const struct xp_profile *profile = selection->profile;
	const char *mixed = side->runs > 1 ? rebuilt_between_runs(selection) : NULL;

	if (side->dropped)
		xp_texts_add(
			lines,
			"%s: %u of its %u runs did not end as the others did, or lie partly outside the window, and are left out.",
			titles[index], side->dropped, profile->runs->len);
	else if (side->runs == 1 && profile->runs->len > 1 &&
		 XP_RUN(profile, 0)->target == XP_TARGET_COMMAND)
		xp_texts_add(
			lines,
			"%s: its %u recordings are added up, as they are not all whole runs of one command from --repeat.",
			titles[index], profile->runs->len);
	if (mixed)
		xp_texts_add(lines, "%s: its runs are of more than one build of %s.", titles[index],
			     mixed);
	if (!diff->views[index].lines->len && selection->stacks->len)
		xp_texts_add(lines,
			     "%s: no sample passes the filters. If a name has changed, give both.",
			     titles[index]);
	for (guint i = 0; i < selection->events->len; i++)
		if (side->selection->filter.event[i] && diff->measure_of[index][i] == XP_NONE)
			xp_texts_add(lines,
				     "%s: %s is left out, as the other side did not record it.",
				     titles[index], XP_EVENT(selection, i)->info.name);
}

/*
 * A report's own, once if both sides have it. A renamed program is given by both its names, so a
 * name has to match on only one side.
 */
static void add_report_caveats(const struct xp_comparison *diff, GPtrArray *lines)
{
	GPtrArray *own[XP_SIDES];

	for (int side = 0; side < XP_SIDES; side++)
		own[side] = xp_header_caveats(diff->sides[side].selection);
	for (int side = 0; side < XP_SIDES; side++)
		for (guint i = 0; i < own[side]->len; i++) {
			const char *text = own[side]->pdata[i];
			bool both = g_ptr_array_find_with_equal_func(own[!side], text, g_str_equal,
								     NULL);
			GPtrArray *unmatched = diff->sides[side].selection->filter.unmatched;

			if (both ? side == XP_OLD :
				   !g_ptr_array_find_with_equal_func(unmatched, text, g_str_equal,
								     NULL))
				xp_texts_add(lines, "%s: %s", both ? "Both" : titles[side], text);
		}
	for (int side = 0; side < XP_SIDES; side++)
		g_ptr_array_unref(own[side]);
}

static bool modes_differ(const struct xp_selection *old, const struct xp_selection *new)
{
	for (guint o = 0; o < old->events->len; o++)
		for (guint n = 0; n < new->events->len; n++) {
			const struct xp_event_info *a = &XP_EVENT(old, o)->info,
						   *b = &XP_EVENT(new, n)->info;

			if (!strcmp(a->name, b->name) &&
			    ((a->flags ^ b->flags) & (XP_EVENT_NO_KERNEL | XP_EVENT_NO_USER)))
				return true;
		}
	return false;
}

static void add_mismatches(const struct xp_comparison *diff, GPtrArray *lines)
{
	const struct xp_side *old = &diff->sides[XP_OLD], *new = &diff->sides[XP_NEW];
	uint64_t before = old->run_ns[0], after = new->run_ns[0];

	if (xp_comparison_ended_differently(diff))
		xp_texts_add(lines, "The old command ended with status %d, and the new with %d.",
			     old->status, new->status);
	if (modes_differ(old->selection, new->selection))
		xp_texts_add(lines, "Only one side was sampled in both user and kernel mode.");
	if (old->selection->profile->runs->len && new->selection->profile->runs->len) {
		const char *one = XP_RUN(old->selection->profile, 0)->host;
		const char *other = XP_RUN(new->selection->profile, 0)->host;

		if (strcmp(one, other) != 0)
			xp_texts_add(lines, "They were recorded on different machines, %s and %s.",
				     one, other);
	}
	if (diff->options.basis == XP_PER_RUN && !(old->is_command && new->is_command) &&
	    !XP_MEASURE(diff, 0)->of[XP_NEW]->grand_total.is_ratio &&
	    !old->selection->profile->needs.exits && !new->selection->profile->needs.exits &&
	    fabs((double)after - (double)before) > UNEVEN_LENGTHS *(double)MIN(before, after))
		xp_texts_add(
			lines,
			"The old side covers %s and the new %s; --per-second compares their rates.",
			xp_text_duration(before).text, xp_text_duration(after).text);
	if (diff->code.rebuilt &&
	    (diff->options.keys & (XP_KEY(XP_BY_LINE) | XP_KEY(XP_BY_ADDRESS))))
		xp_texts_add(
			lines,
			"A binary was rebuilt. Code that has moved to another line or offset shows as one row that shrank and one that grew.");
}

static void add_withheld(const struct xp_comparison *diff, GPtrArray *lines)
{
	uint64_t count = 0;

	for (guint i = 0; i < diff->rows->len; i++)
		count += xp_change_is_withheld(&XP_DIFF_ROW(diff, i)->change);
	if (count)
		xp_texts_add(
			lines,
			"No verdict is given on %s row%s whose change may come from what one side did not see, name or unwind.",
			xp_text_count(count).text, xp_plural(count));
}

GPtrArray *xp_diff_header_caveats(const struct xp_comparison *diff)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	add_mismatches(diff, lines);
	add_withheld(diff, lines);
	for (int side = 0; side < XP_SIDES; side++)
		add_side_caveats(diff, side, lines);
	add_report_caveats(diff, lines);
	return lines;
}
