#include "report/model/reshaping.h"

#include "libbase/text.h"

#define NOTABLE_DOUBT 0.01

enum {
	FOCUSED = 1,
	IGNORED = 2,
	HIDDEN = 4,
};

/* For each place, the filters that name its function. */
static uint8_t *mark_places(struct xp_selection *selection, const struct xp_patterns *patterns)
{
	const struct {
		const char *option;
		char *const *values;
		uint8_t mark;
	} filters[] = { { "focus", patterns->focus, FOCUSED },
			{ "ignore", patterns->ignore, IGNORED },
			{ "hide", patterns->hide, HIDDEN } };
	uint8_t *marks = g_new0(uint8_t, selection->places->len);

	for (size_t k = 0; k < G_N_ELEMENTS(filters); k++) {
		g_autofree bool *named = NULL;
		const struct xp_unmatched unmatched = { filters[k].option, "function",
							selection->caveats };

		if (!filters[k].values)
			continue;
		named = xp_functions_matching_at(selection->functions, selection->places,
						 filters[k].values, &unmatched);
		for (guint i = 0; i < selection->places->len; i++)
			marks[i] |= named[XP_PLACE(selection, i)->function] ? filters[k].mark : 0;
	}
	return marks;
}

/* The caller that a frame keeps. `above` has the marks of all its callers. */
static uint32_t kept_caller(const GArray *nodes, const uint8_t *marks, uint32_t place,
			    uint32_t caller, uint8_t above)
{
	const struct xp_node *node = XP_READ(nodes, xp_node, caller);

	if (marks[place] & ~above & FOCUSED)
		return 0;
	return (above & HIDDEN) && (marks[node->location] & HIDDEN) ? node->parent : caller;
}

static void add_doubts(struct xp_selection *selection, uint64_t unsure)
{
	double share = (double)unsure / (double)MAX(xp_selection_samples(selection), 1);

	if (!selection->profile->has_callers && selection->stacks->len)
		xp_texts_add(
			selection->caveats,
			"Without stacks, --focus and --ignore see only the function that was running, and --hide has no caller to credit.");
	else if (share >= NOTABLE_DOUBT)
		xp_texts_add(
			selection->caveats,
			"%s of the samples have incomplete stacks, which may have lost a function that --focus or --ignore names.",
			xp_text_percent(share).text);
}

void xp_reshape(struct xp_selection *selection, const struct xp_patterns *patterns)
{
	g_autofree uint8_t *marks = mark_places(selection, patterns);
	GArray *nodes = patterns->focus || patterns->hide ?
				xp_selection_unshare(selection, &selection->nodes) :
				selection->nodes;
	GArray *stacks = xp_selection_unshare(selection, &selection->stacks);
	g_autofree uint8_t *on_path = g_new0(uint8_t,
					     nodes->len); /* the marks from the root to each */
	uint64_t unsure = 0;

	/* A parent comes before its children, and so has lost its own hidden callers by then. */
	for (guint i = 1; i < nodes->len; i++) {
		struct xp_node *node = XP_AT(nodes, xp_node, i);
		uint8_t above = on_path[node->parent];

		on_path[i] = above | marks[node->location];
		if (on_path[i] & (FOCUSED | HIDDEN))
			node->parent = kept_caller(nodes, marks, node->location, node->parent,
						   above);
	}
	for (guint i = 0; i < stacks->len; i++) {
		struct xp_stack *stack = XP_AT(stacks, xp_stack, i);
		uint8_t above = on_path[stack->caller], all = above | marks[stack->place];

		stack->left_out = (all & IGNORED) || (patterns->focus && !(all & FOCUSED));
		stack->caller = kept_caller(nodes, marks, stack->place, stack->caller, above);
		if ((marks[stack->place] & HIDDEN) && stack->caller)
			xp_stack_drop_leaf(selection, stack);
		if (!(all & IGNORED) && xp_stack_is_incomplete(stack) &&
		    (patterns->ignore || stack->left_out))
			unsure += stack->sum.count;
		/* What such a stack lacks no longer matters. */
		if ((all & (FOCUSED | IGNORED)) && xp_stack_is_truncated(stack))
			stack->end = XP_WALK_ROOT;
	}
	add_doubts(selection, unsure);
}
