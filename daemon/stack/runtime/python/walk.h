/*
 * The state of one walk along a thread's frames, and how it reads and sends.
 *
 * This, code_objects.h and walker.h are compiled twice: as BPF (reader.bpf.c), and as C (remote.c).
 * So they have the style of source/bpf/copy.bpf.c: a STEP takes only numbers, finds its walk again
 * by a handle, and has no long loop. Calls are slow in a kernel that guards its returns, so what
 * each frame needs is a PART, which is inlined.
 *
 * The file that includes them defines handle_t, STEP, PART_BYTES and bounded() before, and the
 * functions that are only declared here after.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_WALK_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_WALK_H

#include <stdbool.h>

#include "daemon/stack/runtime/python/protocol.h"

#define PART static inline __attribute__((always_inline))

enum {
	MEMOS = 32,
	DESCRIBED_CODES = 1 << 14,
	HINTED_THREADS = 1 << 12,
};

/* The outcome of the last search for one thread's state. It is checked before each use. */
struct thread_hint {
	uint64_t key, thread;
	uint64_t newest;   /* of all the states at that time */
	uint64_t rest;	   /* samples until the next search, unless there is a newer state */
	uint64_t searches; /* since the thread last had frames */
};

/* What lasts from walk to walk. An entry that is overwritten costs only some work. */
struct tables {
	uint64_t described[DESCRIBED_CODES];
	struct thread_hint hints[HINTED_THREADS];
};

/* A struct's first bytes. Any offset of a layout is within it. */
struct copy {
	uint64_t words[(UINT8_MAX + 1) / 8];
};

struct walk {
	struct xp_python_order order;
	uint64_t thread_pointer;
	uint64_t salt; /* tells the process, in tables that it shares with others */

	uint64_t interpreter, thread, frame;	       /* the next of each to look at, or 0 */
	uint64_t cframe;			       /* of that frame, in 3.11 */
	uint64_t hashes[XP_PYTHON_CODE], fingerprint;  /* see identify() */
	uint64_t text, text_bytes, width, text_offset; /* see find_text() */
	uint32_t frames, searched, described_bytes;
	uint16_t end; /* an xp_python_item_kind */
	bool is_full;

	/* A read takes some 50 ns, and a deep stack has few distinct codes and fewer files. */
	struct memo {
		uint64_t address, hash;
	} memos[MEMOS];

	struct copy of_frame, of_code, of_other;
};

PART struct walk *walk_of(handle_t handle);
PART bool fetch(handle_t handle, void *to, uint64_t size, uint64_t address); /* or zeroes it */
PART void *room_in(handle_t handle);		  /* for PART_BYTES, or NULL */
PART void append(handle_t handle, uint64_t size); /* what is in that room, padded to 8 */
PART struct tables *tables_of(handle_t handle);

PART uint64_t word_in(const struct copy *copy, uint8_t offset)
{
	return *(const uint64_t *)((const uint8_t *)copy + (offset & ~7U));
}

/* The bytes from there to the end of their word, for the caller to narrow. */
PART uint64_t field_in(const struct copy *copy, uint8_t offset)
{
	return word_in(copy, offset) >> offset % 8 * 8;
}

PART uint64_t word_at(handle_t handle, uint64_t address)
{
	uint64_t word = 0;

	fetch(handle, &word, sizeof(word), address);
	return word;
}

PART uint64_t stir(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* Once a part is left out, none may follow. */
PART void *room_of(handle_t handle, struct walk *walk)
{
	void *room = walk->is_full ? 0 : room_in(handle);

	walk->is_full = !room;
	return room;
}

PART bool send(handle_t handle, struct walk *walk, uint16_t kind, int32_t value, uint64_t address)
{
	struct xp_python_item *item = room_of(handle, walk);

	if (!item)
		return false;
	*item = (struct xp_python_item){ kind, (uint16_t)walk->width, value, address,
					 walk->fingerprint };
	append(handle, sizeof(*item));
	return true;
}

PART struct memo *memo_of(struct walk *walk, uint64_t address)
{
	return &walk->memos[stir(0, address) % MEMOS];
}

#endif
