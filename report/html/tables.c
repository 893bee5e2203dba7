#include "report/html/tables.h"

#include <stdio.h>

#include "report/model/trace.h"
#include "report/views/keys.h"

enum key_kind {
	KEY_MATCH,
	KEY_LABEL
};

/* The node that one of a profile's nodes last became, below some root. */
struct known_node {
	uint32_t root, node;
};

struct builder {
	struct xp_page_tables *tables;
	struct xp_interner files, sites, threads;
	GArray *nodes; /* as the tables', in the order of their making */
	struct xp_node_index index;
	GStringChunk *labels;
	GArray *pending; /* uint32_t: callers that have no node yet, innermost first */

	/* Of the side being read. */
	const struct xp_page_side *side;
	uint32_t side_number;
	struct xp_grouping processes;
	uint32_t *site_of; /* by place; 0 until it has one */
	struct known_node *known;
};

static uint64_t key_of(struct builder *b, const char *text)
{
	return (uintptr_t)g_string_chunk_insert_const(b->labels, text);
}

static uint32_t site_for(struct builder *b, struct xp_page_site site)
{
	GArray *sites = b->tables->sites;
	uint32_t index = xp_intern(&b->sites, (uint64_t)site.function << 32 | site.file, site.line);

	if (index == sites->len)
		g_array_append_val(sites, site);
	return index;
}

static uint32_t node_for(struct builder *b, uint32_t parent, uint32_t site)
{
	return xp_node_index_find(&b->index, b->nodes, (struct xp_node){ parent, site });
}

static uint32_t group_site(struct builder *b, const char *label)
{
	struct xp_page_tables *tables = b->tables;
	const struct xp_page_function group = { .kind = XP_CODE_GROUP, .label = label };
	uint32_t index = xp_intern(&tables->function_keys, key_of(b, label), KEY_LABEL);

	if (index == tables->functions->len)
		g_array_append_val(tables->functions, group);
	return site_for(b, (struct xp_page_site){ index, XP_NONE, 0 });
}

static uint32_t group_below(struct builder *b, uint32_t parent, const char *label)
{
	return node_for(b, parent, group_site(b, label));
}

static uint32_t function_of(struct builder *b, uint32_t place)
{
	const struct xp_page_side *side = b->side;
	struct xp_page_tables *tables = b->tables;
	uint32_t own = XP_PLACE(side->selection, place)->function;
	uint32_t index = xp_intern(&tables->function_keys,
				   side->match_of ? side->match_of[own] : own, KEY_MATCH);
	struct xp_page_function *function;

	g_array_set_size(tables->functions, tables->function_keys.count);
	function = XP_AT(tables->functions, xp_page_function, index);
	/* The new side comes last, and so gives the names. */
	function->function = XP_FUNCTION(side->selection, own);
	function->image = XP_IMAGE(side->selection, function->function->image);
	function->kind = xp_code_kind(side->selection, function->function);
	function->listed |= xp_selection_keeps_frame(side->selection, place);
	return index;
}

static uint32_t file_of(struct builder *b, const struct xp_place *place)
{
	const struct xp_page_file file = { place->source.file, b->side_number, place->image };
	uint32_t index;

	if (!file.path)
		return XP_NONE;
	index = xp_intern(&b->files, (uintptr_t)file.path, (uint64_t)file.side << 32 | file.image);
	if (index == b->tables->files->len)
		g_array_append_val(b->tables->files, file);
	return index;
}

static uint32_t site_of(struct builder *b, uint32_t index)
{
	const struct xp_place *place = XP_PLACE(b->side->selection, index);

	if (!b->site_of[index])
		b->site_of[index] = site_for(b, (struct xp_page_site){ function_of(b, index),
								       file_of(b, place),
								       place->source.line });
	return b->site_of[index];
}

/* As in folded stacks, the command comes first. Without callers, a binary holds its functions. */
static uint32_t root_of(struct builder *b, const struct xp_stack *stack)
{
	const struct xp_selection *selection = b->side->selection;
	uint32_t root = group_below(b, 0, XP_CONTEXT(selection, stack->context)->command);

	if (!b->tables->has_callers)
		return group_below(b, root, XP_IMAGE_AT(selection, stack->place)->info.path);
	return xp_stack_is_truncated(stack) ? group_below(b, root, "[truncated]") : root;
}

/* Against a side without stacks, a frame keeps only the callers that it was inlined into. */
static uint32_t kept_caller(const struct builder *b, uint32_t place, uint32_t caller)
{
	const struct xp_selection *selection = b->side->selection;

	if (b->tables->has_callers || !selection->profile->has_callers)
		return caller;
	return XP_FUNCTION_AT(selection, place)->inlined ? caller : 0;
}

