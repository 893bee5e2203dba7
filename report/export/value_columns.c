#include "report/export/value_columns.h"

#include <math.h>

#include "libbase/text.h"

/* The most that rounding may change a stack's weight by. */
#define TOLERANCE 0.001
#define MAX_SUM 0x1p62

static void column_clear(void *column)
{
	g_free(((struct xp_value_column *)column)->name);
}

/* The least power of ten that will do. Only a metric has fractions, and it is the one quantity. */
static double find_scale(const struct xp_export_data *data, double gross)
{
	double scale = 1;

	for (guint i = 0; data->selection->metric && i < data->stacks->len; i++) {
		double size = fabs(xp_export_weight(data, xp_export_stack(data, i)));

		while (fabs(round(size * scale) - size * scale) > TOLERANCE * size * scale &&
		       gross * scale * 10 < MAX_SUM)
			scale *= 10;
	}
	return scale;
}

static void add_column(GArray *all, struct xp_value_column column, enum xp_value_kind kind,
		       char *name)
{
	column.kind = kind;
	column.name = name;
	g_array_append_val(all, column);
}

static void add_quantity(GArray *all, struct xp_export_data *data, uint32_t index)
{
	const struct xp_quantity *quantity = XP_QUANTITY(data, index);
	double scale = find_scale(data, quantity->gains + quantity->losses);
	struct xp_value_column column = { .unit = scale == 1 ?
							  xp_event_kind(&quantity->info)->unit :
							  &xp_unit_events,
					  .quantity = index,
					  .scale = scale };
	g_autofree char *name = xp_export_name(quantity->info.name);
	g_autofree char *times = scale == 1 ? g_strdup("") : g_strdup_printf("_x%.0f", scale);
	/* The first quantity's samples are what a reader that wants "samples" should get. */
	g_autofree char *prefix = index ? g_strconcat(name, "_", NULL) : g_strdup("");

	if (scale != 1)
		xp_texts_add(
			data->notes,
			"the format has only whole numbers, so the weights of %s are multiplied by %.0f",
			name, scale);
	add_column(all, column, XP_VALUE_WEIGHT, g_strconcat(name, times, NULL));
	if (quantity->losses > 0) {
		add_column(all, column, XP_VALUE_GAINS, g_strconcat(prefix, "gains", times, NULL));
		add_column(all, column, XP_VALUE_LOSSES,
			   g_strconcat(prefix, "losses", times, NULL));
	}
	column.unit = &xp_unit_events;
	if (xp_event_is_heap(&quantity->info))
		add_column(all, column, XP_VALUE_OBJECTS, g_strconcat(prefix, "objects", NULL));
	add_column(all, column, XP_VALUE_SAMPLES, g_strconcat(prefix, "samples", NULL));
}

/* They come first, so that what is in use is the default. */
static void add_heap(GArray *all, uint32_t index)
{
	const struct xp_value_column columns[] = {
		{ g_strdup("inuse_space"), &xp_unit_bytes, true, XP_VALUE_WEIGHT, index, 1 },
		{ g_strdup("inuse_objects"), &xp_unit_events, true, XP_VALUE_OBJECTS, index, 1 },
		{ g_strdup("alloc_space"), &xp_unit_bytes, false, XP_VALUE_WEIGHT, index, 1 },
		{ g_strdup("alloc_objects"), &xp_unit_events, false, XP_VALUE_OBJECTS, index, 1 },
	};

	g_array_prepend_vals(all, columns, G_N_ELEMENTS(columns));
}

GArray *xp_value_columns_new(struct xp_export_data *data, struct xp_error *err)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct xp_value_column));
	guint has_heap = 0;

	g_array_set_clear_func(all, column_clear);
	for (guint i = 0; i < data->quantities->len; i++) {
		const struct xp_quantity *quantity = XP_QUANTITY(data, i);

		if (!(quantity->gains + quantity->losses < MAX_SUM)) {
			xp_refuse(
				err, -ERANGE,
				"the weights of %s do not fit in the format's 64 bits; divide them with --metric",
				quantity->info.name);
			return NULL;
		}
		if (data->selection->metric || !xp_event_is_heap(&quantity->info))
			add_quantity(all, data, i);
		else if (!has_heap++)
			add_heap(all, i);
	}
	return g_steal_pointer(&all);
}

static int64_t value_of(const struct xp_value_column *column, const struct xp_export_data *data,
			const struct xp_stack *stack)
{
	/* A double would drop the last digits of a large weight. */
	int64_t weight = column->scale == 1 && stack->sum.fraction == 0 ?
				 stack->sum.weight *
					 (data->options.part == XP_PART_LOSSES ? -1 : 1) :
				 llround(xp_export_weight(data, stack) * column->scale);

	switch (column->kind) {
	case XP_VALUE_WEIGHT:
		return weight;
	case XP_VALUE_GAINS:
		return MAX(weight, 0);
	case XP_VALUE_LOSSES:
		return MAX(-weight, 0);
	case XP_VALUE_OBJECTS:
		return llround((xp_sum_knows_objects(&stack->sum) ? stack->sum.objects : 0) *
			       (data->options.part == XP_PART_LOSSES ? -1 : 1));
	default:
		return (int64_t)stack->sum.count;
	}
}

void xp_value_columns_add(const GArray *columns, const struct xp_export_data *data,
			  const struct xp_stack *stack, int64_t *values)
{
	const struct xp_event_info *event = &XP_EVENT(data->selection, stack->event)->info;
	bool is_free = !data->selection->metric && xp_event_is(event, XP_KIND_FREED);

	for (guint i = 0; i < columns->len; i++) {
		const struct xp_value_column *column = XP_VALUE_COLUMN(columns, i);

		if (column->is_live ?
			    xp_event_is_heap(event) && !stack->cancels && !stack->unseen :
			    column->quantity == data->quantity_of[stack->event] && !is_free)
			values[i] += (is_free ? -1 : 1) * value_of(column, data, stack);
	}
}
