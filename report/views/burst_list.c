#include "report/views/burst_list.h"

#include "libbase/text.h"
#include "report/model/spelling.h"
#include "report/views/bursts.h"
#include "report/views/label.h"

enum {
	BURSTS_SHOWN = 5,
	NAME_WIDTH = 48
};

/* The first that passes the filters and is neither waits nor a heap; XP_NONE if there is none. */
static uint32_t running_event(const struct xp_selection *selection)
{
	for (guint i = 0; i < selection->events->len; i++)
		if (selection->filter.event[i] &&
		    !xp_event_is_heap(&XP_EVENT(selection, i)->info) &&
		    !xp_event_is(&XP_EVENT(selection, i)->info, XP_KIND_OFF_CPU))
			return i;
	return XP_NONE;
}

/* As --since takes it. A clock that was set back gives times before the start. */
static char *moment(const struct xp_profile *profile, uint64_t unix_ns)
{
	if (unix_ns < profile->start_unix_ns)
		return g_strdup_printf("'%s'", xp_text_instant(unix_ns).text);
	return g_strdup(xp_text_offset(unix_ns - profile->start_unix_ns).text);
}

static void print_burst(const struct xp_lanes *lanes, const struct xp_burst *burst, FILE *out)
{
	const struct xp_selection *selection = lanes->selection;
	const struct xp_occurrence *first =
		xp_lanes_entry(lanes, XP_LANE(lanes, burst->lane)->samples, burst->sample);
	const struct xp_context_info *context =
		XP_CONTEXT(selection, XP_STACK(selection, first->stack)->context);
	g_autofree char *name = xp_text_printable(xp_function_name(
		XP_FUNCTION(selection, XP_PLACE(selection, burst->place)->function)));
	g_autofree char *brief = xp_label_shorten(name, NAME_WIDTH);
	g_autofree char *thread = xp_text_printable(context->thread_name);
	g_autofree char *since = moment(selection->profile, burst->time.since),
			*until = moment(selection->profile, burst->time.until);

	fprintf(out, "  %s for %s in %s: --thread %d --since %s --until %s\n", brief,
		xp_text_duration(xp_window_length(burst->time)).text, thread, (int32_t)context->tid,
		since, until);
}

void xp_burst_list_print(const struct xp_profile *profile, struct xp_selection_options options,
			 const struct xp_terminal *terminal)
{
	g_autoptr(xp_selection_t) selection = NULL;
	struct xp_lanes lanes;
	guint count;

	options.metric = NULL;
	selection = xp_select(profile, &options);
	if (running_event(selection) == XP_NONE)
		return;
	xp_lanes_init(&lanes, selection, running_event(selection));
	xp_bursts_find(&lanes);
	count = lanes.bursts->len;
	if (count) {
		fputc('\n', terminal->out);
		xp_terminal_paragraph(
			terminal, XP_BOLD, "",
			"Bursts, in which a thread kept to a function that is rare for it:");
	}
	for (guint i = 0; i < MIN(count, BURSTS_SHOWN); i++)
		print_burst(&lanes, XP_AT(lanes.bursts, xp_burst, i), terminal->out);
	if (count > BURSTS_SHOWN)
		fprintf(terminal->out, "  and more, which 'xprof browse' goes through\n");
	xp_lanes_clear(&lanes);
}
