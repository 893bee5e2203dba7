#include "report/model/inlining.h"

/* The places that stand for the frames at an address follow one another, outermost first. */
struct span {
	uint32_t first, count;
};

/* The functions that stand for inlined calls. */
struct known {
	struct xp_interner functions, scopes;
	uint32_t first;
};

static uint32_t function_for(struct xp_selection *selection, struct known *known, uint32_t image,
			     const struct xp_inlined_call *call)
{
	const struct xp_function function = {
		.symbol = call->symbol ? call->symbol : "[unknown inlined call]",
		.image = image,
		.first_line = call->first_line,
		.style = selection->profile->lookup.style,
		.inlined = true,
	};
	uint32_t scope = xp_intern(&known->scopes, (uintptr_t)XP_IMAGE(selection, image)->info.path,
				   call->declared);
	uint32_t index = known->first +
			 xp_intern(&known->functions, (uintptr_t)call->symbol, scope);

	if (index == selection->functions->len)
		g_array_append_val(xp_selection_unshare(selection, &selection->functions),
				   function);
	return index;
}

static struct span *spread_places(struct xp_selection *selection)
{
	const GArray *calls = selection->profile->calls;
	GArray *places = xp_selection_unshare(selection, &selection->places);
	guint count = places->len;
	struct span *spans = g_new0(struct span, count);
	struct known known = { .first = selection->functions->len };

	for (guint i = 0; i < count; i++) {
		struct xp_place place = *XP_PLACE(selection, i);
		uint32_t host = place.function, at = places->len;

		spans[i] = (struct span){ place.call ? at : i, 1 };
		if (!place.call)
			continue;
		for (uint32_t call = place.call; call;
		     call = XP_AT(calls, xp_inlined_call, call - 1)->outer)
			spans[i].count++;
		g_array_set_size(places, at += spans[i].count);
		while (place.call) {
			const struct xp_inlined_call *call = XP_AT(calls, xp_inlined_call,
								   place.call - 1);

			place.function = function_for(selection, &known, place.image, call);
			*XP_AT(places, xp_place, --at) = place;
			place.source = call->site;
			place.call = call->outer;
		}
		place.function = host;
		*XP_AT(places, xp_place, --at) = place;
	}
	xp_interner_clear(&known.functions);
	xp_interner_clear(&known.scopes);
	return spans;
}

/* Appends a node for each of the first `count` places of a span. Returns the last. */
static uint32_t add_nodes(GArray *nodes, uint32_t parent, uint32_t first, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		g_array_append_vals(nodes, &(struct xp_node){ parent, first + i }, 1);
		parent = nodes->len - 1;
	}
	return parent;
}

static void spread_stacks(struct xp_selection *selection, const struct span *spans)
{
	GArray *stacks = xp_selection_unshare(selection, &selection->stacks);
	g_autoptr(GArray) old = g_steal_pointer(&selection->nodes);
	g_autofree uint32_t *new_node = g_new0(uint32_t, old->len);

	selection->nodes = xp_nodes_new();
	for (guint i = 1; i < old->len; i++) {
		const struct xp_node *node = XP_AT(old, xp_node, i);
		struct span span = spans[node->location];

		new_node[i] = add_nodes(selection->nodes, new_node[node->parent], span.first,
					span.count);
	}
	for (guint i = 0; i < stacks->len; i++) {
		struct xp_stack *stack = XP_AT(stacks, xp_stack, i);
		struct span span = spans[stack->place];

		stack->place = span.first + span.count - 1;
		stack->caller = add_nodes(selection->nodes, new_node[stack->caller], span.first,
					  span.count - 1);
	}
}

void xp_inlining_expand(struct xp_selection *selection)
{
	if (selection->profile->calls->len) {
		g_autofree struct span *spans = spread_places(selection);

		spread_stacks(selection, spans);
	}
}
