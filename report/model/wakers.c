#include "report/model/wakers.h"

#include "report/model/wait_kinds.h"

#define TIMER "[timer]"

/* The first of these that one of the kernel's functions matches, from the innermost, holds. */
static const struct {
	const char *name, *pattern;
} kinds[] = {
	/* clang-format off */
	{ "[exit]", "^do_(?:group_)?exit$" },
	{ TIMER, "^(?:_*hrtimer_|process_timeout|call_timer_fn|posix_timer_fn|it_real_fn|timerfd_)" },
	{ "[network]", "^(?:_*(?:tcp|udp|ip|ip6|napi)_|net_rx_action|sock_def_)" },
	{ "[disk]", "end_?io|^(?:_*blk_|folio_(?:wake|unlock|end)|iomap_dio|jbd2_|kjournald|nvme_|scsi_|xlog_)" },
	{ "[terminal]", "^(?:n_tty_|flush_to_ldisc)" },
	/* What lies beyond was only interrupted. */
	{ NULL, "^(?:handle_softirqs|__do_softirq|_*sysvec_|_*common_interrupt|el[01]_interrupt)" },
	/* clang-format on */
};

struct placer {
	struct xp_selection *selection;
	uint8_t *kind_of; /* by function: its index plus 2; 1 for none; 0 until it is known */
	struct xp_node_index index;
	GArray *frames;
	GHashTable *contexts; /* of the stand-ins, by their names */
};

static size_t kind_at(struct placer *placer, uint32_t place)
{
	static GRegex *compiled[G_N_ELEMENTS(kinds)];
	uint32_t function = XP_PLACE(placer->selection, place)->function;
	uint8_t *known = &placer->kind_of[function];

	for (size_t i = 0; !*known && i < G_N_ELEMENTS(kinds); i++) {
		if (!compiled[i])
			compiled[i] = g_regex_new(kinds[i].pattern, G_REGEX_RAW, 0, NULL);
		if (g_regex_match(compiled[i], XP_FUNCTION(placer->selection, function)->symbol, 0,
				  NULL))
			*known = (uint8_t)(i + 2);
	}
	*known += !*known;
	return *known - 2;
}

/* What stands for a waker whose frames are in `frames`; NULL if those do. */
static const char *stand_in_for(struct placer *placer, const struct xp_wait_detail *detail)
{
	const struct xp_selection *selection = placer->selection;
	const uint32_t *places = &g_array_index(placer->frames, uint32_t, 0);
	const struct xp_profile_image *root = XP_IMAGE_AT(selection,
							  places[placer->frames->len - 1]);
	const char *outsider = xp_image_is_state(root) ? root->info.path : NULL;

	if (!g_strcmp0(outsider, XP_OTHER_PROCESS))
		return outsider;
	for (guint i = 0;
	     i < placer->frames->len && xp_image_is_kernel(XP_IMAGE_AT(selection, places[i]));
	     i++) {
		size_t kind = kind_at(placer, places[i]);

		if (kind < G_N_ELEMENTS(kinds) && (outsider || !kind))
			return kinds[kind].name ? kinds[kind].name : outsider;
	}
	return outsider || detail->waker_context != XP_NONE ? outsider : XP_NO_WAKER;
}

static uint32_t context_for(struct placer *placer, const char *name)
{
	GArray *contexts = xp_selection_unshare(placer->selection, &placer->selection->contexts);
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(placer->contexts, name));

	if (!number) {
		number = g_array_append_vals(contexts,
					     &(struct xp_context_info){ .command = name,
									.thread_name = name,
									.cgroup = name,
									.program = "",
									.missing = "",
									.host = "" },
					     1)
				 ->len;
		g_hash_table_insert(placer->contexts, (char *)name, GUINT_TO_POINTER(number));
	}
	return number - 1;
}

static void add_leaf(struct placer *placer, struct xp_stack *stack, uint32_t place)
{
	stack->caller = xp_node_index_find(&placer->index, placer->selection->nodes,
					   (struct xp_node){ stack->caller, stack->place });
	stack->place = place;
}

