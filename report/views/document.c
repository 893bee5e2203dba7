#include "report/views/document.h"

#include <math.h>

#include "libbase/clock.h"
#include "libbase/json.h"
#include "libsession/cgroup_path.h"
#include "report/model/machinery.h"
#include "report/model/spelling.h"
#include "report/views/details.h"
#include "report/views/header.h"
#include "report/views/shared_lines.h"
#include "report/views/timeline.h"

static json_object *seconds_of(uint64_t unix_ns)
{
	return xp_json_count(unix_ns / XP_SECOND);
}

/* With the digits that --since needs to find the same samples. */
static json_object *exact_seconds_of(uint64_t unix_ns)
{
	g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT ".%06d",
						(uint64_t)(unix_ns / XP_SECOND),
						(int)(unix_ns % XP_SECOND / 1000));

	return unix_ns % XP_SECOND ? json_object_new_double_s((double)unix_ns / XP_SECOND, text) :
				     seconds_of(unix_ns);
}

static double idle_share(const struct xp_profile *profile)
{
	const struct xp_profile_event *first = profile->events->len ? XP_EVENT(profile, 0) : NULL;
	double idle_ns = (double)profile->idle_ns;

	if (first && xp_event_is_time(&first->info))
		return first->idle.gross /
		       fmax(first->idle.gross + first->grand_total.all.gross, 1);
	return idle_ns / fmax(fmax((double)profile->cpu_ns, idle_ns), 1);
}

static json_object *totals_of(const struct xp_view *view)
{
	const struct xp_profile *profile = view->selection->profile;
	const struct xp_coverage *coverage = &profile->coverage;
	json_object *totals = json_object_new_object(), *ends = json_object_new_object();
	uint64_t idle = 0;

	for (guint i = 0; i < profile->events->len; i++)
		idle += XP_EVENT(profile, i)->idle.count;
	for (int end = XP_WALK_ROOT; end < XP_WALK_END_COUNT; end++)
		xp_json_put(ends, xp_walk_end_name(end), xp_json_count(coverage->ends[end]));
	xp_json_put(totals, "samples", xp_json_count(view->samples));
	xp_json_put(totals, "lost", xp_json_count(coverage->sum.lost + coverage->sum.dropped));
	xp_json_put(totals, "complete_stacks", xp_json_count(view->complete));
	xp_json_put(totals, "unsampled_share", xp_json_real(xp_coverage_unsampled(coverage, 0)));
	xp_json_put(totals, "unsampled_known",
		    xp_json_bool(xp_knows_unsampled(&coverage->events[0])));
	xp_json_put(totals, "recorded", xp_json_count(xp_profile_samples(profile)));
	xp_json_put(totals, "idle", xp_json_count(idle));
	xp_json_put(totals, "unwritten", xp_json_count(coverage->sum.dropped));
	xp_json_put(totals, "unreadable", xp_json_count(profile->missing));
	xp_json_put(totals, "throttles", xp_json_count(coverage->sum.throttles));
	xp_json_put(totals, "lost_records", xp_json_count(coverage->lost_records));
	xp_json_put(totals, "elapsed_ns", xp_json_count(profile->elapsed_ns));
	xp_json_put(totals, "since", profile->elapsed_ns ? seconds_of(profile->span.since) : NULL);
	xp_json_put(totals, "until", profile->elapsed_ns ? seconds_of(profile->span.until) : NULL);
	xp_json_put(totals, "since_ns",
		    profile->elapsed_ns ? xp_json_count(profile->span.since) : NULL);
	xp_json_put(totals, "until_ns",
		    profile->elapsed_ns ? xp_json_count(profile->span.until) : NULL);
	xp_json_put(totals, "idle_share", xp_json_real(idle_share(profile)));
	xp_json_put(totals, "stack_ends", ends);
	return totals;
}

