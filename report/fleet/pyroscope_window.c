#include "report/fleet/pyroscope_window.h"

#include <string.h>

#include "libbase/clock.h"
#include "libbase/command.h"
#include "libbase/json.h"
#include "libbase/text.h"
#include "libsession/cgroup_path.h"
#include "report/export/pprof.h"

#define SERVICE_LABEL "service_name"
#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

/* Below the least that a release of Pyroscope has had as its default limit. */
enum {
	MOST_SAMPLES = 2000,  /* in a profile */
	MOST_BYTES = 1 << 20, /* of a profile, uncompressed */
	MOST_FRAMES = 1000,
	MOST_LABELS = 20, /* of the user's; the server adds its own */
	LONGEST_NAME = 1024,
	LONGEST_VALUE = 2048,
};

/* One event in one cgroup. */
struct series {
	const struct xp_sink *sink;
	GArray *requests;
	const struct xp_upload_batch *upload;
	const struct xp_selection *selection;
	const struct xp_event_info *event;
	const char *cgroup;
	struct xp_window time;
};

static void clear_request(void *request)
{
	g_free(((struct xp_pyroscope_request *)request)->body);
}

static void add_label(json_object *labels, const char *name, const char *value)
{
	g_autofree char *text = xp_text_printable(value);
	json_object *label = json_object_new_object();

	if (strlen(text) > LONGEST_VALUE)
		*g_utf8_find_prev_char(text, text + LONGEST_VALUE + 1) = '\0';
	xp_json_put(label, "name", json_object_new_string(name));
	xp_json_put(label, "value", json_object_new_string(text));
	json_object_array_add(labels, label);
}

/* The unit or the container; else the command that was recorded; else the host as a whole. */
static char *service_of(const struct series *series)
{
	const struct xp_run_info *run = &series->upload->run;
	g_autofree char *unit = xp_cgroup_unit(series->cgroup);
	g_autofree char *container = xp_cgroup_container(series->cgroup);
	g_auto(GStrv) words = NULL;

	if (container || unit)
		return container ? g_strndup(container, 12) : g_steal_pointer(&unit);
	if (run->target == XP_TARGET_COMMAND &&
	    g_shell_parse_argv(run->description, NULL, &words, NULL))
		return g_path_get_basename(*words);
	return g_strdup("system");
}

/* Pyroscope parts the names of a profile's type with colons. Only one event can be the CPU's. */
static char *type_of(const struct series *series)
{
	const struct xp_profile *profile = series->upload->profile;
	guint first = 0;

	while (first < profile->events->len &&
	       !xp_event_is(&XP_EVENT(profile, first)->info, XP_KIND_CPU_TIME))
		first++;
	if (first < profile->events->len && series->event == &XP_EVENT(profile, first)->info)
		return g_strdup("cpu");
	return g_strcanon(g_strconcat(g_ascii_isdigit(*series->event->name) ? "_" : "",
				      series->event->name, NULL),
			  WORD_CHARACTERS, '_');
}

static json_object *labels_of(const struct series *series, const char *type)
{
	json_object *labels = json_object_new_array();
	g_autofree char *service = service_of(series);

	add_label(labels, "__name__", g_str_equal(type, "cpu") ? "process_cpu" : type);
	add_label(labels, XP_HOST_LABEL, xp_sink_host(series->sink, &series->upload->run));
	if (*series->cgroup)
		add_label(labels, XP_CGROUP_LABEL, series->cgroup);
	for (char *const *label = series->sink->options->labels; *label; label++) {
		g_auto(GStrv) parts = g_strsplit(*label, "=", 2);

		add_label(labels, parts[0], parts[1]);
		if (xp_fleet_label_value(*label, SERVICE_LABEL))
			g_clear_pointer(&service, g_free);
	}
	if (service)
		add_label(labels, SERVICE_LABEL, service);
	return labels;
}

static void add_request(const struct series *series, const char *type, GBytes *file,
			uint64_t samples)
{
	g_autofree char *text = g_base64_encode(g_bytes_get_data(file, NULL),
						g_bytes_get_size(file));
	json_object *labels = labels_of(series, type);
	struct xp_pyroscope_request request = { .samples = samples };

	request.body = g_strdup_printf(
		"{\"series\":[{\"labels\":%s,\"samples\":[{\"rawProfile\":\"%s\"}]}]}",
		json_object_to_json_string_ext(labels, JSON_C_TO_STRING_NOSLASHESCAPE), text);
	json_object_put(labels);
	g_array_append_val(series->requests, request);
}

/* Pyroscope keeps one of a series' profiles that have the same time, so each part gets its own. */
static void encode(struct series *series, const uint32_t *stacks, guint count)
{
	g_autoptr(GArray) part = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint32_t)),
						     stacks, count);
	g_autofree char *type = type_of(series);
	const struct xp_event_info *event = series->event;
	bool is_time = xp_event_is_time(event);
	const struct xp_pprof_series head = { type, xp_event_kind(event)->unit->pprof_name,
					      is_time && event->frequency ?
						      XP_SECOND / event->frequency :
						      MAX(event->period, 1),
					      series->time };
	g_autoptr(GBytes) file = NULL;
	uint64_t samples = 0;
	size_t bytes = 0;

	if (count <= MOST_SAMPLES)
		file = xp_pprof_encode_series(series->selection, part, &head, &bytes);
	if (!file || (bytes > MOST_BYTES && count > 1)) {
		encode(series, stacks, count / 2);
		encode(series, stacks + count / 2, count - count / 2);
		return;
	}
	for (guint i = 0; i < count; i++)
		samples += XP_STACK(series->selection, stacks[i])->sum.count;
	add_request(series, type, file, samples);
	series->time.since += XP_MS;
	series->time.until = MAX(series->time.until, series->time.since);
}

