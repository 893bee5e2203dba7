#include "commands/stat/count_set.h"

#include <string.h>

void xp_count_set_init(struct xp_count_set *set, guint events)
{
	*set = (struct xp_count_set){ .events = events,
				      .subjects = g_ptr_array_new_with_free_func(g_free) };
}

void xp_count_set_clear(struct xp_count_set *set)
{
	g_clear_pointer(&set->subjects, g_ptr_array_unref);
}

static size_t subject_size(const struct xp_count_set *set)
{
	return sizeof(struct xp_subject) + set->events * sizeof(struct xp_count);
}

struct xp_subject *xp_count_set_add(struct xp_count_set *set, int cpu, int function)
{
	struct xp_subject *subject = g_malloc0(subject_size(set));

	subject->cpu = cpu;
	subject->function = function;
	g_ptr_array_add(set->subjects, subject);
	return subject;
}

static void subtract(struct xp_subject *subject, const struct xp_subject *base, guint events)
{
	subject->calls.calls -= base->calls.calls;
	subject->calls.measured -= base->calls.measured;
	subject->calls.unfinished -= base->calls.unfinished;
	subject->calls.abandoned -= base->calls.abandoned;
	for (int kind = 0; kind < XP_PROBE_KINDS; kind++)
		subject->calls.nested_hits[kind] -= base->calls.nested_hits[kind];
	for (guint i = 0; i < events; i++) {
		subject->counts[i].raw -= base->counts[i].raw;
		subject->counts[i].due_ns -= base->counts[i].due_ns;
		subject->counts[i].running_ns -= base->counts[i].running_ns;
	}
}

void xp_count_set_change(const struct xp_count_set *now, struct xp_count_set *base,
			 struct xp_count_set *change)
{
	xp_count_set_init(change, now->events);
	change->elapsed_ns = now->elapsed_ns - base->elapsed_ns;
	base->elapsed_ns = now->elapsed_ns;
	for (guint i = 0; i < now->subjects->len; i++) {
		struct xp_subject *subject = xp_count_set_add(change, -1, -1);

		if (i == base->subjects->len)
			xp_count_set_add(base, -1, -1);
		memcpy(subject, now->subjects->pdata[i], subject_size(now));
		subtract(subject, base->subjects->pdata[i], now->events);
		memcpy(base->subjects->pdata[i], now->subjects->pdata[i], subject_size(now));
	}
}
