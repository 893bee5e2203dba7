#include "report/export/source_counts.h"

#include <math.h>
#include <string.h>

#include "libbase/text.h"
#include "libbinary/golang.h"
#include "report/export/one_binary.h"
#include "report/model/compare.h"
#include "report/symbols/origins.h"
#include "report/symbols/steps.h"

enum {
	/* Every byte of a function is looked up, to need no decoding. This bounds the memory. */
	BATCH_BYTES = 1 << 18,
	OFFSET_MASK = 0xffff,
};

struct builder {
	struct xp_source_counts *counts;
	enum xp_compiler reader;
	const struct xp_flow *flow; /* of the binary in hand */
	struct xp_units *units;
	struct xp_origins origins; /* of the batch in hand */

	struct xp_counted **tops;  /* for each function of the flow: what its start is in */
	struct xp_counted **sites; /* for each jump: the line that it leaves */
	GHashTable *peaks;	   /* a line, to the most that the function in hand has given it */
	GHashTable *first_lines;   /* a function that is not inlined, to where it is declared */
	const char *namesake;	   /* a name that different functions have */
	uint64_t kept, most;	   /* of the runs' counts; and those of the hottest function */
	bool has_discriminators;
};

static int by_position(const void *left, const void *right)
{
	const struct xp_counted *a = left, *b = right;
	const int orders[] = { XP_ORDER(a->offset, b->offset),
			       XP_ORDER(a->discriminator, b->discriminator),
			       strcmp(a->name, b->name) };

	return xp_first_order(orders, G_N_ELEMENTS(orders));
}

/* Finds it, or adds it. */
static struct xp_counted *child(GTree **tree, struct xp_counted key)
{
	struct xp_counted *found;

	if (!*tree)
		*tree = g_tree_new(by_position);
	found = g_tree_lookup(*tree, &key);
	if (!found) {
		found = g_memdup2(&key, sizeof(key));
		g_tree_insert(*tree, found, found);
	}
	return found;
}

GPtrArray *xp_counted_list(GTree *tree)
{
	GPtrArray *list = g_ptr_array_new();

	for (GTreeNode *node = tree ? g_tree_node_first(tree) : NULL; node;
	     node = g_tree_node_next(node))
		g_ptr_array_add(list, g_tree_node_key(node));
	return list;
}

/* Without what is added to a name after the compiler has read its profile. */
static const char *plain_name(const struct builder *builder, const char *symbol, bool any_suffix)
{
	const char *suffix = any_suffix || builder->reader == XP_GCC ? strchr(symbol, '.') :
								       strstr(symbol, ".llvm.");
	g_autofree char *cut = g_strndup(symbol,
					 suffix ? (size_t)(suffix - symbol) : strcspn(symbol, "@"));
	g_autofree char *name = xp_export_name(cut);

	return g_string_chunk_insert_const(builder->flow->strings, name);
}

/*
 * Clang packs numbers into a discriminator, from the low end: the block's, then into how many
 * copies its code was unrolled or vectorized. A set bit is 0. Else 5 bits follow, a flag, and if
 * that is set 7 more.
 */
static uint32_t unpack(uint32_t *packed)
{
	uint32_t bits = *packed;
	bool is_long = bits & 0x40;

	*packed >>= bits & 1 ? 1 : is_long ? 14 : 7;
	return bits & 1 ? 0 : (bits >> 1 & 0x1f) | (is_long ? bits >> 2 & 0xfe0 : 0);
}

/* A compiler knows only its own discriminators, and GCC looks none up before release 13. */
static struct xp_counted position_of(const struct builder *builder,
				     const struct xp_declaration *holder, uint32_t distance,
				     uint32_t discriminator)
{
	struct xp_counted position = { distance & OFFSET_MASK, .name = "" };

	if (builder->reader == XP_CLANG && !holder->gcc_release)
		position.discriminator = unpack(&discriminator);
	else if (builder->reader == XP_GCC && holder->gcc_release >= 13)
		position.discriminator = discriminator & OFFSET_MASK;
	return position;
}

