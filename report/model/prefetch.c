#include "report/model/prefetch.h"

enum {
	LINE_NODES = 64 / sizeof(struct xp_node), /* in a line of the cache */
	NEARBY = 6 * LINE_NODES
};

/* The root is its own parent. */
void xp_prefetch_callers(const struct xp_selection *selection, uint32_t *callers)
{
	const volatile struct xp_node *nodes = XP_NODE(selection, 0);

	/* Callers that no other stack has lie just before their callee. */
	for (int i = 0; i < XP_PREFETCH_STACKS; i++)
		for (uint32_t back = 0; back < MIN(callers[i], NEARBY); back += LINE_NODES)
			__builtin_prefetch(XP_NODE(selection, callers[i] - back));
	for (uint32_t any = 1; any;) {
		any = 0;
		for (int i = 0; i < XP_PREFETCH_STACKS; i++)
			any |= callers[i] = nodes[callers[i]].parent;
	}
}

void xp_prefetch_stacks(const struct xp_selection *selection, guint index)
{
	uint32_t callers[XP_PREFETCH_STACKS];

	if (index % XP_PREFETCH_STACKS || index + XP_PREFETCH_STACKS > selection->stacks->len)
		return;
	for (guint i = 0; i < XP_PREFETCH_STACKS; i++) {
		const struct xp_stack *stack = XP_STACK(selection, index + i);

		callers[i] = stack->left_out || !selection->filter.event[stack->event] ||
					     !selection->filter.context[stack->context] ?
				     0 :
				     stack->caller;
	}
	xp_prefetch_callers(selection, callers);
}
