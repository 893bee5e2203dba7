#include "daemon/stack/unwind/derive/derive.h"

#include "daemon/stack/unwind/derive/paths.h"

enum {
	MAX_CALL_BYTES = 7,
	CHECKED_STEPS = 1024, /* how long other paths get to contradict an answer */
	NEAR_BYTES = 1 << 9,  /* the first look for an entry; each goes 4 times as far back */
	FAR_BYTES = 1 << 15,
	SETTLING_BYTES = 32, /* decoding that starts within an instruction soon falls into step */
	MAX_OTHER_ENTRIES = 12,
	TELLING_SLOTS = 4,
};

/* What the paths from the address have shown. */
struct ahead {
	struct xp_rule rule;
	struct xp_term cfa;
	bool doubtful, strayed, contradicted;
	bool endless;		/* all lead into loops */
	struct xp_term call_sp; /* at the first call, if the return address was saved already */
};

static struct xp_rule rule_with_cfa(struct xp_term cfa)
{
	return (struct xp_rule){ .kind = XP_RULE_DERIVED,
				 .cfa_reg = (uint8_t)cfa.base,
				 .cfa_offset = cfa.offset[cfa.loads],
				 .derived = { .indirect = cfa.loads,
					      .cfa_slot = cfa.loads ? cfa.offset[0] : 0,
					      .link_reg = XP_MAX_REGS } };
}

/* The distance from the CFA of a slot below it; else 0. */
static int32_t slot_at(struct xp_term address, struct xp_term cfa, int64_t lowest)
{
	int64_t distance;

	return xp_term_distance(address, cfa, &distance) && distance < 0 && distance >= lowest ?
		       (int32_t)distance :
		       0;
}

/* The rule for the start of a path that returns to `link`, with the registers as they are. */
static bool rule_from_return(const struct xp_arch *arch, const struct xp_symbolic *state,
			     struct xp_term link, struct xp_rule *rule)
{
	struct xp_term cfa = state->reg[arch->sp], address;
	int16_t *saved = rule->derived.saved;

	if (!xp_term_is_known(cfa) || cfa.loads > 1 || state->overflowed)
		return false;
	*rule = rule_with_cfa(cfa);
	if (xp_term_address(link, &address)) {
		rule->derived.link_slot = slot_at(address, cfa, INT32_MIN);
		if (xp_calls_push(arch) ? rule->derived.link_slot != -(int)arch->word_size :
					  !rule->derived.link_slot)
			return false;
		if (address.base == arch->sp && !address.loads && address.offset[0] < 0)
			return false;
	} else if (xp_term_is_known(link) && xp_term_equal(link, xp_term_of(link.base, 0)) &&
		   (!xp_calls_push(arch) || xp_term_equal(cfa, xp_term_of(arch->sp, 0)))) {
		rule->derived.link_reg = (uint8_t)link.base;
	} else {
		return false;
	}
	for (uint64_t left = arch->preserved; left; left &= left - 1, saved++) {
		unsigned reg = (unsigned)__builtin_ctzll(left);

		if (xp_term_equal(state->reg[reg], xp_term_of(reg, 0)))
			*saved = XP_SAVED_UNCHANGED;
		/* Through sp, the path may have only just filled the slot that it finds by fp. */
		else if (xp_term_address(state->reg[reg], &address) &&
			 ((cfa.base == arch->sp && !cfa.loads) || !(state->stored & XP_BIT(reg))))
			*saved = (int16_t)slot_at(address, cfa, INT16_MIN);
	}
	return true;
}

/* Where a path leaves its function for good, by a return or a tail call, what that returns to. */
static bool take_return(const struct xp_arch *arch, struct xp_path *path,
			const struct xp_action *action, struct xp_term *link)
{
	struct xp_term *sp = &path->state.reg[arch->sp];

	if (action->flow == XP_FLOW_JUMP && action->destination == XP_TO_IMPORTED) {
		*link = xp_calls_push(arch) ? xp_symbolic_load(&path->state, *sp) :
					      path->state.reg[arch->link];
		*sp = xp_term_plus(*sp, xp_calls_push(arch) ? arch->word_size : 0);
	} else if (action->flow == XP_FLOW_RETURN) {
		*link = path->state.reg[action->via];
	} else {
		return false;
	}
	return xp_path_is_aligned(path, *sp);
}

