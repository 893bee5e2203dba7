#include "compat/reports/rows.h"

#include <string.h>

#include "compat/reports/figures.h"

enum part_kind {
	DETAIL,
	CALLER,
	CALLEE,
	PART_KINDS,
};

struct builder {
	struct xp_op_rows *rows;
	struct xp_op_samples *samples;
	struct xp_op_rows_options options;
	struct xp_interner settings, known, known_parts;
	GPtrArray *parts; /* by their number in that */
};

static size_t count_bytes(const struct builder *builder)
{
	return builder->rows->columns->count * sizeof(uint64_t);
}

static void describe(const struct builder *builder, struct xp_op_row *row)
{
	const struct xp_selection *selection = builder->samples->selection;
	const struct xp_place *place = XP_PLACE(selection, row->place);
	const struct xp_image_info *image = &XP_IMAGE(selection, place->image)->info;
	const struct xp_function *function = XP_FUNCTION(selection, place->function);

	row->name = xp_op_symbol_name(&builder->samples->naming, row->function);
	if (row->function == XP_NONE)
		return;
	row->source = function->entry;
	row->address = function->start;
	/* The session names the running kernel's addresses, and a vmlinux moves its places. */
	if (image->kind == XP_IMAGE_KERNEL && !*image->problem)
		row->address += place->address - place->offset;
}

static uint32_t row_at(struct builder *builder, const struct xp_stack *stack, uint32_t place)
{
	struct xp_op_samples *samples = builder->samples;
	enum xp_op_grain grain = builder->options.grain;
	struct xp_op_owner owner = xp_op_samples_owner(samples, place, stack->context);
	struct xp_op_column task = builder->options.threads ?
					   xp_op_class_of(samples, stack) :
					   (struct xp_op_column){ .tgid = XP_NONE, .tid = XP_NONE };
	uint32_t function = grain == XP_OP_SYMBOLS ? xp_op_function_at(samples->selection, place) :
						     XP_NONE;
	uint64_t setting;
	uint32_t index;
	struct xp_op_row *row;

	owner.image = grain == XP_OP_APPS ? owner.app : owner.image;
	setting = xp_intern(&builder->settings, (uintptr_t)owner.app, (uintptr_t)owner.image);
	index = xp_intern(&builder->known, setting << 32 | function,
			  (uint64_t)task.tgid << 32 | task.tid);
	if (index < builder->rows->all->len)
		return index;
	row = g_malloc0(sizeof(*row) + count_bytes(builder));
	*row = (struct xp_op_row){ owner, task.tgid, task.tid, function, place, .name = "" };
	row->shown = !builder->options.calls;
	if (grain == XP_OP_SYMBOLS)
		describe(builder, row);
	g_ptr_array_add(builder->rows->all, row);
	return index;
}

static struct xp_op_row *row_of(const struct builder *builder, uint32_t index)
{
	return builder->rows->all->pdata[index];
}

static struct xp_op_part *part_of(struct builder *builder, uint32_t index, enum part_kind kind,
				  uint64_t key)
{
	struct xp_op_row *row = row_of(builder, index);
	GPtrArray **lists[PART_KINDS] = { &row->details, &row->callers, &row->callees };
	uint32_t number = xp_intern(&builder->known_parts, (uint64_t)index * PART_KINDS + kind,
				    key);

	if (number == builder->parts->len) {
		g_ptr_array_add(builder->parts,
				g_malloc0(sizeof(struct xp_op_part) + count_bytes(builder)));
		if (!*lists[kind])
			*lists[kind] = g_ptr_array_new();
		g_ptr_array_add(*lists[kind], builder->parts->pdata[number]);
	}
	return builder->parts->pdata[number];
}

/* However often a stack recurs through a call, it counts there once. */
static void count_in(const struct builder *builder, struct xp_op_part *part, uint32_t stack)
{
	if (part->last_stack != stack + 1)
		part->counts[builder->rows->columns->of_stack[stack]] +=
			XP_STACK(builder->samples->selection, stack)->sum.count;
	part->last_stack = stack + 1;
}

