#include "report/views/parties.h"

#include <math.h>

#include "libbase/text.h"
#include "report/model/compare.h"
#include "report/model/spelling.h"
#include "report/model/wait_kinds.h"
#include "report/model/wakers.h"

struct party {
	uint64_t list; /* first: its line's number, and its role */
	const struct xp_function *function;
	double ns;
};

struct xp_parties {
	struct xp_wait_classer waiters;
	struct xp_selection *wakers; /* NULL if the profile has none */
	uint32_t *waker_of;	     /* by a stack's origin: a place in that, plus 1 */
	uint32_t lines;
	struct xp_interner index;
	GArray *all; /* struct party; once they are read, by their lists and the largest first */
	bool is_sorted;
};

struct xp_parties *xp_parties_new(const struct xp_selection *selection,
				  struct xp_selection_options options)
{
	const struct xp_profile *profile = selection->profile;
	struct xp_parties *parties;

	if (!profile->waits->len || selection->wakers)
		return NULL;
	parties = g_new(struct xp_parties, 1);
	*parties = (struct xp_parties){ { .selection = selection },
					.all = g_array_new(FALSE, TRUE, sizeof(struct party)) };
	if (!profile->needs.wakers)
		return parties;
	options.patterns = (struct xp_patterns){ 0 };
	options.wakers = XP_WAKERS_INSTEAD;
	parties->wakers = xp_select(profile, &options);
	parties->waker_of = g_new0(uint32_t, profile->stacks->len);
	for (guint i = 0; i < parties->wakers->stacks->len; i++)
		parties->waker_of[XP_STACK(parties->wakers, i)->origin] =
			XP_STACK(parties->wakers, i)->place + 1;
	return parties;
}

void xp_parties_free(struct xp_parties *parties)
{
	if (!parties)
		return;
	xp_wait_classer_clear(&parties->waiters);
	xp_selection_free(parties->wakers);
	g_free(parties->waker_of);
	xp_interner_clear(&parties->index);
	g_array_unref(parties->all);
	g_free(parties);
}

static uint32_t list_of(uint32_t number, enum xp_party_role role)
{
	return number * XP_PARTY_ROLES + role;
}

static void add(struct xp_parties *parties, uint32_t list, const struct xp_function *function,
		const struct xp_stack *stack)
{
	uint32_t index = xp_intern(&parties->index, (uintptr_t)function, list);

	if (index == parties->all->len)
		g_array_append_vals(parties->all, &(struct party){ list, .function = function }, 1);
	XP_AT(parties->all, party, index)->ns +=
		XP_STACK(parties->waiters.selection->profile, stack->origin)->sum.gross;
}

void xp_parties_add(struct xp_parties *parties, uint32_t *number, const struct xp_stack *stack)
{
	const struct xp_selection *selection = parties->waiters.selection;
	struct xp_stack waiter = *stack;

	if (!stack->detail || !xp_stack_is_wait(selection->profile, stack))
		return;
	*number = *number ? *number : ++parties->lines;
	if (waiter.caller && xp_image_is_state(XP_IMAGE_AT(selection, waiter.place)))
		xp_stack_drop_leaf(selection, &waiter);
	xp_wait_trim_to_code(&parties->waiters, &waiter);
	add(parties, list_of(*number, XP_WAITERS), XP_FUNCTION_AT(selection, waiter.place), stack);
	if (parties->wakers && parties->waker_of[stack->origin])
		add(parties, list_of(*number, XP_WAKERS),
		    XP_FUNCTION_AT(parties->wakers, parties->waker_of[stack->origin] - 1), stack);
}

static int by_list_and_size(const void *left, const void *right)
{
	const struct party *a = left, *b = right;

	return a->list != b->list ? XP_ORDER(a->list, b->list) : XP_ORDER(b->ns, a->ns);
}

/* Returns how many there are from *first on. A list without a known waker counts as none. */
static guint find_list(struct xp_parties *parties, uint32_t list, const struct party **first)
{
	const struct party *all;
	guint start, end;

	if (!parties->is_sorted)
		g_array_sort(parties->all, by_list_and_size);
	parties->is_sorted = true;
	all = XP_READ(parties->all, party, 0);
	start = (guint)xp_first_from(all, parties->all->len, sizeof(*all), list);
	for (end = start; end < parties->all->len && all[end].list == list;)
		end++;
	*first = all + start;
	if (end == start + 1 && (g_str_equal(all[start].function->symbol, XP_NO_WAKER) ||
				 g_str_has_prefix(all[start].function->symbol, "[waiting ")))
		return 0;
	return end - start;
}

char *xp_parties_text(struct xp_parties *parties, uint32_t number, enum xp_party_role role,
		      guint most)
{
	const struct party *first;
	guint count = number ? find_list(parties, list_of(number, role), &first) : 0;
	GString *text = count ? g_string_new(NULL) : NULL;
	double all_ns = 0;

	for (guint i = 0; i < count; i++)
		all_ns += first[i].ns;
	for (guint i = 0; i < MIN(count, most); i++) {
		g_autofree char *name = first[i].function->style == XP_NAMES_FULL ?
						xp_spell(first[i].function->symbol,
							 XP_NAMES_SHORT) :
						g_strdup(xp_function_name(first[i].function));
		g_autofree char *printable = xp_text_printable(name);

		g_string_append_printf(text, "%s%s", i ? ", " : "", printable);
		if (count > 1)
			g_string_append_printf(text, " %s",
					       xp_text_percent(first[i].ns / fmax(all_ns, 1)).text);
	}
	return text ? g_string_free(text, FALSE) : NULL;
}

void xp_parties_put(json_object *row, struct xp_parties *parties, uint32_t number,
		    enum xp_party_role role)
{
	const struct party *first;
	guint count = number ? find_list(parties, list_of(number, role), &first) : 0;
	json_object *list = count ? json_object_new_array() : NULL;

	for (guint i = 0; i < count; i++) {
		json_object *party = json_object_new_object();

		xp_json_put(party, "symbol", xp_json_text(xp_function_name(first[i].function)));
		xp_json_put(party, "weight", xp_json_count((uint64_t)first[i].ns));
		json_object_array_add(list, party);
	}
	if (list)
		xp_json_put(row, role == XP_WAITERS ? "waiters" : "wakers", list);
}