static void look_ahead(struct xp_listing *listing, uint64_t start, bool reads_helpers,
		       struct ahead *ahead)
{
	const struct xp_arch *arch = listing->text.arch;
	g_auto(xp_paths_t) paths;
	struct xp_path *path = &paths.path;
	struct xp_action action;
	int until = 0;

	*ahead = (struct ahead){ .call_sp = xp_term_of(XP_OPERAND_OTHER, 0) };
	xp_paths_init(&paths, listing, start);
	paths.reads_helpers = reads_helpers;
	while (listing->steps_left > until && xp_paths_next(&paths, !ahead->rule.kind, &action)) {
		struct xp_term link, *sp = &path->state.reg[arch->sp];
		struct xp_rule rule;

		if (action.flow == XP_FLOW_CALL && !path->has_called &&
		    !(path->state.stored & XP_BIT(arch->link)))
			ahead->call_sp = *sp;
		xp_paths_run(&paths, &action);
		if (!take_return(arch, path, &action, &link) ||
		    !rule_from_return(arch, &path->state, link, &rule))
			continue;
		if (!ahead->rule.kind) {
			ahead->rule = rule;
			ahead->cfa = *sp;
			ahead->doubtful = path->doubtful;
			ahead->strayed = path->strayed;
			until = listing->steps_left - CHECKED_STEPS;
		} else if (sp->base == ahead->cfa.base && !xp_term_equal(*sp, ahead->cfa)) {
			ahead->contradicted = true;
		}
	}
	ahead->endless = !paths.has_ends && listing->steps_left > 0;
	ahead->contradicted |= paths.sp_varies && ahead->rule.kind && ahead->cfa.base == arch->sp;
}

static struct xp_term entry_cfa(const struct xp_arch *arch)
{
	return xp_term_of(arch->sp, xp_calls_push(arch) ? (int32_t)arch->word_size : 0);
}

static struct xp_term entry_link(const struct xp_arch *arch)
{
	return xp_calls_push(arch) ? (struct xp_term){ .base = (uint16_t)arch->sp, .loads = 1 } :
				     xp_term_of(arch->link, 0);
}

/* Where a path from an entry has saved a register, as for slot_at(). */
static int32_t slot_of(const struct xp_arch *arch, const struct xp_symbolic *state, unsigned reg,
		       int64_t lowest)
{
	for (const struct xp_store *store = state->stores;
	     store < state->stores + state->store_count; store++)
		if (!store->restored && xp_term_equal(store->value, xp_term_of(reg, 0)))
			return slot_at(store->address, entry_cfa(arch), lowest);
	return 0;
}

static bool has_frame_pointer(const struct xp_arch *arch, const struct xp_symbolic *state)
{
	int32_t slot = slot_of(arch, state, arch->fp, INT32_MIN);

	return slot && xp_term_equal(state->reg[arch->fp], xp_term_plus(entry_cfa(arch), slot));
}

/* The rule for the end of a path from an entry. */
static bool rule_from_entry(const struct xp_arch *arch, const struct xp_symbolic *state,
			    struct xp_rule *rule)
{
	/* Another path to here may have called alloca(). */
	unsigned base = has_frame_pointer(arch, state) ? arch->fp : arch->sp, link = 0;
	int16_t *saved = rule->derived.saved;
	int64_t size;

