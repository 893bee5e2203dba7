#include "report/browse/calls.h"

#include <math.h>
#include <string.h>

#include "report/browse/functions.h"
#include "report/model/compare.h"
#include "report/views/margins.h"
#include "report/views/tree.h"

/* A struct xp_tree_step in four bytes: these flags, and its place above them. */
enum {
	TRUNCATED = 1,
	RECURSIVE = 2,
	SELF = 4,
	FLAG_BITS = 3
};

enum {
	USUAL_STEPS = 32, /* of a stack */
	LOOKAHEAD = 16	  /* members, whose steps or stacks are fetched ahead */
};

/* A stack in the tree. Those of one call lie together. */
struct member {
	double size; /* its part of a call's, so that a level is laid out without its stacks */
	uint32_t stack, first_step;
	uint32_t length : 31, side : 1;
	uint32_t matched; /* the steps up to the last one that the search matches */
};

struct side {
	struct xp_view view;
	struct xp_grouping grouping;
	struct xp_margins margins;
	const uint32_t *key_of_place; /* the same for a function on both sides */
	double divisor;
	bool *sought; /* by place; NULL without a search */
};

struct xp_calls {
	int side_count;
	struct side sides[XP_SIDES];
	GArray *members, *steps;
	bool sizes_are_weights;
	uint32_t *child_of_key; /* plus 1, while a call is expanded; else 0 */
	GPtrArray *families;	/* every array of children */
	struct xp_call root;
};

#define MEMBER(calls, index) XP_AT((calls)->members, member, index)

static uint32_t step_of(const struct xp_calls *calls, const struct member *member, uint32_t depth)
{
	return g_array_index(calls->steps, uint32_t, member->first_step + depth);
}

static const struct xp_stack *stack_of(const struct xp_calls *calls, const struct member *member)
{
	return XP_STACK(calls->sides[member->side].view.selection, member->stack);
}

static uint32_t key_of(const struct xp_calls *calls, int side, uint32_t step)
{
	return step & TRUNCATED ? 0 : calls->sides[side].key_of_place[step >> FLAG_BITS] + 1;
}

static void add_member(void *user, const struct xp_stack *stack, const GArray *path)
{
	struct xp_calls *calls = user;
	const struct xp_selection *selection = calls->sides[calls->side_count - 1].view.selection;
	struct member member = { selection->weighed.grand_total.is_ratio ? stack->sum.below :
									   stack->sum.gross,
				 (uint32_t)(stack - XP_STACK(selection, 0)), calls->steps->len,
				 path->len, .side = calls->side_count - 1 };
	uint32_t *steps =
		&g_array_index(g_array_set_size(calls->steps, calls->steps->len + path->len),
			       uint32_t, member.first_step);

	for (guint i = 0; i < path->len; i++) {
		const struct xp_tree_step *step = XP_AT(path, xp_tree_step, i);

		steps[i] = step->place << FLAG_BITS |
			   (step->kind == XP_LINE_TRUNCATED ? TRUNCATED : 0) |
			   (step->recursive ? RECURSIVE : 0) | (step->is_self ? SELF : 0);
	}
	calls->sizes_are_weights &= member.size == xp_sum_weight(&stack->sum);
	calls->root.sizes[member.side] += member.size;
	g_array_append_val(calls->members, member);
}

static void add_side(struct xp_calls *calls, const struct xp_subject *subject,
		     const struct xp_view_options *options)
{
	const struct xp_comparison *diff = &subject->comparison;
	int index = calls->side_count++;
	const struct xp_selection *selection = subject->sides[index].selection;
	struct side *side = &calls->sides[index];

	side->view = (struct xp_view){ *options, selection, .has_totals = selection->has_callers };
	xp_grouping_init(&side->grouping, selection, options->keys);
	xp_margins_init(&side->margins, &side->grouping);
	side->key_of_place = diff->measures ? diff->code.of_place[index] : side->grouping.of_place;
	side->divisor = diff->measures ? XP_MEASURE(diff, subject->shown)->divisor[index] : 1;
	xp_tree_walk(&side->view, &side->grouping, add_member, calls);
}

