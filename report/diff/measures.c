#include "report/diff/measures.h"

#include <string.h>

static char *list_measures(const struct xp_selection *selection)
{
	GString *list = g_string_new(NULL);

	if (selection->metric)
		g_string_append(list, selection->metric->expression);
	for (guint i = 0; !selection->metric && i < selection->events->len; i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "",
				       XP_EVENT(selection, i)->info.name);
	return g_string_free(list, FALSE);
}

static bool are_alike(const char *a, const char *b, bool exactly)
{
	g_autofree char *plain_a = exactly ? NULL : xp_plain_events(a);
	g_autofree char *plain_b = exactly ? NULL : xp_plain_events(b);

	return exactly ? !strcmp(a, b) : !strcmp(plain_a, plain_b);
}

static void pair_events(struct xp_comparison *diff, bool exactly)
{
	const struct xp_selection *old = diff->sides[XP_OLD].selection;
	const struct xp_selection *new = diff->sides[XP_NEW].selection;
	uint32_t *of_old = diff->measure_of[XP_OLD], *of_new = diff->measure_of[XP_NEW];

	for (guint n = 0; n < new->events->len; n++)
		for (guint o = 0; o < old->events->len; o++) {
			struct xp_measure measure = { .of = { XP_EVENT(old, o),
							      XP_EVENT(new, n) } };

			if (!old->filter.event[o] || !new->filter.event[n] ||
			    of_old[o] != XP_NONE || of_new[n] != XP_NONE ||
			    !are_alike(measure.of[XP_OLD]->info.name, measure.of[XP_NEW]->info.name,
				       exactly))
				continue;
			of_old[o] = of_new[n] = diff->measures->len;
			g_array_append_val(diff->measures, measure);
		}
}

int xp_measures_pair(struct xp_comparison *diff, struct xp_error *err)
{
	const struct xp_selection *old = diff->sides[XP_OLD].selection,
				  *new = diff->sides[XP_NEW].selection;
	g_autofree char *old_list = list_measures(old), *new_list = list_measures(new);
	bool weighed = old->metric || new->metric;

	for (int side = 0; side < XP_SIDES; side++) {
		guint count = diff->sides[side].selection->events->len;

		diff->measure_of[side] = g_new(uint32_t, count);
		for (guint i = 0; i < count; i++)
			diff->measure_of[side][i] = weighed ? 0 : XP_NONE;
	}
	if (weighed && (!old->metric || !new->metric || !are_alike(old_list, new_list, false)))
		return xp_refuse(
			err, -EINVAL,
			"%s shows %s, and %s shows %s; choose what to compare with --event or --metric",
			old->profile->path, old_list, new->profile->path, new_list);
	if (weighed) {
		g_array_append_vals(diff->measures,
				    &(struct xp_measure){ .of = { &old->weighed, &new->weighed } },
				    1);
	} else {
		pair_events(diff, true);
		pair_events(diff, false);
	}
	if (!diff->measures->len)
		return xp_refuse(err, -EINVAL,
				 "there is no event to compare: %s has %s, and %s has %s",
				 old->profile->path, old_list, new->profile->path, new_list);
	return 0;
}
