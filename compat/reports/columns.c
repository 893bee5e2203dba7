#include "compat/reports/columns.h"

#include <inttypes.h>
#include <string.h>

#include "compat/reports/figures.h"
#include "libbase/text.h"
#include "libevents/word.h"

static const struct {
	const char *tag, *merge, *phrase;
} axes[XP_OP_AXES] = {
	{ "event", NULL, NULL },
	{ "unit-mask", "unitmask", "Samples matching a unit mask of" },
	{ "tgid", "tgid", "Processes with a thread group ID of" },
	{ "tid", "tid", "Processes with a thread ID of" },
	{ "cpu", "cpu", "Samples on CPU" },
};

static bool differ_at_most_in_mask(const struct xp_op_named_event *a,
				   const struct xp_op_named_event *b)
{
	return a->count == b->count && xp_word_is(a->label.name, b->label.name);
}

struct xp_op_column xp_op_class_of(const struct xp_op_samples *samples,
				   const struct xp_stack *stack)
{
	const struct xp_context_info *context = XP_CONTEXT(samples->selection, stack->context);
	const struct xp_op_naming *naming = &samples->naming;
	unsigned merge = samples->options->merge |
			 (naming->setup.separate_threads ? 0 : XP_OP_MERGE_TGID | XP_OP_MERGE_TID) |
			 (naming->setup.separate_cpus ? 0 : XP_OP_MERGE_CPU);
	uint32_t event = merge & XP_OP_MERGE_MASK ? 0 : stack->event;

	while (!differ_at_most_in_mask(&naming->events[event], &naming->events[stack->event]))
		event++;
	return (struct xp_op_column){ event,
				      merge & XP_OP_MERGE_TGID ? XP_NONE : (uint32_t)context->pid,
				      merge & XP_OP_MERGE_TID ? XP_NONE : (uint32_t)context->tid,
				      merge & XP_OP_MERGE_CPU ? XP_NONE : stack->cpu };
}

static int in_order(const void *left, const void *right, void *events)
{
	const struct xp_op_column *a = left, *b = right;
	const struct xp_op_named_event *one = (struct xp_op_named_event *)events + a->event;
	const struct xp_op_named_event *other = (struct xp_op_named_event *)events + b->event;
	const int orders[] = { XP_ORDER(one->label.mask, other->label.mask),
			       strcmp(one->label.name, other->label.name),
			       XP_ORDER(one->count, other->count),
			       XP_ORDER(a->event, b->event),
			       XP_ORDER(a->tgid, b->tgid),
			       XP_ORDER(a->tid, b->tid),
			       XP_ORDER(a->cpu, b->cpu) };

	return xp_first_order(orders, G_N_ELEMENTS(orders));
}

static uint32_t number_of(struct xp_interner *known, struct xp_op_column column)
{
	return xp_intern(known, (uint64_t)column.event << 32 | column.cpu,
			 (uint64_t)column.tgid << 32 | column.tid);
}

static void find_axes(struct xp_op_columns *columns)
{
	const struct xp_op_column *first = columns->all;
	bool *varies = columns->varies;

	for (uint32_t i = 1; i < columns->count; i++) {
		const struct xp_op_named_event *a = xp_op_column_event(columns, 0),
					       *b = xp_op_column_event(columns, i);
		bool by_mask = differ_at_most_in_mask(a, b) && a->label.mask != b->label.mask;

		varies[by_mask ? XP_OP_BY_MASK : XP_OP_BY_EVENT] |= a != b;
		varies[XP_OP_BY_TGID] |= columns->all[i].tgid != first->tgid;
		varies[XP_OP_BY_TID] |= columns->all[i].tid != first->tid;
		varies[XP_OP_BY_CPU] |= columns->all[i].cpu != first->cpu;
	}
	/* An event implies its mask, and a thread its process. */
	varies[XP_OP_BY_MASK] &= !varies[XP_OP_BY_EVENT];
	varies[XP_OP_BY_TGID] &= !varies[XP_OP_BY_TID];
}

