#include "daemon/stack/runtime/v8/functions.h"

enum {
	SHARED_DATA = 8,
	SHARED_SCOPE_BEFORE_SCRIPT = 16,
	SYNTAX_SHIFT = 7, /* in its flags */
	SYNTAX_MASK = 7,
	WRAPPED_SYNTAX = 4, /* the body of a CommonJS module */
	DEBUG_INFO_SCRIPT = 24,
	SCRIPT_KIND = 48,
	WASM_SCRIPT = 3,
	INTERPRETER_DATA_BYTECODE = 8,
};

/* A ScopeInfo has only those slots that its flags call for. */
enum {
	SCOPE_FLAGS = 8,
	SCOPE_LOCAL_COUNT = 24,
	SCOPE_FIXED_SLOTS = 3, /* any more are its start and end */
	SCOPE_START = 32,
	MOST_INLINE_NAMES = 74,
	HAS_CLASS_VARIABLE = 1 << 10,
	HAS_NAME = 3 << 12,
	HAS_INFERRED_NAME = 1 << 14,
};

static uint64_t key_of(const struct xp_v8_heap *heap, uint64_t shared, uint64_t stamp)
{
	return xp_v8_mix(xp_v8_mix(stamp, shared), heap->tid);
}

struct xp_v8_function *xp_v8_function_find(const struct xp_v8_heap *heap, uint64_t shared,
					   uint64_t stamp)
{
	return g_hash_table_lookup(heap->functions, &(uint64_t){ key_of(heap, shared, stamp) });
}

void xp_v8_function_free(void *data)
{
	struct xp_v8_function *function = data;

	g_clear_pointer(&function->positions, g_array_unref);
	g_free(function);
}

/* Its own name, or else what V8 has inferred from its place, or else ""; NULL on failure. */
static char *read_scope(struct xp_v8_heap *heap, uint64_t pointer, int32_t *start)
{
	struct xp_v8_object scope = xp_v8_object_at(heap, pointer, SCOPE_START);
	uint64_t word = xp_v8_field(&scope, SCOPE_FLAGS);
	uint32_t flags = (uint32_t)word ? (uint32_t)word : (uint32_t)xp_v8_smi(word);
	uint64_t locals = (uint32_t)xp_v8_smi(xp_v8_field(&scope, SCOPE_LOCAL_COUNT));
	uint64_t slots = heap->layout->scope_variables + (locals > MOST_INLINE_NAMES ? 1 : locals) +
			 locals + !!(flags & HAS_CLASS_VARIABLE);
	uint64_t at = SCOPE_FLAGS + 8 * slots;
	char *name;

	if (scope.type != heap->layout->type.scope || !(flags & HAS_NAME))
		return NULL;
	name = xp_v8_word(heap, pointer, at) ? xp_v8_text(heap, pointer, at) : g_strdup("");
	at += 16;
	if (flags & HAS_INFERRED_NAME) {
		char *inferred = name && !*name ? xp_v8_text(heap, pointer, at) : NULL;

		if (inferred) {
			g_free(name);
			name = inferred;
		}
		at += 8;
	}
	*start = xp_v8_smi(
		xp_v8_word(heap, pointer,
			   heap->layout->scope_variables > SCOPE_FIXED_SLOTS ? SCOPE_START : at));
	return name;
}

static uint32_t literal_of(const struct xp_v8_layout *layout, const struct xp_v8_object *shared)
{
	return (uint32_t)xp_v8_field(shared, layout->shared_flags + 4);
}

/* The parts of one that stay as they are while it does not move. */
static bool is_unmoved(struct xp_v8_heap *heap, uint64_t pointer, const struct xp_v8_object *shared)
{
	const struct xp_v8_layout *layout = heap->layout;
	struct xp_v8_object again = xp_v8_object_at(heap, pointer, layout->shared_flags + 8);
	size_t scope = layout->shared_script - SHARED_SCOPE_BEFORE_SCRIPT;

	return again.type == shared->type &&
	       literal_of(layout, &again) == literal_of(layout, shared) &&
	       !memcmp(again.bytes + scope, shared->bytes + scope, SHARED_SCOPE_BEFORE_SCRIPT + 8);
}

/* A flame graph shows only names, so one that has none is called after its place. */
static uint32_t number_of(struct xp_v8_heap *heap, const struct xp_v8_script *script,
			  const char *name, int32_t start, bool is_top)
{
	uint32_t line = xp_v8_script_line(script, start);
	g_autofree char *base = g_path_get_basename(script->file);
	g_autofree char *place = is_top ? g_strdup_printf("(top level of %s)", base) :
					  g_strdup_printf("(anonymous at %s:%u)", base, line);

	return xp_vm_function(heap->vm, *name ? name : place, script->file, line);
}