/* Once it has all its members. */
static void finish(struct xp_calls *calls, struct xp_call *call)
{
	const struct xp_line *line = &call->lines[call->side];
	const struct xp_selection *selection = calls->sides[call->side].view.selection;

	for (int i = 0; i < calls->side_count; i++)
		call->size += fabs(call->sizes[i]) / calls->sides[i].divisor;
	call->is_truncated = call->parent &&
			     (call->parent->is_truncated || line->kind == XP_LINE_TRUNCATED);
	if (call->parent && line->kind == XP_LINE_FRAME)
		call->id = (uint64_t)g_str_hash(XP_IMAGE_AT(selection, line->place)->info.path)
				   << 32 |
			   g_str_hash(XP_FUNCTION_AT(selection, line->place)->symbol);
	if (call->parent)
		call->id += (call->parent->id + 1) * 0x9e3779b97f4a7c15ULL;
}

struct xp_calls *xp_calls_new(const struct xp_subject *subject,
			      const struct xp_view_options *options)
{
	struct xp_calls *calls = g_new0(struct xp_calls, 1);
	guint keys = 1, stacks = 0;

	for (int i = 0; i < subject->side_count; i++)
		stacks += subject->sides[i].selection->stacks->len;
	calls->members = g_array_sized_new(FALSE, FALSE, sizeof(struct member), stacks);
	calls->steps = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), stacks * USUAL_STEPS);
	calls->sizes_are_weights = true;
	calls->families = g_ptr_array_new_with_free_func(g_free);
	for (int i = 0; i < subject->side_count; i++) {
		add_side(calls, subject, options);
		keys += subject->sides[i].selection->places->len +
			subject->sides[i].selection->functions->len;
	}
	calls->child_of_key = g_new0(uint32_t, keys);
	calls->root.depth = -1;
	calls->root.end = calls->members->len;
	calls->root.has_children = calls->members->len;
	finish(calls, &calls->root);
	return calls;
}

void xp_calls_free(struct xp_calls *calls)
{
	for (int i = 0; i < calls->side_count; i++) {
		xp_margins_clear(&calls->sides[i].margins);
		xp_grouping_clear(&calls->sides[i].grouping);
		g_free(calls->sides[i].sought);
	}
	g_array_unref(calls->members);
	g_array_unref(calls->steps);
	g_ptr_array_unref(calls->families);
	g_free(calls->child_of_key);
	g_free(calls);
}

struct xp_call *xp_calls_root(struct xp_calls *calls)
{
	return &calls->root;
}

const struct xp_view *xp_calls_view(const struct xp_calls *calls, int side)
{
	return &calls->sides[side].view;
}

/* Until the children have their places among the members, `end` is the count of theirs. */
static void add_to_child(struct xp_calls *calls, struct xp_call *child, const struct member *member,
			 uint32_t step)
{
	struct xp_line *line = &child->lines[member->side];

	/* The old side's members come first. */
	if (!child->end++ || member->side != child->side)
		*line = xp_line_of(&calls->sides[member->side].grouping, stack_of(calls, member),
				   (struct xp_line){ .place = step >> FLAG_BITS,
						     .kind = step & TRUNCATED ? XP_LINE_TRUNCATED :
										XP_LINE_FRAME });
	child->side = member->side;
	child->has_children |= member->length > (uint32_t)child->depth + 1;
	line->recursive |= (step & RECURSIVE) != 0;
	child->sizes[member->side] += member->size;
}

static void prefetch_step(const struct xp_calls *calls, const struct member *member, uint32_t depth)
{
	__builtin_prefetch(&g_array_index(calls->steps, uint32_t, member->first_step + depth));
}

