/* The code objects that one process has described, by fingerprint. */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_CODES_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_CODES_H

#include "daemon/stack/runtime/python/protocol.h"
#include "daemon/stack/runtime/vm.h"
#include "libbase/cursor.h"
#include "libbase/interner.h"

struct xp_python_code {
	uint32_t function; /* 0 if it was freed before it could be described */
	uint32_t first_line;
	uint32_t first_span, end_span;
	bool is_hidden; /* the interpreter's own, which no traceback shows either */
};

struct xp_python_codes {
	struct xp_interner numbers;
	GArray *codes, *spans;
};

void xp_python_codes_init(struct xp_python_codes *codes);
void xp_python_codes_clear(struct xp_python_codes *codes);
size_t xp_python_codes_bytes(const struct xp_python_codes *codes);

/* NULL if it is not known. It lasts until the next is added. */
const struct xp_python_code *xp_python_codes_find(const struct xp_python_codes *codes,
						  uint64_t fingerprint);

void xp_python_codes_add_freed(struct xp_python_codes *codes, uint64_t fingerprint);

/* Learns from the descriptions at the cursor, and returns the item after them; NULL at the end. */
const struct xp_python_item *xp_python_codes_next(struct xp_python_codes *codes,
						  const struct xp_vm *vm,
						  struct xp_cursor *reading);

/* 0 if that instruction has none. */
uint32_t xp_python_code_line(const struct xp_python_codes *codes, const struct xp_python_code *code,
			     int32_t offset);

#endif
