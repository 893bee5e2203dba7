#include "report/export/data.h"

#include <math.h>
#include <string.h>

#include "libbase/text.h"
#include "report/model/spelling.h"
#include "report/views/header.h"

bool xp_export_keeps(const struct xp_selection *selection, enum xp_export_part part,
		     const struct xp_stack *stack)
{
	double weight = xp_sum_weight(&stack->sum);

	return (part == XP_PART_ALL || (part == XP_PART_GAINS ? weight > 0 : weight < 0)) &&
	       xp_selection_keeps(selection, stack);
}

static void add_quantity(struct xp_export_data *data, uint32_t event)
{
	const struct xp_selection *selection = data->selection;
	struct xp_quantity quantity = { .info = xp_selection_measure(selection, event)->info };

	if (!selection->metric || !data->quantities->len)
		g_array_append_val(data->quantities, quantity);
	data->quantity_of[event] = data->quantities->len - 1;
}

bool xp_measures_execution(const struct xp_event_info *event)
{
	static const char *const counts =
		"cycles|clk_unhalted|instructions|inst_retired|branches|ex_ret_(instr|brn)";

	return xp_event_is_time(event) ?
		       !xp_event_is(event, XP_KIND_OFF_CPU) :
		       g_regex_match_simple(counts, event->name, G_REGEX_CASELESS, 0) &&
			       !g_regex_match_simple("mis|stall", event->name, G_REGEX_CASELESS, 0);
}

static void choose_quantities(struct xp_export_data *data, bool only_one)
{
	const struct xp_selection *selection = data->selection;
	g_autofree bool *sampled = g_new0(bool, selection->events->len);
	bool left_out = false, only_execution = false;

	for (guint i = 0; i < data->stacks->len; i++)
		sampled[xp_export_stack(data, i)->event] = true;
	for (guint event = 0; data->options.prefers_execution && event < selection->events->len;
	     event++)
		only_execution |= sampled[event] &&
				  xp_measures_execution(&XP_EVENT(selection, event)->info);
	for (guint event = 0; event < selection->events->len; event++) {
		bool unfit = only_execution &&
			     !xp_measures_execution(&XP_EVENT(selection, event)->info);

		data->quantity_of[event] = XP_NONE;
		if (sampled[event] && only_one && !selection->metric &&
		    (data->quantities->len || unfit))
			left_out = true;
		else if (sampled[event])
			add_quantity(data, event);
	}
	if (left_out)
		xp_texts_add(
			data->notes,
			"exporting %s only; choose another of the session's events with --event",
			XP_QUANTITY(data, 0)->info.name);
	if (!data->quantities->len && selection->events->len)
		add_quantity(data, 0);
	if (!data->quantities->len)
		g_array_append_vals(data->quantities, &(struct xp_quantity){ .info.name = "none" },
				    1);
}

/* It drops the stacks that have no quantity. */
static void add_up(struct xp_export_data *data)
{
	uint32_t *stacks = (uint32_t *)data->stacks->data;
	guint kept = 0;

	for (guint i = 0; i < data->stacks->len; i++) {
		const struct xp_stack *stack = xp_export_stack(data, i);
		double weight = xp_export_weight(data, stack);
		struct xp_quantity *quantity;

		if (data->quantity_of[stack->event] == XP_NONE)
			continue;
		quantity = XP_QUANTITY(data, data->quantity_of[stack->event]);
		quantity->samples += stack->sum.count;
		*(weight < 0 ? &quantity->losses : &quantity->gains) += fabs(weight);
		quantity->unseen += stack->unseen ? fmax(weight, 0) : 0;
		stacks[kept++] = stacks[i];
	}
	g_array_set_size(data->stacks, kept);
}

static void add_caveats(struct xp_export_data *data)
{
	guint count = data->selection->events->len;
	g_autofree bool *events = g_new(bool, count);
	struct xp_selection exported = *data->selection;

	for (guint i = 0; i < count; i++)
		events[i] = data->quantity_of[i] != XP_NONE;
	exported.filter.event = events;
	g_ptr_array_extend_and_steal(data->notes, xp_header_caveats(&exported));
}