	if (!xp_term_distance(entry_cfa(arch), state->reg[base], &size) || size < 0 ||
	    size > INT32_MAX || state->overflowed)
		return false;
	*rule = rule_with_cfa(xp_term_of(base, (int32_t)size));
	if (size)
		rule->derived.link_slot = xp_calls_push(arch) ?
						  -(int32_t)arch->word_size :
						  slot_of(arch, state, arch->link, INT32_MIN);
	if (!rule->derived.link_slot) {
		while (link < arch->pc && !xp_term_equal(state->reg[link], entry_link(arch)))
			link++;
		if (link == arch->pc)
			return false;
		rule->derived.link_reg = (uint8_t)link;
	}
	for (uint64_t left = arch->preserved; left; left &= left - 1, saved++) {
		unsigned reg = (unsigned)__builtin_ctzll(left);

		if (slot_of(arch, state, reg, INT32_MIN))
			*saved = (int16_t)slot_of(arch, state, reg, INT16_MIN);
		else if (xp_term_equal(state->reg[reg], xp_term_of(reg, 0)))
			*saved = XP_SAVED_UNCHANGED;
	}
	return true;
}

/* A term of the registers at the end of a path, in those at its start. */
static struct xp_term translate(const struct xp_symbolic *state, struct xp_term term)
{
	struct xp_term value = xp_term_of(XP_OPERAND_OTHER, 0);

	if (xp_term_is_known(term))
		value = xp_term_plus(state->reg[term.base], term.offset[0]);
	for (unsigned i = 1; i <= term.loads; i++)
		value = xp_term_plus(xp_symbolic_load(state, value), term.offset[i]);
	return value;
}

/* Whether it has saved a register, and keeps its place on the stack in that. */
static bool keeps_sp(const struct xp_arch *arch, const struct xp_symbolic *state)
{
	for (uint64_t left = arch->preserved; left; left &= left - 1) {
		unsigned reg = (unsigned)__builtin_ctzll(left);

		if (slot_at(state->reg[reg], entry_cfa(arch), INT32_MIN) &&
		    slot_of(arch, state, reg, INT32_MIN))
			return true;
	}
	return false;
}

/* Whether a path from an entry could make a call with that stack pointer. */
static bool can_call(const struct xp_arch *arch, const struct xp_symbolic *state, struct xp_term sp)
{
	int64_t size;

	if (!xp_calls_push(arch) && !slot_of(arch, state, arch->link, INT32_MIN))
		return false;
	if (!xp_term_distance(entry_cfa(arch), sp, &size))
		return sp.base >= XP_OPERAND_COUNT && keeps_sp(arch, state);
	return size > 0 && size % XP_CALL_ALIGNMENT == 0;
}

/*
 * A switch of coroutines saves every register, and then takes a stack pointer from its arguments.
 * That stack has the same frame on top, so the path goes on as if it were its own.
 */
static void follow_switch(const struct xp_arch *arch, struct xp_path *path, struct xp_term old_sp)
{
	struct xp_term *sp = &path->state.reg[arch->sp];

	if (sp->base != arch->sp && xp_term_is_known(*sp) && !path->has_called &&
	    !(XP_BIT(sp->base) & arch->preserved) && !(arch->preserved & ~path->state.stored)) {
		*sp = old_sp;
		path->switched = true;
	}
}

/* What the paths from a possible entry have shown. */
struct behind {
	struct xp_rule rule;
	enum xp_answer is_entry; /* the frame is empty there */
	bool needs_call;	 /* only a call to this very entry confirms the rule */
};

/* Whether a path from an entry and a rule agree on too much for that to be chance. */
static bool is_telling(const struct xp_arch *arch, const struct xp_symbolic *state,
		       const struct xp_rule *rule)
{
	const int16_t *saved = rule->derived.saved;
	unsigned count = 0;

	for (uint64_t left = arch->preserved; left; left &= left - 1, saved++)
		count += *saved < 0 &&
			 *saved == slot_of(arch, state, (unsigned)__builtin_ctzll(left), INT16_MIN);
	return count >= TELLING_SLOTS;
}

/* The code after a call that does not return may belong to a path that saves fewer registers. */
static void add_saved(const struct xp_arch *arch, const struct xp_symbolic *state,
		      struct xp_rule *rule)
{
	int16_t *saved = rule->derived.saved;