/*
 * The server would cut a deep stack at its leaf, and so credit a caller with the time. This keeps
 * the innermost frames, and leaves room for the one that marks a stack as truncated.
 */
static void limit_depth(struct xp_selection *selection, const GArray *stacks)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct xp_node_index index = { 0 };

	for (guint i = 0; i < stacks->len; i++) {
		uint32_t number = g_array_index(stacks, uint32_t, i);
		struct xp_stack *stack;

		xp_stack_frames(selection->nodes, XP_STACK(selection, number), frames);
		if (frames->len + xp_stack_is_truncated(XP_STACK(selection, number)) <= MOST_FRAMES)
			continue;
		stack = XP_AT(xp_selection_unshare(selection, &selection->stacks), xp_stack,
			      number);
		stack->end = XP_WALK_TOO_DEEP;
		stack->caller = 0;
		for (guint k = MOST_FRAMES - 2; k > 0; k--)
			stack->caller = xp_node_index_find(
				&index, xp_selection_unshare(selection, &selection->nodes),
				(struct xp_node){ stack->caller,
						  g_array_index(frames, uint32_t, k) });
	}
	xp_node_index_clear(&index);
}

GArray *xp_pyroscope_requests(const struct xp_sink *sink, const struct xp_upload_batch *upload,
			      const struct xp_upload_window *window)
{
	const struct xp_profile *profile = upload->profile;
	g_autoptr(xp_selection_t) selection =
		xp_select(profile, &(struct xp_selection_options){ .frames = sink->options->frames,
								   .trim_waits = true });
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	GArray *requests = g_array_new(FALSE, FALSE, sizeof(struct xp_pyroscope_request));
	struct xp_interner known = { 0 };
	uint64_t negative = 0;

	g_array_set_clear_func(requests, clear_request);
	limit_depth(selection, window->stacks);
	for (guint i = 0; i < window->stacks->len; i++) {
		uint32_t index = g_array_index(window->stacks, uint32_t, i), group;
		const struct xp_stack *stack = XP_STACK(profile, index);
		const struct xp_context_info *context = XP_CONTEXT(profile, stack->context);

		negative += stack->sum.weight < 0 ? stack->sum.count : 0;
		if ((context->flags & XP_CONTEXT_IDLE) || stack->sum.weight <= 0)
			continue;
		group = xp_intern(&known, stack->event, (uintptr_t)context->cgroup);
		if (group == groups->len)
			g_ptr_array_add(groups, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
		g_array_append_val(groups->pdata[group], index);
	}
	for (guint i = 0; i < groups->len; i++) {
		const GArray *stacks = groups->pdata[i];
		const struct xp_stack *first = XP_STACK(profile,
							g_array_index(stacks, uint32_t, 0));

		encode(&(struct series){ sink, requests, upload, selection,
					 &XP_EVENT(profile, first->event)->info,
					 XP_CONTEXT(profile, first->context)->cgroup,
					 window->time },
		       (const uint32_t *)(const void *)stacks->data, stacks->len);
	}
	xp_interner_clear(&known);
	if (negative)
		xp_say("%s samples with a negative weight are left out, as Pyroscope would drop them",
		       xp_text_count(negative).text);
	return requests;
}

int xp_pyroscope_check_labels(const struct xp_sink_options *options, struct xp_error *err)
{
	if (options->tenant && !g_regex_match_simple("^[[:graph:]]+$", options->tenant,
						     G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
		return xp_refuse(err, -EINVAL,
				 "a tenant has only ASCII letters, digits and signs, not '%s'",
				 options->tenant);
	if (g_strv_length((char **)options->labels) > MOST_LABELS)
		return xp_refuse(err, -EINVAL, "Pyroscope takes at most %d labels of yours",
				 MOST_LABELS);
	for (char *const *label = options->labels; *label; label++) {
		int length = (int)strcspn(*label, "=");

		if ((*label)[strspn(*label, WORD_CHARACTERS ".")] != '=' ||
		    g_ascii_isdigit(**label) || g_str_has_prefix(*label, "__") ||
		    length > LONGEST_NAME)
			return xp_refuse(
				err, -EINVAL,
				"Pyroscope takes letters, digits, '_' and '.' in a label's key, and no digit or '__' at its start; not '%.*s'",
				length, *label);
		if (strlen(*label + length + 1) > LONGEST_VALUE)
			return xp_refuse(err, -EINVAL,
					 "Pyroscope takes at most %d bytes in the value of %.*s",
					 LONGEST_VALUE, length, *label);
	}
	return 0;
}
