/* The callgrind format: the cost of each source line, and of each call from it. */
#include "report/export/formats.h"

#include <inttypes.h>
#include <string.h>

#include "config.h"
#include "libbase/text.h"
#include "report/export/string_table.h"
#include "report/export/value_columns.h"
#include "report/model/compare.h"
#include "report/model/spelling.h"

#define UNKNOWN "???"

/* Names of one kind: each is spelt once, and is a number after that. */
struct names {
	struct xp_string_table strings;
	bool *spelt; /* by number, from the first that is written */
};

/* A function, as a reader knows it: by its file and its name. */
struct routine {
	uint32_t object, file, name, line;
	guint entered_in; /* the last stack that has called it, plus 1 */
};

/* A line's own cost, or that of its calls to one routine. */
struct cost {
	uint32_t routine, file, line;
	uint32_t callee; /* XP_NONE for none */
	uint32_t values; /* its row in `values` */
	bool away;	 /* the file is not the routine's */
	uint64_t calls;
};

struct graph {
	const struct xp_export_data *data;
	const struct xp_selection *selection;
	const GArray *columns;
	struct names objects, files, functions;

	uint32_t *entry_of;   /* by function: its first place that has a source, plus 1; or 0 */
	uint32_t *routine_of; /* by function, plus 1 */
	uint32_t *site_of;    /* by place, plus 1 */
	uint32_t *root_of;    /* by context: a site, plus 1 */
	struct xp_interner labels; /* file, name: for each routine */
	struct xp_interner sites;  /* routine; file and line */
	struct xp_interner edges;  /* site, callee: for each cost */
	GArray *routines, *costs;
	GArray *values; /* an int64_t for each column */
};

#define ROUTINE(graph, index) XP_AT((graph)->routines, routine, index)

static uint32_t name_of(struct names *names, const char *bytes)
{
	return xp_string_table_take(&names->strings, xp_export_name(bytes ? bytes : UNKNOWN));
}

static void put_name(struct names *names, const char *key, uint32_t number, FILE *out)
{
	if (!names->spelt)
		names->spelt = g_new0(bool, names->strings.texts->len);
	fprintf(out, "%s=(%u)%s%s\n", key, number + 1, names->spelt[number] ? "" : " ",
		names->spelt[number] ? "" : xp_string_table_text(&names->strings, number));
	names->spelt[number] = true;
}

static void find_entries(struct graph *graph)
{
	for (guint i = 0; i < graph->selection->places->len; i++) {
		const struct xp_place *place = XP_PLACE(graph->selection, i);
		uint32_t *entry = &graph->entry_of[place->function];

		/* The source of a function's place within an inlined call is not its own. */
		if (!place->source.file ||
		    (place->call && !XP_FUNCTION(graph->selection, place->function)->inlined))
			continue;
		if (!*entry || place->address < XP_PLACE(graph->selection, *entry - 1)->address)
			*entry = i + 1;
	}
}

/* Returns XP_NONE if there is one of that file and name, unless they are to be `joined`. */
static uint32_t add_routine(struct graph *graph, const char *object,
			    struct xp_source_position source, const char *name, bool joined)
{
	struct routine routine = { name_of(&graph->objects, object),
				   name_of(&graph->files, source.file),
				   name_of(&graph->functions, name), source.line, 0 };
	uint32_t index = xp_intern(&graph->labels, routine.file, routine.name);

	if (index < graph->routines->len)
		return joined ? index : XP_NONE;
	g_array_append_val(graph->routines, routine);
	return index;
}