void xp_calls_add_up(struct xp_calls *calls, struct xp_call *call)
{
	if (call->is_added_up || !call->parent)
		return;
	call->is_added_up = true;
	for (uint32_t i = call->begin; i < call->end; i++) {
		const struct member *member = MEMBER(calls, i);
		const struct xp_stack *stack = stack_of(calls, member);

		if (i + LOOKAHEAD < call->end) {
			prefetch_step(calls, member + LOOKAHEAD, (uint32_t)call->depth);
			__builtin_prefetch(&stack_of(calls, member + LOOKAHEAD)->end);
			__builtin_prefetch(&stack_of(calls, member + LOOKAHEAD)->sum.below);
		}
		xp_line_add_to_total(&call->lines[member->side], stack);
		if (step_of(calls, member, (uint32_t)call->depth) & SELF)
			xp_sum_add(&call->lines[member->side].self, &stack->sum);
	}
	if (!call->is_truncated)
		xp_margins_set(&calls->sides[call->side].margins, &call->lines[call->side]);
}

/* Puts each child's members together, and those that end at the call last. */
static void deal_members(struct xp_calls *calls, struct xp_call *call, const uint32_t *child_of)
{
	uint32_t count = xp_call_stacks(call), next = call->begin;
	g_autofree struct member *members = NULL;
	bool only_child = call->children->end == count;

	for (int i = 0; i < call->child_count; i++) {
		struct xp_call *child = &call->children[i];

		child->begin = next;
		next += child->end;
		child->end = only_child ? next : child->begin;
	}
	if (only_child)
		return;
	members = g_memdup2(MEMBER(calls, call->begin), count * sizeof(*members));
	for (uint32_t i = 0; i < count; i++)
		*MEMBER(calls,
			child_of[i] ? call->children[child_of[i] - 1].end++ : next++) = members[i];
}

static int largest_first(const void *left, const void *right, void *user)
{
	const struct xp_calls *calls = user;
	const struct xp_call *a = left, *b = right;
	int order = calls->side_count > 1 || calls->sizes_are_weights ? XP_ORDER(b->size, a->size) :
									0;

	if (!order && calls->side_count == 1)
		order = xp_view_compare(&calls->sides->view, a->lines, b->lines);
	return order ? order : XP_ORDER(a->begin, b->begin);
}

/* In one profile the order is that of a report, which takes figures where sizes do not tell it. */
static void sort_children(struct xp_calls *calls, struct xp_call *call)
{
	struct xp_call *children = call->children;

	qsort_r(children, (size_t)call->child_count, sizeof(*call), largest_first, calls);
	if (calls->side_count > 1)
		return;
	for (int i = 1; i < call->child_count; i++) {
		if (calls->sizes_are_weights && children[i - 1].size != children[i].size)
			continue;
		xp_calls_add_up(calls, &children[i - 1]);
		xp_calls_add_up(calls, &children[i]);
	}
	qsort_r(children, (size_t)call->child_count, sizeof(*call), largest_first, calls);
}

int xp_calls_expand(struct xp_calls *calls, struct xp_call *call)
{
	uint32_t depth = (uint32_t)(call->depth + 1);
	g_autofree uint32_t *child_of = NULL;
	GArray *children;

	if (call->children || !call->has_children)
		return call->child_count;
	children = g_array_new(FALSE, FALSE, sizeof(struct xp_call));
	child_of = g_new0(uint32_t, xp_call_stacks(call));
	for (uint32_t i = call->begin; i < call->end; i++) {
		const struct member *member = MEMBER(calls, i);
		uint32_t step, *child;

		if (i + LOOKAHEAD < call->end)
			prefetch_step(calls, member + LOOKAHEAD, depth);
		if (member->length == depth)
			continue;
		step = step_of(calls, member, depth);
		child = &calls->child_of_key[key_of(calls, member->side, step)];
		if (!*child)
			*child = g_array_append_vals(
					 children,
					 &(struct xp_call){ .depth = (int)depth, .parent = call },
					 1)
					 ->len;
		child_of[i - call->begin] = *child;
		add_to_child(calls, XP_AT(children, xp_call, *child - 1), member, step);
	}
	call->child_count = (int)children->len;
	call->children = (void *)g_array_free(children, FALSE);
	g_ptr_array_add(calls->families, call->children);
	deal_members(calls, call, child_of);
	for (int i = 0; i < call->child_count; i++) {
		const struct member *first = MEMBER(calls, call->children[i].begin);

		calls->child_of_key[key_of(calls, first->side, step_of(calls, first, depth))] = 0;
		finish(calls, &call->children[i]);
	}
	sort_children(calls, call);
	return call->child_count;
}

