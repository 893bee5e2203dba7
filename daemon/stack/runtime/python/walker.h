/*
 * Makes a reading of one thread's frames. This one text is compiled twice: as BPF (reader.bpf.c),
 * and as C (remote.c). So it has the style of source/bpf/copy.bpf.c: a STEP takes only numbers,
 * finds its walk again by a handle, and has no long loop. A call can cost 50 ns in a kernel that
 * guards its returns, so what each frame needs is a PART, which is inlined.
 *
 * The file that includes it defines handle_t, STEP, PART_BYTES and bounded() before, and the
 * functions that are only declared here after.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_WALKER_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_WALKER_H

#include <stdbool.h>

#include "daemon/stack/runtime/python/protocol.h"

#define PART static inline __attribute__((always_inline))

/* What every version has in the same place. */
enum {
	OBJECT_TYPE = 8,
	OBJECT_LENGTH = 16,
	STRING_STATE = 32,
	BYTES_TEXT = 32,
	THREAD_PREVIOUS = 0,
	THREAD_NEXT = 8,
	CFRAME_PREVIOUS = 16,
	LOCAL_REFERENCES = 12, /* these two, if it is free-threaded */
	SHARED_REFERENCES = 16,
	OWNED_BY_C_STACK = 3,
};

enum {
	THREAD_BYTES = 184,
	CODE_BYTES = 160,
	TEXT_HEAD_BYTES = 40,
	USUAL_NAME_BYTES = 96, /* with the head */
	USUAL_FILE_BYTES = 160,
	HASHED_BYTES = 248,
	SMALLEST_PAGE = 4096,
	MEMOS = 32,
	DESCRIPTION_BUDGET = 32 << 10,
	/* A pthread_t is the thread pointer on x86-64, and a struct's size below it on aarch64. */
	MOST_PTHREAD_BYTES = 4096,
	THREADS_PER_SAMPLE = 16,
	STEPS_PER_ROUND = 64,
	ROUNDS = 128,
	DESCRIBED_CODES = 1 << 14,
	HINTED_THREADS = 1 << 12,
};

/* The outcome of the last search for one thread's state. It is checked before each use. */
struct thread_hint {
	uint64_t key, thread;
	uint64_t newest; /* of all the states at that time */
	uint64_t rest;	 /* samples until the next search, unless there is a newer state */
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
	uint64_t thread_pointer; /* 0 if it is not known, which serves only a lone thread */
	uint64_t salt;		 /* tells the process, in tables that it shares with others */

