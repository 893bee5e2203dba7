/*
 * Weight is sorted into bins, by where it lies and by how well it is known. A row can only have
 * been in another bin of its binary, or in one that may be of any binary; and only as far as that
 * bin holds more on this side than on the other. What both sides lack alike hides no change.
 */
#include "report/diff/unattributed.h"

#include <math.h>
#include <string.h>

#include "report/model/prefetch.h"

enum knowledge {
	NAMED,
	NO_INLINES,
	NO_LINES,
	BY_ADDRESS,
	UNNAMED,
	LOST,
	UNSAMPLED,
};

/* Beside the numbers of paired binaries. */
#define ANYWHERE UINT32_MAX
#define IN_KERNEL (UINT32_MAX - 1)
#define IN_GENERATED (UINT32_MAX - 2)
#define IN_UNPAIRED (UINT32_MAX - 3)

struct bin {
	uint32_t measure, where;
	enum knowledge knowledge;
	struct xp_margin held[XP_SIDES]; /* divided as the rows' values are */
	struct xp_margin elsewhere[XP_SIDES];
};

struct xp_unattributed {
	const struct xp_comparison *comparison;
	uint32_t *const *of_context;
	struct xp_interner bin_keys, group_keys;
	GArray *bins;
	uint32_t *last_bin[XP_SIDES]; /* plus 1, by place */
	GArray *incomplete;	      /* struct xp_margin, by group */
};

static struct bin bin_of_code(const struct xp_comparison *diff, int side, uint32_t index)
{
	const struct xp_selection *selection = diff->sides[side].selection;
	const struct xp_place *place = XP_PLACE(selection, index);
	const struct xp_profile_image *image = XP_IMAGE(selection, place->image);
	const struct xp_function *function = XP_FUNCTION(selection, place->function);
	uint32_t pair = diff->code.of_image[side][place->image];
	unsigned keys = diff->options.keys;
	struct bin bin = { .where = xp_image_is_kernel(image)		   ? IN_KERNEL :
				    image->info.kind == XP_IMAGE_ANONYMOUS ? IN_GENERATED :
				    pair == XP_NONE			   ? IN_UNPAIRED :
									     pair };

	if (image->info.kind == XP_IMAGE_UNMAPPED && function->unresolved)
		return (struct bin){ .where = ANYWHERE, .knowledge = UNNAMED };
	if ((keys & XP_KEY(XP_BY_SYMBOL)) && function->unresolved)
		bin.knowledge = function->start ? BY_ADDRESS : UNNAMED;
	else if ((keys & XP_SOURCE_KEYS) && !place->source.file)
		bin.knowledge = NO_LINES;
	else if (selection->inlines && image->no_lines)
		bin.knowledge = NO_INLINES;
	return bin;
}

/* `unseen` is as in struct xp_line. */
static struct bin *bin_at(struct xp_unattributed *u, int side, uint32_t measure, uint32_t place,
			  const char *unseen)
{
	struct bin bin = { 0 };
	uint32_t index;

	if (unseen)
		bin = (struct bin){ .where = ANYWHERE,
				    .knowledge = strcmp(unseen, XP_LOST_NAME) ? UNSAMPLED : LOST };
	else if (u->comparison->options.keys & XP_FRAME_KEYS)
		bin = bin_of_code(u->comparison, side, place);
	bin.measure = measure;
	index = xp_intern(&u->bin_keys, (uint64_t)measure << 32 | bin.where, bin.knowledge);
	if (index == u->bins->len)
		g_array_append_val(u->bins, bin);
	return XP_AT(u->bins, bin, index);
}

/* The incomplete stacks of one side that agree with a row in all but its frame. */
static struct xp_margin *incomplete_at(struct xp_unattributed *u, int side, uint32_t measure,
				       uint32_t task, uint32_t cpu)
{
	bool by_cpu = u->comparison->options.keys & XP_KEY(XP_BY_CPU);
	uint32_t index = xp_intern(&u->group_keys, (uint64_t)task << 32 | (by_cpu ? cpu : 0),
				   (uint64_t)measure * XP_SIDES + side);

	return XP_AT(g_array_set_size(u->incomplete, u->group_keys.count), xp_margin, index);
}

