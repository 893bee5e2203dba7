#include "report/export/svg_diff.h"

#include <math.h>

#include "report/diff/header.h"
#include "report/diff/print.h"
#include "report/diff/tasks.h"
#include "report/export/svg.h"
#include "report/views/label.h"

/* A colour may not stand for a smaller part of its frame. */
#define LEAST_LEAN 0.01

enum {
	ROWS_NAMED = 5,
	NAME_WIDTH = 50,
};

struct picture {
	const struct xp_comparison *diff;
	const struct xp_measure *measure;
	bool is_ratio;
	struct xp_flame flame;
};

static struct xp_figure figure_of(const struct picture *picture, double value, bool sign)
{
	return xp_diff_figure(picture->diff, &picture->measure->total, value, sign);
}

static double value_of(const struct picture *picture, int side, const struct xp_sum *sum)
{
	double weight = xp_sum_weight(sum);

	if (picture->is_ratio)
		return sum->below != 0 ? weight / sum->below : NAN;
	/* Fractions that cancel leave their rounding behind. */
	return fabs(weight) < sum->gross * 1e-13 ? 0 : weight / picture->measure->divisor[side];
}

static uint32_t match_at(const struct xp_comparison *diff, int side, uint32_t place)
{
	return diff->code.of_function[side][XP_PLACE(diff->sides[side].selection, place)->function];
}

/* The noise of a function that has a verdict is shared among its stacks as a variance is. */
static void share_findings(struct picture *picture)
{
	const struct xp_comparison *diff = picture->diff;
	const GArray *stacks = picture->flame.stacks;
	guint count = diff->sides[XP_OLD].selection->functions->len +
		      diff->sides[XP_NEW].selection->functions->len;
	g_autofree const struct xp_change **changes = g_new0(const struct xp_change *, count);
	g_autofree double *widths = g_new0(double, count);

	for (guint i = 0; i < diff->rows->len; i++) {
		const struct xp_diff_row *row = XP_DIFF_ROW(diff, i);
		int side = xp_diff_row_side(row);

		if (!row->measure && row->change.verdict)
			changes[match_at(diff, side, row->lines[side]->place)] = &row->change;
	}
	for (guint i = 0; i < stacks->len; i++) {
		const struct xp_flame_stack *part = XP_AT(stacks, xp_flame_stack, i);

		widths[match_at(diff, part->side, part->stack->place)] += part->width;
	}
	for (guint i = 0; i < stacks->len; i++) {
		struct xp_flame_stack *part = XP_AT(stacks, xp_flame_stack, i);
		uint32_t match = match_at(diff, part->side, part->stack->place);
		const struct xp_change *change = changes[match];

		if (!change || widths[match] <= 0)
			continue;
		*(change->verdict > 0 ? &part->finding.grew : &part->finding.shrank) =
			picture->is_ratio ?
				change->verdict * part->width / 2 :
				(part->side == XP_OLD ? -1 : 1) *
					value_of(picture, part->side, &part->stack->sum);
		part->finding.variance = change->noise * change->noise * part->width *
					 (picture->is_ratio ? widths[match] : 1 / widths[match]);
	}
}

static double lean_of(const struct picture *picture, const struct xp_flame_sum *sum, double before,
		      double change)
{
	const struct xp_change *total = &picture->measure->total.change;
	const struct xp_flame_sum *whole = &picture->flame.whole;
	double width = xp_flame_width(sum), wider = fmax(sum->widths[XP_OLD], sum->widths[XP_NEW]);
	double plain = change / (picture->is_ratio ? fabs(before) : wider);
	double part = picture->is_ratio ? width / xp_flame_width(whole) : 1;
	double judged = fmax(sum->finding.grew, 0) + fmin(sum->finding.shrank, 0);
	double own = judged < 0 ? -change : change;
	double seen = picture->is_ratio ? own * width : fmin(own, fabs(judged));

	if (sum->stacks == whole->stacks)
		return total->verdict ? plain : 0;
	/* The total may change beyond noise while no function does. */
	if (total->verdict * change * part > total->noise)
		return plain;
	return seen > sqrt(sum->finding.variance) && fabs(judged) >= LEAST_LEAN * wider ?
		       judged / wider :
		       0;
}