void xp_op_columns_init(struct xp_op_columns *columns, struct xp_op_samples *samples, bool tasks)
{
	const GArray *stacks = samples->selection->stacks;
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct xp_op_column));
	g_autofree uint32_t *sorted = NULL;
	struct xp_interner known = { 0 };

	*columns = (struct xp_op_columns){ .samples = samples,
					   .of_stack = g_new(uint32_t, stacks->len) };
	for (guint i = 0; i < stacks->len; i++) {
		struct xp_op_column column = xp_op_class_of(samples, XP_AT(stacks, xp_stack, i));

		if (!tasks)
			column.tgid = column.tid = XP_NONE;
		columns->of_stack[i] = number_of(&known, column);
		if (columns->of_stack[i] == all->len)
			g_array_append_val(all, column);
	}
	g_array_sort_with_data(all, in_order, samples->naming.events);
	columns->count = all->len;
	columns->all = (void *)g_array_free(all, FALSE);
	sorted = g_new0(uint32_t, columns->count);
	for (uint32_t i = 0; i < columns->count; i++)
		sorted[number_of(&known, columns->all[i])] = i;
	for (guint i = 0; i < stacks->len; i++)
		columns->of_stack[i] = sorted[columns->of_stack[i]];
	xp_interner_clear(&known);
	find_axes(columns);
}

/* The first that varies, from `from` on; or XP_OP_AXES. */
static enum xp_op_axis axis_of(const struct xp_op_columns *columns, enum xp_op_axis from)
{
	while (from < XP_OP_AXES && !columns->varies[from])
		from++;
	return from;
}

int xp_op_columns_check(const struct xp_op_columns *columns, struct xp_error *err)
{
	enum xp_op_axis first = axis_of(columns, 0);
	enum xp_op_axis second = first < XP_OP_AXES ? axis_of(columns, first + 1) : first;

	if (second == XP_OP_AXES)
		return 0;
	return xp_refuse(
		err, -EINVAL,
		"the samples differ in both %s and %s, and only one can be shown side by side; "
		"choose with %s: or %s:, or add --merge=%s",
		axes[first].tag, axes[second].tag, axes[first].tag, axes[second].tag,
		axes[second == XP_OP_BY_TID ? XP_OP_BY_TGID : second].merge);
}

static uint64_t value_of(const struct xp_op_columns *columns, uint32_t index, enum xp_op_axis axis)
{
	const struct xp_op_column *column = &columns->all[index];
	const uint64_t values[XP_OP_AXES] = { 0, xp_op_column_event(columns, index)->label.mask,
					      column->tgid, column->tid, column->cpu };

	return values[axis];
}

char *xp_op_column_name(const struct xp_op_columns *columns, uint32_t index)
{
	const struct xp_op_named_event *event = xp_op_column_event(columns, index);
	enum xp_op_axis axis = axis_of(columns, 0);
	bool by_event = axis == XP_OP_BY_EVENT || axis == XP_OP_AXES;
	g_autofree char *name =
		g_strdup_printf("%s:%" PRIu64, by_event ? event->label.name : axes[axis].merge,
				by_event ? event->count : value_of(columns, index, axis));

	return xp_text_printable(name);
}

void xp_op_columns_describe(const struct xp_op_columns *columns, const char *prefix, FILE *out)
{
	const struct xp_op_setup *setup = &columns->samples->naming.setup;
	enum xp_op_axis axis = axis_of(columns, 0);
	bool one_mask = axis != XP_OP_BY_MASK &&
			!(columns->samples->options->merge & XP_OP_MERGE_MASK);

	xp_op_put_line(out, "%sCPU: %s, speed %" PRIu64 " MHz (estimated)", prefix,
		       setup->cpu_title, setup->mhz);
	for (uint32_t i = 0; i < (axis == XP_OP_BY_EVENT ? columns->count : 1); i++) {
		const struct xp_op_named_event *event = xp_op_column_event(columns, i);
		g_autofree char *mask = g_strdup_printf(" with a unit mask of 0x%02" PRIx64 " (%s)",
							event->label.mask, event->label.mask_text);

		xp_op_put_line(out, "%sCounted %s events (%s)%s count %" PRIu64, prefix,
			       event->label.name, event->label.text, one_mask ? mask : "",
			       event->count);
	}
	for (uint32_t i = 0; axis != XP_OP_BY_EVENT && axis != XP_OP_AXES && i < columns->count;
	     i++)
		xp_op_put_line(out, "%s%s %" PRIu64, prefix, axes[axis].phrase,
			       value_of(columns, i, axis));
}
