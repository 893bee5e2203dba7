/* The code that V8 has compiled, by its address. It is moved or freed only by a full collection. */
#ifndef XP_DAEMON_STACK_RUNTIME_V8_CODE_H
#define XP_DAEMON_STACK_RUNTIME_V8_CODE_H

#include "daemon/stack/runtime/v8/functions.h"

/* That some code or bytecode has been one function's, at its address, from one time to another. */
struct xp_v8_tenure {
	struct xp_v8_function *function; /* NULL for the code of a stub or a regular expression */
	uint64_t since_ns, until_ns;
	uint64_t closure; /* the last that was found to be that function's */
};

struct xp_v8_inlining {
	const struct xp_v8_function *function;
	struct xp_v8_position call;
};

struct xp_v8_code {
	uint64_t start;
	uint32_t size;
	bool is_baseline, is_regexp;
	uint64_t data;	/* points to its bytecode, or its data for deoptimization */
	uint64_t table; /* points to its positions, or its size for each bytecode */
	struct xp_v8_tenure tenure;
	uint8_t *bytes;	   /* its instructions, with half a mark's worth on both sides */
	GArray *positions; /* or NULL */
	GArray *inlinings; /* struct xp_v8_inlining. Each is within an earlier one, if any. */
};

enum {
	XP_V8_BARREN_PAGES = 64
};

struct xp_v8_codes {
	GPtrArray *sorted;
	struct {
		uint64_t page, until_ns;
	} barren[XP_V8_BARREN_PAGES];
};

void xp_v8_codes_init(struct xp_v8_codes *codes);
void xp_v8_codes_clear(struct xp_v8_codes *codes);

/* What was last read at an address, or NULL. It lasts until the next read. */
struct xp_v8_code *xp_v8_code_find(const struct xp_v8_codes *codes, uint64_t address);

/* Whether a long search has lately found no code there: it is WebAssembly's, or not V8's. */
bool xp_v8_code_is_absent(const struct xp_v8_codes *codes, uint64_t address, uint64_t time_ns);

/*
 * Within an inspection: what is there now, or NULL. Baseline code does not lead to its function, so
 * `shared` is a guess of that, which is checked.
 */
struct xp_v8_code *xp_v8_code_read(struct xp_v8_heap *heap, struct xp_v8_codes *codes,
				   uint64_t address, uint64_t shared);

/* Within an inspection. A collection changes the pointers that are among the instructions. */
void xp_v8_code_refresh(struct xp_v8_heap *heap, struct xp_v8_code *code);

/* What the reader gives for a pc within the code or at its end, while that is the code there. */
uint64_t xp_v8_code_mark(const struct xp_v8_code *code, uint64_t pc);

#endif
