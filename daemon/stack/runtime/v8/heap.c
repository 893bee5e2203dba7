#include "daemon/stack/runtime/v8/heap.h"

#include "libbase/clock.h"

enum {
	MAP_TYPE = 12,
	MAP_DESCRIPTORS = 40,
	FIRST_FUNCTION_TYPE = 2048,
	ARRAY_LENGTH = 8,
	WEAK_BIT = 2,
	MOST_ARRAY_BYTES = 4 << 20,

	STRING_LENGTH = 12,
	STRING_BODY = 16, /* its characters, or the first of the fields that lead to them */
	STRING_SECOND_FIELD = 24,
	DEEPEST_STRING = 32,
};

/* The bits of a string's type. */
enum {
	SHAPE = 7,
	SEQUENTIAL = 0,
	CONS = 1,
	EXTERNAL = 2,
	SLICED = 3,
	THIN = 5,
	ONE_BYTE = 8,
	UNCACHED = 16, /* only a C++ object knows where its characters are */
	FIRST_OTHER_TYPE = 128,
};

/* The maps of the types that we ask for never move. */
static uint32_t type_of(struct xp_v8_heap *heap, uint64_t map)
{
	size_t place = xp_v8_mix(0, map) % XP_V8_KNOWN_MAPS;
	uint64_t words[2], meta_map;

	if (!xp_v8_is_object(map))
		return XP_V8_NO_TYPE;
	if (heap->maps[place].map == map)
		return heap->maps[place].type;
	/* A map's map is its own map. */
	xp_vm_read(heap->vm, map - 1, words, sizeof(words));
	meta_map = words[0];
	if (!meta_map || xp_v8_word(heap, meta_map, 0) != meta_map)
		return XP_V8_NO_TYPE;
	heap->maps[place].map = map;
	return heap->maps[place].type = (uint16_t)(words[1] >> 8 * (MAP_TYPE - 8));
}

struct xp_v8_object xp_v8_object_at(struct xp_v8_heap *heap, uint64_t pointer, size_t size)
{
	struct xp_v8_object object = { 0 };

	if (xp_v8_is_object(pointer))
		xp_vm_read(heap->vm, pointer - 1, object.bytes, size);
	object.type = type_of(heap, xp_v8_field(&object, 0));
	heap->misses += xp_v8_is_object(pointer) && object.type == XP_V8_NO_TYPE;
	return object;
}

uint64_t xp_v8_word(struct xp_v8_heap *heap, uint64_t pointer, uint64_t offset)
{
	return xp_v8_is_object(pointer) ? xp_vm_word(heap->vm, pointer - 1 + offset) : 0;
}

uint64_t xp_v8_element(struct xp_v8_heap *heap, uint64_t array, uint32_t index)
{
	return xp_v8_word(heap, array, XP_V8_ARRAY_START + 8ULL * index) & ~(uint64_t)WEAK_BIT;
}