static void put_below(struct placer *placer, struct xp_stack *stack,
		      const struct xp_wait_detail *detail, const char *stand_in)
{
	struct xp_selection *selection = placer->selection;
	const struct xp_context_info *waker = stand_in ?
						      NULL :
						      XP_CONTEXT(selection, detail->waker_context);
	g_autofree char *title = stand_in ?
					 g_strconcat("[woken by: ", stand_in + 1, NULL) :
					 g_strdup_printf("[woken by %s]",
							 *waker->thread_name ? waker->thread_name :
									       waker->command);

	add_leaf(placer, stack, xp_selection_state(selection, title));
	if (stand_in)
		return;
	if (xp_stack_is_truncated(&(struct xp_stack){ .end = detail->waker_end }))
		add_leaf(placer, stack, xp_selection_state(selection, "[truncated]"));
	for (guint i = placer->frames->len; i-- > 0;)
		add_leaf(placer, stack, g_array_index(placer->frames, uint32_t, i));
}

static void put_instead(struct placer *placer, struct xp_stack *stack,
			const struct xp_wait_detail *detail, const char *stand_in)
{
	stack->context = detail->waker_context != XP_NONE ? detail->waker_context :
							    context_for(placer, stand_in);
	stack->place = stand_in ? xp_selection_state(placer->selection, stand_in) :
				  detail->waker.location;
	stack->caller = stand_in ? 0 : detail->waker.parent;
	stack->end = stand_in ? XP_WALK_ROOT : detail->waker_end;
}

static void place(struct placer *placer, struct xp_stack *stack, enum xp_waker_view view)
{
	static const struct xp_wait_detail none = { { 0, XP_NONE }, .waker_context = XP_NONE };
	const struct xp_selection *selection = placer->selection;
	const struct xp_wait_detail *detail = stack->detail ?
						      XP_AT(selection->profile->waits,
							    xp_wait_detail, stack->detail - 1) :
						      &none;
	const char *leaf = XP_IMAGE_AT(selection, stack->place)->info.path, *stand_in = XP_NO_WAKER;

	if (detail->waker.location != XP_NONE) {
		xp_stack_frames(selection->nodes,
				&(struct xp_stack){ .place = detail->waker.location,
						    .caller = detail->waker.parent },
				placer->frames);
		stand_in = stand_in_for(placer, detail);
		/* A thread sleeps for that long before it asks the holder to let go. */
		if (stack->wait_kind == XP_WAIT_GIL && !g_strcmp0(stand_in, TIMER))
			stand_in = "[the GIL's switch interval]";
	} else if (view == XP_WAKERS_BELOW) {
		return;
	} else if (g_str_equal(leaf, XP_WAITING_FOR_CPU) ||
		   g_str_equal(leaf, XP_WAITING_TO_START)) {
		stand_in = leaf;
	}
	(view == XP_WAKERS_BELOW ? put_below : put_instead)(placer, stack, detail, stand_in);
	stack->has_waker = !stand_in;
}

void xp_wakers_place(struct xp_selection *selection, enum xp_waker_view view)
{
	GArray *stacks = xp_selection_unshare(selection, &selection->stacks);
	g_autofree uint8_t *kind_of = g_new0(uint8_t, selection->functions->len);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GHashTable) contexts = g_hash_table_new(g_str_hash, g_str_equal);
	struct placer placer = { selection, kind_of, .frames = frames, .contexts = contexts };
	guint kept = 0;

	xp_selection_unshare(selection, &selection->nodes);
	for (guint i = 0; i < stacks->len; i++) {
		struct xp_stack stack = *XP_STACK(selection, i);
		bool is_wait = xp_stack_is_wait(selection->profile, &stack) && !stack.unseen;

		if (is_wait)
			place(&placer, &stack, view);
		if (is_wait || view == XP_WAKERS_BELOW)
			*XP_AT(stacks, xp_stack, kept++) = stack;
	}
	g_array_set_size(stacks, kept);
	xp_node_index_clear(&placer.index);
}

void xp_wakers_trim(struct xp_selection *selection)
{
	g_auto(xp_wait_classer_t) classer = { .selection = selection };

	for (guint i = 0; i < selection->stacks->len; i++)
		if (XP_STACK(selection, i)->has_waker)
			xp_wait_trim_to_code(&classer, XP_AT(selection->stacks, xp_stack, i));
}
