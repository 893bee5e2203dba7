#include "daemon/stack/runtime/v8/code.h"

#include "libbase/clock.h"

#define BARREN_NS (100 * XP_MS)

enum {
	CODE_ALIGNMENT = 32,
	LARGEST_CODE = 1 << 20,
	PAGE_BYTES = 4096,
	MARGIN = XP_V8_MARK_BYTES / 2,
	INSTRUCTIONS_CODE = 8,
	KIND_MASK = 15, /* those of optimized code come after the baseline's */
	REGEXP_KIND = 3,
	WRAPPER_SHARED = 8,
	MOST_INLININGS = 1024,
};

/* V8's entry for an inlined call. */
struct packed_inlining {
	uint64_t call;
	int32_t literal; /* the index of the callee; -1 for the function itself */
};

static void free_code(void *data)
{
	struct xp_v8_code *code = data;

	g_free(code->bytes);
	g_clear_pointer(&code->positions, g_array_unref);
	g_clear_pointer(&code->inlinings, g_array_unref);
	g_free(code);
}

static size_t bytes_of(const struct xp_v8_code *code)
{
	return 2 * sizeof(*code) + code->size + xp_v8_positions_bytes(code->positions) +
	       code->inlinings->len * sizeof(struct xp_v8_inlining);
}

void xp_v8_codes_init(struct xp_v8_codes *codes)
{
	codes->sorted = g_ptr_array_new_with_free_func(free_code);
}

void xp_v8_codes_clear(struct xp_v8_codes *codes)
{
	g_ptr_array_unref(codes->sorted);
}

