#include "report/export/firefox_tables.h"

#include <string.h>

#include "libbase/json.h"
#include "libbase/text.h"
#include "report/export/string_table.h"
#include "report/model/spelling.h"

enum {
	RESOURCE_LIBRARY = 1,
	LONGEST_ROW = 512,
};

struct function {
	uint32_t func, symbol; /* each plus 1; 0 until it is needed */
	const char *file;
};

struct xp_firefox_tables {
	const struct xp_selection *selection;
	struct xp_string_table strings;
	struct xp_firefox_table frames, funcs, resources, symbols, sources;
	json_object *libs; /* one for each resource */
	struct xp_interner frame_keys, images, files;
	struct function *functions;
	GArray *nodes; /* the stacks, after a root that the format lacks; a location is a frame */
	struct xp_node_index index;
	uint32_t *node_of[2]; /* by the selection's node, for whole stacks and for truncated ones */
	uint32_t *of_stack;
	uint32_t truncated, idle; /* nodes; like the above, 0 until they are needed */
	GArray *climbed;
};

static void free_column(void *column)
{
	g_string_free(column, TRUE);
}

uint32_t xp_firefox_table_add(struct xp_firefox_table *table, const char *format, ...)
{
	char row[LONGEST_ROW], *rest = row;
	va_list args;

	va_start(args, format);
	g_vsnprintf(row, sizeof(row), format, args);
	va_end(args);
	if (!table->columns)
		table->columns = g_ptr_array_new_with_free_func(free_column);
	for (guint i = 0; rest; i++) {
		if (table->length)
			g_string_append_c(table->columns->pdata[i], ',');
		else
			g_ptr_array_add(table->columns, g_string_new(NULL));
		g_string_append(table->columns->pdata[i], strsep(&rest, " "));
	}
	return table->length++;
}

void xp_firefox_table_write(struct xp_firefox_table *table, FILE *out)
{
	g_auto(GStrv) keys = g_strsplit(table->keys, " ", 0);

	for (guint i = 0; keys[i]; i++)
		fprintf(out, "\"%s\":[%s],\n", keys[i],
			table->length ? ((GString *)table->columns->pdata[i])->str : "");
	fprintf(out, "\"length\":%u", table->length);
	g_clear_pointer(&table->columns, g_ptr_array_unref);
	table->length = 0;
}

struct xp_firefox_tables *xp_firefox_tables_new(const struct xp_selection *selection)
{
	static struct xp_firefox_tables tables;

