/* An event as OProfile describes one: with numbered unit masks, counters and a minimum count. */
#ifndef XP_COMPAT_EVENTS_EVENT_H
#define XP_COMPAT_EVENTS_EVENT_H

#include "compat/events/cpu.h"

/* The counters of an event that needs none. */
#define XP_OP_NO_COUNTER ((1U << XP_OP_MAX_EVENTS) - 1)

/* Its texts come from the CPU's table, and are interned. */
struct xp_op_mask {
	const char *name; /* NULL for a default that has none */
	const char *text;
	const char *code; /* of the event with this mask, in libevents' syntax */
	uint32_t number;
	uint64_t extra; /* the other bits that it sets, such as a threshold */
	uint64_t config, config1;
	bool shared; /* another mask, which counts something else, has its number */
};

struct xp_op_event {
	char *name, *text;
	char *code; /* in libevents' syntax */
	uint64_t number;
	uint32_t min_count;
	uint32_t counters;		       /* a bit for each that can count it */
	GPtrArray *masks;		       /* struct xp_op_mask */
	const struct xp_op_mask *default_mask; /* NULL if there are none */
	bool is_bitmask;		       /* any sum of the masks' numbers is valid */
	bool stands_in; /* for a name of cycles that this CPU lacks: Linux's cycles, or the clock */
	bool replaces_cycles; /* it is the clock, and has the clock's name */
};

void xp_op_event_free(struct xp_op_event *event);
typedef struct xp_op_event xp_op_event_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xp_op_event_t, xp_op_event_free)

/* Looks a name up; the event keeps that spelling. The kernel may yet refuse it. */
int xp_op_event_find(const struct xp_op_cpu *cpu, const char *name, struct xp_op_event **result,
		     struct xp_error *err);

/* What OProfile would call this CPU's cycles. */
const char *xp_op_event_cycles_name(const struct xp_op_cpu *cpu);

/* The events (struct xp_op_event) and masks that the CPU admits. */
int xp_op_event_list(const struct xp_op_cpu *cpu, GPtrArray **result, struct xp_error *err);

/* The code that has the one-bit masks of `number` together, or NULL. Free it with g_free(). */
char *xp_op_event_combine(const struct xp_op_cpu *cpu, const struct xp_op_event *event,
			  uint64_t number);

#endif
