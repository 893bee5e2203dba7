#include "report/export/flame.h"

#include <math.h>
#include <string.h>

#include "libbase/text.h"
#include "report/model/compare.h"
#include "report/model/spelling.h"

#define LEFT_OUT "[more frames]"
/* Of the whole, for a frame of its own: a pixel and a half. */
#define LEAST_SHARE (1.0 / 800)

enum {
	/* A stack keeps so many frames at each end. */
	OUTER_FRAMES = 100,
	INNER_FRAMES = 30,
	MOST_DEPTH = OUTER_FRAMES + 1 + INNER_FRAMES,
	LONGEST_CYCLE = 8,
	MOST_FRAMES = 3000,
};

enum key {
	KEY_FUNCTION,
	KEY_COMMAND,
	KEY_TEXT,
};

struct gathering {
	struct xp_flame *flame;
	struct xp_interner keys; /* of the labels */
	bool has_callers, folds;
	uint64_t cut; /* samples whose stacks lost their middle */
	GArray *places, *path;

	const struct xp_flame_side *side;
	uint32_t *label_of; /* by function; 0 until it has one */
};

/* The stacks from `first` to before `end` have one label at some depth, and the same above. */
struct range {
	guint first, end;
	uint32_t label;
	double width;
};

struct layout {
	struct xp_flame *flame;
	double least;	      /* the width that a frame needs */
	double least_per_row; /* the same, times its depth */
};

/* The new side comes last, and so gives the names. */
static uint32_t add_label(struct gathering *job, enum key key, uint64_t number, const char *name,
			  struct xp_flame_label label)
{
	GArray *labels = job->flame->labels;
	uint32_t index = xp_intern(&job->keys, number, key);

	g_array_set_size(labels, job->keys.count);
	label.name = XP_AT(labels, xp_flame_label, index)->name;
	if (g_strcmp0(label.name, name)) {
		g_free(label.name);
		label.name = g_strdup(name);
	}
	*XP_AT(labels, xp_flame_label, index) = label;
	return index;
}

static void push(struct gathering *job, uint32_t label)
{
	g_array_append_val(job->path, label);
}

static void push_group(struct gathering *job, const char *name, enum xp_code_kind kind)
{
	push(job, add_label(job, KEY_TEXT, g_quark_from_string(name), name,
			    (struct xp_flame_label){ .kind = kind }));
}

/* As on the page, the command comes first. Without callers, a binary holds its functions. */
static void push_roots(struct gathering *job, const struct xp_stack *stack)
{
	const struct xp_flame_side *side = job->side;
	const struct xp_context_info *context = XP_CONTEXT(side->selection, stack->context);

	push(job, add_label(job, KEY_COMMAND,
			    side->command_match ? side->command_match[stack->context] :
						  (uintptr_t)context->command,
			    context->command, (struct xp_flame_label){ .kind = XP_CODE_GROUP }));
	if (job->flame->threads) {
		g_autofree char *name = g_strdup_printf("%s (thread %d)", context->thread_name,
							(int32_t)context->tid);

		push_group(job, name, XP_CODE_GROUP);
	}
	if (!job->has_callers)
		push_group(job, XP_IMAGE_AT(side->selection, stack->place)->info.path,
			   XP_CODE_GROUP);
	else if (xp_stack_is_truncated(stack))
		push_group(job, XP_TRUNCATED, XP_CODE_UNKNOWN);
}

static uint32_t label_at(struct gathering *job, uint32_t place)
{
	const struct xp_flame_side *side = job->side;
	uint32_t index = XP_PLACE(side->selection, place)->function;
	const struct xp_function *function = XP_FUNCTION(side->selection, index);

	if (!job->label_of[index])
		job->label_of[index] =
			add_label(job, KEY_FUNCTION,
				  side->function_match ? side->function_match[index] : index,
				  xp_function_name(function),
				  (struct xp_flame_label){
					  .kind = xp_code_kind(side->selection, function),
					  .function = function,
					  .image = XP_IMAGE(side->selection, function->image) });
	return job->label_of[index];
}