static uint32_t routine_of(struct graph *graph, uint32_t index)
{
	const struct xp_function *function = XP_FUNCTION(graph->selection, index);
	const struct xp_profile_image *image = XP_IMAGE(graph->selection, function->image);
	g_autofree char *label = NULL, *longer = NULL;
	struct xp_source_position source = { 0 };
	uint32_t routine;

	if (graph->routine_of[index])
		return graph->routine_of[index] - 1;
	if (graph->entry_of[index])
		source = XP_PLACE(graph->selection, graph->entry_of[index] - 1)->source;
	if (function->entry.line)
		source = function->entry;
	label = xp_export_label(function);
	routine = add_routine(graph, image->info.path, source, label,
			      function->inlined || !function->start);
	/* A reader would add it to its namesake. */
	if (routine == XP_NONE) {
		longer = function->of_runtime ?
				 xp_function_label(function, true) :
				 g_strdup_printf("%s [%s+0x%" PRIx64 "]", label,
						 xp_image_base_name(image), function->start);
		routine = add_routine(graph, image->info.path, source, longer, true);
	}
	graph->routine_of[index] = routine + 1;
	return routine;
}

static int most_first(const void *left, const void *right)
{
	const struct xp_key *a = left, *b = right;

	return a->a != b->a ? XP_ORDER(b->a, a->a) : XP_ORDER(a->b, b->b);
}

/* So that of namesakes, the one with the most samples keeps its plain name. */
static void add_hot_routines(struct graph *graph)
{
	guint count = graph->selection->functions->len;
	g_autofree struct xp_key *ranking = g_new0(struct xp_key, count + 1); /* samples, index */

	for (guint i = 0; i < graph->data->stacks->len; i++) {
		const struct xp_stack *stack = xp_export_stack(graph->data, i);
		uint32_t function = XP_PLACE(graph->selection, stack->place)->function;

		ranking[function].a += stack->sum.count;
		ranking[function].b = function;
	}
	qsort(ranking, count, sizeof(*ranking), most_first);
	for (guint i = 0; i < count && ranking[i].a; i++)
		routine_of(graph, (uint32_t)ranking[i].b);
}

static uint32_t site_in(struct graph *graph, uint32_t routine, struct xp_source_position source)
{
	uint64_t file = source.file ? name_of(&graph->files, source.file) :
				      ROUTINE(graph, routine)->file;

	return xp_intern(&graph->sites, routine, file << 32 | (source.file ? source.line : 0));
}

static uint32_t site_of(struct graph *graph, uint32_t index)
{
	const struct xp_place *place = XP_PLACE(graph->selection, index);

	if (!graph->site_of[index])
		graph->site_of[index] = 1 + site_in(graph, routine_of(graph, place->function),
						    place->source);
	return graph->site_of[index] - 1;
}

/* The site of a routine that is no code. */
static uint32_t site_named(struct graph *graph, const char *name)
{
	const struct xp_source_position nowhere = { 0 };

	return site_in(graph, add_routine(graph, NULL, nowhere, name, true), nowhere);
}

static uint32_t root_of(struct graph *graph, uint32_t context)
{
	if (!graph->root_of[context]) {
		g_autofree char *name = g_strdup_printf(
			"[command %s]", XP_CONTEXT(graph->selection, context)->command);

		graph->root_of[context] = 1 + site_named(graph, name);
	}
	return graph->root_of[context] - 1;
}

static int64_t *values_of(const struct graph *graph, const struct cost *cost)
{
	return &g_array_index(graph->values, int64_t, (size_t)cost->values * graph->columns->len);
}

/* `values` may be NULL. */
static void add_cost(struct graph *graph, uint32_t site, uint32_t callee, uint64_t calls,
		     const int64_t *values)
{
	uint32_t index = xp_intern(&graph->edges, site, callee);
	struct cost *cost;

	if (index == graph->costs->len) {
		struct xp_key key = graph->sites.keys[site];
		struct cost added = { .routine = (uint32_t)key.a,
				      .file = (uint32_t)(key.b >> 32),
				      .line = (uint32_t)key.b,
				      .callee = callee,
				      .values = index };

		added.away = added.file != ROUTINE(graph, added.routine)->file;
		g_array_append_val(graph->costs, added);
		g_array_set_size(graph->values, graph->values->len + graph->columns->len);
	}
	cost = XP_AT(graph->costs, cost, index);
	cost->calls += calls;
	for (guint i = 0; values && i < graph->columns->len; i++)
		values_of(graph, cost)[i] += values[i];
}