/* Where kernel mode was denied, a clock has it as unsampled; other events are not even counted. */
static bool is_uncounted_on(const struct xp_measure *measure, int side,
			    const struct xp_profile_image *leaf)
{
	const struct xp_event_info *event = &measure->of[side]->info;

	return !xp_event_is_time(event) && (event->flags & XP_EVENT_NO_KERNEL) &&
	       xp_image_is_kernel(leaf);
}

/* As bin_at(). Each place keeps its last answer, which is for one measure. */
static inline struct bin *bin_of_place(struct xp_unattributed *u, int side, uint32_t measure,
				       uint32_t place, const char *unseen)
{
	uint32_t *known = &u->last_bin[side][place];

	if (unseen)
		return bin_at(u, side, measure, place, unseen);
	if (!*known || XP_AT(u->bins, bin, *known - 1)->measure != measure) {
		const struct bin *bin = bin_at(u, side, measure, place, NULL);

		*known = (uint32_t)(bin - XP_AT(u->bins, bin, 0)) + 1;
	}
	return XP_AT(u->bins, bin, *known - 1);
}

static void add_callers(struct xp_unattributed *u, int side, uint32_t measure,
			const struct xp_stack *stack, struct xp_margin weight)
{
	const struct xp_node *nodes = XP_NODE(u->comparison->sides[side].selection, 0);

	for (uint32_t node = stack->caller; node; node = nodes[node].parent) {
		struct xp_margin *held =
			&bin_of_place(u, side, measure, nodes[node].location, NULL)->held[side];

		held->gains += weight.gains;
		held->losses += weight.losses;
		held->below += weight.below;
	}
}

static void add_stack(struct xp_unattributed *u, int side, const struct xp_stack *stack)
{
	const struct xp_comparison *diff = u->comparison;
	const struct xp_selection *selection = diff->sides[side].selection;
	uint32_t measure = diff->measure_of[side][stack->event];
	const char *unseen = xp_stack_unseen_name(selection->profile, stack);
	struct xp_margin weight = { 0 };
	double scale;

	if (measure == XP_NONE || !diff->sides[side].selection->filter.context[stack->context])
		return;
	scale = 1 / XP_MEASURE(diff, measure)->divisor[side];
	xp_margin_add_sum(&weight, &stack->sum, scale);
	xp_margin_add(&bin_of_place(u, side, measure, stack->place, unseen)->held[side], &weight,
		      1);
	if (is_uncounted_on(XP_MEASURE(diff, measure), !side, XP_IMAGE_AT(selection, stack->place)))
		xp_margin_add_sum(&bin_at(u, side, measure, 0, XP_LOST_NAME)->held[!side],
				  &stack->sum, scale);
	if (!diff->options.inclusive || !(diff->options.keys & XP_FRAME_KEYS))
		return;
	add_callers(u, side, measure, stack, weight);
	if (xp_stack_is_incomplete(stack))
		xp_margin_add_sum(incomplete_at(u, side, measure,
						u->of_context[side][stack->context], stack->cpu),
				  &stack->sum, 1);
}

/* Loss strikes by chance, so the two sides need not have lost the same. */
static struct xp_margin surplus_of(const struct bin *bin, int side, double displaced)
{
	struct xp_margin surplus = bin->held[side], other = bin->held[!side];

	if (bin->knowledge == UNSAMPLED)
		other.gains = fmax(other.gains - displaced, 0);
	if (bin->knowledge != LOST)
		xp_margin_add(&surplus, &other, -1);
	return surplus;
}

