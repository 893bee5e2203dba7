/* What the BPF reader and the collector share: V8's frames, and what is taken of them at a sample.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_V8_READING_H
#define XP_DAEMON_STACK_RUNTIME_V8_READING_H

#include <stdbool.h>
#include <stdint.h>

enum {
	XP_V8_SCRIPT_ID = 64, /* its offset in a Script */
	XP_V8_MOST_ARGUMENTS = 1 << 17,
	XP_V8_MARK_BYTES = 32, /* of instructions, with a pc in their middle */
};

/* The words of a frame that lie just below its frame pointer. */
struct xp_v8_slots {
	uint64_t argument_count;
	uint64_t closure; /* a JSFunction */
	uint64_t context;
};

/* The offsets that the reader needs. They are its order. */
struct xp_v8_order {
	uint64_t closure_shared; /* from a JSFunction to its SharedFunctionInfo */
	uint64_t shared_script;
};

/*
 * A reading is a head, and then a record for each frame of a function, innermost first. A mark is a
 * hash of a pc and the instructions round it.
 */
struct xp_v8_reading_head {
	uint64_t leaf_mark;
	uint64_t caller_mark; /* of the leaf's return address, supposing that it has no frame */
};

struct xp_v8_record {
	uint64_t fp;
	uint64_t shared; /* the SharedFunctionInfo */
	uint64_t stamp;	 /* tells it from others that have that address at other times */
	uint64_t mark;
};

/* A pointer into the heap is its object's address plus 1. */
static inline bool xp_v8_is_object(uint64_t word)
{
	return (word & 0xffff000000000007ULL) == 1 && word > 1;
}

/* In the context's place, a frame that is no function's has twice the number of its type. */
static inline bool xp_v8_is_marker(uint64_t word)
{
	return word && !(word & ~0x7eULL);
}

static inline bool xp_v8_is_function_frame(const struct xp_v8_slots *slots)
{
	return xp_v8_is_object(slots->context) && xp_v8_is_object(slots->closure) &&
	       slots->argument_count < XP_V8_MOST_ARGUMENTS;
}

static inline uint64_t xp_v8_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* An isolate never uses a script's id again, and `literal` numbers the functions of a script. */
static inline uint64_t xp_v8_stamp(uint64_t script_id, uint32_t literal)
{
	return xp_v8_mix(xp_v8_mix(0, script_id), literal);
}

static inline uint64_t xp_v8_mark(uint64_t pc, const uint64_t words[XP_V8_MARK_BYTES / 8])
{
	for (unsigned i = 0; i < XP_V8_MARK_BYTES / 8; i++)
		pc = xp_v8_mix(pc, words[i]);
	return pc;
}

#endif