/* The index of the first that ends after an address. */
static guint index_of(const struct xp_v8_codes *codes, uint64_t address)
{
	guint low = 0, high = codes->sorted->len;

	while (low < high) {
		guint middle = (low + high) / 2;
		const struct xp_v8_code *code = codes->sorted->pdata[middle];

		if (code->start + code->size <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct xp_v8_code *first_within(const struct xp_v8_codes *codes, uint64_t start,
				       uint64_t end)
{
	guint index = index_of(codes, start);
	struct xp_v8_code *code = index < codes->sorted->len ? codes->sorted->pdata[index] : NULL;

	return code && code->start < end ? code : NULL;
}

struct xp_v8_code *xp_v8_code_find(const struct xp_v8_codes *codes, uint64_t address)
{
	return first_within(codes, address, address + 1);
}

uint64_t xp_v8_code_mark(const struct xp_v8_code *code, uint64_t pc)
{
	uint64_t words[XP_V8_MARK_BYTES / 8];

	memcpy(words, code->bytes + (pc - code->start), sizeof(words));
	return xp_v8_mark(pc, words);
}

static uint64_t shared_of_optimized(struct xp_v8_heap *heap, uint64_t data)
{
	uint64_t shared = xp_v8_element(heap, data, heap->layout->deopt_shared);

	return xp_v8_object_at(heap, shared, 8).type == heap->layout->type.shared ?
		       shared :
		       xp_v8_word(heap, shared, WRAPPER_SHARED);
}

/*
 * Instructions follow a header, and that and a Code object point to each other. Fills in all of
 * `code` that takes no memory, if there are such instructions at `start`.
 */
static bool read_head(struct xp_v8_heap *heap, uint64_t start, uint64_t shared,
		      struct xp_v8_code *code)
{
	const struct xp_v8_layout *layout = heap->layout;
	struct xp_v8_object header = xp_v8_object_at(heap, start - layout->instructions_start + 1,
						     16);
	struct xp_v8_function *function = NULL;
	struct xp_v8_object object;
	uint32_t kind;

	if (header.type != layout->type.instructions)
		return false;
	object = xp_v8_object_at(heap, xp_v8_field(&header, INSTRUCTIONS_CODE),
				 layout->code_size + 8);
	kind = xp_v8_field(&object, layout->code_flags) & KIND_MASK;
	*code = (struct xp_v8_code){ start,
				     (uint32_t)xp_v8_field(&object, layout->code_size),
				     kind == layout->baseline_kind,
				     kind == REGEXP_KIND,
				     xp_v8_field(&object, layout->code_data),
				     .table = xp_v8_field(&object, layout->code_data + 8) };
	if (object.type != layout->type.code || xp_v8_field(&object, layout->code_start) != start ||
	    code->size - 1 >= LARGEST_CODE)
		return false;
	if (code->is_baseline)
		function = xp_v8_function_read(heap, shared);
	else if (kind > layout->baseline_kind)
		function = xp_v8_function_identify(heap, shared_of_optimized(heap, code->data));
	if (function && function->script &&
	    (!code->is_baseline || function->bytecode == code->data))
		code->tenure.function = function;
	return true;
}

bool xp_v8_code_is_absent(const struct xp_v8_codes *codes, uint64_t address, uint64_t time_ns)
{
	uint64_t page = address / PAGE_BYTES;

	return codes->barren[page % XP_V8_BARREN_PAGES].page == page &&
	       time_ns < codes->barren[page % XP_V8_BARREN_PAGES].until_ns;
}

/* Finds the nearest instructions up to an address. */
static bool search(struct xp_v8_heap *heap, uint64_t address, uint64_t shared,
		   struct xp_v8_code *code)
{
	uint32_t header_size = heap->layout->instructions_start;
	uint64_t header = address / CODE_ALIGNMENT * CODE_ALIGNMENT - header_size, page = 1;
	uint64_t words[PAGE_BYTES / 8 + 1] = { 0 };

	for (; address - header < LARGEST_CODE; header -= CODE_ALIGNMENT) {
		const uint64_t *at = &words[header % PAGE_BYTES / 8];

		if (page != header - header % PAGE_BYTES) {
			page = header - header % PAGE_BYTES;
			if (!xp_vm_read(heap->vm, page, words, PAGE_BYTES))
				return false;
		}
		if (xp_v8_is_object(at[0]) && xp_v8_is_object(at[1]) &&
		    read_head(heap, header + header_size, shared, code))
			return true;
	}
	return false;
}

static bool read_inlinings(struct xp_v8_heap *heap, struct xp_v8_code *code)
{
	g_autoptr(GBytes) table =
		xp_v8_bytes(heap, xp_v8_element(heap, code->data, heap->layout->deopt_inlinings),
			    XP_V8_ARRAY_START);
	uint64_t literals = xp_v8_element(heap, code->data, heap->layout->deopt_literals);
	gsize size = 0;
	const struct packed_inlining *packed = table ? g_bytes_get_data(table, &size) : NULL;

	for (size_t i = 0; i < MIN(size / sizeof(*packed), MOST_INLININGS); i++) {
		struct xp_v8_inlining inlining = { code->tenure.function,
						   xp_v8_position_unpack(packed[i].call) };
		size_t first = 0;

		/* A small function is often inlined many times. */
		while (packed[first].literal != packed[i].literal)
			first++;
		if (first < i)
			inlining.function = g_array_index(code->inlinings, struct xp_v8_inlining,
							  first)
						    .function;
		else if (packed[i].literal >= 0)
			inlining.function = xp_v8_function_identify(
				heap, xp_v8_element(heap, literals, (uint32_t)packed[i].literal));
		if (!inlining.function || inlining.call.inlining > i)
			return false;
		g_array_append_val(code->inlinings, inlining);
	}
	return true;
}

void xp_v8_code_refresh(struct xp_v8_heap *heap, struct xp_v8_code *code)
{
	size_t size = code->size + 2 * MARGIN;
	g_autofree uint8_t *bytes = g_malloc(size);

	if (xp_vm_read(heap->vm, code->start - MARGIN, bytes, size))
		memcpy(code->bytes, bytes, size);
}

static struct xp_v8_code *read_body(struct xp_v8_heap *heap, const struct xp_v8_code *head)
{
	const struct xp_v8_function *function = head->tenure.function;
	struct xp_v8_code *code = g_memdup2(head, sizeof(*head));
	g_autoptr(GBytes) table = function ? xp_v8_bytes(heap, code->table, XP_V8_ARRAY_START) :
					     NULL;
	g_autoptr(GBytes) bytecode = NULL;

	code->bytes = g_malloc0(code->size + 2 * MARGIN);
	code->inlinings = g_array_new(FALSE, FALSE, sizeof(struct xp_v8_inlining));
	if (table && !code->is_baseline && read_inlinings(heap, code))
		code->positions = xp_v8_positions_of_optimized(table);
	if (table && code->is_baseline && function->positions) {
		bytecode = xp_v8_bytes(heap, code->data, heap->layout->bytecode_start);
		code->positions = xp_v8_positions_of_baseline(heap->layout, table, bytecode,
							      function->positions);
	}
	xp_v8_code_refresh(heap, code);
	code->tenure.since_ns = xp_now_ns();
	code->tenure.until_ns = heap->now_ns;
	return code;
}

/* `shared` is as for xp_v8_code_read(). */
static bool is_still_there(struct xp_v8_heap *heap, const struct xp_v8_code *code, uint64_t shared)
{
	const struct xp_v8_function *function = code->tenure.function;
	struct xp_v8_code now;

	if (function && code->is_baseline && function->shared != shared &&
	    xp_v8_function_is_alive(heap, function))
		shared = function->shared;
	return read_head(heap, code->start, shared, &now) && now.size == code->size &&
	       now.data == code->data && now.tenure.function == function;
}

/* Removes what was known of its addresses. */
static void make_room(struct xp_v8_heap *heap, struct xp_v8_codes *codes,
		      const struct xp_v8_code *code)
{
	for (struct xp_v8_code *old;
	     (old = first_within(codes, code->start, code->start + code->size));) {
		xp_v8_note_successor(heap, old->tenure.function, code->tenure.function);
		heap->vm->bytes -= bytes_of(old);
		g_ptr_array_remove_index(codes->sorted, index_of(codes, code->start));
	}
}

struct xp_v8_code *xp_v8_code_read(struct xp_v8_heap *heap, struct xp_v8_codes *codes,
				   uint64_t address, uint64_t shared)
{
	struct xp_v8_code *code = xp_v8_code_find(codes, address), head;
	uint64_t page = address / PAGE_BYTES, misses;

	if (code && is_still_there(heap, code, shared) && !heap->vm->failure) {
		code->tenure.until_ns = heap->now_ns;
		return code;
	}
	if (xp_v8_code_is_absent(codes, address, heap->time_ns))
		return NULL;
	if (!search(heap, address, shared, &head)) {
		codes->barren[page % XP_V8_BARREN_PAGES].page = heap->vm->failure ? 0 : page;
		codes->barren[page % XP_V8_BARREN_PAGES].until_ns = heap->now_ns + BARREN_NS;
		return NULL;
	}
	if (address - head.start >= head.size)
		return NULL;
	misses = heap->misses;
	code = read_body(heap, &head);
	if (heap->misses != misses || !is_still_there(heap, code, shared) || heap->vm->failure) {
		free_code(code);
		return NULL;
	}
	make_room(heap, codes, code);
	g_ptr_array_insert(codes->sorted, (gint)index_of(codes, code->start), code);
	heap->vm->bytes += bytes_of(code);
	return code;
}