static uint32_t next_caller(const struct builder *b, uint32_t caller)
{
	const struct xp_node *node = XP_NODE(b->side->selection, caller);

	return kept_caller(b, node->location, node->parent);
}

/* A caller that is left out cannot bring its stack through the filter. */
static bool passes_filter(const struct builder *b, const struct xp_stack *stack)
{
	const struct xp_page_side *side = b->side;

	if (!xp_selection_keeps(side->selection, stack))
		return false;
	if (b->tables->has_callers || xp_selection_keeps_frame(side->selection, stack->place))
		return true;
	for (uint32_t caller = kept_caller(b, stack->place, stack->caller); caller;
	     caller = next_caller(b, caller))
		if (xp_selection_keeps_frame(side->selection,
					     XP_NODE(side->selection, caller)->location))
			return true;
	return false;
}

/* It stands beside the commands, and is in the table. */
static uint32_t unseen_leaf(struct builder *b, const struct xp_stack *stack)
{
	const struct xp_profile *profile = b->side->selection->profile;
	uint32_t site = site_of(b, stack->place);
	struct xp_page_function *function =
		XP_AT(b->tables->functions, xp_page_function,
		      XP_AT(b->tables->sites, xp_page_site, site)->function);

	function->kind = XP_CODE_GROUP;
	function->label = xp_stack_unseen_name(profile, stack);
	return node_for(b, 0, site);
}

static uint32_t leaf_of(struct builder *b, const struct xp_stack *stack)
{
	const struct xp_selection *selection = b->side->selection;
	uint32_t root = root_of(b, stack), at;
	uint32_t caller = kept_caller(b, stack->place, stack->caller);
	GArray *pending = g_array_set_size(b->pending, 0);

	for (; caller && b->known[caller].root != root; caller = next_caller(b, caller))
		g_array_append_val(pending, caller);
	at = caller ? b->known[caller].node : root;
	for (guint i = pending->len; i-- > 0;) {
		caller = g_array_index(pending, uint32_t, i);
		at = node_for(b, at, site_of(b, XP_NODE(selection, caller)->location));
		b->known[caller] = (struct known_node){ root, at };
	}
	return node_for(b, at, site_of(b, stack->place));
}

/*
 * A thread that has been renamed is one thread, and has the name that came last. The processes of
 * two recordings have only their commands in common.
 */
static uint32_t thread_of(struct builder *b, const struct xp_stack *stack)
{
	const struct xp_context_info *context = XP_CONTEXT(b->side->selection, stack->context);
	uint64_t task = (uint64_t)xp_grouping_context(&b->processes, stack) << 32 |
			(uint32_t)context->tid;
	uint32_t index = xp_intern(&b->threads, key_of(b, context->command),
				   b->side->match_of ? 0 : task);
	GPtrArray *threads = b->tables->threads;

	if (index == threads->len)
		g_ptr_array_add(threads, (void *)context);
	else if (!b->side->match_of && (const void *)context > threads->pdata[index])
		threads->pdata[index] = (void *)context;
	return index;
}

/* All of a stack's row but its time and its figures. The series is XP_NONE if no measure has it. */
static struct xp_page_row row_of(struct builder *b, const struct xp_stack *stack)
{
	const struct xp_page_side *side = b->side;
	struct xp_page_row row = { .series = xp_page_series(side->selection->profile, stack->event,
							    stack->cancels || stack->unseen) };

	if (stack->unseen)
		row.unseen = stack->minor ? XP_PAGE_MINOR : XP_PAGE_LOST + stack->cpu - XP_MAX_CPUS;
	if (side->measure_of && side->measure_of[stack->event] == XP_NONE)
		return (struct xp_page_row){ .series = XP_NONE };
	if (side->measure_of)
		row.series = 2 * side->measure_of[stack->event] + b->side_number;
	row.incomplete = side->selection->filter.context[stack->context] &&
			 (xp_stack_is_incomplete(stack) || stack->unseen);
	if (passes_filter(b, stack)) {
		row.node = (stack->unseen ? unseen_leaf : leaf_of)(b, stack);
		row.thread = stack->unseen ? 0 : thread_of(b, stack);
	}
	return row;
}

static void add_stack(struct builder *b, const struct xp_stack *stack)
{
	const GArray *periods = b->side->selection->profile->periods;
	uint64_t start = periods->len ? XP_AT(periods, xp_period, stack->period)->start_unix_ns : 0;
	struct xp_page_row row = row_of(b, stack);

	if (row.series != XP_NONE)
		xp_page_rows_add(&b->tables->rows, row, (struct xp_window){ start, start },
				 &stack->sum,
				 b->side->scale_of ? b->side->scale_of[stack->event] : 1);
}

