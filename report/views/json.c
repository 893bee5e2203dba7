#include "report/views/json.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <math.h>
#include <stdio.h>

#include "libbase/clock.h"
#include "report/symbols/symbolize.h"
#include "report/views/header.h"

enum {
	SCHEMA = 1
};

static void put(json_object *object, const char *key, json_object *value)
{
	json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
}

static json_object *text(const char *bytes)
{
	g_autofree char *valid = g_utf8_make_valid(bytes, -1);

	return json_object_new_string(valid);
}

static json_object *count(uint64_t value)
{
	return json_object_new_uint64(value);
}

/* As a string: JSON's usual readers keep only 53 bits of a number. */
static json_object *hex(uint64_t address)
{
	char digits[24];

	snprintf(digits, sizeof(digits), "0x%" PRIx64, address);
	return json_object_new_string(digits);
}

static json_object *real(double value)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	return json_object_new_double_s(value,
					g_ascii_formatd(digits, sizeof(digits), "%.9g", value));
}

static json_object *totals_of(const struct xp_view *view)
{
	const struct xp_profile *profile = view->profile;
	const struct xp_coverage *coverage = &profile->coverage;
	json_object *totals = json_object_new_object(), *ends = json_object_new_object();
	uint64_t idle = 0;

	for (guint i = 0; i < profile->events->len; i++)
		idle += XP_EVENT(profile, i)->idle.count;
	for (int end = XP_WALK_ROOT; end < XP_WALK_END_COUNT; end++)
		put(ends, xp_walk_end_name(end), count(coverage->ends[end]));
	put(totals, "samples", count(view->samples));
	put(totals, "lost", count(coverage->sum.lost + coverage->sum.dropped));
	put(totals, "complete_stacks", count(view->complete));
	put(totals, "unsampled_share", real(xp_unsampled_share(&coverage->events[0])));
	put(totals, "recorded", count(xp_profile_samples(profile)));
	put(totals, "idle", count(idle));
	put(totals, "unwritten", count(coverage->sum.dropped));
	put(totals, "unreadable", count(profile->missing));
	put(totals, "throttles", count(coverage->sum.throttles));
	put(totals, "lost_records", count(coverage->lost_records));
	put(totals, "elapsed_ns", count(profile->elapsed_ns));
	put(totals, "stack_ends", ends);
	return totals;
}

static json_object *event_of(const struct xp_profile_event *event)
{
	json_object *object = json_object_new_object();
	const struct xp_event_coverage coverage = xp_event_coverage(event);
	uint64_t flags = event->info.flags;

	put(object, "name", text(event->info.name));
	put(object, "unit", text(flags & XP_EVENT_NANOSECONDS ? "ns" : "events"));
	put(object, "frequency", event->info.frequency ? count(event->info.frequency) : NULL);
	put(object, "period", event->info.period ? count(event->info.period) : NULL);
	put(object, "user", json_object_new_boolean(!(flags & XP_EVENT_NO_USER)));
	put(object, "kernel", json_object_new_boolean(!(flags & XP_EVENT_NO_KERNEL)));
	put(object, "samples", count(event->all.count));
	put(object, "weight", json_object_new_int64(event->all.weight));
	put(object, "lost", count(event->tally.lost + event->tally.dropped));
	put(object, "unsampled_share", real(xp_unsampled_share(&coverage)));
	return object;
}

static json_object *run_of(const struct xp_run_info *run)
{
	json_object *object = json_object_new_object();

	put(object, "target", text(run->description));
	put(object, "started", count(run->started_unix_ns / XP_SECOND));
	put(object, "host", text(run->host));
	put(object, "kernel", text(run->kernel));
	put(object, "machine", text(run->machine));
	return object;
}

