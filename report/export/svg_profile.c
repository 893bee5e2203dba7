/* The flame graph of one profile: its figures and colours, which are those of the page. */
#include "report/export/formats.h"

#include <math.h>

#include "report/export/svg.h"
#include "report/views/figures.h"

#define NOTABLE_SHARE 0.01

struct picture {
	const struct xp_export_data *data;
	const struct xp_profile_event *measure;
	struct xp_flame flame;
	bool is_signed;
};

static struct xp_figure figure_of(const struct picture *picture, double value)
{
	return xp_figure_of(picture->measure, value);
}

static void describe_ratio(const struct picture *picture, const struct xp_sum *sum,
			   struct xp_estimate estimate, struct xp_svg_look *look)
{
	const struct xp_sum *shown = &XP_FLAME_FRAME(&picture->flame, 0)->total.sides[XP_NEW];
	double usual = xp_sum_weight(shown) / shown->below, excess = estimate.value - usual;

	g_string_append_printf(look->details, " · %s / %s", xp_text_number(xp_sum_weight(sum)).text,
			       xp_text_number(sum->below).text);
	/* A numerator without a denominator is beyond any ratio. */
	if (isnan(excess))
		look->lean = (xp_sum_weight(sum) > 0) - (xp_sum_weight(sum) < 0);
	else if (fabs(excess) > estimate.error)
		look->lean = excess / fmax(fabs(estimate.value), fabs(usual));
}

static void describe_signed(const struct picture *picture, const struct xp_sum *sum,
			    struct xp_estimate estimate, struct xp_svg_look *look)
{
	double gains = (sum->gross + estimate.value) / 2;

	if (estimate.like_zero && estimate.value != 0)
		g_string_append(look->details, " · cannot be told from zero");
	g_string_append_printf(look->details, " · gains %s, losses %s",
			       figure_of(picture, gains).text,
			       figure_of(picture, sum->gross - gains).text);
	look->lean = estimate.like_zero ? 0 : estimate.value / sum->gross;
	look->gains = sum->gross > 0 ? CLAMP(gains / sum->gross, 0, 1) : 0;
}

static void describe(const void *user, const struct xp_flame_sum *both, struct xp_svg_look *look)
{
	const struct picture *picture = user;
	const struct xp_grand_total *grand_total = &picture->measure->grand_total;
	const struct xp_sum *sum = &both->sides[XP_NEW];
	struct xp_estimate estimate = xp_estimate(grand_total, sum);
	double sign = picture->data->options.part == XP_PART_LOSSES ? -1 : 1;
	struct xp_figure share = xp_svg_percent(sign * xp_share(grand_total, sum), false), value;

	/* Fractions that cancel leave their rounding behind. */
	if (!grand_total->is_ratio && fabs(estimate.value) < sum->gross * 1e-13)
		estimate.value = 0;
	value = figure_of(picture, sign * estimate.value);
	g_snprintf(look->figure.text, sizeof(look->figure.text), "%s%s",
		   picture->is_signed && estimate.value > 0 ? "+" : "",
		   grand_total->is_metric ? value.text : share.text);
	g_string_append(look->details, look->figure.text);
	if (grand_total->is_metric && estimate.error > 0)
		g_string_append_printf(look->details, " ± %s",
				       figure_of(picture, estimate.error).text);
	if (grand_total->is_ratio)
		describe_ratio(picture, sum, estimate, look);
	else if (picture->is_signed)
		describe_signed(picture, sum, estimate, look);
	else
		g_string_append_printf(look->details, " · %s",
				       grand_total->is_metric ? share.text : value.text);
	if (grand_total->is_metric && !grand_total->is_ratio && both->waited > 0)
		g_string_append_printf(look->details, " · %s waiting",
				       figure_of(picture, both->waited).text);
	g_string_append_printf(look->details, " · %s sample%s", xp_text_count(sum->count).text,
			       xp_plural(sum->count));
}

/* A ratio is highest just where its frames are narrowest. */
static void note_undrawn_numerator(const struct xp_flame *flame)
{
	double all = 0, undrawn = 0, most = 0;
	const char *name = NULL;

	for (guint i = 0; i < flame->frames->len; i++) {
		const struct xp_flame_frame *frame = XP_FLAME_FRAME(flame, i);
		const struct xp_sum *own =
			&(frame->crowd ? &frame->total : &frame->self)->sides[XP_NEW];
		double above = own->gross - fabs(own->below);

		all += above;
		undrawn += frame->crowd ? above : 0;
		if (frame->crowd && above > most) {
			most = above;
			name = XP_FLAME_LABEL(flame, frame->label)->name;
		}
	}
	if (name && undrawn >= NOTABLE_SHARE * all)
		xp_texts_add(
			flame->notes,
			"%s of the numerator is in code that has too little of the denominator to be drawn, such as %s. It counts in its callers.",
			xp_text_percent(undrawn / all).text, name);
}

static const struct xp_profile_event *measure_of(const struct xp_export_data *data)
{
	static const struct xp_profile_event none;

	for (guint i = 0; i < data->selection->events->len; i++)
		if (!data->quantity_of[i])
			return xp_selection_measure(data->selection, i);
	return &none;
}

int xp_svg_write(struct xp_export_data *data, FILE *out, struct xp_error *err)
{
	static const struct xp_svg by_kind = { .widths = "A frame is as wide as its total.",
					       .bound_mark = "≥" };
	static const struct xp_svg by_sign = {
		.widths =
			"A frame is as wide as its gains plus its losses, and has the colour of their sum.",
		.leans = { "Positive", "Negative", "Like zero" },
		.is_signed = true,
		.bound_mark = "?",
	};
	static const struct xp_svg by_ratio = {
		.widths = "A frame is as wide as its denominator.",
		.leans = { "Above the whole", "Below", "Within its error" },
		.bound_mark = "?",
	};
	static struct picture picture;
	const struct xp_profile_event *measure = measure_of(data);
	bool is_ratio = measure->grand_total.is_ratio, is_whole = data->options.part == XP_PART_ALL;
	g_autofree char *title = g_strconcat("Flame graph of ", XP_QUANTITY(data, 0)->info.name,
					     NULL);
	g_autoptr(GPtrArray) facts = xp_export_facts(data);
	g_autofree uint32_t *all_events = g_new0(uint32_t, data->selection->events->len);
	struct xp_svg svg;

	if (data->selection->weighed.grand_total.is_ratio && !is_whole)
		return xp_refuse(err, -EINVAL, "%s is a ratio, and takes no --only",
				 data->selection->metric->name);
	picture = (struct picture){
		.data = data,
		.measure = measure,
		.flame = { .sides[XP_NEW] = { .selection = data->selection,
					      .measure_of = data->selection->metric ?
								    all_events :
								    data->quantity_of,
					      .scale = 1,
					      .part = data->options.part },
			   .threads = data->options.threads,
			   .notes = data->notes },
		.is_signed = measure->grand_total.has_losses && !is_ratio && is_whole,
	};
	xp_flame_gather(&picture.flame);
	xp_flame_lay_out(&picture.flame);
	if (is_ratio)
		note_undrawn_numerator(&picture.flame);
	svg = is_ratio ? by_ratio : picture.is_signed ? by_sign : by_kind;
	svg.flame = &picture.flame;
	svg.title = title;
	svg.facts = facts;
	svg.caveats = data->notes;
	svg.describe = describe;
	svg.user = &picture;
	xp_svg_draw(&svg, out);
	return 0;
}
