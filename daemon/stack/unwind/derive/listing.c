#include "daemon/stack/unwind/derive/listing.h"

enum {
	STEPS_FOR_A_PAGE = 64,
	MAX_CALLEE_STEPS = 512,
	MAX_CALLEE_BRANCHES = 64,
	MAX_CALLEE_DEPTH = 4,
	MAX_HELPER_STEPS = 2048,
};

void xp_listing_init(struct xp_listing *listing, struct xp_text text)
{
	listing->text = text;
	listing->steps_left = XP_LISTING_STEPS;
	listing->callees = g_hash_table_new(NULL, NULL);
	/* No page ends at an odd address. */
	memset(listing->page_ends, 1, sizeof(listing->page_ends));
}

void xp_listing_clear(struct xp_listing *listing)
{
	g_hash_table_unref(listing->callees);
}

/* The GOT entry of an action that is XP_TO_IMPORTED. */
static uint64_t slot_of(const struct xp_action *action, uint64_t end)
{
	return (action->from_page ? (end - action->length) & ~UINT64_C(0xfff) : end) +
	       (uint64_t)action->distance;
}

struct xp_action xp_listing_at(struct xp_listing *listing, uint64_t address)
{
	size_t into = address % XP_LISTING_PAGE_BYTES;
	size_t page = address / XP_LISTING_PAGE_BYTES % XP_LISTING_PAGES;
	uint64_t end = address - into + XP_LISTING_PAGE_BYTES;
	struct xp_action action = { 0 };

	if (listing->steps_left <= 0)
		return (struct xp_action){ .length = 1, .flow = XP_FLOW_STOP };
	listing->steps_left--;
	if (listing->page_ends[page] != end) {
		listing->text.read(listing->text.source, address, into, listing->pages[page],
				   sizeof(listing->pages[page]));
		listing->page_ends[page] = end;
		listing->steps_left -= STEPS_FOR_A_PAGE;
	}
	listing->text.arch->action(listing->text.arch, listing->pages[page] + into, &action);
	/* A jump through a constant is that of a switch, whose case the compiler knew. */
	if (action.destination == XP_TO_IMPORTED && action.flow == XP_FLOW_JUMP &&
	    slot_of(&action, address + action.length) < listing->text.writable)
		action.destination = XP_TO_COMPUTED;
	return action;
}

/* For a call or a jump that is not direct, and ends at `end`. */
static enum xp_answer import_returns(const struct xp_listing *listing, uint64_t end,
				     const struct xp_action *action)
{
	GHashTable *dead_ends = action->destination == XP_TO_IMPORTED ? listing->text.dead_ends :
									NULL;
	void *slot = GSIZE_TO_POINTER(slot_of(action, end));

	return dead_ends && g_hash_table_contains(dead_ends, slot) ? XP_NO : XP_MAYBE;
}

static enum xp_answer call_returns(struct xp_listing *listing, uint64_t end,
				   const struct xp_action *call, unsigned depth);

/* The places at which runs of a callee's instructions start. */
struct starts {
	size_t count;
	uint64_t at[MAX_CALLEE_BRANCHES];
};

/* False if there is no room for it. */
static bool add_start(struct starts *starts, uint64_t at)
{
	for (size_t i = 0; i < starts->count; i++)
		if (starts->at[i] == at)
			return true;
	if (starts->count == MAX_CALLEE_BRANCHES)
		return false;
	starts->at[starts->count++] = at;
	return true;
}

/* Looks for any way to a return. */
static enum xp_answer function_returns(struct xp_listing *listing, uint64_t entry, unsigned depth)
{
	struct starts starts = { 1, { entry } };
	enum xp_answer answer = XP_NO;
	size_t steps = 0;

