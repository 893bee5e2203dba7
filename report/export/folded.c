/* Stacks as "command;outermost;...;leaf COUNT" lines, which flame graph tools read. */
#include "report/export/formats.h"

#include <math.h>
#include <string.h>

#include "libbase/text.h"
#include "report/export/paths.h"
#include "report/export/string_table.h"
#include "report/model/spelling.h"

#define NOTABLE_SHIFT 0.02

enum {
	WRITE_BYTES = 1 << 16
};

/* Lines are told apart by their text alone, so equal names get one number. */
struct folding {
	const struct xp_export_data *data;
	bool in_weights; /* lines end in a weight, since the number of samples would mean nothing */
	bool in_mean_samples; /* the samples weigh too differently to be counted */
	struct xp_string_table strings;
	GArray *lengths; /* size_t, for each name */
	struct xp_paths paths;
	struct xp_interner lines; /* path; command and truncation */
	GArray *counts;
};

static uint32_t number_of(struct folding *folding, const char *name, const char *suffix)
{
	g_autofree char *printable = xp_export_name(name);
	char *text = g_strconcat(g_strdelimit(printable, ";", ':'), suffix, NULL);
	size_t length = strlen(text);
	uint32_t number = xp_string_table_take(&folding->strings, text);

	if (number == folding->lengths->len)
		g_array_append_val(folding->lengths, length);
	return number;
}

static uint32_t name_of_function(void *user, const struct xp_function *function)
{
	struct folding *folding = user;
	bool in_kernel = xp_image_is_kernel(XP_IMAGE(folding->data->selection, function->image));

	return number_of(folding, xp_function_name(function),
			 function->inlined ? "_[i]" :
			 in_kernel	   ? "_[k]" :
					     "");
}

/* Whether counting samples would move a notable part of the weight to other stacks. */
static bool is_uneven(const struct xp_export_data *data)
{
	const struct xp_quantity *all = XP_QUANTITY(data, 0);
	double moved = 0;

	for (guint i = 0; i < data->stacks->len; i++) {
		const struct xp_stack *stack = xp_export_stack(data, i);

		if (!stack->unseen)
			moved += fmax(xp_export_weight(data, stack) -
					      xp_quantity_mean(all) * (double)stack->sum.count,
				      0);
	}
	return moved > NOTABLE_SHIFT * all->gains;
}

/*
 * A clock at one rate has uneven weights only where a tick came late, and that time was not the
 * program's.
 */
static bool has_one_rate(const struct xp_export_data *data)
{
	const struct xp_profile_event *event = XP_EVENT(data->selection,
							xp_export_stack(data, 0)->event);

	return xp_event_is(&event->info, XP_KIND_CPU_TIME) && !event->mixed;
}

/* The format has one number. Where samples would mislead, it is the weight in typical samples. */
static double number_for(const struct folding *folding, const struct xp_stack *stack)
{
	double weight = xp_export_weight(folding->data, stack);

	if (folding->in_weights)
		return weight;
	if (folding->in_mean_samples || stack->unseen)
		return weight / xp_quantity_mean(XP_QUANTITY(folding->data, 0));
	return (double)stack->sum.count;
}

static void fold_stacks(struct folding *folding)
{
	const struct xp_export_data *data = folding->data;
	const struct xp_selection *selection = data->selection;
	g_autofree uint32_t *commands = g_new(uint32_t, selection->contexts->len);

	for (guint i = 0; i < selection->contexts->len; i++) {
		const struct xp_context_info *context = XP_CONTEXT(selection, i);
		g_autofree char *rest = NULL;

		commands[i] = number_of(folding, context->command, "");
		if (!*context->host)
			continue;
		rest = g_strconcat(";", xp_string_table_text(&folding->strings, commands[i]), NULL);
		commands[i] = number_of(folding, context->host, rest);
	}
	for (guint i = 0; i < data->stacks->len; i++) {
		const struct xp_stack *stack = xp_export_stack(data, i);
		uint32_t line = xp_intern(&folding->lines, xp_paths_of(&folding->paths, stack),
					  (uint64_t)commands[stack->context] << 1 |
						  xp_stack_is_truncated(stack));

		g_array_set_size(folding->counts, folding->lines.count);
		g_array_index(folding->counts, double, line) += number_for(folding, stack);
	}
}

/* A path leads from the leaf outwards, so its text is written from the end. */
static void append_path(const struct folding *folding, uint64_t path, GString *text)
{
	const struct xp_node *steps = XP_AT(folding->paths.steps, xp_node, 0);
	const size_t *lengths = (const size_t *)folding->lengths->data;
	size_t length = text->len;
	char *end;

	for (uint64_t at = path; at; at = steps[at].parent)
		length += 1 + lengths[steps[at].location];
	end = g_string_set_size(text, length)->str + length;
	for (uint64_t at = path; at; at = steps[at].parent) {
		uint64_t name = steps[at].location;

		end -= lengths[name];
		memcpy(end, xp_string_table_text(&folding->strings, name), lengths[name]);
		*--end = ';';
	}
}

static void write_lines(const struct folding *folding, FILE *out)
{
	g_autoptr(GString) text = g_string_sized_new((gsize)2 * WRITE_BYTES);

	for (uint32_t i = 0; i < folding->lines.count && !ferror(out); i++) {
		const struct xp_key *line = &folding->lines.keys[i];
		double sum = g_array_index(folding->counts, double, i);
		char count[48];

		sum = folding->in_weights ? sum : round(sum);
		g_string_append(text, xp_string_table_text(&folding->strings, line->b >> 1));
		if (line->b & 1)
			g_string_append(text, ";" XP_TRUNCATED);
		append_path(folding, line->a, text);
		if (fabs(sum) < 0x1p62 && sum == (double)(int64_t)sum)
			snprintf(count, sizeof(count), " %" G_GINT64_FORMAT "\n", (int64_t)sum);
		else
			snprintf(count, sizeof(count), " %s\n", xp_text_plain(sum).text);
		g_string_append(text, count);
		if (text->len >= WRITE_BYTES || i + 1 == folding->lines.count) {
			fwrite(text->str, 1, text->len, out);
			g_string_truncate(text, 0);
		}
	}
}

int xp_folded_write(struct xp_export_data *data, FILE *out, struct xp_error *err G_GNUC_UNUSED)
{
	const struct xp_quantity *quantity = XP_QUANTITY(data, 0);
	const struct xp_unit *unit = xp_event_kind(&quantity->info)->unit;
	static struct folding folding;

	folding = (struct folding){
		.data = data,
		.in_weights = data->selection->metric || xp_event_kind(&quantity->info)->exact ||
			      unit == &xp_unit_bytes,
		.lengths = g_array_new(FALSE, FALSE, sizeof(size_t)),
		.counts = g_array_new(FALSE, TRUE, sizeof(double)),
	};
	if (folding.in_weights && data->stacks->len)
		xp_texts_add(data->notes, "the numbers are not samples, but %s of %s",
			     unit == &xp_unit_events ? "values" : unit->pprof_name,
			     quantity->info.name);
	folding.in_mean_samples = !folding.in_weights && is_uneven(data) && !has_one_rate(data);
	if (folding.in_mean_samples)
		xp_texts_add(
			data->notes,
			"the samples differ in weight, so the numbers are weights in units of their mean; --metric '%s' gives them in the event's unit",
			quantity->info.name);
	xp_string_table_init(&folding.strings);
	xp_paths_init(&folding.paths, data->selection, name_of_function, &folding);
	fold_stacks(&folding);
	write_lines(&folding, out);
	return 0;
}