static json_object *event_of(const struct xp_profile *profile, guint index)
{
	const struct xp_profile_event *event = XP_EVENT(profile, index);
	json_object *object = json_object_new_object();
	const struct xp_event_coverage coverage = xp_event_coverage(event);
	uint64_t flags = event->info.flags;

	xp_json_put(object, "name", xp_json_text(event->info.name));
	xp_json_put(object, "unit", xp_json_text(xp_measure_unit(event)));
	xp_json_put(object, "frequency",
		    event->info.frequency ? xp_json_count(event->info.frequency) : NULL);
	xp_json_put(object, "period",
		    event->info.period ? xp_json_count(event->info.period) : NULL);
	xp_json_put(object, "user", xp_json_bool(!(flags & XP_EVENT_NO_USER)));
	xp_json_put(object, "kernel", xp_json_bool(!(flags & XP_EVENT_NO_KERNEL)));
	xp_json_put(object, "samples", xp_json_count(event->grand_total.all.count));
	xp_json_put(object, "weight", json_object_new_int64(event->grand_total.all.weight));
	xp_json_put(object, "unseen_weight",
		    json_object_new_int64((int64_t)fmin(event->unseen, 0x1p62)));
	xp_json_put(object, "lost", xp_json_count(event->tally.lost + event->tally.dropped));
	xp_json_put(object, "unsampled_share",
		    xp_json_real(index < profile->coverage.event_count ?
					 xp_coverage_unsampled(&profile->coverage, index) :
					 xp_unsampled_share(&coverage)));
	xp_json_put(object, "unsampled_known", xp_json_bool(xp_knows_unsampled(&coverage)));
	xp_json_put(object, "scale", xp_json_real(xp_tally_scale(&event->tally)));
	return object;
}

static json_object *run_of(const struct xp_run_info *run)
{
	json_object *object = json_object_new_object();

	xp_json_put(object, "target", xp_json_text(run->description));
	xp_json_put(object, "started", seconds_of(run->started_unix_ns));
	xp_json_put(object, "host", xp_json_text(run->host));
	xp_json_put(object, "kernel", xp_json_text(run->kernel));
	xp_json_put(object, "machine", xp_json_text(run->machine));
	return object;
}

static json_object *aliases_of(const struct xp_function *function)
{
	g_auto(GStrv) symbols = xp_function_aliases(function);
	json_object *names = json_object_new_array();

	for (char **symbol = symbols; *symbol; symbol++) {
		g_autofree char *name = xp_spell(*symbol, function->style);

		json_object_array_add(names, xp_json_text(name));
	}
	return names;
}

static void put_frame(json_object *row, const struct xp_view *view, const struct xp_line *line)
{
	const struct xp_selection *selection = view->selection;
	const struct xp_place *place = XP_PLACE(selection, line->place);
	unsigned keys = view->options.keys;

	if (line->kind != XP_LINE_FRAME) {
		xp_json_put(row, "symbol",
			    line->kind == XP_LINE_TRUNCATED ? xp_json_text("[truncated]") : NULL);
		xp_json_put(row, "image", NULL);
		return;
	}
	if (keys & XP_KEY(XP_BY_SYMBOL)) {
		const struct xp_function *function = XP_FUNCTION(selection, place->function);

		xp_json_put(row, "symbol", xp_json_text(xp_function_name(function)));
		xp_json_put(row, "symbol_address",
			    function->start && !function->of_runtime ?
				    xp_json_hex(function->start) :
				    NULL);
		if (function->of_runtime) {
			xp_json_put(row, "symbol_file", xp_json_text(function->scope));
			xp_json_put(row, "symbol_line",
				    function->start ? xp_json_count(function->start) : NULL);
		}
		if (function->aliases)
			xp_json_put(row, "aliases", aliases_of(function));
		if (selection->inlines)
			xp_json_put(row, "inlined", xp_json_bool(function->inlined));
		if (function->unresolved)
			xp_json_put(row, "unresolved", xp_json_text(function->unresolved));
	}
	if (keys & XP_SOURCE_KEYS)
		xp_json_put(row, "file", xp_json_text(place->source.file));
	if (keys & XP_KEY(XP_BY_LINE))
		xp_json_put(row, "line",
			    place->source.line ? xp_json_count(place->source.line) : NULL);
	if ((keys & XP_KEY(XP_BY_IMAGE)) || ((keys & XP_SOURCE_KEYS) && !place->source.file))
		xp_json_put(row, "image",
			    xp_json_text(XP_IMAGE(selection, place->image)->info.path));
	if (keys & XP_KEY(XP_BY_ADDRESS))
		xp_json_put(row, "address", line->unseen ? NULL : xp_json_hex(place->address));
}