static void add_trace(struct builder *b)
{
	const struct xp_selection *selection = b->side->selection;
	g_autofree struct xp_page_row *rows = g_new(struct xp_page_row, selection->stacks->len);
	g_autoptr(GArray) trace = xp_trace_of(selection);

	for (guint i = 0; i < selection->stacks->len; i++)
		rows[i] = row_of(b, XP_STACK(selection, i));
	for (guint i = 0; i < trace->len; i++) {
		const struct xp_occurrence *part = XP_AT(trace, xp_occurrence, i);
		struct xp_sum sum = xp_occurrence_sum(selection->profile,
						      XP_STACK(selection, part->stack), part);

		xp_page_rows_add(&b->tables->rows, rows[part->stack], part->time, &sum, 1);
	}
}

static void add_side(struct builder *b)
{
	const struct xp_selection *selection = b->side->selection;

	b->site_of = g_new0(uint32_t, selection->places->len);
	b->known = g_new0(struct known_node, selection->nodes->len);
	xp_grouping_init(&b->processes, selection, XP_KEY(XP_BY_COMMAND) | XP_KEY(XP_BY_PID));
	if (selection->profile->needs.trace)
		add_trace(b);
	else
		for (guint i = 0; i < selection->stacks->len; i++)
			add_stack(b, XP_STACK(selection, i));
	xp_grouping_clear(&b->processes);
	g_free(b->known);
	g_free(b->site_of);
}

/* In preorder the nodes below one are a range, whose sum the page gets by one subtraction. */
static void order_nodes(struct xp_page_tables *tables, const GArray *nodes)
{
	g_autofree uint32_t *room = g_new0(uint32_t, nodes->len);
	g_autofree uint32_t *position = g_new0(uint32_t, nodes->len);

	for (uint32_t i = nodes->len; i-- > 1;)
		room[XP_AT(nodes, xp_node, i)->parent] += room[i] + 1;
	g_array_set_size(tables->nodes, nodes->len);
	for (uint32_t i = 1; i < nodes->len; i++) {
		uint64_t parent = XP_AT(nodes, xp_node, i)->parent;

		room[parent] -= room[i] + 1;
		position[i] = position[parent] + room[parent] + 1;
		*XP_AT(tables->nodes, xp_node, position[i]) =
			(struct xp_node){ position[parent], XP_AT(nodes, xp_node, i)->location };
	}
	for (guint i = 0; i < tables->rows.all->len; i++) {
		struct xp_page_row *row = XP_AT(tables->rows.all, xp_page_row, i);

		row->node = position[row->node];
	}
}

/* A side without samples says nothing either way. */
static bool all_have_callers(const struct xp_page_side *sides, uint32_t count)
{
	bool some = false;

	for (uint32_t i = 0; i < count; i++) {
		if (!sides[i].selection->has_callers && sides[i].selection->stacks->len)
			return false;
		some |= sides[i].selection->has_callers;
	}
	return some;
}

const struct xp_page_tables *xp_page_tables_make(const struct xp_page_side *sides, uint32_t count,
						 uint64_t step_ns)
{
	static struct xp_page_tables tables;
	struct builder b = { .tables = &tables,
			     .nodes = xp_nodes_new(),
			     .labels = g_string_chunk_new(BUFSIZ),
			     .pending = g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
	struct xp_interner *interners[] = { &b.files, &b.sites, &b.threads };

	tables = (struct xp_page_tables){
		.sides = sides,
		.side_count = count,
		.functions = g_array_new(FALSE, TRUE, sizeof(struct xp_page_function)),
		.files = g_array_new(FALSE, FALSE, sizeof(struct xp_page_file)),
		.sites = g_array_new(FALSE, FALSE, sizeof(struct xp_page_site)),
		.nodes = g_array_new(FALSE, TRUE, sizeof(struct xp_node)),
		.threads = g_ptr_array_new(),
		.has_callers = all_have_callers(sides, count),
	};
	xp_page_rows_init(&tables.rows, sides->selection->profile, step_ns);
	group_site(&b, "[all]");
	xp_intern(&b.threads, 0, 0);
	g_ptr_array_add(tables.threads, NULL);
	for (; b.side_number < count; b.side_number++) {
		b.side = &sides[b.side_number];
		add_side(&b);
	}
	xp_node_index_clear(&b.index);
	order_nodes(&tables, b.nodes);
	xp_page_rows_finish(&tables.rows);

	for (size_t i = 0; i < G_N_ELEMENTS(interners); i++)
		xp_interner_clear(interners[i]);
	g_string_chunk_free(b.labels);
	g_array_unref(b.pending);
	g_array_unref(b.nodes);
	return &tables;
}

uint32_t xp_page_tables_function(const struct xp_page_tables *tables, uint32_t match)
{
	return xp_interner_find(&tables->function_keys, match, KEY_MATCH);
}