static bool read_name(struct xp_v8_heap *heap, const struct xp_v8_object *shared,
		      struct xp_v8_function *function)
{
	const struct xp_v8_layout *layout = heap->layout;
	uint64_t script = xp_v8_field(shared, layout->shared_script);
	uint64_t syntax = xp_v8_field(shared, layout->shared_flags) >> SYNTAX_SHIFT & SYNTAX_MASK;
	uint32_t type = xp_v8_object_at(heap, script, 8).type;
	bool is_top = !literal_of(layout, shared) || syntax == WRAPPED_SYNTAX;
	uint64_t misses = heap->misses;
	g_autofree char *name = NULL;
	int32_t start = 0;

	/* Under a debugger, node 20 has the script one step further. */
	if (type == layout->type.debug_info) {
		script = xp_v8_word(heap, script, DEBUG_INFO_SCRIPT);
		type = xp_v8_object_at(heap, script, 8).type;
	}
	if (type != layout->type.script)
		return type == layout->type.oddball;
	if (xp_v8_smi(xp_v8_word(heap, script, SCRIPT_KIND)) == WASM_SCRIPT)
		return true;
	function->script = xp_v8_script_read(heap, script);
	if (is_top)
		name = g_strdup("");
	else
		name = read_scope(
			heap,
			xp_v8_field(shared, layout->shared_script - SHARED_SCOPE_BEFORE_SCRIPT),
			&start);
	if (!function->script || !name || heap->misses != misses ||
	    !is_unmoved(heap, function->shared, shared))
		return false;
	function->number = number_of(heap, function->script, name, start, is_top);
	return true;
}

/* Baseline code or a copy of the interpreter's entry may stand before the bytecode. */
static void read_bytecode(struct xp_v8_heap *heap, uint64_t data, struct xp_v8_function *function)
{
	const struct xp_v8_layout *layout = heap->layout;
	size_t size = layout->bytecode_positions + 8;
	struct xp_v8_object object = xp_v8_object_at(heap, data, size);
	g_autoptr(GBytes) table = NULL;

	if (object.type == layout->type.code)
		object = xp_v8_object_at(heap, data = xp_v8_field(&object, layout->code_data),
					 size);
	if (object.type == layout->type.interpreter_data)
		object = xp_v8_object_at(
			heap, data = xp_v8_field(&object, INTERPRETER_DATA_BYTECODE), size);
	function->bytecode = object.type == layout->type.bytecode ? data : 0;
	/* Compiling a function again gives the same bytecode, so its positions hold for good. */
	if (!function->bytecode || function->positions)
		return;
	table = xp_v8_bytes(heap, xp_v8_field(&object, layout->bytecode_positions),
			    XP_V8_ARRAY_START);
	function->positions = xp_v8_positions_decode(table);
	heap->vm->bytes += xp_v8_positions_bytes(function->positions);
}

struct xp_v8_function *xp_v8_function_identify(struct xp_v8_heap *heap, uint64_t pointer)
{
	const struct xp_v8_layout *layout = heap->layout;
	struct xp_v8_object shared = xp_v8_object_at(heap, pointer, layout->shared_flags + 8);
	struct xp_v8_function *function;
	uint64_t stamp;

	if (shared.type != layout->type.shared)
		return NULL;
	stamp = xp_v8_stamp(
		xp_v8_word(heap, xp_v8_field(&shared, layout->shared_script), XP_V8_SCRIPT_ID),
		literal_of(layout, &shared));
	function = xp_v8_function_find(heap, pointer, stamp);
	if (!function) {
		struct xp_v8_function found = { key_of(heap, pointer, stamp), pointer,
						.stamp = stamp };

		if (!read_name(heap, &shared, &found))
			return NULL;
		function = g_memdup2(&found, sizeof(found));
		g_hash_table_add(heap->functions, function);
		heap->vm->bytes += 2 * sizeof(found);
	}
	function->data = xp_v8_field(&shared, SHARED_DATA);
	return heap->vm->failure ? NULL : function;
}

struct xp_v8_function *xp_v8_function_read(struct xp_v8_heap *heap, uint64_t pointer)
{
	struct xp_v8_function *function = xp_v8_function_identify(heap, pointer);

	if (!function || !function->script || function->last_read_ns == heap->now_ns)
		return function;
	read_bytecode(heap, function->data, function);
	if (!function->first_read_ns)
		function->first_read_ns = heap->now_ns;
	function->last_read_ns = heap->now_ns;
	return heap->vm->failure ? NULL : function;
}

bool xp_v8_function_is_alive(struct xp_v8_heap *heap, const struct xp_v8_function *function)
{
	if (function->alive_ns >= heap->time_ns || xp_v8_is_uncollected(heap, function->alive_ns))
		return true;
	xp_v8_watch_collections(heap, 0);
	return xp_v8_is_uncollected(heap, function->alive_ns);
}