/* Where in the tree some code belongs. */
struct scope {
	struct xp_counted *function; /* NULL if the DWARF does not tell */
	uint32_t first_line;
};

static struct xp_counted *top_of(struct builder *builder, const struct xp_flow_function *function,
				 const struct xp_declaration *holder)
{
	/* GCC's DWARF has no linkage name for what is static in C++. */
	bool by_symbol = holder->lacks_linkage_name && function->symbol &&
			 g_str_has_prefix(function->symbol, "_Z");
	const char *symbol = by_symbol ? function->symbol : holder->symbol;
	struct xp_counted *top;
	void *first_line = GUINT_TO_POINTER(holder->first_line), *before;

	if (!symbol || !holder->first_line)
		return NULL;
	top = child(&builder->counts->functions,
		    (struct xp_counted){ .name = plain_name(builder, symbol, by_symbol) });
	before = g_hash_table_lookup(builder->first_lines, top);
	if (before && before != first_line)
		builder->namesake = top->name;
	g_hash_table_insert(builder->first_lines, top, first_line);
	return top;
}

/* Goes from the outermost `scope` into a call, and adds `total` to each function on the way. */
static struct scope enter(const struct builder *builder, const struct xp_declaration *holder,
			  struct scope scope, uint32_t index, uint64_t total)
{
	const struct xp_inlined_call *call =
		index ? XP_AT(builder->origins.calls, xp_inlined_call, index - 1) : NULL;

	if (call) {
		struct xp_counted key;

		scope = enter(builder, holder, scope, call->outer, total);
		if (!scope.function || !call->symbol || !call->first_line)
			return (struct scope){ 0 };
		key = position_of(builder, holder, call->site.line - scope.first_line,
				  call->discriminator);
		key.name = plain_name(builder, call->symbol, false);
		/* GCC has split f.part off f, and inlined it again. */
		if (holder->gcc_release && !key.offset && call->first_line == scope.first_line &&
		    (g_str_equal(key.name, scope.function->name) ||
		     (!call->outer && call->symbol == holder->symbol)))
			return scope;
		scope = (struct scope){ child(&scope.function->callees, key), call->first_line };
	}
	if (scope.function)
		scope.function->count += total;
	return scope;
}

/* Some bytes of one line and call. `at` is the index of the first in the batch. */
struct stretch {
	size_t at;
	uint64_t total, peak; /* of their counts */
	bool has_jump;
};

/*
 * Within a function, a line ran as often as the most of its instructions. Its counts in several
 * functions, such as clones, add up. Samples are too few and too uneven to go by one instruction,
 * so a line has all of its own. Returns the line, or NULL.
 */
static struct xp_counted *add_stretch(struct builder *builder, struct xp_counted *top,
				      struct stretch stretch)
{
	const struct xp_declaration *holder = &builder->origins.holders[stretch.at];
	struct xp_source_position source = builder->origins.sources[stretch.at];
	uint32_t discriminator = builder->origins.discriminators[stretch.at];
	struct scope scope = enter(builder, holder, (struct scope){ top, holder->first_line },
				   builder->origins.innermost[stretch.at], stretch.total);
	uint64_t count = stretch.peak, *peak;
	struct xp_counted *line;

	/*
	 * Clang gives line 0 to code of several lines, and looks that up like any other. Its blocks
	 * are all over the function, so a sum of their samples would make each of them hot.
	 */
	if (!scope.function || !source.file ||
	    (!source.line && !builder->flow->of_branches && !stretch.has_jump))
		return NULL;
	line = child(&scope.function->lines,
		     position_of(builder, holder, source.line - scope.first_line, discriminator));
	builder->has_discriminators |= discriminator != 0;
	if (!builder->flow->of_branches) {
		line->count += stretch.total;
		return line;
	}
	if (!holder->gcc_release) {
		uint32_t copies;

		unpack(&discriminator);
		copies = unpack(&discriminator);
		count *= MAX(copies, 1);
	}
	peak = g_hash_table_lookup(builder->peaks, line);
	if (!peak)
		g_hash_table_insert(builder->peaks, line, peak = g_new0(uint64_t, 1));
	line->count += count - MIN(count, *peak);
	*peak = MAX(count, *peak);
	return line;
}