GBytes *xp_v8_bytes(struct xp_v8_heap *heap, uint64_t array, size_t start)
{
	struct xp_v8_object head = xp_v8_object_at(heap, array, XP_V8_ARRAY_START);
	uint64_t length = xp_v8_field(&head, ARRAY_LENGTH);
	size_t size = (uint32_t)xp_v8_smi(length);
	g_autofree void *bytes = NULL;

	if (head.type == XP_V8_NO_TYPE || (uint32_t)length || size > MOST_ARRAY_BYTES)
		return NULL;
	bytes = g_malloc(size);
	/* An array that has moved meanwhile has lost its map. */
	if (!xp_vm_read(heap->vm, array - 1 + start, bytes, size) ||
	    xp_v8_word(heap, array, 0) != xp_v8_field(&head, 0))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

/* False if it has moved, or a full collection has begun since it was taken. */
static bool is_intact(struct xp_v8_heap *heap, const struct xp_v8_canary *canary)
{
	struct xp_v8_object object = xp_v8_object_at(heap, canary->pointer, sizeof(canary->head));

	return canary->tid == heap->tid && object.type != XP_V8_NO_TYPE &&
	       !memcmp(object.bytes, canary->head, sizeof(canary->head));
}

/* Marking notes its epoch in the head of each array of descriptors. A function's map has one. */
static uint64_t descriptors_of(struct xp_v8_heap *heap, uint64_t closure)
{
	struct xp_v8_object object = xp_v8_object_at(heap, closure, 8);

	return object.type >= FIRST_FUNCTION_TYPE && object.type != XP_V8_NO_TYPE ?
		       xp_v8_word(heap, xp_v8_field(&object, 0), MAP_DESCRIPTORS) :
		       0;
}

void xp_v8_watch_collections(struct xp_v8_heap *heap, uint64_t closure)
{
	struct xp_v8_canary *canary = &heap->canaries[heap->tid % XP_V8_CANARIES];
	struct xp_v8_canary next = { heap->tid, descriptors_of(heap, closure),
				     .until_ns = heap->now_ns };
	struct xp_v8_object object;

	/* A newer one is preferred, since one that has died is marked no more. */
	if (!next.pointer && canary->tid == heap->tid)
		next.pointer = canary->pointer;
	object = xp_v8_object_at(heap, next.pointer, sizeof(next.head));
	memcpy(next.head, object.bytes, sizeof(next.head));
	next.since_ns = is_intact(heap, canary) ? canary->since_ns : xp_now_ns();
	if (object.type == XP_V8_NO_TYPE)
		next = (struct xp_v8_canary){ 0 };
	*canary = next;
}

bool xp_v8_is_uncollected(const struct xp_v8_heap *heap, uint64_t since_ns)
{
	const struct xp_v8_canary *canary = &heap->canaries[heap->tid % XP_V8_CANARIES];

	return canary->tid == heap->tid && canary->until_ns == heap->now_ns &&
	       canary->since_ns <= since_ns;
}

static uint32_t length_of(const struct xp_v8_object *string)
{
	return (uint32_t)xp_v8_field(string, STRING_LENGTH);
}

bool xp_v8_string_length(struct xp_v8_heap *heap, uint64_t string, uint32_t *length)
{
	struct xp_v8_object head = xp_v8_object_at(heap, string, STRING_BODY);

	*length = length_of(&head);
	return head.type < FIRST_OTHER_TYPE;
}

static bool read_characters(struct xp_v8_heap *heap, uint32_t type, uint64_t address, uint32_t from,
			    uint32_t count, gunichar2 *units)
{
	if (!(type & ONE_BYTE))
		return xp_vm_read(heap->vm, address + 2ULL * from, units, 2ULL * count);
	if (!xp_vm_read(heap->vm, address + from, units, count))
		return false;
	while (count--)
		units[count] = ((const uint8_t *)units)[count];
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool read_part(struct xp_v8_heap *heap, uint64_t string, uint32_t from, uint32_t count,
		      gunichar2 *units, unsigned depth)
{
	struct xp_v8_object head = xp_v8_object_at(heap, string, STRING_BODY);
	uint64_t first, second;
	uint32_t split, before;

	if (head.type >= FIRST_OTHER_TYPE || (uint64_t)from + count > length_of(&head) ||
	    depth++ == DEEPEST_STRING)
		return false;
	if ((head.type & SHAPE) == SEQUENTIAL)
		return read_characters(heap, head.type, string - 1 + STRING_BODY, from, count,
				       units);
	first = xp_v8_word(heap, string, STRING_BODY);
	second = xp_v8_word(heap, string, STRING_SECOND_FIELD);
	switch (head.type & SHAPE) {
	case EXTERNAL:
		return !(head.type & UNCACHED) &&
		       read_characters(heap, head.type, second, from, count, units);
	case SLICED:
		return read_part(heap, first, from + (uint32_t)xp_v8_smi(second), count, units,
				 depth);
	case THIN:
		return read_part(heap, first, from, count, units, depth);
	case CONS:
		if (!xp_v8_string_length(heap, first, &split))
			return false;
		before = from < split ? MIN(count, split - from) : 0;
		return (!before || read_part(heap, first, from, before, units, depth)) &&
		       (before == count || read_part(heap, second, from + before - split,
						     count - before, units + before, depth));
	default:
		return false;
	}
}

bool xp_v8_string_read(struct xp_v8_heap *heap, uint64_t string, uint32_t from, uint32_t count,
		       gunichar2 *units)
{
	return read_part(heap, string, from, count, units, 0);
}

char *xp_v8_text(struct xp_v8_heap *heap, uint64_t pointer, uint64_t offset)
{
	uint64_t string = xp_v8_word(heap, pointer, offset);
	gunichar2 units[XP_MAX_NAME_BYTES];
	uint32_t length;

	if (!xp_v8_string_length(heap, string, &length))
		return NULL;
	length = MIN(length, G_N_ELEMENTS(units));
	/* Had the string moved meanwhile, its place might hold some of the program's data. */
	if (!xp_v8_string_read(heap, string, 0, length, units))
		return NULL;
	if (xp_v8_word(heap, pointer, offset) != string) {
		heap->misses++;
		return NULL;
	}
	/* With a count to give back, this takes a pair of surrogates that was cut in two. */
	return g_utf16_to_utf8(units, length, &(glong){ 0 }, NULL, NULL);
}