	for (uint64_t left = arch->preserved; left; left &= left - 1, saved++) {
		unsigned reg = (unsigned)__builtin_ctzll(left);

		if (*saved == XP_SAVED_UNCHANGED &&
		    !xp_term_equal(state->reg[reg], xp_term_of(reg, 0)))
			*saved = (int16_t)slot_of(arch, state, reg, INT16_MIN);
	}
}

/* `path` has come from the entry to the address. */
static void arrive(const struct xp_arch *arch, const struct xp_path *path,
		   const struct ahead *ahead, struct behind *behind)
{
	const struct xp_symbolic *state = &path->state;

	if (ahead->rule.kind && !path->switched &&
	    xp_term_equal(translate(state, ahead->cfa), entry_cfa(arch))) {
		behind->rule = ahead->rule;
		add_saved(arch, state, &behind->rule);
		behind->needs_call = path->doubtful && (path->strayed || ahead->strayed) &&
				     !is_telling(arch, state, &ahead->rule);
		return;
	}
	/* A doubtful path may have run on into a function that has yet to make its frame. */
	if ((path->doubtful && !can_call(arch, state, translate(state, ahead->call_sp))) ||
	    !rule_from_entry(arch, state, &behind->rule))
		behind->rule.kind = XP_RULE_NONE;
	/* Or into a cold part of another. Those follow one another, and end in such calls. */
	behind->needs_call = path->doubtful && !ahead->endless;
	/* The code ahead gave another frame, so this one may be the wrong one. */
	behind->needs_call |= ahead->doubtful;
}

/* What an instruction that a path has just run tells of whether that began at an entry. */
static enum xp_answer shows_entry(const struct xp_arch *arch, struct xp_path *path,
				  const struct xp_action *action)
{
	const struct xp_term *sp = &path->state.reg[arch->sp];
	struct xp_term link;

	if (xp_term_is_known(*sp) &&
	    (sp->base != arch->sp || sp->loads || sp->offset[0] > entry_cfa(arch).offset[0]))
		return path->strayed ? XP_MAYBE : XP_NO;
	if (action->flow == XP_FLOW_CALL && !path->has_called)
		return can_call(arch, &path->state, *sp) ? XP_YES : XP_NO;
	/* A switch may go on to any function, once it has taken its frame down. */
	if (path->switched)
		return sp->base == arch->sp && sp->offset[0] >= 0 ? XP_YES : XP_MAYBE;
	if (take_return(arch, path, action, &link)) {
		if (path->doubtful || !xp_term_is_known(*sp) || !xp_term_is_known(link))
			return XP_MAYBE;
		return xp_term_equal(*sp, entry_cfa(arch)) &&
				       xp_term_equal(link, entry_link(arch)) ?
			       XP_YES :
			       XP_NO;
	}
	return XP_MAYBE;
}

/* A function that only passes its call on, to a pointer that it was given, has no frame. */
static bool passes_on(const struct xp_arch *arch, const struct xp_path *path,
		      const struct xp_action *action)
{
	struct xp_term pointer = path->state.reg[action->via];

	/* On aarch64 a tail call first moves it to a register that is kept for that. */
	return action->flow == XP_FLOW_JUMP && action->destination == XP_TO_COMPUTED &&
	       !path->has_called &&
	       xp_term_equal(path->state.reg[arch->sp], xp_term_of(arch->sp, 0)) &&
	       xp_term_is_known(pointer) && xp_term_equal(pointer, xp_term_of(pointer.base, 0)) &&
	       !(XP_BIT(pointer.base) & arch->preserved) &&
	       (xp_calls_push(arch) || pointer.base != action->via);
}