/* `displaced` has, for each measure, what marked rows have more of on this side. */
static void settle_side(struct xp_unattributed *u, int side, const double *displaced)
{
	for (guint i = 0; i < u->bins->len; i++) {
		struct bin *bin = XP_AT(u->bins, bin, i);

		bin->elsewhere[side] = (struct xp_margin){ 0 };
		for (guint k = 0; k < u->bins->len; k++) {
			const struct bin *other = XP_AT(u->bins, bin, k);
			struct xp_margin surplus;

			if (k == i || other->measure != bin->measure ||
			    (other->where != bin->where && other->where != ANYWHERE &&
			     bin->where != ANYWHERE))
				continue;
			surplus = surplus_of(other, side, displaced[bin->measure]);
			xp_margin_add(&bin->elsewhere[side], &surplus, 1);
		}
	}
}

bool xp_unattributed_allow_for_verdicts(struct xp_unattributed *u)
{
	const struct xp_comparison *diff = u->comparison;
	bool unsampled = false;

	for (guint i = 0; i < u->bins->len; i++)
		unsampled |= XP_AT(u->bins, bin, i)->knowledge == UNSAMPLED;
	for (int side = 0; side < XP_SIDES; side++) {
		g_autofree double *displaced = g_new0(double, diff->measures->len);

		for (guint i = 0; i < diff->rows->len; i++) {
			const struct xp_diff_row *row = XP_DIFF_ROW(diff, i);

			if (row->change.verdict == (side == XP_OLD ? -1 : 1))
				displaced[row->measure] += fabs(row->change.change);
		}
		settle_side(u, side, displaced);
	}
	return unsampled;
}

struct xp_unattributed *xp_unattributed_new(const struct xp_comparison *diff,
					    uint32_t *const *of_context)
{
	struct xp_unattributed *u = g_new(struct xp_unattributed, 1);

	*u = (struct xp_unattributed){
		diff, of_context, .bins = g_array_new(FALSE, FALSE, sizeof(struct bin)),
		.incomplete = g_array_new(FALSE, TRUE, sizeof(struct xp_margin))
	};
	for (int side = 0; side < XP_SIDES; side++)
		u->last_bin[side] = g_new0(uint32_t, diff->sides[side].selection->places->len);
	/* The row of an event or a host has all of its weight, seen or not. */
	if (!(diff->options.keys & ~(XP_KEY(XP_BY_EVENT) | XP_KEY(XP_BY_HOST))))
		return u;
	for (int side = 0; side < XP_SIDES; side++) {
		const struct xp_selection *selection = diff->sides[side].selection;

		for (guint i = 0; i < selection->stacks->len; i++) {
			if (diff->options.inclusive)
				xp_prefetch_stacks(selection, i);
			add_stack(u, side, XP_STACK(selection, i));
		}
	}
	xp_unattributed_allow_for_verdicts(u);
	return u;
}

void xp_unattributed_free(struct xp_unattributed *u)
{
	for (int side = 0; side < XP_SIDES; side++)
		g_free(u->last_bin[side]);
	xp_interner_clear(&u->bin_keys);
	xp_interner_clear(&u->group_keys);
	g_array_unref(u->bins);
	g_array_unref(u->incomplete);
	g_free(u);
}

struct xp_margin xp_unattributed_of_row(struct xp_unattributed *u, const struct xp_diff_row *row,
					int side)
{
	/* The question is where this side may have what the other shows. */
	int shown = row->lines[!side] ? !side : side;
	const struct xp_line *line = row->lines[shown];
	struct xp_margin margin = { 0 };

	if (!line->unseen)
		margin = *incomplete_at(u, side, row->measure, u->of_context[shown][line->context],
					line->cpu);
	xp_margin_add(&margin, &row->incomplete[side], -1);
	xp_margin_add(
		&margin,
		&bin_of_place(u, shown, row->measure, line->place, line->unseen)->elsewhere[side],
		XP_MEASURE(u->comparison, row->measure)->divisor[side]);
	return margin;
}
