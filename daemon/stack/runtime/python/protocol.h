/* What the collector tells the walker of a process, and the items that a reading is made of. */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_PROTOCOL_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_PROTOCOL_H

#include <stdint.h>

enum {
	XP_PYTHON_MOST_FRAMES = 1024, /* just above the default limit on recursion */
	XP_PYTHON_MOST_NAME_BYTES = 1024,
	XP_PYTHON_MOST_TABLE_BYTES = 32 << 10,
	XP_PYTHON_TYPE_NAME = 24, /* the offset of tp_name */
};

/* Offsets in CPython's structs. Those in an object count from the end of `extra_head`. */
struct xp_python_layout {
	uint8_t minor;
	uint8_t extra_head; /* what a free-threaded build puts before each object */
	struct {
		uint32_t next, threads, collecting;
	} interpreter;
	struct {
		uint8_t frame, id;
	} thread;
	struct {
		uint8_t previous, code, instruction;
		uint8_t owner; /* in 3.11, is_entry */
		uint8_t copy;  /* tlbc_index; 0 unless each thread has its own bytecode */
	} frame;
	struct {
		uint8_t first_line, file, name, lines;
		uint8_t version; /* 0 if there is none */
		uint8_t size;	 /* from 3.11 the bytecode follows */
	} code;
	struct {
		uint8_t ascii, wide; /* where the text of a compact one starts */
		uint8_t kind_bit;
	} string;
};

struct xp_python_order {
	uint64_t generation;   /* changes when the collector forgets what it has been sent */
	uint64_t interpreters; /* where the head of their list is kept */
	uint64_t code_type;
	struct xp_python_layout layout;
};

enum xp_python_item_kind {
	/* Each is followed by `value` bytes, padded to 8. */
	XP_PYTHON_NAME,
	XP_PYTHON_FILE,
	XP_PYTHON_LINES,

	/* The last three such texts describe `fingerprint`, whose first line is `value`. */
	XP_PYTHON_CODE,

	/*
	 * Innermost first. It is `value` bytes into the code object at `address`. Its fingerprint
	 * is 0 if that could not be read.
	 */
	XP_PYTHON_FRAME,

	/* One call of the interpreter runs the frames since the last of these. */
	XP_PYTHON_RUN, /* `address` is in its frame on the C stack; 0 if that is not known */

	XP_PYTHON_COLLECTING, /* some thread is collecting garbage */

	/* The last item is one of these, unless there was no room for it. */
	XP_PYTHON_WHOLE,
	XP_PYTHON_TOO_DEEP,
	XP_PYTHON_BROKEN,
};

struct xp_python_item {
	uint16_t kind;
	uint16_t width; /* of a text's characters */
	int32_t value;
	uint64_t address;
	uint64_t fingerprint; /* tells a code object from any other that has had its address */
};

#endif