static struct behind look_from(struct xp_listing *listing, uint64_t entry, uint64_t address,
			       const struct ahead *ahead)
{
	const struct xp_arch *arch = listing->text.arch;
	g_auto(xp_paths_t) paths;
	struct xp_path *path = &paths.path;
	struct behind behind = { .is_entry = XP_MAYBE };
	struct xp_action action;
	bool arrived = false, dispatches = false, relays = false;
	int until = 0;

	xp_paths_init(&paths, listing, entry);
	while (listing->steps_left > until && xp_paths_next(&paths, true, &action)) {
		struct xp_term sp = path->state.reg[arch->sp];
		enum xp_answer shown;

		if (path->at == address && !behind.rule.kind) {
			arrive(arch, path, ahead, &behind);
			arrived = true;
		}
		/* Only a table leads to the cases of a switch, but they have its frame. */
		if (action.flow == XP_FLOW_JUMP && action.destination == XP_TO_COMPUTED &&
		    ahead->rule.kind && !xp_term_equal(sp, xp_term_of(arch->sp, 0)) &&
		    (!path->strayed || is_telling(arch, &path->state, &ahead->rule)))
			dispatches |= xp_term_equal(translate(&path->state, ahead->cfa),
						    entry_cfa(arch));
		xp_paths_run(&paths, &action);
		follow_switch(arch, path, sp);
		relays |= passes_on(arch, path, &action);
		shown = shows_entry(arch, path, &action);
		if (shown == XP_NO)
			return (struct behind){ .is_entry = XP_NO };
		if (shown == XP_YES)
			behind.is_entry = XP_YES;
		if (!until && behind.rule.kind && behind.is_entry == XP_YES)
			until = listing->steps_left - CHECKED_STEPS;
	}
	if (!arrived && dispatches)
		behind.rule = ahead->rule;
	/* A computed goto can look the same, but its function's frame has aligned sp for calls. */
	if (behind.is_entry != XP_YES && relays && arrived) {
		behind.is_entry = XP_YES;
		behind.rule.flags = XP_RULE_IF_ALIGNED;
	}
	if (behind.is_entry != XP_YES || (paths.sp_varies && behind.rule.cfa_reg == arch->sp))
		behind.rule.kind = XP_RULE_NONE;
	return behind;
}

/* Lists the places from `first` to `last` that the code before them may not run on to. */
static void list_entries(struct xp_listing *listing, uint64_t first, uint64_t last, GArray *entries)
{
	uint64_t at = first - MIN(first, SETTLING_BYTES);
	bool after_end = false;

	while (at <= last && listing->steps_left > 0) {
		struct xp_action action = xp_listing_at(listing, at);

		if (after_end && !action.pads && at >= first)
			g_array_append_val(entries, at);
		after_end = action.flow >= XP_FLOW_CALL || (after_end && action.pads);
		at += action.length;
	}
}

/* Tries each possible entry before the address, the nearest first. */
static void look_behind(struct xp_listing *listing, uint64_t address, uint64_t pc,
			const struct ahead *ahead, struct xp_rule *rule)
{
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(uint64_t));
	uint64_t last = address;
	unsigned others = 0;

	for (uint64_t back = NEAR_BYTES; back <= FAR_BYTES && last <= address; back *= 4) {
		uint64_t first = address - MIN(address, back);

		g_array_set_size(entries, 0);
		list_entries(listing, first, last, entries);
		for (guint i = entries->len; i-- > 0 && listing->steps_left > 0;) {
			uint64_t entry = g_array_index(entries, uint64_t, i);
			struct behind behind = look_from(listing, entry, address, ahead);

			if (behind.rule.kind) {
				*rule = behind.rule;
				rule->derived.entry = behind.needs_call ?
							      (int32_t)(entry - pc - 1) :
							      0;
				return;
			}
			if (behind.is_entry == XP_YES && ++others == MAX_OTHER_ENTRIES)
				return;
		}
		last = first - 1;
	}
}

/* Moves *address back to the start of the call that ends there. */
static bool find_call(struct xp_listing *listing, uint64_t *address)
{
	unsigned unit = listing->text.arch->code_alignment, found = 0;

	/* The shortest, since a byte before it may look like a prefix. */
	for (unsigned length = MAX_CALL_BYTES / unit * unit; length; length -= unit) {
		struct xp_action call = xp_listing_at(listing, *address - length);

		if (call.flow == XP_FLOW_CALL && call.length == length)
			found = length;
	}
	*address -= found;
	return found;
}

