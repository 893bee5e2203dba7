#include "daemon/stack/runtime/hotspot/methods.h"

enum {
	HAS_LINES = 1, /* among a ConstMethod's flags */
	MOST_LINE_BYTES = 32 << 10,
	WIDE_ROW = 0xff,
	NARROW_LINE_BITS = 3,
};

struct row {
	uint32_t index, line;
};

void xp_jvm_methods_clear(struct xp_jvm_methods *methods)
{
	xp_interner_clear(&methods->addresses);
	g_clear_pointer(&methods->known, g_array_unref);
	g_clear_pointer(&methods->rows, g_array_unref);
}

size_t xp_jvm_methods_bytes(const struct xp_jvm_methods *methods)
{
	return methods->addresses.capacity *
		       (sizeof(struct xp_jvm_method) + 2 * sizeof(struct xp_key)) +
	       (methods->rows ? methods->rows->len * sizeof(struct row) : 0);
}

/* "" if there is none. */
static char *read_symbol(struct xp_jvm_layout *jvm, uint64_t symbol)
{
	size_t length = xp_jvm_get(jvm, symbol, JVM_SYMBOL_LENGTH);
	char *text;

	length = MIN(length, XP_MAX_NAME_BYTES);
	text = g_malloc0(length + 1);
	xp_jvm_read(&jvm->memory, symbol + jvm->at[JVM_SYMBOL_BODY], text, length);
	return text;
}

static char *read_constant(struct xp_jvm_layout *jvm, uint64_t pool, uint64_t index)
{
	uint64_t slot = pool + jvm->at[JVM_POOL_SIZEOF] + index * sizeof(uint64_t);

	return read_symbol(jvm, index ? xp_jvm_word(&jvm->memory, slot) : 0);
}

/* A hidden class has its address in its name, and before Java 21 a lambda's also has a number. */
static void drop_what_varies(char *class)
{
	char *address = g_strrstr(class, "+0x"), *lambda = g_strrstr(class, "$$Lambda$");

	if (address)
		*address = '\0';
	if (lambda && g_ascii_isdigit(lambda[strlen("$$Lambda$")]))
		lambda[strlen("$$Lambda")] = '\0';
}

/* 0 if it has no name. */
static uint32_t read_function(struct xp_jvm_layout *jvm, uint64_t body, uint32_t first_line)
{
	uint64_t pool = xp_jvm_get(jvm, body, JVM_CONST_POOL);
	uint64_t holder = xp_jvm_get(jvm, pool, JVM_POOL_CLASS);
	g_autofree char *class = read_symbol(jvm, xp_jvm_get(jvm, holder, JVM_CLASS_NAME));
	g_autofree char *method = read_constant(jvm, pool, xp_jvm_get(jvm, body, JVM_CONST_NAME));
	g_autofree char *source = read_constant(jvm, pool,
						xp_jvm_get(jvm, holder, JVM_CLASS_SOURCE) +
							xp_jvm_get(jvm, pool, JVM_POOL_SOURCE));
	const char *slash = strrchr(class, '/');
	/* A class that the JVM generates has no source, or its own name for one. */
	g_autofree char *file = strchr(source, '.') ?
					g_strdup_printf("%.*s%s",
							slash ? (int)(slash + 1 - class) : 0, class,
							source) :
					g_strdup("");
	g_autofree char *name = NULL;

	if (!*class || !*method || !xp_jvm_is_readable(&jvm->memory))
		return 0;
	drop_what_varies(class);
	name = g_strconcat(g_strdelimit(class, "/", '.'), ".", method, NULL);
	return xp_vm_function(jvm->memory.vm, name, file, first_line);
}

static uint32_t take_signed(struct xp_cursor *cursor, unsigned version)
{
	uint32_t zigzag = xp_jvm_unsigned5(cursor, version);

	return (zigzag >> 1) ^ -(zigzag & 1);
}

/* Appends the table that follows the bytecodes, and returns its least line. */
static uint32_t read_rows(struct xp_jvm_layout *jvm, uint64_t body, uint64_t table, GArray *rows)
{
	uint64_t left = body + xp_jvm_get(jvm, body, JVM_CONST_WORDS) * sizeof(uint64_t) - table;
	size_t size = xp_jvm_get(jvm, body, JVM_CONST_FLAGS) & HAS_LINES ?
			      MIN(left, MOST_LINE_BYTES) :
			      0;
	g_autofree uint8_t *bytes = g_malloc(size + 1);
	struct xp_cursor cursor = xp_cursor_over(bytes, size);
	struct row row = { 0 };
	uint32_t least = 0;

	xp_jvm_read(&jvm->memory, table, bytes, size);
	for (uint32_t first; (first = xp_cursor_u8(&cursor));) {
		row.index += first == WIDE_ROW ? take_signed(&cursor, jvm->version) :
						 first >> NARROW_LINE_BITS;
		row.line += first == WIDE_ROW ? take_signed(&cursor, jvm->version) :
						first % (1 << NARROW_LINE_BITS);
		g_array_append_val(rows, row);
		least = least && least < row.line ? least : row.line;
	}
	return least;
}

static int by_index(const void *a, const void *b)
{
	uint32_t left = ((const struct row *)a)->index, right = ((const struct row *)b)->index;

	return (left > right) - (left < right);
}