	uint64_t interpreter, thread, frame;	       /* the next of each to look at, or 0 */
	uint64_t cframe;			       /* of that frame, in 3.11 */
	uint64_t outline, fingerprint;		       /* see identify() */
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

/* Of the code that was last identified. */
PART uint64_t text_object(const struct walk *walk, uint16_t kind)
{
	const struct xp_python_layout *layout = &walk->order.layout;
	uint8_t field = kind == XP_PYTHON_NAME ? layout->code.name :
			kind == XP_PYTHON_FILE ? layout->code.file :
						 layout->code.lines;

	return word_in(&walk->of_code, layout->extra_head + field) + layout->extra_head;
}

/* A short text comes with its head, and is then in of_other at `text_offset`. Else that is 0. */
PART bool find_text(handle_t handle, struct walk *walk, uint16_t kind)
{
	const struct xp_python_layout *layout = &walk->order.layout;
	uint64_t object, size, state, offset;

	object = text_object(walk, kind);
	size = bounded(SMALLEST_PAGE - (object + TEXT_HEAD_BYTES - 1) % SMALLEST_PAGE +
			       TEXT_HEAD_BYTES - 1,
		       kind == XP_PYTHON_NAME ? USUAL_NAME_BYTES : USUAL_FILE_BYTES);
	if (!fetch(handle, &walk->of_other, size, object))
		return false;
	/* A string's state has three bits of width, then "compact" and "ascii". */
	state = word_in(&walk->of_other, STRING_STATE) >> layout->string.kind_bit % 32;
	offset = kind == XP_PYTHON_LINES ? BYTES_TEXT :
		 state & 16		 ? layout->string.ascii :
					   layout->string.wide;
	walk->width = kind == XP_PYTHON_LINES ? 1 : state & 7;
	walk->text = object + offset;
	walk->text_bytes = word_in(&walk->of_other, OBJECT_LENGTH) * walk->width;
	walk->text_offset = offset + walk->text_bytes <= size ? offset : 0;
	/* One of a subclass is not compact. */
	if (kind != XP_PYTHON_LINES && !(state & 8)) {
		walk->text = word_at(handle, object + layout->string.wide);
		walk->text_offset = 0;
	}
	return true;
}

/* 0 if it cannot be read. */
STEP uint64_t hash_text(handle_t handle, uint16_t kind)
{
	struct walk *walk = walk_of(handle);
	uint64_t size, hash;
	uint8_t at;

	if (!walk || !find_text(handle, walk, kind))
		return 0;
	size = bounded(walk->text_bytes, HASHED_BYTES);
	at = (uint8_t)walk->text_offset;
	if (!at && !fetch(handle, &walk->of_other, size, walk->text + walk->text_bytes - size))
		return 0;
	for (hash = size; size >= 8; size -= 8, at += 8)
		hash = stir(hash, word_in(&walk->of_other, at));
	return stir(hash, word_in(&walk->of_other, at) & ~(~0ULL << 8 * size)) | 1;
}

/* Returns the outline if it cannot read them. */
PART uint64_t hash_texts(handle_t handle, struct walk *walk)
{
	uint64_t file = text_object(walk, XP_PYTHON_FILE), name = hash_text(handle, XP_PYTHON_NAME);
	struct memo *memo = memo_of(walk, file);

	if (memo->address != file)
		*memo = (struct memo){ file, hash_text(handle, XP_PYTHON_FILE) };
	return name && memo->hash ? stir(stir(walk->outline, name), memo->hash) : walk->outline;
}

/* A program that embeds Python may have its own copy of the type, which has the same name. */
PART bool is_code(handle_t handle, const struct walk *walk)
{
	uint64_t head = walk->order.layout.extra_head;
	uint64_t type = word_in(&walk->of_code, (uint8_t)(head + OBJECT_TYPE)), name;

	if (type == walk->order.code_type)
		return true;
	name = word_at(handle, type + head + XP_PYTHON_TYPE_NAME);
	return name && name == word_at(handle, walk->order.code_type + head + XP_PYTHON_TYPE_NAME);
}

/* A freed object keeps most of its bytes, but its count is 0 or has become an allocator's link. */
PART bool is_alive(const struct walk *walk)
{
	const struct copy *code = &walk->of_code;

	if (walk->order.layout.extra_head)
		return field_in(code, LOCAL_REFERENCES) || word_in(code, SHARED_REFERENCES) >> 2;
	return (uint32_t)word_in(code, 0) && !(uint16_t)field_in(code, 4);
}

/*
 * A new code object often gets the address of a freed one, and so do its texts. From 3.12 a serial
 * number tells them apart, and before that a hash of the name and the file does. If those are not
 * in memory, the process has not touched them for long, so it is no such object and its outline is
 * enough.
 */
PART bool identify(handle_t handle, struct walk *walk, uint64_t address)
{
	const struct xp_python_layout *layout = &walk->order.layout;
	const struct copy *code = &walk->of_code;
	uint64_t hash, version = 0;
	uint8_t head = layout->extra_head;

	if (!fetch(handle, &walk->of_code, CODE_BYTES, address) || !is_code(handle, walk) ||
	    !is_alive(walk))
		return false;
	if (layout->code.version)
		version = (uint32_t)field_in(code, head + layout->code.version);
	hash = stir(address,
		    version << 32 | (uint32_t)field_in(code, head + layout->code.first_line));
	hash = stir(hash, word_in(code, head + OBJECT_LENGTH));
	hash = stir(hash, word_in(code, head + layout->code.name));
	hash = stir(hash, word_in(code, head + layout->code.file));
	walk->outline = stir(hash, word_in(code, head + layout->code.lines));
	walk->fingerprint = version ? walk->outline : hash_texts(handle, walk);
	return true;
}

/* A part that cannot be read is sent as zeros, so that what follows stays in its place. */
STEP int send_part(handle_t handle, uint64_t address, uint64_t size)
{
	struct walk *walk = walk_of(handle);
	void *room = walk ? room_of(handle, walk) : 0;
	bool is_read;

	if (!room)
		return false;
	size = bounded(size, PART_BYTES);
	is_read = fetch(handle, room, size, address);
	append(handle, size);
	return is_read;
}

STEP int send_text(handle_t handle, uint16_t kind)
{
	struct walk *walk = walk_of(handle);
	uint64_t size;
	int is_read = true;

	if (!walk || !find_text(handle, walk, kind))
		return false;
	size = bounded(walk->text_bytes, kind == XP_PYTHON_LINES ? XP_PYTHON_MOST_TABLE_BYTES :
								   XP_PYTHON_MOST_NAME_BYTES);
	walk->described_bytes += size;
	send(handle, walk, kind, (int32_t)size, 0);
	for (uint64_t at = 0; at < XP_PYTHON_MOST_TABLE_BYTES && at < size; at += PART_BYTES)
		is_read &= send_part(handle, walk->text + at, size - at);
	return is_read;
}

/* The code that was last identified. */
STEP int describe(handle_t handle)
{
	struct walk *walk = walk_of(handle);
	const struct xp_python_layout *layout;

	if (!walk)
		return false;
	layout = &walk->order.layout;
	for (uint16_t kind = XP_PYTHON_NAME; kind <= XP_PYTHON_LINES; kind++)
		if (!send_text(handle, kind))
			return false;
	return send(handle, walk, XP_PYTHON_CODE,
		    (int32_t)field_in(&walk->of_code, layout->extra_head + layout->code.first_line),
		    0);
}

/* In bytes; negative before the first instruction. */
PART int32_t instruction_offset(handle_t handle, const struct walk *walk, uint64_t code)
{
	const struct xp_python_layout *layout = &walk->order.layout;
	uint64_t at = word_in(&walk->of_frame, layout->frame.instruction), copy = 0;
	uint64_t bytecode = code + layout->extra_head + layout->code.size;

	if (layout->minor < 11)
		return (int32_t)(layout->minor == 9 ? at : 2 * at);
	if (layout->frame.copy)
		copy = (uint32_t)field_in(&walk->of_frame, layout->frame.copy);
	/* The last field leads to a count, and then to the copies. */
	if (copy)
		bytecode = word_at(handle, word_at(handle, bytecode - 8) + 8 + 8 * copy);
	return (int32_t)(at - bytecode);
}

PART void describe_once(handle_t handle, const struct walk *walk)
{
	uint64_t key = walk->salt ^ walk->fingerprint;
	uint64_t *described = &tables_of(handle)->described[key % DESCRIBED_CODES];

	if (*described != key && walk->described_bytes < DESCRIPTION_BUDGET && describe(handle))
		*described = key;
}

PART bool send_frame(handle_t handle, struct walk *walk)
{
	/* From 3.14 it has a tag. */
	uint64_t code = word_in(&walk->of_frame, walk->order.layout.frame.code) & ~7ULL;
	struct memo *memo = memo_of(walk, code);

	if (!code || memo->address != code) {
		if (!identify(handle, walk, code))
			return false;
		describe_once(handle, walk);
		*memo = (struct memo){ code, walk->fingerprint };
	}
	walk->fingerprint = memo->hash;
	walk->frames++;
	return send(handle, walk, XP_PYTHON_FRAME, instruction_offset(handle, walk, code), code);
}

/* Up to 3.10 each frame has a call of its own. 3.11 marks a run's last, and 3.12 adds a shim. */
PART bool take_frame(handle_t handle, struct walk *walk)
{
	const struct xp_python_layout *layout = &walk->order.layout;
	uint64_t frame = walk->frame;
	uint8_t owner;

	if (!fetch(handle, &walk->of_frame, layout->minor < 11 ? 112 : 80, frame))
		return false;
	walk->frame = word_in(&walk->of_frame, layout->frame.previous);
	owner = (uint8_t)field_in(&walk->of_frame, layout->frame.owner);
	if (layout->minor > 11 && owner >= OWNED_BY_C_STACK)
		return send(handle, walk, XP_PYTHON_RUN, 0, frame);
	if (!send_frame(handle, walk))
		return false;
	if (layout->minor < 11)
		return send(handle, walk, XP_PYTHON_RUN, 0, 0);
	if (layout->minor == 11 && owner) {
		send(handle, walk, XP_PYTHON_RUN, 0, walk->cframe);
		walk->cframe = word_at(handle, walk->cframe + CFRAME_PREVIOUS);
	}
	return true;
}

PART uint64_t hint_key(const struct walk *walk)
{
	return stir(walk->salt, walk->thread_pointer);
}

PART struct thread_hint *hint_of(handle_t handle, const struct walk *walk)
{
	return &tables_of(handle)->hints[hint_key(walk) % HINTED_THREADS];
}

PART bool is_sampled(const struct walk *walk, const struct copy *thread)
{
	uint64_t id = word_in(thread, walk->order.layout.thread.id);

	if (!walk->thread_pointer)
		return !word_in(thread, THREAD_PREVIOUS) && !word_in(thread, THREAD_NEXT);
	return walk->thread_pointer - id < MOST_PTHREAD_BYTES;
}

/* Looks at one thread's state. If it is the sampled thread's, its frames come next. */
STEP int take_thread(handle_t handle, uint64_t thread)
{
	struct walk *walk = walk_of(handle);
	const struct xp_python_layout *layout;

	if (!walk)
		return false;
	layout = &walk->order.layout;
	fetch(handle, &walk->of_other, THREAD_BYTES, thread);
	walk->thread = word_in(&walk->of_other, THREAD_NEXT);
	if (!is_sampled(walk, &walk->of_other))
		return false;
	hint_of(handle, walk)->thread = thread;
	walk->frame = walk->cframe = word_in(&walk->of_other, layout->thread.frame);
	if (layout->minor == 11 || layout->minor == 12)
		walk->frame = word_at(handle, walk->cframe + (layout->minor == 11 ? 8 : 0));
	if (walk->frame)
		walk->thread = 0;
	return walk->frame != 0;
}

/* A thread may have frames in several. The newest comes first, and is the one that was called. */
STEP int take_interpreter(handle_t handle)
{
	struct walk *walk = walk_of(handle);
	const struct xp_python_layout *layout;

	if (!walk)
		return false;
	layout = &walk->order.layout;
	if ((uint32_t)word_at(handle, walk->interpreter + layout->interpreter.collecting))
		send(handle, walk, XP_PYTHON_COLLECTING, 0, 0);
	walk->thread = word_at(handle, walk->interpreter + layout->interpreter.threads);
	walk->interpreter = word_at(handle, walk->interpreter + layout->interpreter.next);
	return true;
}

/* Returns whether there is more to do. */
STEP int step(handle_t handle)
{
	struct walk *walk = walk_of(handle);

	if (!walk)
		return false;
	if (walk->frame && walk->frames == XP_PYTHON_MOST_FRAMES)
		return false;
	if (walk->frame) {
		if (take_frame(handle, walk))
			return true;
		walk->end = XP_PYTHON_BROKEN;
		return false;
	}
	if (walk->thread) {
		hint_of(handle, walk)->rest = ++walk->searched / THREADS_PER_SAMPLE;
		take_thread(handle, walk->thread);
		return true;
	}
	if (walk->interpreter)
		return take_interpreter(handle);
	walk->end = XP_PYTHON_WHOLE;
	return false;
}

STEP int take_steps(handle_t handle)
{
	for (unsigned i = 0; i < STEPS_PER_ROUND; i++)
		if (!step(handle))
			return false;
	return true;
}

/*
 * There may be hundreds of threads, so the search is spared where the last one's result holds. One
 * that found no frames, as for a native library's thread, is repeated the less often the longer it
 * was.
 */
STEP int follow_hint(handle_t handle)
{
	struct walk *walk = walk_of(handle);
	struct thread_hint *hint;
	uint64_t newest;

	if (!walk)
		return false;
	hint = hint_of(handle, walk);
	newest = walk->thread;
	if (hint->key != hint_key(walk))
		*hint = (struct thread_hint){ .key = hint_key(walk) };
	if (hint->thread && take_thread(handle, hint->thread))
		return true;
	walk->thread = newest;
	if (hint->newest == newest && hint->rest) {
		hint->rest--;
		walk->thread = 0;
	}
	hint->newest = newest;
	return true;
}

/* The walk is zero but for its first group of fields. */
PART void walk_thread(handle_t handle, struct walk *walk)
{
	walk->end = XP_PYTHON_TOO_DEEP;
	walk->interpreter = word_at(handle, walk->order.interpreters);
	if (walk->interpreter && take_interpreter(handle) && !walk->interpreter)
		follow_hint(handle);
	for (unsigned i = 0; i < ROUNDS && take_steps(handle); i++)
		;
	/* The state may have been freed, and partly overwritten. */
	if (walk->end == XP_PYTHON_BROKEN)
		hint_of(handle, walk)->key = 0;
	send(handle, walk, walk->end, 0, 0);
}

#endif