static void add_calls(struct builder *builder, uint32_t number, uint32_t callee)
{
	const struct xp_selection *selection = builder->samples->selection;
	const struct xp_stack *stack = XP_STACK(selection, number);

	count_in(builder, part_of(builder, callee, CALLEE, XP_NONE), number);
	for (uint32_t node = stack->caller; node; node = XP_NODE(selection, node)->parent) {
		uint32_t place = XP_NODE(selection, node)->location,
			 caller = row_at(builder, stack, place);
		struct xp_op_part *up = part_of(builder, callee, CALLER, caller);
		struct xp_op_part *down = part_of(builder, caller, CALLEE, callee);

		row_of(builder, caller)->shown |= xp_op_samples_show(builder->samples, place);
		part_of(builder, caller, CALLEE, XP_NONE);
		up->other = row_of(builder, caller);
		down->other = row_of(builder, callee);
		count_in(builder, up, number);
		count_in(builder, down, number);
		callee = caller;
	}
}

static void add_stack(struct builder *builder, uint32_t number)
{
	const struct xp_stack *stack = XP_STACK(builder->samples->selection, number);
	const struct xp_place *place = XP_PLACE(builder->samples->selection, stack->place);
	bool shown = xp_op_samples_show(builder->samples, stack->place);
	uint32_t column = builder->rows->columns->of_stack[number], index;

	if (!shown && !builder->options.calls)
		return;
	index = row_at(builder, stack, stack->place);
	row_of(builder, index)->shown |= shown;
	row_of(builder, index)->counts[column] += stack->sum.count;
	builder->rows->totals[column] += stack->sum.count;
	if (builder->options.details) {
		struct xp_op_part *detail = part_of(builder, index, DETAIL, place->address);

		detail->address = place->address;
		detail->source = place->source;
		count_in(builder, detail, number);
	}
	if (builder->options.calls)
		add_calls(builder, number, index);
}

static int by_address(const void *left, const void *right)
{
	const struct xp_op_part *const *a = left, *const *b = right;

	return XP_ORDER((*a)->address, (*b)->address);
}

static int smallest_first(const void *left, const void *right)
{
	const struct xp_op_part *a = *(void *const *)left, *b = *(void *const *)right;

	if (*a->counts != *b->counts)
		return XP_ORDER(*a->counts, *b->counts);
	return strcmp(b->other ? b->other->name : "", a->other ? a->other->name : "");
}

static int largest_first(const void *left, const void *right)
{
	return -smallest_first(left, right);
}

static void sort_parts(GPtrArray *parts, GCompareFunc order)
{
	if (parts)
		g_ptr_array_sort(parts, order);
}

void xp_op_rows_build(struct xp_op_rows *rows, const struct xp_op_columns *columns,
		      struct xp_op_rows_options options)
{
	g_autoptr(GPtrArray) parts = g_ptr_array_new();
	struct builder builder = {
		.rows = rows, .samples = columns->samples, .options = options, .parts = parts
	};

	*rows = (struct xp_op_rows){ columns, g_ptr_array_new(), g_new0(uint64_t, columns->count) };
	for (guint i = 0; i < columns->samples->selection->stacks->len; i++)
		add_stack(&builder, i);
	for (guint i = 0; i < rows->all->len; i++) {
		sort_parts(row_of(&builder, i)->details, by_address);
		sort_parts(row_of(&builder, i)->callers, smallest_first);
		sort_parts(row_of(&builder, i)->callees, largest_first);
	}
	xp_interner_clear(&builder.settings);
	xp_interner_clear(&builder.known);
	xp_interner_clear(&builder.known_parts);
}

GPtrArray *xp_op_rows_above(const struct xp_op_rows *rows, double threshold)
{
	GPtrArray *listed = g_ptr_array_new();

	for (guint i = 0; i < rows->all->len; i++) {
		struct xp_op_row *row = rows->all->pdata[i];

		if (row->shown &&
		    xp_op_reaches(row->counts, rows->totals, rows->columns->count, threshold))
			g_ptr_array_add(listed, row);
	}
	return listed;
}
