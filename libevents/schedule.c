#include "libevents/schedule.h"

#include "libevents/word.h"

enum {
	FIRST_FIXED = 32, /* in a set of counters; the general ones come before */
	ALL_COUNTERS = 64
};

struct schedule {
	uint64_t *allowed;	  /* for each member, its counters */
	guint user[ALL_COUNTERS]; /* of each counter: a member's index + 1 */
};

bool xp_schedule_is_among(const struct xp_table *model, char *const *names,
			  const struct xp_event *event)
{
	for (; *names; names++) {
		const struct xp_named_event *named = xp_table_event(model->generic, *names);
		uint64_t code;

		if (named ? named->type == event->attr.type && named->config == event->attr.config :
			    event->attr.type == PERF_TYPE_RAW && xp_word_number(*names, &code) &&
				    code == event->attr.config)
			return true;
	}
	return false;
}

static uint64_t counters_for(const struct xp_table *model, const struct xp_event *event)
{
	const struct xp_named_event *named = xp_table_by_code(model, &event->attr);
	uint64_t counters = (UINT64_C(1) << MIN(model->counters, FIRST_FIXED)) - 1;

	if (named && (named->counters || named->fixed))
		counters &= named->counters;
	if (event->attr.precise_ip == 3 && !event->most_precise && model->ppp_counters)
		counters &= model->ppp_counters;
	for (guint i = 0; i < MIN(model->fixed->len, ALL_COUNTERS - FIRST_FIXED); i++)
		if (xp_schedule_is_among(model, model->fixed->pdata[i], event))
			counters |= UINT64_C(1) << (FIRST_FIXED + i);
	return counters;
}

/* Finds a counter for a member, and moves others where that frees one. */
static bool place(struct schedule *schedule, guint member, uint64_t *tried)
{
	for (int counter = ALL_COUNTERS; counter-- > 0;) {
		uint64_t bit = UINT64_C(1) << counter;

		if (!(schedule->allowed[member] & bit & ~*tried))
			continue;
		*tried |= bit;
		if (!schedule->user[counter] ||
		    place(schedule, schedule->user[counter] - 1, tried)) {
			schedule->user[counter] = member + 1;
			return true;
		}
	}
	return false;
}

/* Members with the same value share a register. */
static int check_registers(const struct xp_table *model, const struct xp_event *members,
			   guint count, const char *subject, struct xp_error *err)
{
	g_autofree const char **extras = g_new0(const char *, count);

	for (guint i = 0; i < count; i++) {
		const struct xp_named_event *named = xp_table_by_code(model, &members[i].attr);
		const struct xp_named_field *field = named && named->extra ?
							     xp_table_field(model, named->extra) :
							     NULL;
		unsigned used = 1;
		bool shares = false;

		for (guint k = 0; field && k < i; k++) {
			used += extras[k] == field->name;
			shares |= extras[k] == field->name &&
				  members[k].attr.config1 == members[i].attr.config1;
		}
		if (!field || shares)
			continue;
		extras[i] = field->name;
		if (used > field->registers)
			return xp_refuse(
				err, XP_GROUP_TOO_LARGE,
				"the group of %s needs %u values of %s at once, and %s has "
				"registers for %u; split it",
				members->name, used, field->name, subject, field->registers);
	}
	return 0;
}

static int refuse_member(const struct xp_event *members, guint index, uint64_t counters,
			 const char *subject, struct xp_error *err)
{
	g_autoptr(GString) which = g_string_new(NULL);

	if (!counters)
		return xp_refuse(
			err, XP_REFUSED,
			"the kernel refuses %s on %s: no counter that takes it is so precise; "
			":P takes the best that there is",
			members[index].name, subject);
	g_string_append(which, (uint32_t)counters ? "counters " : "its fixed counter");
	xp_field_write_bits((uint32_t)counters, which);
	return xp_refuse(
		err, XP_GROUP_TOO_LARGE,
		"the group of %s does not fit: on %s, %s runs only on %s, and the others "
		"leave no room there; split it, or leave out the braces so that the events "
		"take turns",
		members->name, subject, members[index].name, which->str);
}

int xp_schedule_check(const struct xp_table *model, const GArray *members, const char *subject,
		      struct xp_error *err)
{
	const struct xp_event *events = (const void *)members->data;
	g_autofree uint64_t *allowed = g_new(uint64_t, members->len);
	struct schedule schedule = { allowed, { 0 } };
	guint needed = members->len, unplaced = members->len;

	if (!model->counters)
		return 0;
	for (guint i = 0; i < members->len; i++) {
		allowed[i] = counters_for(model, &events[i]);
		if (!place(&schedule, i, &(uint64_t){ 0 }))
			unplaced = MIN(unplaced, i);
	}
	for (int counter = FIRST_FIXED; counter < ALL_COUNTERS; counter++)
		needed -= schedule.user[counter] != 0;
	if (needed > model->counters)
		return xp_refuse(
			err, XP_GROUP_TOO_LARGE,
			"the group of %s is too large: it needs %u general counters, and %s has %u; "
			"split it, or leave out the braces so that the events take turns",
			events->name, needed, subject, model->counters);
	if (unplaced < members->len)
		return refuse_member(events, unplaced, allowed[unplaced], subject, err);
	return check_registers(model, events, members->len, subject, err);
}