static void put_frame(json_object *row, const struct xp_view *view, const struct xp_line *line)
{
	struct xp_profile *profile = view->profile;
	const struct xp_place *place = XP_PLACE(profile, line->place);
	unsigned keys = view->options.keys;

	if (line->kind != XP_LINE_FRAME) {
		put(row, "symbol", line->kind == XP_LINE_TRUNCATED ? text("[truncated]") : NULL);
		put(row, "image", NULL);
		return;
	}
	if (keys & XP_KEY(XP_BY_SYMBOL)) {
		struct xp_function *function = XP_FUNCTION(profile, place->function);

		put(row, "symbol", text(xp_function_name(function)));
		put(row, "symbol_address", function->start ? hex(function->start) : NULL);
		if (function->unresolved)
			put(row, "unresolved", text(function->unresolved));
	}
	if (keys & XP_KEY(XP_BY_IMAGE))
		put(row, "image", text(XP_IMAGE(profile, place->image)->info.path));
	if (keys & XP_KEY(XP_BY_ADDRESS))
		put(row, "address", hex(place->address));
}

static void put_sample_keys(json_object *row, const struct xp_view *view,
			    const struct xp_line *line)
{
	const struct xp_context_info *context = XP_CONTEXT(view->profile, line->context);
	unsigned keys = view->options.keys;

	if (keys & (XP_KEY(XP_BY_COMMAND) | XP_KEY(XP_BY_PID)))
		put(row, "command", text(context->command));
	if (keys & XP_KEY(XP_BY_PID))
		put(row, "pid", json_object_new_int((int32_t)context->pid));
	if (keys & XP_KEY(XP_BY_THREAD)) {
		put(row, "thread", json_object_new_int((int32_t)context->tid));
		put(row, "thread_name", text(context->thread_name));
	}
	if (keys & XP_KEY(XP_BY_CPU))
		put(row, "cpu", count(line->cpu));
	put(row, "event", text(XP_EVENT(view->profile, line->event)->info.name));
}

static void put_sum(json_object *row, const char *const keys[5],
		    const struct xp_profile_event *event, const struct xp_sum *sum)
{
	put(row, keys[0], count(sum->count));
	put(row, keys[1], json_object_new_int64(sum->weight));
	put(row, keys[2], real(xp_sum_error(sum)));
	put(row, keys[3], real(xp_share(event, sum)));
	put(row, keys[4], real(xp_share_error(event, sum)));
}

static json_object *row_of(const struct xp_view *view, const struct xp_line *line)
{
	static const char *const self[] = { "samples", "weight", "error", "share", "share_error" };
	static const char *const total[] = { "total_samples", "total_weight", "total_error",
					     "total_share", "total_share_error" };
	const struct xp_profile_event *event = XP_EVENT(view->profile, line->event);
	json_object *row = json_object_new_object();

	put_frame(row, view, line);
	put_sample_keys(row, view, line);
	put_sum(row, self, event, &line->self);
	if (view->has_totals)
		put_sum(row, total, event, &line->total);
	if (view->options.kind != XP_VIEW_TABLE) {
		put(row, "parent", line->parent == XP_NONE ? NULL : count(line->parent));
		put(row, "depth", count(line->depth));
		put(row, "recursive", json_object_new_boolean(line->recursive));
	}
	return row;
}

/* Takes over `value`. */
static void print(const char *before, json_object *value)
{
	fputs(before, stdout);
	fputs(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE), stdout);
	json_object_put(value);
}

/* A row at a time, one to a line: a whole tree would take a kilobyte of memory for each. */
void xp_json_print(const struct xp_view *view)
{
	const struct xp_profile *profile = view->profile;
	g_autoptr(GPtrArray) caveats = xp_header_caveats(profile);
	json_object *events = json_object_new_array(), *runs = json_object_new_array();
	json_object *notes = json_object_new_array();

	for (guint i = 0; i < profile->events->len; i++)
		json_object_array_add(events, event_of(XP_EVENT(profile, i)));
	for (guint i = 0; i < profile->runs->len; i++)
		json_object_array_add(runs, run_of(XP_AT(profile->runs, xp_run_info, i)));
	for (guint i = 0; i < caveats->len; i++)
		json_object_array_add(notes, text(caveats->pdata[i]));
	print("{\"schema\":", count(SCHEMA));
	print(",\n\"totals\":", totals_of(view));
	print(",\n\"recordings\":", runs);
	print(",\n\"events\":", events);
	print(",\n\"caveats\":", notes);
	fputs(",\n\"rows\":[", stdout);
	for (guint i = 0; i < view->lines->len; i++)
		print(i ? ",\n" : "\n", row_of(view, XP_AT(view->lines, xp_line, i)));
	fputs("\n]}\n", stdout);
}
