/* Which code a JIT compiler had at an address, at a given time, or a child has inherited. */
#ifndef XP_REPORT_LOAD_JIT_HISTORY_H
#define XP_REPORT_LOAD_JIT_HISTORY_H

#include "libbase/window.h"
#include "libsession/format.h"

struct xp_jit_history;

enum xp_jit_verdict {
	XP_JIT_NAMED,
	XP_JIT_NAMED_LATE, /* but announced well after that time, or perhaps by another process */
	XP_JIT_UNNAMED,
	XP_JIT_REUSED, /* it could be either of two */
	XP_JIT_UNREAD,
	XP_JIT_UNDATED, /* it may have come after the fork of the process */
};

struct xp_jit_answer {
	enum xp_jit_verdict verdict;
	const struct xp_jit_info *code; /* if it is named; valid until the next addition */
	struct xp_window holds;		/* for any time within this */
	bool dump_failed;		/* the process's jitdump cannot be read up to that time */
};

static inline bool xp_jit_is_named(const struct xp_jit_answer *answer)
{
	return answer->verdict <= XP_JIT_NAMED_LATE;
}

/* Tells an announcement from the others of its load. */
static inline uint64_t xp_jit_number(const struct xp_jit_info *code)
{
	return code->order << 1 | !!(code->flags & XP_JIT_FROM_DUMP);
}

struct xp_jit_history *xp_jit_history_new(void);
void xp_jit_history_free(struct xp_jit_history *history);

/* Borrows its strings, of which equal ones must have one address. A repeated one does no harm. */
void xp_jit_history_add(struct xp_jit_history *history, const struct xp_jit_info *stored);

/* Changes with each addition, which may change any answer. */
uint32_t xp_jit_history_version(const struct xp_jit_history *history);

struct xp_jit_answer xp_jit_history_ask(struct xp_jit_history *history, const char *load,
					uint64_t address, struct xp_window time);

#endif
