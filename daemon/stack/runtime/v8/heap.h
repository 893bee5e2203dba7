/*
 * Reads V8's objects, within an inspection, and holds what has been learnt of them. An object may
 * have moved or died since its pointer was taken, so each is checked for its type.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_V8_HEAP_H
#define XP_DAEMON_STACK_RUNTIME_V8_HEAP_H

#include "daemon/stack/runtime/v8/layout.h"
#include "daemon/stack/runtime/v8/reading.h"

enum {
	XP_V8_NO_TYPE = UINT16_MAX + 1,
	XP_V8_ARRAY_START = 16, /* of the elements of any array */
	XP_V8_KNOWN_MAPS = 64,
	XP_V8_CANARIES = 16,
};

/* An object in which each full collection leaves its number. */
struct xp_v8_canary {
	uint32_t tid;
	uint64_t pointer, head[2];
	uint64_t since_ns, until_ns; /* no such collection has begun in between */
};

struct xp_v8_heap {
	struct xp_vm *vm;
	const struct xp_v8_layout *layout;
	uint32_t tid;	   /* of the sample. Each thread that runs JavaScript has its own heap. */
	uint64_t time_ns;  /* of the sample */
	uint64_t now_ns;   /* when the inspection began */
	uint64_t reuse_ns; /* until when it counts as giving one function's addresses to another */
	bool is_unread;	 /* the inspection for this sample has failed, as when the process has ended
			  */
	uint64_t misses; /* counts the objects that were gone, or moving. A later read may find
			    them. */
	struct {
		uint64_t map;
		uint32_t type;
	} maps[XP_V8_KNOWN_MAPS];
	struct xp_v8_canary canaries[XP_V8_CANARIES]; /* by thread */
	GHashTable *scripts, *functions;	      /* by a uint64_t at the start of each */
};

/* The first bytes of an object. */
struct xp_v8_object {
	uint32_t type;
	uint8_t bytes[XP_V8_OBJECT_BYTES];
};

/* Reads `size` bytes of it, 8 at least. If that fails, they are 0 and it has XP_V8_NO_TYPE. */
struct xp_v8_object xp_v8_object_at(struct xp_v8_heap *heap, uint64_t pointer, size_t size);

static inline uint64_t xp_v8_field(const struct xp_v8_object *object, size_t offset)
{
	uint64_t word;

	memcpy(&word, object->bytes + offset, sizeof(word));
	return word;
}

/* A field that is read by itself; 0 if that fails. */
uint64_t xp_v8_word(struct xp_v8_heap *heap, uint64_t pointer, uint64_t offset);

/* An element of an array of pointers, also of weak ones. */
uint64_t xp_v8_element(struct xp_v8_heap *heap, uint64_t array, uint32_t index);

/* A small integer is the upper half of its word. */
static inline int32_t xp_v8_smi(uint64_t word)
{
	return (int32_t)(word >> 32);
}

/* The elements of an array of bytes, which begin at `start`; NULL if they cannot be read. */
GBytes *xp_v8_bytes(struct xp_v8_heap *heap, uint64_t array, size_t start);

/* Looks at the thread's canary, and takes the next from a closure, unless that has moved. */
void xp_v8_watch_collections(struct xp_v8_heap *heap, uint64_t closure);

/* Whether no full collection has begun between that time and this inspection. */
bool xp_v8_is_uncollected(const struct xp_v8_heap *heap, uint64_t since_ns);

/* False unless it is a string. */
bool xp_v8_string_length(struct xp_v8_heap *heap, uint64_t string, uint32_t *length);

bool xp_v8_string_read(struct xp_v8_heap *heap, uint64_t string, uint32_t from, uint32_t count,
		       gunichar2 *units);

/* The start of the string that a field holds, in UTF-8; NULL if it holds none. Free it. */
char *xp_v8_text(struct xp_v8_heap *heap, uint64_t pointer, uint64_t offset);

#endif