static bool are_alike(const struct xp_origins *origins, size_t a, size_t b)
{
	return origins->sources[a].line == origins->sources[b].line &&
	       origins->discriminators[a] == origins->discriminators[b] &&
	       origins->innermost[a] == origins->innermost[b] &&
	       origins->holders[a].symbol == origins->holders[b].symbol;
}

/* Its first byte is at `base` in the batch. */
static void add_function(struct builder *builder, const struct xp_flow_function *function,
			 size_t base)
{
	const struct xp_flow *flow = builder->flow;
	const struct xp_declaration *holders = builder->origins.holders + base;
	g_autofree uint64_t *counts = xp_flow_counts(function, 0);
	size_t jump = 0, run = 0;
	uint64_t kept = 0;

	g_hash_table_remove_all(builder->peaks);
	for (uint64_t at = 0, end; at < function->size; at = end) {
		struct stretch stretch = { .at = base + at };
		struct xp_counted *top = top_of(builder, function, &holders[at]), *line = NULL;

		for (end = at;
		     end < function->size && are_alike(&builder->origins, base + at, base + end);
		     end++) {
			stretch.total += counts[end];
			stretch.peak = MAX(stretch.peak, counts[end]);
		}
		stretch.has_jump = jump < function->jump_count &&
				   function->jumps[jump].from < function->start + end;
		if (!at)
			builder->tops[function - XP_AT(flow->functions, xp_flow_function, 0)] = top;
		/* A count of 0 tells the compiler more than none. */
		if (function->run_count || stretch.has_jump)
			line = add_stretch(builder, top, stretch);
		for (; jump < function->jump_count &&
		       function->jumps[jump].from < function->start + end;
		     jump++)
			builder->sites[&function->jumps[jump] -
				       XP_AT(flow->jumps, xp_flow_jump, 0)] = line;
		for (;
		     run < function->run_count && function->runs[run].first < function->start + end;
		     run++)
			kept += top ? function->runs[run].count : 0;
	}
	builder->kept += kept;
	if (kept > builder->most) {
		builder->most = kept;
		builder->counts->gcc_release = holders->gcc_release;
	}
}

static void add_batch(struct builder *builder, const struct xp_flow_function *functions,
		      size_t count, size_t bytes)
{
	g_autofree uint64_t *addresses = g_new(uint64_t, bytes);
	g_autofree struct xp_source_position *sources = g_new0(struct xp_source_position, bytes);
	g_autofree uint32_t *innermost = g_new0(uint32_t, bytes);
	g_autofree uint32_t *discriminators = g_new0(uint32_t, bytes);
	g_autofree struct xp_declaration *holders = g_new0(struct xp_declaration, bytes);
	g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct xp_inlined_call));

	for (size_t i = 0, at = 0; i < count; i++)
		for (uint64_t into = 0; into < functions[i].size; into++)
			addresses[at++] = functions[i].start + into;
	builder->origins = (struct xp_origins){ .sources = sources,
						.innermost = innermost,
						.holders = holders,
						.discriminators = discriminators,
						.calls = calls,
						.strings = builder->flow->strings,
						.problem = builder->origins.problem };
	xp_units_find(builder->units, addresses, bytes, &builder->origins);
	for (size_t i = 0, base = 0; i < count; base += functions[i++].size)
		add_function(builder, &functions[i], base);
	builder->origins = (struct xp_origins){ .problem = builder->origins.problem };
}