static bool is_certain(const struct ahead *ahead)
{
	return ahead->rule.kind && !ahead->doubtful && !ahead->contradicted;
}

/* A return by way of a scratch register may lead into another coroutine. */
static bool may_switch(const struct xp_arch *arch, const struct xp_rule *rule)
{
	return !(XP_BIT(rule->cfa_reg) & (arch->preserved | XP_BIT(arch->sp))) ||
	       (!rule->derived.link_slot && rule->derived.link_reg != arch->link);
}

/* `address` is the pc, or the start of the call that ends there. */
static void derive(struct xp_listing *listing, uint64_t address, uint64_t pc, struct xp_rule *rule)
{
	const struct xp_arch *arch = listing->text.arch;
	struct ahead ahead;

	look_ahead(listing, address, false, &ahead);
	if (is_certain(&ahead))
		*rule = ahead.rule;
	if (ahead.contradicted || arch->callee_pops || (rule->kind && !may_switch(arch, rule)))
		return;
	if (!ahead.rule.kind && !ahead.endless) {
		struct ahead closer;

		look_ahead(listing, address, true, &closer);
		if (is_certain(&closer))
			*rule = closer.rule;
		if (rule->kind || closer.contradicted)
			return;
	}
	look_behind(listing, address, pc, &ahead, rule);
}

int xp_derive_rule(struct xp_text text, uint64_t address, bool is_return, struct xp_rule *rule)
{
	g_autofree struct xp_listing *listing = g_new(struct xp_listing, 1);
	uint64_t start = address;

	*rule = (struct xp_rule){ .kind = XP_RULE_NONE };
	xp_listing_init(listing, text);
	if (!is_return || (!text.arch->callee_pops && find_call(listing, &start)))
		derive(listing, start, address, rule);
	xp_listing_clear(listing);
	return XP_LISTING_STEPS - listing->steps_left;
}

int xp_derive_reach(struct xp_text text, uint64_t entry, struct xp_rule *rule)
{
	g_autofree struct xp_listing *listing = g_new(struct xp_listing, 1);
	uint64_t first, last;

	*rule = (struct xp_rule){ .kind = XP_RULE_REACH, .reach = { INT64_MIN, INT64_MAX } };
	xp_listing_init(listing, text);
	if (xp_listing_reach(listing, entry, &first, &last)) {
		rule->reach.first = (int64_t)(first - entry);
		rule->reach.last = (int64_t)(last - entry);
	}
	xp_listing_clear(listing);
	return XP_LISTING_STEPS - listing->steps_left;
}

/* No path may lead there, as to the cases of a switch. The function's first call then serves. */
int xp_derive_depth(struct xp_text text, uint64_t entry, uint64_t address, struct xp_rule *rule)
{
	g_autofree struct xp_listing *listing = g_new(struct xp_listing, 1);
	const struct xp_arch *arch = text.arch;
	struct xp_paths paths;
	const struct xp_symbolic *state = &paths.path.state;
	struct xp_action action;
	bool arrived = false;

	*rule = (struct xp_rule){ .kind = XP_RULE_NONE };
	xp_listing_init(listing, text);
	xp_paths_init(&paths, listing, entry);
	while (!arrived && listing->steps_left > 0 && xp_paths_next(&paths, true, &action)) {
		int64_t depth;
		bool is_known = has_frame_pointer(arch, state) &&
				xp_term_distance(state->reg[arch->fp], state->reg[arch->sp],
						 &depth);

		arrived = paths.path.at == address;
		if (is_known && (arrived || (action.flow == XP_FLOW_CALL && !rule->kind)))
			*rule = (struct xp_rule){ XP_RULE_DEPTH, .cfa_offset = (int32_t)depth };
		else if (arrived)
			rule->kind = XP_RULE_NONE;
		/* After alloca(), the depth is anything. */
		if (state->lost_sps) {
			rule->kind = XP_RULE_NONE;
			break;
		}
		xp_paths_run(&paths, &action);
	}
	xp_paths_clear(&paths);
	xp_listing_clear(listing);
	return XP_LISTING_STEPS - listing->steps_left;
}