/*
 * A reader takes the calls to a routine for its total. So only the outermost call of a recursion
 * has the cost, and a command calls the routines that would be roots. Returns `site`.
 */
static uint32_t add_call(struct graph *graph, guint stack, uint32_t from, uint32_t site,
			 const int64_t *values)
{
	uint32_t callee = (uint32_t)graph->sites.keys[site].a;
	bool again = ROUTINE(graph, callee)->entered_in == stack + 1;

	ROUTINE(graph, callee)->entered_in = stack + 1;
	if (from != XP_NONE)
		add_cost(graph, from, callee, xp_export_stack(graph->data, stack)->sum.count,
			 again ? NULL : values);
	return site;
}

static void add_stack(struct graph *graph, guint index, GArray *frames, const int64_t *values)
{
	const struct xp_selection *selection = graph->selection;
	const struct xp_stack *stack = xp_export_stack(graph->data, index);
	/* Readers take a call whose count is zero for a cost of the caller's own. */
	uint32_t site = selection->profile->has_callers && !stack->unseen ?
				root_of(graph, stack->context) :
				XP_NONE;

	if (xp_stack_is_truncated(stack))
		site = add_call(graph, index, site, site_named(graph, XP_TRUNCATED), values);
	xp_stack_frames(selection->nodes, stack, frames);
	for (guint i = frames->len; i-- > 0;) {
		uint32_t place = g_array_index(frames, uint32_t, i);

		if (graph->data->options.inlines || !XP_FUNCTION_AT(selection, place)->inlined)
			site = add_call(graph, index, site, site_of(graph, place), values);
	}
	add_cost(graph, site, XP_NONE, 0, values);
}

static void add_stacks(struct graph *graph, int64_t *totals)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autofree int64_t *values = g_new(int64_t, graph->columns->len);

	for (guint i = 0; i < graph->data->stacks->len; i++) {
		const struct xp_stack *stack = xp_export_stack(graph->data, i);

		memset(values, 0, graph->columns->len * sizeof(*values));
		xp_value_columns_add(graph->columns, graph->data, stack, values);
		xp_value_columns_add(graph->columns, graph->data, stack, totals);
		add_stack(graph, i, frames, values);
	}
}

static int by_position(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;
	const int orders[] = { XP_ORDER(a->routine, b->routine), XP_ORDER(a->away, b->away),
			       XP_ORDER(a->file, b->file), XP_ORDER(a->line, b->line),
			       XP_ORDER(a->callee + 1, b->callee + 1) };

	return xp_first_order(orders, G_N_ELEMENTS(orders));
}

static void put_values(const struct graph *graph, const int64_t *values, FILE *out)
{
	for (guint i = 0; i < graph->columns->len; i++)
		fprintf(out, " %" PRId64, values[i]);
	fputc('\n', out);
}

/* An event's name is a letter, then letters, digits and underscores; and unlike the others. */
static const char *short_name(struct xp_string_table *taken, const char *name)
{
	g_autoptr(GString) word = g_string_new(g_ascii_isalpha(*name) ? "" : "e");
	guint count = taken->texts->len;

	for (; *name; name++)
		if (g_ascii_isalnum(*name))
			g_string_append_c(word, *name);
		else if (word->str[word->len - 1] != '_')
			g_string_append_c(word, '_');
	while (xp_string_table_take(taken, g_strdup(word->str)) != count)
		g_string_append_c(word, '_');
	return xp_string_table_text(taken, count);
}