static void put_sample_keys(json_object *row, const struct xp_view *view,
			    const struct xp_line *line)
{
	const struct xp_context_info *context = XP_CONTEXT(view->selection, line->context);
	unsigned keys = view->options.keys;

	if (keys & (XP_KEY(XP_BY_COMMAND) | XP_KEY(XP_BY_PID)))
		xp_json_put(row, "command", xp_json_text(context->command));
	if (keys & XP_KEY(XP_BY_PID))
		xp_json_put(row, "pid",
			    line->unseen ? NULL : json_object_new_int((int32_t)context->pid));
	if (keys & XP_KEY(XP_BY_THREAD)) {
		xp_json_put(row, "thread",
			    line->unseen ? NULL : json_object_new_int((int32_t)context->tid));
		xp_json_put(row, "thread_name", xp_json_text(context->thread_name));
	}
	if (keys & XP_KEY(XP_BY_CGROUP)) {
		g_autofree char *unit = xp_cgroup_unit(context->cgroup);
		g_autofree char *container = xp_cgroup_container(context->cgroup);

		xp_json_put(row, "cgroup", xp_json_text(*context->cgroup ? context->cgroup : NULL));
		xp_json_put(row, "unit", xp_json_text(unit));
		xp_json_put(row, "container", xp_json_text(container));
	}
	if (keys & XP_KEY(XP_BY_HOST))
		xp_json_put(row, "host", xp_json_text(context->host));
	if (keys & XP_KEY(XP_BY_CPU))
		xp_json_put(row, "cpu",
			    line->cpu >= XP_UNKNOWN_CPU ? NULL : xp_json_count(line->cpu));
	xp_json_put(row, "event",
		    xp_json_text(
			    keys & XP_KEY(XP_BY_EVENT) ?
				    XP_EVENT(view->selection, line->event)->info.name :
				    xp_selection_measure(view->selection, line->event)->info.name));
}

static const struct sum_keys {
	const char *samples, *weight, *error, *share, *share_error, *like_zero, *above, *below;
	const char *objects;
} self_keys = { "samples",   "weight",	  "error",	 "share",  "share_error",
		"like_zero", "numerator", "denominator", "objects" },
  total_keys = { "total_samples",   "total_weight",	 "total_error",
		 "total_share",	    "total_share_error", "total_like_zero",
		 "total_numerator", "total_denominator", "total_objects" };

static json_object *weight_of(const struct xp_sum *sum)
{
	return sum->fraction != 0 ? xp_json_real(xp_sum_weight(sum)) :
				    json_object_new_int64(sum->weight);
}

static void put_sum(json_object *row, const struct sum_keys *keys,
		    const struct xp_profile_event *measure, const struct xp_sum *sum)
{
	const struct xp_grand_total *grand_total = &measure->grand_total;
	struct xp_estimate estimate = xp_estimate(grand_total, sum);

	xp_json_put(row, keys->samples, xp_json_count(sum->count));
	xp_json_put(row, keys->weight,
		    grand_total->is_ratio ? xp_json_real(estimate.value) : weight_of(sum));
	xp_json_put(row, keys->error, xp_json_real(estimate.error));
	xp_json_put(row, keys->share, xp_json_real(xp_share(grand_total, sum)));
	xp_json_put(row, keys->share_error, xp_json_real(xp_share_error(grand_total, sum)));
	if (xp_event_is_heap(&measure->info) && xp_sum_knows_objects(&grand_total->all))
		xp_json_put(row, keys->objects, xp_json_real(round(sum->objects)));
	if (grand_total->is_metric)
		xp_json_put(row, keys->like_zero, xp_json_bool(estimate.like_zero));
	if (grand_total->is_ratio) {
		xp_json_put(row, keys->above, weight_of(sum));
		xp_json_put(row, keys->below, xp_json_real(sum->below));
	}
}

static json_object *definition_of(const char *name, const char *expression)
{
	json_object *object = json_object_new_object();

	xp_json_put(object, "name", xp_json_text(name));
	xp_json_put(object, "expression", xp_json_text(expression));
	return object;
}

static json_object *metric_of(const struct xp_selection *selection)
{
	json_object *object = definition_of(selection->metric->name, selection->metric->expression);

	xp_json_put(object, "unit", xp_json_text(xp_measure_unit(&selection->weighed)));
	put_sum(object, &self_keys, &selection->weighed, &selection->weighed.grand_total.all);
	return object;
}

