#include "report/export/extract.h"

#include <math.h>
#include <string.h>

#include "report/model/spelling.h"
#include "report/views/header.h"

static bool is_wanted(const struct xp_extract *extract, const struct xp_stack *stack)
{
	return (extract->options.part == XP_PART_ALL || xp_extract_weight(extract, stack) > 0) &&
	       xp_selection_keeps(extract->selection, stack);
}

static void add_quantity(struct xp_extract *extract, uint32_t event)
{
	const struct xp_selection *selection = extract->selection;
	struct xp_quantity quantity = { .info = xp_selection_measure(selection, event)->info };

	if (!selection->metric || !extract->quantities->len)
		g_array_append_val(extract->quantities, quantity);
	extract->quantity_of[event] = extract->quantities->len - 1;
}

static void choose_quantities(struct xp_extract *extract, bool only_one)
{
	const struct xp_selection *selection = extract->selection;
	g_autofree bool *sampled = g_new0(bool, selection->events->len);
	bool left_out = false;

	for (guint i = 0; i < extract->stacks->len; i++)
		sampled[xp_extract_stack(extract, i)->event] = true;
	for (guint event = 0; event < selection->events->len; event++) {
		extract->quantity_of[event] = XP_NONE;
		if (sampled[event] && only_one && !selection->metric && extract->quantities->len)
			left_out = true;
		else if (sampled[event])
			add_quantity(extract, event);
	}
	if (left_out)
		xp_extract_note(
			extract,
			"exporting %s only; choose another of the session's events with --event",
			XP_QUANTITY(extract, 0)->info.name);
	if (!extract->quantities->len && selection->events->len)
		add_quantity(extract, 0);
	if (!extract->quantities->len)
		g_array_append_vals(extract->quantities,
				    &(struct xp_quantity){ .info.name = "none" }, 1);
}

/* It drops the stacks that have no quantity. */
static void add_up(struct xp_extract *extract)
{
	uint32_t *stacks = (uint32_t *)extract->stacks->data;
	guint kept = 0;

	for (guint i = 0; i < extract->stacks->len; i++) {
		const struct xp_stack *stack = xp_extract_stack(extract, i);
		double weight = xp_extract_weight(extract, stack);
		struct xp_quantity *quantity;

		if (extract->quantity_of[stack->event] == XP_NONE)
			continue;
		quantity = XP_QUANTITY(extract, extract->quantity_of[stack->event]);
		quantity->samples += stack->sum.count;
		*(weight < 0 ? &quantity->losses : &quantity->gains) += fabs(weight);
		quantity->unseen += xp_stack_is_unseen(stack) ? fmax(weight, 0) : 0;
		stacks[kept++] = stacks[i];
	}
	g_array_set_size(extract->stacks, kept);
}

static void add_caveats(struct xp_extract *extract)
{
	guint count = extract->selection->events->len;
	g_autofree bool *events = g_new(bool, count);
	struct xp_selection exported = *extract->selection;

	for (guint i = 0; i < count; i++)
		events[i] = extract->quantity_of[i] != XP_NONE;
	exported.filter.event = events;
	g_ptr_array_extend_and_steal(extract->notes, xp_header_caveats(&exported));
}

void xp_extract_init(struct xp_extract *extract, const struct xp_selection *selection,
		     struct xp_extract_options options)
{
	*extract = (struct xp_extract){
		.selection = selection,
		.options = options,
		.stacks = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.quantities = g_array_new(FALSE, FALSE, sizeof(struct xp_quantity)),
		.quantity_of = g_new(uint32_t, selection->events->len),
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
	for (uint32_t i = 0; i < selection->stacks->len; i++)
		if (is_wanted(extract, XP_STACK(selection, i)))
			g_array_append_val(extract->stacks, i);
	choose_quantities(extract, options.one_quantity);
	add_up(extract);
	if (extract->stacks->len)
		add_caveats(extract);
	if (options.part != XP_PART_ALL)
		xp_extract_note(extract, options.part == XP_PART_GAINS ?
						 "these are only the gains" :
						 "these are only the losses, as positive weights");
}

void xp_extract_clear(struct xp_extract *extract)
{
	g_clear_pointer(&extract->stacks, g_array_unref);
	g_clear_pointer(&extract->quantities, g_array_unref);
	g_clear_pointer(&extract->quantity_of, g_free);
	g_clear_pointer(&extract->notes, g_ptr_array_unref);
}

void xp_extract_note(struct xp_extract *extract, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_ptr_array_add(extract->notes, g_strdup_vprintf(format, args));
	va_end(args);
}

GPtrArray *xp_extract_comments(const struct xp_extract *extract)
{
	g_autoptr(GPtrArray) facts = xp_header_facts(extract->selection);
	GPtrArray *comments = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < facts->len; i++)
		g_ptr_array_add(comments, xp_text_printable(facts->pdata[i]));
	for (guint i = 0; i < extract->notes->len; i++) {
		g_autofree char *note = xp_text_printable(extract->notes->pdata[i]);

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

char *xp_extract_name(const char *bytes)
{
	return xp_text_printable(bytes[strspn(bytes, " ")] ? bytes : "[unnamed]");
}

char *xp_extract_label(const struct xp_function *function)
{
	g_autofree char *name = xp_extract_name(xp_function_name(function));

	return g_strconcat(name, function->inlined ? " [inlined]" : NULL, NULL);
}

static bool is_program(const struct xp_profile_image *image)
{
	const char *name = xp_image_base_name(image);

	return image->info.kind == XP_IMAGE_FILE && *name != '[' &&
	       !g_str_has_suffix(name, ".so") && !strstr(name, ".so.");
}

uint32_t xp_extract_program(const struct xp_extract *extract, const bool *eligible)
{
	const struct xp_selection *selection = extract->selection;
	g_autofree uint64_t *samples = g_new0(uint64_t, selection->images->len);
	g_autofree guint *counted_for = g_new0(guint, selection->images->len);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint32_t best = XP_NONE;
	uint64_t most = 0;

	for (guint i = 0; i < extract->stacks->len; i++) {
		xp_stack_frames(selection->nodes, xp_extract_stack(extract, i), frames);
		for (guint k = 0; k < frames->len; k++) {
			uint32_t image =
				XP_PLACE(selection, g_array_index(frames, uint32_t, k))->image;

			if (counted_for[image] != i + 1)
				samples[image] += xp_extract_stack(extract, i)->sum.count;
			counted_for[image] = i + 1;
		}
	}
	for (guint image = 0; image < selection->images->len; image++) {
		uint64_t rank = (uint64_t)is_program(XP_IMAGE(selection, image)) << 63 |
				samples[image];

		if ((!eligible || eligible[image]) && samples[image] && rank > most) {
			most = rank;
			best = image;
		}
	}
	return best;
}