static void add_functions(struct builder *builder)
{
	const GArray *functions = builder->flow->functions;

	for (guint first = 0, end = 0; first < functions->len; first = end) {
		size_t bytes = 0;

		while (end < functions->len && bytes < BATCH_BYTES)
			bytes += XP_AT(functions, xp_flow_function, end++)->size;
		add_batch(builder, XP_AT(functions, xp_flow_function, first), end - first, bytes);
	}
}

static struct xp_counted *top_at(const struct builder *builder,
				 const struct xp_flow_function *function)
{
	return function ? builder->tops[function -
					XP_AT(builder->flow->functions, xp_flow_function, 0)] :
			  NULL;
}

/* Code that a compiler has moved out of its function, and reaches by a jump. */
static bool is_fragment(const char *symbol)
{
	return symbol && (strstr(symbol, ".cold") || strstr(symbol, ".__part.") ||
			  g_str_has_suffix(symbol, ".eh"));
}

/* For a branch to the start of a symbol: not if the source has no call there. */
static bool is_call(const struct builder *builder, const struct xp_flow_jump *jump,
		    const struct xp_flow_function *callee)
{
	const struct xp_flow_function *caller = xp_flow_function_at(builder->flow, jump->from);

	if (is_fragment(jump->callee))
		return false;
	if (caller && caller == callee) /* a loop may start where its function does */
		return !xp_step_at(builder->flow->object->binary, jump->from).target;
	return !strstr(jump->callee, ".part.") ||
	       top_at(builder, caller) != top_at(builder, callee);
}

/*
 * Samples count no calls, so a function is taken to be entered as often as its first block has
 * samples. Returns the share of its samples that those are.
 */
static double estimate_entries(const struct builder *builder,
			       const struct xp_flow_function *function)
{
	const struct xp_binary *binary = builder->flow->object->binary;
	uint64_t end = function->start + (xp_steps_are_known(binary) ? function->size : 1);
	uint64_t entries = 0, samples = 0;
	struct xp_counted *top = top_at(builder, function);

	if (!top || is_fragment(function->symbol) || !function->run_count)
		return 0;
	for (struct xp_step step = { .next = function->start };
	     step.next - function->start < function->size;) {
		step = xp_step_at(binary, step.next);
		if (step.kind > XP_STEP_CALL)
			end = MIN(end, step.next);
		if (step.target > function->start)
			end = MIN(end, step.target);
	}
	for (size_t i = 0; i < function->run_count; i++) {
		entries += function->runs[i].first < end ? function->runs[i].count : 0;
		samples += function->runs[i].count;
	}
	top->entries += entries;
	return (double)entries / (double)samples;
}

/* Without branches, a function's entries are shared among its callers as its samples are. */
static void add_calls(const struct builder *builder)
{
	const struct xp_flow *flow = builder->flow;
	const struct xp_flow_function *functions = XP_AT(flow->functions, xp_flow_function, 0);
	g_autofree double *shares = g_new0(double, flow->functions->len);

	for (guint i = 0; i < flow->functions->len; i++)
		shares[i] = flow->of_branches ? 1 : estimate_entries(builder, &functions[i]);
	for (guint i = 0; i < flow->jumps->len; i++) {
		const struct xp_flow_jump *jump = XP_AT(flow->jumps, xp_flow_jump, i);
		const struct xp_flow_function *callee = xp_flow_function_at(flow, jump->to);
		struct xp_counted *top = top_at(builder, callee), *site = builder->sites[i];

		if (!jump->callee || (flow->of_branches && !is_call(builder, jump, callee)))
			continue;
		if (top && flow->of_branches)
			top->entries += jump->count;
		if (!site)
			continue;
		/* A line ran for each of its calls, whose copies may be in several blocks. */
		site->entries +=
			(uint64_t)round((double)jump->count *
					(callee ? shares[callee - functions] : flow->of_branches));
		site->count = MAX(site->count, MAX(site->entries, 1));
		child(&site->callees,
		      (struct xp_counted){ .name = top ? top->name :
							 plain_name(builder, jump->callee, false) })
			->count += jump->count;
	}
}