/* Drops the last few labels if they repeat those before them. */
static void fold_recursion(GArray *path)
{
	const uint32_t *end = &g_array_index(path, uint32_t, path->len);

	for (ptrdiff_t count = 1; count <= LONGEST_CYCLE && 2 * count <= path->len; count++)
		if (end[-1] == end[-1 - count] &&
		    !memcmp(end - count, end - 2 * count, count * sizeof(*end))) {
			g_array_set_size(path, path->len - count);
			return;
		}
}

/* False if none of the frames that are drawn passes the filter. */
static bool push_frames(struct gathering *job, const struct xp_stack *stack)
{
	const struct xp_selection *selection = job->side->selection;
	const uint32_t *places;
	bool passes = false;
	guint count = 1;

	xp_stack_frames(selection->nodes, stack, job->places);
	places = (const uint32_t *)job->places->data;
	/* Against a side without stacks, a frame keeps only those that it was inlined into. */
	while (count < job->places->len &&
	       (job->has_callers || XP_FUNCTION_AT(selection, places[count - 1])->inlined))
		count++;
	while (count--) {
		passes |= xp_selection_keeps_frame(selection, places[count]);
		push(job, label_at(job, places[count]));
		if (job->folds)
			fold_recursion(job->path);
	}
	return passes;
}

static void cut_middle(struct gathering *job)
{
	GArray *path = job->path;

	push_group(job, LEFT_OUT, XP_CODE_GROUP);
	g_array_index(path, uint32_t, OUTER_FRAMES) = g_array_index(path, uint32_t, path->len - 1);
	g_array_set_size(path, path->len - 1);
	g_array_remove_range(path, OUTER_FRAMES + 1, path->len - MOST_DEPTH);
}

static void add_finding(struct xp_flame_finding *sum, struct xp_flame_finding part)
{
	sum->grew += part.grew;
	sum->shrank += part.shrank;
	sum->variance += part.variance;
}

static void add_stack(struct xp_flame_sum *sum, const struct xp_flame *flame,
		      const struct xp_flame_stack *part)
{
	const struct xp_selection *selection = flame->sides[part->side].selection;
	const struct xp_stack *stack = part->stack;

	xp_sum_add(&sum->sides[part->side], &stack->sum);
	sum->widths[part->side] += part->width;
	if (xp_export_is_wait(selection, stack))
		sum->waited += part->width;
	if (selection->filter.context[stack->context] &&
	    (xp_stack_is_incomplete(stack) || stack->unseen))
		sum->incomplete += part->width;
	add_finding(&sum->finding, part->finding);
	sum->stacks++;
}

static void add_sum(struct xp_flame_sum *sum, const struct xp_flame_sum *part)
{
	for (int side = 0; side < XP_SIDES; side++) {
		xp_sum_add(&sum->sides[side], &part->sides[side]);
		sum->widths[side] += part->widths[side];
	}
	sum->waited += part->waited;
	sum->incomplete += part->incomplete;
	add_finding(&sum->finding, part->finding);
	sum->stacks += part->stacks;
}

static void gather_stack(struct gathering *job, int side, const struct xp_stack *stack)
{
	struct xp_flame *flame = job->flame;
	const struct xp_selection *selection = job->side->selection;
	double width = selection->weighed.grand_total.is_ratio ? fabs(stack->sum.below) :
								 stack->sum.gross;
	struct xp_flame_stack added = { stack, side, width * job->side->scale,
					.first = flame->paths->len };

	add_stack(&flame->whole, flame, &added);
	if (!xp_export_keeps(selection, job->side->part, stack))
		return;
	g_array_set_size(job->path, 0);
	if (stack->unseen) {
		push_group(job, xp_stack_unseen_name(selection->profile, stack), XP_CODE_UNKNOWN);
	} else {
		push_roots(job, stack);
		if (!push_frames(job, stack))
			return;
	}
	if (job->path->len > MOST_DEPTH) {
		cut_middle(job);
		job->cut += stack->sum.count;
	}
	added.length = job->path->len;
	g_array_append_vals(flame->paths, job->path->data, job->path->len);
	g_array_append_val(flame->stacks, added);
}