	tables = (struct xp_firefox_tables){
		.selection = selection,
		.frames.keys =
			"func category line inlineDepth nativeSymbol subcategory address innerWindowID column",
		.funcs.keys = "name resource source isJS relevantForJS lineNumber columnNumber",
		.resources.keys = "name lib type host",
		.symbols.keys = "name libIndex address functionSize",
		.sources.keys = "filename uuid",
		.libs = json_object_new_array(),
		.functions = g_new0(struct function, selection->functions->len),
		.nodes = xp_nodes_new(),
		.node_of = { g_new0(uint32_t, selection->nodes->len),
			     g_new0(uint32_t, selection->nodes->len) },
		.of_stack = g_new0(uint32_t, selection->stacks->len),
		.climbed = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	xp_string_table_init(&tables.strings);
	/* A function has one file, and a place within an inlined call may have another. */
	for (guint i = selection->places->len; i-- > 0;) {
		const struct xp_place *place = XP_PLACE(selection, i);

		if (place->source.file &&
		    (!place->call || XP_FUNCTION(selection, place->function)->inlined))
			tables.functions[place->function].file = place->source.file;
	}
	return &tables;
}

uint32_t xp_firefox_string(struct xp_firefox_tables *tables, const char *bytes)
{
	return xp_string_table_take(&tables->strings, xp_export_name(bytes));
}

static struct xp_figure or_null(bool is_known, uint32_t number)
{
	return is_known ? xp_text_plain(number) : (struct xp_figure){ "null" };
}

/* It has no Breakpad ID, so that the viewer asks no server about it. */
static uint32_t resource_of(struct xp_firefox_tables *tables, uint32_t index)
{
	const struct xp_profile_image *image = XP_IMAGE(tables->selection, index);
	const char *name = xp_image_base_name(image), *id = image->info.build_id;
	uint32_t resource = xp_intern(&tables->images, (uintptr_t)image->info.path,
				      *id ? (uintptr_t)id : 0);
	json_object *lib;

	if (resource < tables->resources.length)
		return resource;
	lib = json_object_new_object();
	xp_json_put(lib, "name", xp_json_text(name));
	xp_json_put(lib, "debugName", xp_json_text(name));
	xp_json_put(lib, "path", xp_json_text(image->info.path));
	xp_json_put(lib, "debugPath", xp_json_text(image->info.path));
	xp_json_put(lib, "arch", xp_json_text(""));
	xp_json_put(lib, "breakpadId", xp_json_text(""));
	xp_json_put(lib, "codeId", xp_json_text(*id ? id : NULL));
	json_object_array_add(tables->libs, lib);
	return xp_firefox_table_add(&tables->resources, "%u %u %d null",
				    xp_firefox_string(tables, name), resource, RESOURCE_LIBRARY);
}

static uint32_t add_func(struct xp_firefox_tables *tables, const char *name, int64_t resource,
			 const char *file, const struct xp_function *function)
{
	uint32_t source = file ? xp_intern(&tables->files, (uintptr_t)file, 0) : 0;
	uint32_t line = function ? function->entry.line : 0;

	if (file && source == tables->sources.length)
		xp_firefox_table_add(&tables->sources, "%u null", xp_firefox_string(tables, file));
	/* The viewer can then keep to the runtimes' frames, which it takes for JavaScript. */
	return xp_firefox_table_add(
		&tables->funcs, "%u %" G_GINT64_FORMAT " %s %s false %s null",
		xp_firefox_string(tables, name), resource, or_null(file, source).text,
		function && function->of_runtime ? "true" : "false", or_null(line, line).text);
}

static uint32_t func_of(struct xp_firefox_tables *tables, uint32_t index)
{
	const struct xp_function *function = XP_FUNCTION(tables->selection, index);
	struct function *known = &tables->functions[index];

	if (!known->func)
		known->func = 1 + add_func(tables, xp_function_name(function),
					   resource_of(tables, function->image), known->file,
					   function);
	return known->func - 1;
}

/* The viewer names it as what a call was inlined into. Its addresses have 32 bits. */
static uint32_t symbol_of(struct xp_firefox_tables *tables, uint32_t index)
{
	const struct xp_function *function = XP_FUNCTION(tables->selection, index);
	struct function *known = &tables->functions[index];

	if (!known->symbol)
		known->symbol = 1 + xp_firefox_table_add(
					    &tables->symbols, "%u %u %u null",
					    xp_firefox_string(tables, xp_function_name(function)),
					    resource_of(tables, function->image),
					    (uint32_t)function->start);
	return known->symbol - 1;
}

static uint32_t inline_depth(const struct xp_selection *selection, const struct xp_place *place)
{
	uint32_t depth = 0;

	for (uint32_t call = selection->inlines ? place->call : 0; call;
	     call = XP_AT(selection->profile->calls, xp_inlined_call, call - 1)->outer)
		depth++;
	return depth;
}

/* The places that stand for the frames at one address follow that of the function which has it. */
static uint32_t frame_of(struct xp_firefox_tables *tables, uint32_t index, enum xp_code_kind kind)
{
	const struct xp_selection *selection = tables->selection;
	const struct xp_place *place = XP_PLACE(selection, index);
	uint64_t depth = inline_depth(selection, place);
	uint32_t host = XP_PLACE(selection, index - depth)->function;
	uint64_t line = place->source.file == tables->functions[place->function].file ?
				place->source.line :
				0;
	uint32_t frame = xp_intern(&tables->frame_keys, (uint64_t)host << 32 | place->function,
				   line << 32 | depth << 8 | kind);

	if (frame == tables->frames.length)
		xp_firefox_table_add(&tables->frames, "%u %d %s %u %u 0 -1 0 null",
				     func_of(tables, place->function), kind,
				     or_null(line, (uint32_t)line).text, (uint32_t)depth,
				     symbol_of(tables, host));
	return frame;
}

static uint32_t node_of(struct xp_firefox_tables *tables, uint32_t parent, uint32_t frame)
{
	return xp_node_index_find(&tables->index, tables->nodes, (struct xp_node){ parent, frame });
}

/* A root that is no code. */
static uint32_t add_root(struct xp_firefox_tables *tables, const char *name, int category)
{
	xp_intern(&tables->frame_keys, UINT64_MAX, category);
	return node_of(tables, 0,
		       xp_firefox_table_add(&tables->frames, "%u %d null 0 null 0 -1 0 null",
					    add_func(tables, name, -1, NULL, NULL), category));
}

static enum xp_code_kind kind_at(const struct xp_selection *selection, uint32_t place)
{
	return xp_code_kind(selection, XP_FUNCTION_AT(selection, place));
}

static uint32_t callers_of(struct xp_firefox_tables *tables, const struct xp_stack *stack)
{
	const struct xp_selection *selection = tables->selection;
	bool is_truncated = xp_stack_is_truncated(stack);
	uint32_t *known = tables->node_of[is_truncated], caller = stack->caller, node;

	if (is_truncated && !tables->truncated)
		known[0] = tables->truncated = add_root(tables, XP_TRUNCATED, XP_CODE_UNKNOWN);
	g_array_set_size(tables->climbed, 0);
	for (; caller && !known[caller]; caller = XP_NODE(selection, caller)->parent)
		g_array_append_val(tables->climbed, caller);
	node = known[caller];
	for (guint i = tables->climbed->len; i-- > 0;) {
		uint32_t place;

		caller = g_array_index(tables->climbed, uint32_t, i);
		place = XP_NODE(selection, caller)->location;
		node = known[caller] = node_of(tables, node,
					       frame_of(tables, place, kind_at(selection, place)));
	}
	return node;
}

/* A sample has the category of its leaf. */
uint32_t xp_firefox_stack(struct xp_firefox_tables *tables, uint32_t stack_index)
{
	const struct xp_selection *selection = tables->selection;
	const struct xp_stack *stack = XP_STACK(selection, stack_index);

	if (!tables->of_stack[stack_index]) {
		uint32_t callers = callers_of(tables, stack);
		enum xp_code_kind kind = stack->unseen ? XP_CODE_UNKNOWN :
					 xp_export_is_wait(selection, stack) ?
							 XP_CODE_WAIT :
							 kind_at(selection, stack->place);

		tables->of_stack[stack_index] = node_of(tables, callers,
							frame_of(tables, stack->place, kind));
	}
	return tables->of_stack[stack_index] - 1;
}

uint32_t xp_firefox_idle_stack(struct xp_firefox_tables *tables)
{
	if (!tables->idle)
		tables->idle = add_root(tables, "[no samples]", XP_FIREFOX_IDLE);
	return tables->idle - 1;
}

static void write_table(const char *key, struct xp_firefox_table *table, FILE *out)
{
	fprintf(out, ",\n\"%s\":{", key);
	xp_firefox_table_write(table, out);
	fputc('}', out);
}

void xp_firefox_tables_write(struct xp_firefox_tables *tables, FILE *out)
{
	struct xp_firefox_table stacks = { .keys = "frame prefix" };

	for (guint i = 1; i < tables->nodes->len; i++) {
		const struct xp_node *node = XP_AT(tables->nodes, xp_node, i);

		if (node->parent)
			xp_firefox_table_add(&stacks, "%u %u", node->location, node->parent - 1);
		else
			xp_firefox_table_add(&stacks, "%u null", node->location);
	}
	xp_json_write(out, "\"libs\":", g_steal_pointer(&tables->libs));
	xp_json_write(out, ",\n\"shared\":{\"stringArray\":", xp_json_texts(tables->strings.texts));
	write_table("stackTable", &stacks, out);
	write_table("frameTable", &tables->frames, out);
	write_table("funcTable", &tables->funcs, out);
	write_table("resourceTable", &tables->resources, out);
	write_table("nativeSymbols", &tables->symbols, out);
	write_table("sources", &tables->sources, out);
	fputc('}', out);
}
