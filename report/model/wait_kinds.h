/* What a thread was waiting for, as the names of its innermost functions tell. */
#ifndef XP_REPORT_MODEL_WAIT_KINDS_H
#define XP_REPORT_MODEL_WAIT_KINDS_H

#include "report/model/selection.h"

/* Of two that a stack has the functions of, the first holds. */
enum xp_wait_kind {
	XP_WAIT_OTHER,
	XP_WAIT_GIL,
	XP_WAIT_MONITOR,
	XP_WAIT_JAVA_LOCK,
	XP_WAIT_JAVA_SLEEP,
	XP_WAIT_JAVA_PARK,
	XP_WAIT_RWLOCK,
	XP_WAIT_MUTEX,
	XP_WAIT_ONCE,
	XP_WAIT_JOIN,
	XP_WAIT_CONDITION,
	XP_WAIT_PYTHON_LOCK,
	XP_WAIT_SEMAPHORE,
	XP_WAIT_EVENTS,
	XP_WAIT_BARRIER,
	XP_WAIT_FUTEX,
	XP_WAIT_SLEEP_OR_READ,
	XP_WAIT_KINDS
};

struct xp_wait_facts {
	const char *name; /* as in "table_lock (mutex)" */
	enum {
		XP_NEVER_IDLE,
		XP_IDLE_IF_THREAD_IS,
		XP_ALWAYS_IDLE,
	} idleness;
	/* Where each thread waits on a futex of its own, one name for them all; else NULL. */
	const char *common_lock;
	const char *pattern; /* for the start of a symbol */
};

extern const struct xp_wait_facts xp_wait_facts[XP_WAIT_KINDS];

/* Keeps what it has learnt of a selection's functions. Set `selection`, and zero the rest. */
typedef struct xp_wait_classer {
	const struct xp_selection *selection;
	GArray *functions;
} xp_wait_classer_t;

void xp_wait_classer_clear(struct xp_wait_classer *classer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(xp_wait_classer_t, xp_wait_classer_clear)

/* Of a stack that still has the frames that it was stored with. */
enum xp_wait_kind xp_wait_kind_of(struct xp_wait_classer *classer, const struct xp_stack *whole);

/* Whether such a stack is in a wait for its detail's futex. */
bool xp_wait_is_on_futex(struct xp_wait_classer *classer, const struct xp_stack *whole);

/*
 * Drops the leaves that only carry out a wait or a waking: those of the kernel, the C library and
 * the usual locks and queues. If there are no others, it drops the kernel's alone.
 */
void xp_wait_trim_to_code(struct xp_wait_classer *classer, struct xp_stack *stack);

#endif