static uint32_t most_callers(const struct xp_flame_side *side)
{
	const struct xp_selection *selection = side->selection;
	g_autofree uint32_t *depths = g_new0(uint32_t, selection->nodes->len);
	uint32_t most = 0;

	for (guint i = 1; i < selection->nodes->len; i++)
		depths[i] = depths[XP_NODE(selection, i)->parent] + 1;
	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);

		if (depths[stack->caller] > most && !side->measure_of[stack->event] &&
		    xp_export_keeps(selection, side->part, stack))
			most = depths[stack->caller];
	}
	return most;
}

static void gather_side(struct gathering *job, int side)
{
	const struct xp_selection *selection = job->flame->sides[side].selection;
	g_autofree uint32_t *label_of = g_new0(uint32_t, selection->functions->len);

	job->side = &job->flame->sides[side];
	job->label_of = label_of;
	for (guint i = 0; i < selection->stacks->len; i++)
		if (!job->side->measure_of[XP_STACK(selection, i)->event])
			gather_stack(job, side, XP_STACK(selection, i));
	if (!job->has_callers && selection->has_callers)
		xp_texts_add(
			job->flame->notes,
			"The %s side has no stacks, so the graph leaves out those of the %s side too.",
			xp_side_name(!side), xp_side_name(side));
}

void xp_flame_gather(struct xp_flame *flame)
{
	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct gathering job = { flame, .has_callers = true, .places = places, .path = path };
	const struct xp_flame_label root = { .kind = XP_CODE_GROUP };
	int first = flame->sides[XP_OLD].selection ? XP_OLD : XP_NEW;
	uint32_t most = 0;

	flame->labels = g_array_new(FALSE, TRUE, sizeof(struct xp_flame_label));
	flame->stacks = g_array_new(FALSE, FALSE, sizeof(struct xp_flame_stack));
	flame->paths = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	add_label(&job, KEY_TEXT, 0, "All", root);
	for (int side = first; side < XP_SIDES; side++) {
		const struct xp_selection *selection = flame->sides[side].selection;

		job.has_callers &= selection->has_callers || !xp_selection_samples(selection);
		most = MAX(most, most_callers(&flame->sides[side]));
	}
	job.folds = job.has_callers && most >= OUTER_FRAMES;
	for (int side = first; side < XP_SIDES; side++)
		gather_side(&job, side);
	if (flame->stacks->len < flame->whole.stacks)
		add_label(&job, KEY_TEXT, 0, "Filtered", root);
	if (job.folds)
		xp_texts_add(
			flame->notes,
			"Stacks are up to %s frames deep, so any recursion is drawn only once.",
			xp_text_count(most + 1).text);
	if (job.cut)
		xp_texts_add(flame->notes,
			     "In %s sample%s, " LEFT_OUT
			     " stands for all but the first %d rows and the last %d.",
			     xp_text_count(job.cut).text, xp_plural(job.cut), OUTER_FRAMES,
			     INNER_FRAMES);
	xp_interner_clear(&job.keys);
}

static const uint32_t *path_of(const struct xp_flame *flame, const struct xp_flame_stack *stack)
{
	return &g_array_index(flame->paths, uint32_t, stack->first);
}

/* A stack comes before those that it is the start of. */
static int by_path(const void *left, const void *right, void *flame)
{
	const struct xp_flame_stack *a = left, *b = right;
	const uint32_t *ours = path_of(flame, a), *theirs = path_of(flame, b);

	for (uint32_t i = 0; i < MIN(a->length, b->length); i++)
		if (ours[i] != theirs[i])
			return XP_ORDER(ours[i], theirs[i]);
	return XP_ORDER(a->length, b->length);
}

