#include "report/export/tracks.h"

#include <math.h>

/* The most that rounding may change a stack's weight by. */
#define TOLERANCE 0.001
#define MAX_SUM 0x1p62

static void track_clear(void *track)
{
	g_free(((struct xp_track *)track)->name);
}

/* The least power of ten that will do. Only a metric has fractions, and it is the one quantity. */
static double find_scale(const struct xp_extract *extract, double gross)
{
	double scale = 1;

	for (guint i = 0; extract->selection->metric && i < extract->stacks->len; i++) {
		double size = fabs(xp_extract_weight(extract, xp_extract_stack(extract, i)));

		while (fabs(round(size * scale) - size * scale) > TOLERANCE * size * scale &&
		       gross * scale * 10 < MAX_SUM)
			scale *= 10;
	}
	return scale;
}

static void add_track(GArray *all, struct xp_track track, enum xp_track_kind kind, char *name)
{
	track.kind = kind;
	track.name = name;
	g_array_append_val(all, track);
}

static void add_quantity(GArray *all, struct xp_extract *extract, uint32_t index)
{
	const struct xp_quantity *quantity = XP_QUANTITY(extract, index);
	double scale = find_scale(extract, quantity->gains + quantity->losses);
	struct xp_track track = { .is_time = xp_quantity_is_time(quantity) && scale == 1,
				  .quantity = index,
				  .scale = scale };
	g_autofree char *name = xp_extract_name(quantity->info.name);
	g_autofree char *times = scale == 1 ? g_strdup("") : g_strdup_printf("_x%.0f", scale);
	/* The first quantity's samples are what a reader that wants "samples" should get. */
	const char *prefix = index ? name : "";

	if (scale != 1)
		xp_extract_note(
			extract,
			"the format has only whole numbers, so the weights of %s are multiplied by %.0f",
			name, scale);
	add_track(all, track, XP_TRACK_WEIGHT, g_strconcat(name, times, NULL));
	if (quantity->losses > 0) {
		add_track(all, track, XP_TRACK_GAINS,
			  g_strconcat(prefix, index ? "_" : "", "gains", times, NULL));
		add_track(all, track, XP_TRACK_LOSSES,
			  g_strconcat(prefix, index ? "_" : "", "losses", times, NULL));
	}
	track.is_time = false;
	add_track(all, track, XP_TRACK_SAMPLES,
		  g_strconcat(prefix, index ? "_" : "", "samples", NULL));
}

GArray *xp_tracks_new(struct xp_extract *extract, struct xp_error *err)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct xp_track));

	g_array_set_clear_func(all, track_clear);
	for (guint i = 0; i < extract->quantities->len; i++) {
		const struct xp_quantity *quantity = XP_QUANTITY(extract, i);

		if (!(quantity->gains + quantity->losses < MAX_SUM)) {
			xp_refuse(
				err, -ERANGE,
				"the weights of %s do not fit in the format's 64 bits; divide them with --metric",
				quantity->info.name);
			return NULL;
		}
		add_quantity(all, extract, i);
	}
	return g_steal_pointer(&all);
}

static int64_t value_of(const struct xp_track *track, const struct xp_extract *extract,
			const struct xp_stack *stack)
{
	/* A double would drop the last digits of a large weight. */
	int64_t weight = track->scale == 1 && stack->sum.fraction == 0 ?
				 stack->sum.weight *
					 (extract->options.part == XP_PART_LOSSES ? -1 : 1) :
				 llround(xp_extract_weight(extract, stack) * track->scale);

	switch (track->kind) {
	case XP_TRACK_WEIGHT:
		return weight;
	case XP_TRACK_GAINS:
		return MAX(weight, 0);
	case XP_TRACK_LOSSES:
		return MAX(-weight, 0);
	default:
		return (int64_t)stack->sum.count;
	}
}

void xp_tracks_add(const GArray *tracks, const struct xp_extract *extract,
		   const struct xp_stack *stack, int64_t *values)
{
	for (guint i = 0; i < tracks->len; i++)
		if (XP_TRACK(tracks, i)->quantity == extract->quantity_of[stack->event])
			values[i] += value_of(XP_TRACK(tracks, i), extract, stack);
}