static void describe(const void *user, const struct xp_flame_sum *sum, struct xp_svg_look *look)
{
	const struct picture *picture = user;
	double before = value_of(picture, XP_OLD, &sum->sides[XP_OLD]);
	double after = value_of(picture, XP_NEW, &sum->sides[XP_NEW]), change = after - before;

	/* Equal sides that were scaled apart differ by their rounding. */
	if (fabs(change) < fabs(after) * 1e-10)
		change = 0;
	look->figure = figure_of(picture, change, true);
	look->lean = isnan(change) ? 0 : lean_of(picture, sum, before, change);
	g_string_append(look->details, look->figure.text);
	if (isfinite(change / before))
		g_string_append_printf(look->details, " (%s)",
				       xp_svg_percent(change / fabs(before), true).text);
	g_string_append_printf(look->details, " · %s → %s · %s",
			       figure_of(picture, before, false).text,
			       figure_of(picture, after, false).text,
			       look->lean != 0 ? xp_change_verdict_name(look->lean > 0 ? 1 : -1) :
			       isnan(change)   ? "no verdict" :
						 "within noise");
	for (int side = 0; side < XP_SIDES; side++)
		if (xp_sum_is_empty(&sum->sides[!side]))
			g_string_append_printf(look->details, " · only on the %s side",
					       xp_side_name(side));
}

/* A function that changed may lie in many narrow frames, and an image has no tooltips. */
static void add_findings(const struct picture *picture, int verdict, GPtrArray *facts)
{
	const struct xp_comparison *diff = picture->diff;
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned count = 0;

	for (guint i = 0; i < diff->rows->len; i++) {
		const struct xp_diff_row *row = XP_DIFF_ROW(diff, i);
		int side = xp_diff_row_side(row);
		g_autofree char *name = NULL, *brief = NULL;

		if (row->measure || row->change.verdict != verdict || ++count > ROWS_NAMED)
			continue;
		name = xp_label(&diff->views[side], row->lines[side], XP_BY_SYMBOL);
		brief = xp_label_shorten(name, NAME_WIDTH);
		g_string_append_printf(names, "%s%s %s", count > 1 ? ", " : "", brief,
				       figure_of(picture, row->change.change, true).text);
	}
	if (count > ROWS_NAMED)
		g_string_append_printf(names, ", and %u more", count - ROWS_NAMED);
	xp_texts_add(facts, "Functions whose own code %s: %s.", xp_change_verdict_name(verdict),
		     count ? names->str : "none beyond noise");
}

static GPtrArray *facts_of(const struct picture *picture, const GPtrArray *filters)
{
	const struct xp_diff_row *total = &picture->measure->total;
	GPtrArray *facts = xp_diff_header_facts(picture->diff);

	xp_export_add_filters(facts, filters);
	xp_texts_add(facts, "In all: %s → %s, a change of %s, which is %s the noise of %s.",
		     figure_of(picture, total->values[XP_OLD], false).text,
		     figure_of(picture, total->values[XP_NEW], false).text,
		     figure_of(picture, total->change.change, true).text,
		     total->change.verdict ? "beyond" : "within",
		     figure_of(picture, total->change.noise, false).text);
	add_findings(picture, 1, facts);
	add_findings(picture, -1, facts);
	return facts;
}

void xp_svg_write_diff(const struct xp_comparison *diff, const GPtrArray *filters, FILE *out)
{
	static struct picture picture;
	const struct xp_measure *measure = XP_MEASURE(diff, 0);
	const struct xp_profile_event *event = measure->of[XP_NEW];
	g_autofree char *title = g_strconcat("Flame graph of the changes in ", event->info.name,
					     NULL);
	g_autoptr(GPtrArray) facts = NULL;
	uint32_t *commands[XP_SIDES];

	picture = (struct picture){ diff, measure, event->grand_total.is_ratio,
				    .flame.notes = xp_diff_header_caveats(diff) };
	if (diff->measures->len > 1)
		xp_texts_add(picture.flame.notes,
			     "Only %s is drawn; --event chooses another event.", event->info.name);
	xp_tasks_match(diff->sides, XP_KEY(XP_BY_COMMAND), commands);
	for (int side = 0; side < XP_SIDES; side++)
		picture.flame.sides[side] = (struct xp_flame_side){
			.selection = diff->sides[side].selection,
			.measure_of = diff->measure_of[side],
			.scale = 1 / measure->divisor[side],
			.function_match = diff->code.of_function[side],
			.command_match = commands[side],
		};
	xp_flame_gather(&picture.flame);
	share_findings(&picture);
	xp_flame_lay_out(&picture.flame);
	facts = facts_of(&picture, filters);
	xp_svg_draw(
		&(struct xp_svg){
			.flame = &picture.flame,
			.title = title,
			.facts = facts,
			.caveats = picture.flame.notes,
			.widths =
				picture.is_ratio ?
					"A frame is as wide as its old denominator plus its new one." :
					"A frame is as wide as its old weight plus its new one, so code that is gone shows too.",
			.leans = { "Grew", "Shrank", "Within noise" },
			.bound_mark = "?",
			.describe = describe,
			.user = &picture,
		},
		out);
}