static int widest_first(const void *left, const void *right, void *user)
{
	const struct xp_flame *flame = user;
	const struct range *a = left, *b = right;

	return a->width != b->width ? XP_ORDER(b->width, a->width) :
				      strcmp(XP_FLAME_LABEL(flame, a->label)->name,
					     XP_FLAME_LABEL(flame, b->label)->name);
}

static const struct xp_flame_stack *stack_at(const struct xp_flame *flame, guint index)
{
	return XP_AT(flame->stacks, xp_flame_stack, index);
}

/* Of stacks that all have more than `depth` labels. */
static GArray *split(struct xp_flame *flame, guint first, guint end, uint32_t depth)
{
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct range));

	while (first < end) {
		struct range range = { first, first, path_of(flame, stack_at(flame, first))[depth],
				       0 };

		for (; range.end < end &&
		       path_of(flame, stack_at(flame, range.end))[depth] == range.label;
		     range.end++)
			range.width += stack_at(flame, range.end)->width;
		g_array_append_val(ranges, range);
		first = range.end;
	}
	g_array_sort_with_data(ranges, widest_first, flame);
	return ranges;
}

/* Adds the frame of a range and those below it, and returns its index. */
static guint place(const struct layout *layout, struct range range, uint32_t depth, double left)
{
	struct xp_flame *flame = layout->flame;
	struct xp_flame_frame frame = { range.label, depth, .left = left };
	struct xp_flame_frame crowd = { .depth = depth + 1 };
	guint index = g_array_append_val(flame->frames, frame)->len - 1;
	g_autoptr(GArray) callees = NULL;

	for (; range.first < range.end && stack_at(flame, range.first)->length == depth;
	     range.first++)
		add_stack(&frame.self, flame, stack_at(flame, range.first));
	frame.total = frame.self;
	callees = split(flame, range.first, range.end, depth);
	for (guint i = 0; i < callees->len && flame->frames->len <= MOST_FRAMES; i++) {
		struct range callee = *XP_AT(callees, range, i);

		if (callee.width > 0 &&
		    callee.width >= fmax(layout->least, layout->least_per_row * (depth + 1))) {
			guint placed = place(layout, callee, depth + 1, left);

			add_sum(&frame.total, &XP_FLAME_FRAME(flame, placed)->total);
			left += callee.width;
			continue;
		}
		if (!crowd.crowd++)
			crowd.label = callee.label;
		for (; callee.first < callee.end; callee.first++)
			add_stack(&crowd.total, flame, stack_at(flame, callee.first));
	}
	crowd.left = left;
	add_sum(&frame.total, &crowd.total);
	if (crowd.crowd)
		g_array_append_val(flame->frames, crowd);
	*XP_FLAME_FRAME(flame, index) = frame;
	return index;
}

void xp_flame_lay_out(struct xp_flame *flame)
{
	struct layout layout = { .flame = flame };

	g_array_sort_with_data(flame->stacks, by_path, flame);
	for (guint i = 0; i < flame->stacks->len; i++)
		layout.least += stack_at(flame, i)->width * LEAST_SHARE;
	flame->frames = g_array_new(FALSE, FALSE, sizeof(struct xp_flame_frame));
	layout.least_per_row = layout.least / MOST_DEPTH;
	/* Deep frames go first, or many callees of one width would all go at once. */
	do {
		g_array_set_size(flame->frames, 0);
		place(&layout, (struct range){ .end = flame->stacks->len }, 0, 0);
		layout.least_per_row *= 1.5;
	} while (flame->frames->len > MOST_FRAMES);
}

bool xp_flame_is_bound(const struct xp_flame *flame, const struct xp_flame_sum *total)
{
	const struct xp_flame_sum *whole = &flame->whole;
	const struct xp_grand_total all = { .all = { .count = whole->sides[XP_OLD].count +
							      whole->sides[XP_NEW].count,
						     .gross = xp_flame_width(whole) } };

	return total->sides[XP_OLD].count + total->sides[XP_NEW].count &&
	       *xp_margin_mark(
		       &all, &(struct xp_margin){ .gains = whole->incomplete - total->incomplete });
}