static struct xp_jvm_method read_method(const struct xp_jvm_query *query, uint64_t body)
{
	struct xp_jvm_layout *jvm = query->jvm;
	GArray *rows = query->methods->rows;
	uint64_t pool = xp_jvm_get(jvm, body, JVM_CONST_POOL);
	uint64_t cache = xp_jvm_get(jvm, pool, JVM_POOL_CACHE);
	struct xp_jvm_method method = {
		.first_row = rows->len,
		.bytecodes = { body + jvm->at[JVM_CONST_SIZEOF],
			       xp_jvm_get(jvm, body, JVM_CONST_CODE_SIZE) },
		.pool_cache = xp_jvm_get(jvm, cache, JVM_CACHE_POOL) == pool ? cache : 0,
		.since_ns = query->activity->methods_since_ns,
		.checked_ns = query->activity->looked_ns,
		.used_ns = query->sample_ns,
	};
	uint32_t first_line = read_rows(jvm, body, method.bytecodes.start + method.bytecodes.size,
					rows);

	method.function = read_function(jvm, body, first_line);
	method.row_count = rows->len - method.first_row;
	if (method.row_count)
		qsort(&g_array_index(rows, struct row, method.first_row), method.row_count,
		      sizeof(struct row), by_index);
	method.only_line = first_line;
	for (guint i = method.first_row; i < rows->len; i++)
		if (g_array_index(rows, struct row, i).line != first_line)
			method.only_line = 0;
	return method;
}

static bool still_holds(const struct xp_jvm_query *query, const struct xp_jvm_method *method,
			uint64_t address, uint64_t pool_cache)
{
	const struct xp_jvm_activity *activity = query->activity;
	struct xp_jvm_layout *jvm = query->jvm;
	uint64_t body = method->bytecodes.start - jvm->at[JVM_CONST_SIZEOF];

	if (!pool_cache && xp_jvm_get(jvm, address, JVM_METHOD_CONST) == body)
		pool_cache = xp_jvm_get(jvm, xp_jvm_get(jvm, body, JVM_CONST_POOL), JVM_POOL_CACHE);
	if (!pool_cache || pool_cache != method->pool_cache)
		return false;
	if (query->sample_ns <= method->checked_ns)
		return true;
	/* One that was read for a sample from before an unloading may have been dead by then. */
	return method->used_ns >= activity->methods_since_ns &&
	       (query->sample_ns <= activity->looked_ns ||
		(!xp_jvm_is_readable(&jvm->memory) &&
		 xp_jvm_activity_vouches(activity, UINT64_MAX, query->sample_ns)));
}

/* A method that is read again and found the same keeps its past, and its rows. */
static void replace(struct xp_jvm_method *known, struct xp_jvm_method found, GArray *rows)
{
	if (known->function == found.function && known->pool_cache == found.pool_cache &&
	    known->bytecodes.start == found.bytecodes.start &&
	    known->row_count == found.row_count) {
		g_array_set_size(rows, found.first_row);
		found.first_row = known->first_row;
		found.since_ns = known->since_ns;
	}
	*known = found;
}

static struct xp_jvm_method *find(const struct xp_jvm_methods *methods, uint64_t address)
{
	uint32_t number = xp_interner_find(&methods->addresses, address, 0);

	return number == UINT32_MAX ? NULL :
				      &g_array_index(methods->known, struct xp_jvm_method, number);
}

const struct xp_jvm_method *xp_jvm_method_at(const struct xp_jvm_query *query, uint64_t address,
					     uint64_t pool_cache)
{
	struct xp_jvm_methods *methods = query->methods;
	struct xp_jvm_method found, *known = find(methods, address);
	uint32_t number;

	if (known && still_holds(query, known, address, pool_cache))
		return known;
	if (!xp_jvm_is_readable(&query->jvm->memory))
		return NULL;
	if (!methods->known) {
		methods->known = g_array_new(FALSE, TRUE, sizeof(found));
		methods->rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	}
	found = read_method(query, xp_jvm_get(query->jvm, address, JVM_METHOD_CONST));
	if (!found.function || (pool_cache && found.pool_cache != pool_cache)) {
		g_array_set_size(methods->rows, found.first_row);
		return NULL;
	}
	number = xp_intern(&methods->addresses, address, 0);
	g_array_set_size(methods->known, methods->addresses.count);
	known = &g_array_index(methods->known, struct xp_jvm_method, number);
	replace(known, found, methods->rows);
	return known;
}

const struct xp_jvm_method *xp_jvm_method_kept_at(const struct xp_jvm_query *query,
						  uint64_t address, uint64_t since_ns)
{
	struct xp_jvm_method *known = find(query->methods, address);

	if (known && known->seen_ns >= MAX(since_ns, query->activity->methods_since_ns))
		return known;
	if (!xp_jvm_method_at(query, address, 0))
		return NULL;
	known = find(query->methods, address);
	/* What was read for a sample from before an unloading may be dead. */
	if (known->used_ns >= query->activity->methods_since_ns)
		known->seen_ns = query->activity->looked_ns;
	return known;
}

uint32_t xp_jvm_method_line(const struct xp_jvm_methods *methods,
			    const struct xp_jvm_method *method, uint32_t index)
{
	uint32_t low = method->first_row, high = low + method->row_count, line = 0;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		struct row row = g_array_index(methods->rows, struct row, middle);

		if (row.index > index) {
			high = middle;
		} else {
			line = row.line;
			low = middle + 1;
		}
	}
	return line;
}