void xp_json_put_keys(json_object *row, const struct xp_view *view, const struct xp_line *line)
{
	put_frame(row, view, line);
	xp_detail_put_keys(row, view, line);
	put_sample_keys(row, view, line);
}

static json_object *row_of(const struct xp_view *view, const struct xp_line *line)
{
	const struct xp_profile_event *measure = xp_selection_measure(view->selection, line->event);
	json_object *row = json_object_new_object();

	xp_json_put_keys(row, view, line);
	put_sum(row, &self_keys, measure, &line->self);
	xp_detail_put_figures(row, view, line);
	if (view->has_totals) {
		put_sum(row, &total_keys, measure, &line->total);
		xp_json_put(row, "total_share_max",
			    xp_json_real(xp_share_max(&measure->grand_total, &line->total,
						      &line->margin)));
	}
	if (view->options.kind != XP_VIEW_TABLE) {
		xp_json_put(row, "parent",
			    line->parent == XP_NONE ? NULL : xp_json_count(line->parent));
		xp_json_put(row, "depth", xp_json_count(line->depth));
		xp_json_put(row, "recursive", xp_json_bool(line->recursive));
	}
	return row;
}

static json_object *line_at(const struct xp_document *document, guint index)
{
	return row_of(document->source, XP_AT(document->items, xp_line, index));
}

static json_object *step_at(const struct xp_document *document, guint index)
{
	const struct xp_view *view = document->source;
	const struct xp_timeline_step *step = XP_AT(document->items, xp_timeline_step, index);
	json_object *row = json_object_new_object();

	xp_json_put(row, "time", exact_seconds_of(step->period->start_unix_ns));
	xp_json_put(row, "period_ns", xp_json_count(view->selection->profile->period_ns));
	xp_json_put(row, "recorded_ns", xp_json_count(step->period->recorded_ns));
	xp_json_put(row, "load", xp_json_real(step->load));
	xp_json_put(row, "samples", xp_json_count(step->samples));
	xp_json_put(row, "lost", xp_json_count(step->period->lost));
	if (xp_timeline_is_of_heap(view)) {
		xp_json_put(row, "heap", json_object_new_int64(step->heap_bytes));
		xp_json_put(row, "weight", xp_json_real(step->weight));
	}
	xp_json_put(row, "top", step->top ? row_of(view, step->top) : NULL);
	xp_json_put(row, "top_share", xp_json_real(step->top_share));
	return row;
}

static json_object *head_of(const struct xp_view *view)
{
	const struct xp_selection *selection = view->selection;
	const struct xp_profile *profile = selection->profile;
	g_autoptr(GPtrArray) caveats = xp_header_caveats(selection);
	json_object *events = json_object_new_array(), *runs = json_object_new_array();
	json_object *metrics = json_object_new_array();
	json_object *head = json_object_new_object();

	for (guint i = 0; i < selection->events->len; i++)
		json_object_array_add(events, event_of(profile, i));
	for (guint i = 0; i < profile->runs->len; i++)
		json_object_array_add(runs, run_of(XP_RUN(profile, i)));
	for (guint i = 0; i < profile->metrics->len; i++) {
		const struct xp_metric_info *metric = XP_AT(profile->metrics, xp_metric_info, i);

		json_object_array_add(metrics, definition_of(metric->name, metric->expression));
	}
	xp_coverage_advice(&profile->coverage, caveats);
	xp_json_put(head, "totals", totals_of(view));
	xp_json_put(head, "recordings", runs);
	xp_json_put(head, "events", events);
	xp_json_put(head, "metrics", metrics);
	xp_json_put(head, "metric", selection->metric ? metric_of(selection) : NULL);
	xp_json_put(head, "caveats", xp_json_texts(caveats));
	if (view->options.keys & XP_KEY(XP_BY_DATA))
		xp_json_put(head, "shared_lines", xp_shared_lines_json(selection));
	return head;
}

static void add_sum_columns(GString *columns, const struct sum_keys *keys,
			    const struct xp_grand_total *grand_total)
{
	g_string_append_printf(columns, " %s %s %s %s %s", keys->samples, keys->weight, keys->error,
			       keys->share, keys->share_error);
	if (grand_total->is_metric)
		g_string_append_printf(columns, " %s", keys->like_zero);
	if (grand_total->is_ratio)
		g_string_append_printf(columns, " %s %s", keys->above, keys->below);
}