void xp_call_path(const struct xp_call *call, GArray *path)
{
	g_array_set_size(path, (guint)(call->depth + 1));
	for (; call->parent; call = call->parent)
		g_array_index(path, uint64_t, call->depth) = call->id;
}

struct xp_call *xp_calls_follow(struct xp_calls *calls, const GArray *path)
{
	struct xp_call *call = &calls->root;

	for (guint depth = 0; depth < path->len; depth++) {
		int count = xp_calls_expand(calls, call), i = 0;

		while (i < count && call->children[i].id != g_array_index(path, uint64_t, depth))
			i++;
		if (i == count)
			break;
		call = &call->children[i];
	}
	return call;
}

void xp_calls_search(struct xp_calls *calls, const char *text)
{
	for (int i = 0; i < calls->side_count; i++) {
		g_free(calls->sides[i].sought);
		calls->sides[i].sought =
			text ? xp_places_containing(calls->sides[i].view.selection, text) : NULL;
	}
	for (guint i = 0; text && i < calls->members->len; i++) {
		struct member *member = MEMBER(calls, i);
		const bool *sought = calls->sides[member->side].sought;

		for (member->matched = member->length; member->matched; member->matched--) {
			uint32_t step = step_of(calls, member, member->matched - 1);

			if (sought[step >> FLAG_BITS] && !(step & TRUNCATED))
				break;
		}
	}
}

bool xp_calls_matches(const struct xp_calls *calls, const struct xp_call *call)
{
	const struct xp_line *line = &call->lines[call->side];
	const bool *sought = calls->sides[call->side].sought;

	return sought && call->parent && line->kind == XP_LINE_FRAME && sought[line->place];
}

/* Its children, if a match lies below it; else none, which spares adding them up. */
static int open_to_matches(struct xp_calls *calls, struct xp_call *call)
{
	for (uint32_t i = call->begin; i < call->end; i++)
		if ((int)MEMBER(calls, i)->matched > call->depth + 1)
			return xp_calls_expand(calls, call);
	return 0;
}

/* The root comes after the last. */
static struct xp_call *next_call(struct xp_calls *calls, struct xp_call *call)
{
	if (open_to_matches(calls, call))
		return call->children;
	while (call->parent && call == &call->parent->children[call->parent->child_count - 1])
		call = call->parent;
	return call->parent ? call + 1 : call;
}

static struct xp_call *previous_call(struct xp_calls *calls, struct xp_call *call)
{
	if (call->parent && call == call->parent->children)
		return call->parent;
	for (call -= call->parent != NULL; open_to_matches(calls, call);)
		call = &call->children[call->child_count - 1];
	return call;
}

struct xp_call *xp_calls_find(struct xp_calls *calls, struct xp_call *from, int step)
{
	struct xp_call *call = from;

	if (!step && xp_calls_matches(calls, call))
		return call;
	for (int rounds = 0; rounds < 2; rounds += !call->parent) {
		call = (step < 0 ? previous_call : next_call)(calls, call);
		if (xp_calls_matches(calls, call))
			return call;
	}
	return NULL;
}
