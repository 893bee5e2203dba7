/* Tells code objects apart, and sends their texts. See walk.h for its style. */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_CODE_OBJECTS_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_CODE_OBJECTS_H

#include "daemon/stack/runtime/python/walk.h"

/* What every version has in the same place. */
enum {
	OBJECT_TYPE = 8,
	OBJECT_LENGTH = 16,
	BYTES_HASH = 24, /* -1 until something has asked for it, as the compiler does */
	STRING_STATE = 32,
	BYTES_TEXT = 32,
	LOCAL_REFERENCES = 12, /* these two, if it is free-threaded */
	SHARED_REFERENCES = 16,
};

enum {
	CODE_BYTES = 160,
	TEXT_HEAD_BYTES = 40,
	USUAL_NAME_BYTES = 96, /* with the head */
	USUAL_FILE_BYTES = 160,
	HASHED_BYTES = 248,
	SMALLEST_PAGE = 4096,
	DESCRIPTION_BUDGET = 32 << 10, /* of one reading */
};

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
	uint64_t object = text_object(walk, kind), size, state, offset;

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
	hash = word_in(&walk->of_other, BYTES_HASH);
	if (kind == XP_PYTHON_LINES && hash + 1)
		return hash | 1;
	size = bounded(walk->text_bytes, HASHED_BYTES);
	at = (uint8_t)walk->text_offset;
	if (!at && !fetch(handle, &walk->of_other, size, walk->text + walk->text_bytes - size))
		return 0;
	for (hash = stir(kind, walk->text_bytes); size >= 8; size -= 8, at += 8)
		hash = stir(hash, word_in(&walk->of_other, at));
	return stir(hash, word_in(&walk->of_other, at) & ~(~0ULL << 8 * size)) | 1;
}

PART void hash_texts(handle_t handle, struct walk *walk)
{
	uint64_t file = text_object(walk, XP_PYTHON_FILE);
	struct memo *memo = memo_of(walk, file);

	if (memo->address != file)
		*memo = (struct memo){ file, hash_text(handle, XP_PYTHON_FILE) };
	walk->hashes[XP_PYTHON_FILE] = memo->hash;
	walk->hashes[XP_PYTHON_NAME] = hash_text(handle, XP_PYTHON_NAME);
	walk->hashes[XP_PYTHON_LINES] = hash_text(handle, XP_PYTHON_LINES);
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
 * number tells them apart, and before that the hashes of the texts do. A text that
 * cannot be read has not been touched for long, so it is not new, and its address is enough.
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
	__builtin_memset(walk->hashes, 0, sizeof(walk->hashes));
	if (!version)
		hash_texts(handle, walk);
	walk->fingerprint = stir(hash, word_in(code, head + layout->code.lines));
	for (unsigned kind = 0; kind < XP_PYTHON_CODE; kind++)
		walk->fingerprint ^= walk->hashes[kind];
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
	for (unsigned kind = XP_PYTHON_NAME; kind <= XP_PYTHON_LINES; kind++)
		if (!send_text(handle, (uint16_t)kind))
			return false;
	return send(handle, walk, XP_PYTHON_CODE,
		    (int32_t)field_in(&walk->of_code, layout->extra_head + layout->code.first_line),
		    0);
}

PART void describe_once(handle_t handle, const struct walk *walk)
{
	uint64_t key = walk->salt ^ walk->fingerprint;
	uint64_t *described = &tables_of(handle)->described[key % DESCRIBED_CODES];

	if (*described != key && walk->described_bytes < DESCRIPTION_BUDGET && describe(handle))
		*described = key;
}

#endif