void xp_export_data_init(struct xp_export_data *data, const struct xp_selection *selection,
			 struct xp_export_options options)
{
	*data = (struct xp_export_data){
		.selection = selection,
		.options = options,
		.stacks = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.quantities = g_array_new(FALSE, FALSE, sizeof(struct xp_quantity)),
		.quantity_of = g_new(uint32_t, selection->events->len),
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
	for (uint32_t i = 0; i < selection->stacks->len; i++)
		if (xp_export_keeps(selection, options.part, XP_STACK(selection, i)))
			g_array_append_val(data->stacks, i);
	choose_quantities(data, options.one_quantity);
	add_up(data);
	if (data->stacks->len)
		add_caveats(data);
	if (options.part != XP_PART_ALL)
		xp_texts_add(data->notes, options.part == XP_PART_GAINS ?
						  "these are only the gains" :
						  "these are only the losses, as positive weights");
}

void xp_export_add_filters(GPtrArray *facts, const GPtrArray *filters)
{
	g_autoptr(GString) line = g_string_new("Filters:");

	if (!filters || !filters->len)
		return;
	for (guint i = 0; i < filters->len; i++)
		g_string_append_printf(line, " %s", (const char *)filters->pdata[i]);
	xp_texts_add(facts, "%s", line->str);
}

GPtrArray *xp_export_facts(const struct xp_export_data *data)
{
	GPtrArray *facts = xp_header_facts(data->selection);

	xp_export_add_filters(facts, data->options.filters);
	return facts;
}

GPtrArray *xp_export_comments(const struct xp_export_data *data)
{
	g_autoptr(GPtrArray) facts = xp_export_facts(data);
	GPtrArray *comments = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < facts->len; i++)
		g_ptr_array_add(comments, xp_text_printable(facts->pdata[i]));
	for (guint i = 0; i < data->notes->len; i++) {
		g_autofree char *note = xp_text_printable(data->notes->pdata[i]);

		g_ptr_array_add(comments, g_strconcat("! ", note, NULL));
	}
	return comments;
}

double xp_quantity_mean(const struct xp_quantity *quantity)
{
	if (quantity->samples && quantity->gains > quantity->unseen)
		return (quantity->gains - quantity->unseen) / (double)quantity->samples;
	return xp_sample_weight(&(struct xp_event_coverage){ .info = quantity->info });
}

char *xp_export_name(const char *bytes)
{
	return xp_text_printable(bytes[strspn(bytes, " ")] ? bytes : "[unnamed]");
}

char *xp_export_label(const struct xp_function *function)
{
	g_autofree char *name = xp_export_name(xp_function_name(function));

	return g_strconcat(name, function->inlined ? " [inlined]" : NULL, NULL);
}

bool xp_export_is_program(const struct xp_profile_image *image)
{
	const char *name = xp_image_base_name(image);

	return image->info.kind == XP_IMAGE_FILE && *name != '[' &&
	       !g_str_has_suffix(name, ".so") && !strstr(name, ".so.");
}

uint32_t xp_export_program(const struct xp_export_data *data, const bool *eligible)
{
	const struct xp_selection *selection = data->selection;
	g_autofree uint64_t *samples = g_new0(uint64_t, selection->images->len);
	g_autofree guint *counted_for = g_new0(guint, selection->images->len);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint32_t best = XP_NONE;
	uint64_t most = 0;

	for (guint i = 0; i < data->stacks->len; i++) {
		xp_stack_frames(selection->nodes, xp_export_stack(data, i), frames);
		for (guint k = 0; k < frames->len; k++) {
			uint32_t image =
				XP_PLACE(selection, g_array_index(frames, uint32_t, k))->image;

			if (counted_for[image] != i + 1)
				samples[image] += xp_export_stack(data, i)->sum.count;
			counted_for[image] = i + 1;
		}
	}
	for (guint image = 0; image < selection->images->len; image++) {
		uint64_t rank = (uint64_t)xp_export_is_program(XP_IMAGE(selection, image)) << 63 |
				samples[image];

		if ((!eligible || eligible[image]) && samples[image] && rank > most) {
			most = rank;
			best = image;
		}
	}
	return best;
}