static void put_head(const struct graph *graph, const int64_t *totals, FILE *out)
{
	g_autoptr(GPtrArray) comments = xp_export_comments(graph->data);
	const GArray *runs = graph->selection->profile->runs;
	g_autofree char *target =
		xp_export_name(runs->len ? XP_AT(runs, xp_run_info, 0)->description : "");
	struct xp_string_table events;

	fprintf(out, "# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING "\ncmd: %s\n",
		target);
	for (guint i = 0; i < comments->len; i++)
		fprintf(out, "desc: Note: %s\n", (const char *)comments->pdata[i]);
	fputs("desc: Note: The count of a call is that of the samples taken during it.\n"
	      "positions: line\n",
	      out);
	xp_string_table_init(&events);
	for (guint i = 0; i < graph->columns->len; i++) {
		const struct xp_value_column *column = XP_VALUE_COLUMN(graph->columns, i);

		fprintf(out, "event: %s : %s%s\n", short_name(&events, column->name), column->name,
			column->unit == &xp_unit_ns    ? " (ns)" :
			column->unit == &xp_unit_bytes ? " (bytes)" :
							 "");
	}
	fputs("events:", out);
	for (guint i = 0; i < events.texts->len; i++)
		fprintf(out, " %s", xp_string_table_text(&events, i));
	fputs("\nsummary:", out);
	put_values(graph, totals, out);
	xp_string_table_clear(&events);
}

static void put_costs(struct graph *graph, FILE *out)
{
	uint32_t routine = XP_NONE, file = XP_NONE;

	/* The sort needs as much memory again. */
	xp_interner_clear(&graph->edges);
	g_array_sort(graph->costs, by_position);
	for (guint i = 0; i < graph->costs->len; i++) {
		const struct cost *cost = XP_AT(graph->costs, cost, i);
		const struct routine *caller = ROUTINE(graph, cost->routine);

		if (cost->routine != routine) {
			fputc('\n', out);
			put_name(&graph->objects, "ob", caller->object, out);
			put_name(&graph->files, "fl", file = caller->file, out);
			put_name(&graph->functions, "fn", caller->name, out);
			routine = cost->routine;
		}
		if (cost->file != file)
			put_name(&graph->files, "fi", file = cost->file, out);
		if (cost->callee != XP_NONE) {
			const struct routine *callee = ROUTINE(graph, cost->callee);

			if (callee->object != caller->object)
				put_name(&graph->objects, "cob", callee->object, out);
			if (callee->file != file)
				put_name(&graph->files, "cfi", callee->file, out);
			put_name(&graph->functions, "cfn", callee->name, out);
			fprintf(out, "calls=%" PRIu64 " %u\n", cost->calls, callee->line);
		}
		fprintf(out, "%u", cost->line);
		put_values(graph, values_of(graph, cost), out);
	}
}

int xp_callgrind_write(struct xp_export_data *data, FILE *out, struct xp_error *err)
{
	g_autoptr(GArray) columns = xp_value_columns_new(data, err);
	g_autofree int64_t *totals = columns ? g_new0(int64_t, columns->len) : NULL;
	const struct xp_selection *selection = data->selection;
	static struct graph graph;

	if (!columns)
		return -ERANGE;
	if (XP_QUANTITY(data, 0)->losses > 0)
		xp_texts_add(
			data->notes,
			"some costs are negative: callgrind_annotate lists those with --threshold=100, "
			"and KCachegrind needs an export with --only gains or --only losses");
	graph = (struct graph){
		.data = data,
		.selection = selection,
		.columns = columns,
		.entry_of = g_new0(uint32_t, selection->functions->len),
		.routine_of = g_new0(uint32_t, selection->functions->len),
		.site_of = g_new0(uint32_t, selection->places->len),
		.root_of = g_new0(uint32_t, selection->contexts->len),
		.routines = g_array_new(FALSE, FALSE, sizeof(struct routine)),
		.costs = g_array_new(FALSE, FALSE, sizeof(struct cost)),
		.values = g_array_new(FALSE, TRUE, sizeof(int64_t)),
	};
	xp_string_table_init(&graph.objects.strings);
	xp_string_table_init(&graph.files.strings);
	xp_string_table_init(&graph.functions.strings);
	find_entries(&graph);
	add_hot_routines(&graph);
	add_stacks(&graph, totals);
	put_head(&graph, totals, out);
	put_costs(&graph, out);
	fputs("\ntotals:", out);
	put_values(&graph, totals, out);
	return 0;
}