/*
 * Those that only other events or stacks have been in. Each that is left was entered at least once,
 * without which GCC would optimize all of it for size.
 */
static void drop_idle_functions(GTree *functions)
{
	g_autoptr(GPtrArray) list = xp_counted_list(functions);

	for (guint i = 0; i < list->len; i++) {
		struct xp_counted *function = list->pdata[i];

		if (function->lines || function->callees || function->count || function->entries) {
			function->entries = MAX(function->entries, 1);
		} else {
			g_tree_remove(functions, function);
			g_free(function);
		}
	}
}

static void advise(const struct builder *builder, GPtrArray *notes)
{
	bool by_gcc = builder->counts->gcc_release;

	if (by_gcc != (builder->reader == XP_GCC))
		xp_texts_add(
			notes,
			"it was %scompiled by GCC, so %s will find only a part of its counts; profile a build by the compiler that is to read this",
			by_gcc ? "" : "not ", by_gcc ? "clang" : "GCC");
	else if (!by_gcc && !builder->has_discriminators)
		xp_texts_add(
			notes,
			"the blocks of a line cannot be told apart; build it with -fdebug-info-for-profiling");
	if (builder->namesake)
		xp_texts_add(
			notes,
			"functions of one name, such as %s, share their counts, since the format has only names%s",
			builder->namesake,
			by_gcc ? "" : "; build with -funique-internal-linkage-names");
}

static int add_binary(struct builder *builder, const struct xp_flow *flow, struct xp_error *err)
{
	const char *why =
		"the DWARF does not tell where their functions start; build those with -g, or add -fdebug-info-for-profiling to clang's -gline-tables-only";

	if (xp_go_is_program(flow->object->binary))
		return xp_flow_account(flow, 0, "it is in Go, whose compiler reads --format pprof",
				       err);
	builder->units = xp_units_open(flow->object);
	if (!builder->units)
		return xp_flow_account(flow, 0, XP_NO_DWARF, err);
	builder->flow = flow;
	builder->kept = 0;
	builder->origins.problem = NULL;
	builder->tops = g_new0(struct xp_counted *, flow->functions->len);
	builder->sites = g_new0(struct xp_counted *, flow->jumps->len);
	add_functions(builder);
	add_calls(builder);
	xp_units_close(builder->units);
	g_free(builder->tops);
	g_free(builder->sites);
	if (builder->origins.problem) {
		why = builder->origins.problem;
		xp_texts_add(flow->data->notes, "%s", why);
	}
	return xp_flow_account(flow, builder->kept, why, err);
}

/* One build compiles a program and its libraries, so one file has them all. */
int xp_source_counts_init(struct xp_source_counts *counts, struct xp_export_data *data,
			  enum xp_compiler reader, struct xp_error *err)
{
	g_autoptr(GArray)
		images = xp_one_binary_with_libraries(data, xp_one_binary_choose(data, true));
	g_autoptr(GHashTable) peaks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) first_lines = g_hash_table_new(NULL, NULL);
	struct builder builder = { counts, reader, .peaks = peaks, .first_lines = first_lines };
	int first_result = 0;

	counts->flows = g_new0(struct xp_flow, images->len);
	for (guint i = 0; i < images->len; i++) {
		struct xp_flow *flow = &counts->flows[i];
		struct xp_error failure;
		int result = xp_flow_init(flow, data, g_array_index(images, uint32_t, i), true,
					  &failure);

		flow->is_further = builder.most;
		result = result ? result : add_binary(&builder, flow, &failure);
		if (result)
			xp_texts_add(data->notes, "%s", failure.message);
		if (result && !i)
			first_result = xp_refuse(err, result, "%s", failure.message);
	}
	if (!builder.most)
		return first_result;
	drop_idle_functions(counts->functions);
	xp_one_binary_name_another(data, (uint32_t *)images->data, images->len);
	advise(&builder, data->notes);
	return 0;
}
