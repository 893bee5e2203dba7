#include "commands/stat/calls.h"

#include <string.h>

/* A thread's outermost call of one function. */
struct call {
	bool open, has_sp;
	uint64_t sp, depth;

	/*
	 * Earlier entries at the same depth. If each ended in a tail call, more returns follow at
	 * once; if not, they were left by longjmp().
	 */
	uint64_t chained;
	uint64_t *start, *chain_start; /* readings */
};

/* A reading is a count for each event, and then the hits of each kind. */
struct xp_calls {
	struct xp_subject *const *subjects;
	guint functions, events;
	uint64_t *now;
	struct call call[];
};

struct xp_calls *xp_calls_new(struct xp_subject *const *subjects, guint functions, guint events)
{
	struct xp_calls *calls = g_malloc0(sizeof(*calls) + functions * sizeof(struct call));
	size_t words = events + XP_PROBE_KINDS;

	*calls = (struct xp_calls){ subjects, functions, events,
				    g_new0(uint64_t, (2 * functions + 1) * words) };
	for (size_t i = 0; i < functions; i++) {
		calls->call[i].start = calls->now + (2 * i + 1) * words;
		calls->call[i].chain_start = calls->now + (2 * i + 2) * words;
	}
	return calls;
}

void xp_calls_free(struct xp_calls *calls)
{
	g_free(calls->now);
	g_free(calls);
}

void xp_calls_advance(struct xp_calls *calls, const uint64_t *changes)
{
	for (guint i = 0; i < calls->events; i++)
		calls->now[i] += changes[i];
}

static void copy_reading(const struct xp_calls *calls, uint64_t *to, const uint64_t *from)
{
	memcpy(to, from, (calls->events + XP_PROBE_KINDS) * sizeof(*to));
}

static void credit(const struct xp_calls *calls, guint function, const uint64_t *from,
		   const uint64_t *to)
{
	struct xp_subject *subject = calls->subjects[function];

	for (guint i = 0; i < calls->events; i++)
		subject->counts[i].raw += to[i] - from[i];
	for (guint i = calls->events; i < calls->events + XP_PROBE_KINDS; i++)
		subject->calls.nested_hits[i - calls->events] += to[i] - from[i];
}

static void abandon(struct xp_calls *calls, guint function)
{
	struct call *call = &calls->call[function];

	calls->subjects[function]->calls.abandoned += call->open + call->chained;
	call->open = false;
	call->chained = call->depth = 0;
}

static void close_call(struct xp_calls *calls, guint function)
{
	struct call *call = &calls->call[function];

	credit(calls, function, call->start, calls->now);
	calls->subjects[function]->calls.measured++;
	call->open = false;
}

static void enter(struct xp_calls *calls, struct xp_hit hit)
{
	struct call *call = &calls->call[hit.function];

	calls->now[calls->events + hit.kind]++;
	if (call->open && (hit.has_sp ? hit.sp < call->sp : call->depth++ > 0))
		return;
	if (!call->open)
		abandon(calls, hit.function);
	else if (!call->chained++)
		copy_reading(calls, call->chain_start, call->start);
	call->open = true;
	call->has_sp = hit.has_sp;
	call->sp = hit.sp;
	call->depth = 1;
	copy_reading(calls, call->start, calls->now);
}

static void leave(struct xp_calls *calls, struct xp_hit hit)
{
	struct call *call = &calls->call[hit.function];

	if (call->open && (hit.has_sp ? hit.sp >= call->sp : !--call->depth)) {
		close_call(calls, hit.function);
	} else if (!call->open && call->chained) {
		credit(calls, hit.function, call->chain_start, call->start);
		call->chained = 0;
	}
	calls->now[calls->events + hit.kind]++;
}

void xp_calls_hit(struct xp_calls *calls, struct xp_hit hit)
{
	/* A frame that lies below the stack pointer is gone. */
	for (guint i = 0; hit.has_sp && i < calls->functions; i++) {
		const struct call *call = &calls->call[i];

		if (call->open && call->has_sp && call->sp < hit.sp &&
		    (i != hit.function || !hit.is_return))
			abandon(calls, i);
	}
	if (hit.is_return)
		leave(calls, hit);
	else
		enter(calls, hit);
}

void xp_calls_forget(struct xp_calls *calls)
{
	for (guint i = 0; i < calls->functions; i++) {
		calls->call[i].open = false;
		calls->call[i].chained = 0;
	}
}

void xp_calls_finish(struct xp_calls *calls)
{
	for (guint i = 0; i < calls->functions; i++) {
		/* One whose earlier calls never came back is taken to have gone the same way. */
		if (calls->call[i].open && !calls->call[i].chained) {
			close_call(calls, i);
			calls->subjects[i]->calls.unfinished++;
		}
		abandon(calls, i);
	}
}