/* Every key that row_of() may give, with a space before each. */
void xp_document_add_runtime_columns(GString *columns, const struct xp_view *view)
{
	if ((view->options.keys & XP_KEY(XP_BY_SYMBOL)) &&
	    xp_profile_has_runtimes(view->selection->profile))
		g_string_append(columns, " symbol_file symbol_line");
}

void xp_document_add_key_columns(GString *columns, unsigned keys)
{
	static const struct {
		unsigned keys;
		const char *columns;
	} labels[] = {
		{ XP_KEY(XP_BY_SYMBOL), " symbol" },
		{ XP_SOURCE_KEYS, " file" },
		{ XP_KEY(XP_BY_LINE), " line" },
		{ XP_FRAME_KEYS, " image" },
		{ XP_KEY(XP_BY_ADDRESS), " address" },
		{ XP_KEY(XP_BY_COMMAND) | XP_KEY(XP_BY_PID), " command" },
		{ XP_KEY(XP_BY_PID), " pid" },
		{ XP_KEY(XP_BY_THREAD), " thread thread_name" },
		{ XP_KEY(XP_BY_CGROUP), " cgroup unit container" },
		{ XP_KEY(XP_BY_CPU), " cpu" },
		{ XP_KEY(XP_BY_HOST), " host" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
		if (keys & labels[i].keys)
			g_string_append(columns, labels[i].columns);
	xp_detail_add_columns(columns, keys);
	g_string_append(columns, " event");
}

static GString *row_columns(const struct xp_view *view)
{
	const struct xp_grand_total *grand_total = &view->selection->weighed.grand_total;
	bool is_tree = view->options.kind != XP_VIEW_TABLE;
	unsigned keys = view->options.keys;
	GString *columns = g_string_new(is_tree ? " " XP_DOCUMENT_INDEX " parent depth" : "");

	/* [truncated] is a symbol in any tree. */
	xp_document_add_key_columns(columns, keys | (is_tree ? XP_KEY(XP_BY_SYMBOL) : 0));
	add_sum_columns(columns, &self_keys, grand_total);
	if (view->has_totals)
		add_sum_columns(columns, &total_keys, grand_total);
	if (is_tree)
		g_string_append(columns, " recursive");
	if ((keys & XP_KEY(XP_BY_SYMBOL)) && view->selection->inlines)
		g_string_append(columns, " inlined");
	if (keys & XP_KEY(XP_BY_SYMBOL))
		g_string_append(columns, " symbol_address aliases unresolved");
	if (view->has_totals)
		g_string_append(columns, " total_share_max");
	xp_document_add_runtime_columns(columns, view);
	if (xp_profile_has_heap(view->selection->profile))
		g_string_append(columns, view->has_totals ? " objects total_objects" : " objects");
	if (is_tree && view->options.parties && !(keys & XP_KEY(XP_BY_LOCK)))
		g_string_append(columns, " wakers");
	return columns;
}

void xp_document_of_view(struct xp_document *document, const struct xp_view *view)
{
	static const char *const names[] = { [XP_VIEW_TABLE] = "table",
					     [XP_VIEW_TREE] = "tree",
					     [XP_VIEW_CALLERS] = "callers",
					     [XP_VIEW_CALLEES] = "callees" };
	g_autoptr(GString) columns = row_columns(view);

	*document = (struct xp_document){ .head = head_of(view), .source = view };
	if (view->selection->profile->period_ns) {
		document->view = "timeline";
		document->noun = "period";
		document->items = xp_timeline_steps(view);
		document->row = step_at;
		g_string_replace(columns, " ", " top.", 0);
		g_string_prepend(columns,
				 " time period_ns recorded_ns load samples lost top_share");
		if (xp_timeline_is_of_heap(view))
			g_string_append(columns, " heap weight");
	} else {
		document->view = names[view->options.kind];
		document->noun = "row";
		document->items = g_array_ref(view->lines);
		document->row = line_at;
	}
	document->columns = g_strsplit(columns->str + 1, " ", -1);
}

void xp_document_clear(struct xp_document *document)
{
	json_object_put(document->head);
	g_array_unref(document->items);
	g_strfreev(document->columns);
}