	for (size_t next = 0; next < starts.count; next++) {
		uint64_t at = starts.at[next];

		for (bool runs_on = true; runs_on;) {
			struct xp_action action = xp_listing_at(listing, at);
			enum xp_answer goes_on = action.flow <= XP_FLOW_CALL ? XP_YES : XP_NO;

			at += action.length;
			if (action.flow == XP_FLOW_RETURN)
				return XP_YES;
			if (++steps > MAX_CALLEE_STEPS || listing->steps_left <= 0)
				return XP_MAYBE;
			if (action.flow == XP_FLOW_CALL)
				goes_on = call_returns(listing, at, &action, depth + 1);
			else if (action.destination != XP_TO_DIRECT)
				goes_on = import_returns(listing, at, &action);
			else if (xp_action_jumps(&action) &&
				 !add_start(&starts, at + (uint64_t)action.distance))
				goes_on = XP_MAYBE;
			answer = goes_on == XP_MAYBE ? XP_MAYBE : answer;
			runs_on = goes_on == XP_YES;
		}
	}
	return answer;
}

static enum xp_answer call_returns(struct xp_listing *listing, uint64_t end,
				   const struct xp_action *call, unsigned depth)
{
	uint64_t callee = end + (uint64_t)call->distance;
	enum xp_answer answer;
	void *known;

	/* A compiler seldom knows of a pointer that it leads to a function that does not return. */
	if (call->destination != XP_TO_DIRECT)
		return call->destination == XP_TO_COMPUTED ? XP_YES :
							     import_returns(listing, end, call);
	/* This only pushes its own address. */
	if (!call->distance && xp_calls_push(listing->text.arch))
		return XP_NO;
	if (g_hash_table_lookup_extended(listing->callees, GSIZE_TO_POINTER(callee), NULL, &known))
		return GPOINTER_TO_UINT(known);
	if (depth > MAX_CALLEE_DEPTH)
		return XP_MAYBE;
	answer = function_returns(listing, callee, depth);
	g_hash_table_insert(listing->callees, GSIZE_TO_POINTER(callee), GUINT_TO_POINTER(answer));
	return answer;
}

enum xp_answer xp_listing_returns(struct xp_listing *listing, uint64_t address)
{
	struct xp_action call = xp_listing_at(listing, address);

	return call.flow == XP_FLOW_CALL ? call_returns(listing, address + call.length, &call, 0) :
					   XP_NO;
}

bool xp_listing_reach(struct xp_listing *listing, uint64_t entry, uint64_t *first, uint64_t *last)
{
	struct starts starts = { 1, { entry } };
	bool returns = false;
	size_t steps = 0;

	*first = *last = entry;
	for (size_t next = 0; next < starts.count; next++) {
		uint64_t at = starts.at[next];
		struct xp_action action;

		*first = MIN(*first, at);
		do {
			action = xp_listing_at(listing, at);
			at += action.length;
			if (++steps > MAX_HELPER_STEPS || action.flow == XP_FLOW_STOP ||
			    (xp_action_jumps(&action) &&
			     (action.destination != XP_TO_DIRECT ||
			      !add_start(&starts, at + (uint64_t)action.distance))))
				return false;
		} while (action.flow <= XP_FLOW_CALL);
		*last = MAX(*last, at - 1);
		returns |= action.flow == XP_FLOW_RETURN;
	}
	/* A retpoline looks like an endless loop. */
	return returns;
}

uint64_t xp_listing_helper_writes(struct xp_listing *listing, uint64_t address)
{
	struct starts starts = { 1, { address } };
	uint64_t written = XP_BIT(listing->text.arch->link);
	size_t steps = 0;

	for (size_t next = 0; next < starts.count; next++) {
		uint64_t at = starts.at[next];

		for (bool runs_on = true; runs_on;) {
			struct xp_action action = xp_listing_at(listing, at);

			at += action.length;
			if (++steps > MAX_HELPER_STEPS || action.flow == XP_FLOW_STOP ||
			    action.destination != XP_TO_DIRECT ||
			    ((action.flow == XP_FLOW_CALL || xp_action_jumps(&action)) &&
			     !add_start(&starts, at + (uint64_t)action.distance)))
				return UINT64_MAX;
			written |= action.clobbers;
			for (unsigned i = 0; i < action.move_count; i++)
				if (action.moves[i].kind != XP_MOVE_STORE)
					written |= XP_BIT(action.moves[i].reg);
			runs_on = next && action.flow <= XP_FLOW_CALL;
		}
	}
	return written;
}
