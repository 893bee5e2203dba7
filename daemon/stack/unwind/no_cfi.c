#include "daemon/stack/unwind/no_cfi.h"

enum {
	LOCAL_CALL_BYTES = 256
};

/* How well a supposed return address fits the frame at `pc`; the greater, the better. */
enum {
	REFUTED,
	POSSIBLE_BUT_ELSEWHERE,
	POSSIBLE,
	CALLS_HERE /* plus nearness */
};

static uint64_t return_address_fit(struct xp_walker *walk, uint64_t return_address, uint64_t pc)
{
	const struct xp_mapping *mapping = xp_maps_find(walk->maps, return_address - 1);
	const struct xp_rule *rule;
	uint64_t offset, into;

	if (!mapping)
		return REFUTED;
	offset = xp_mapping_offset(mapping, return_address);
	rule = xp_rule_at(walk->rules, mapping->image, offset, XP_ASK_CALL);
	if (rule->kind != XP_RULE_CALL || rule->call.kind == XP_CALL_UNKNOWN)
		return POSSIBLE;
	if (rule->call.kind == XP_CALL_BARE) {
		into = pc - (return_address + (uint64_t)rule->call.distance);
		return into < XP_MAX_FUNCTION_BYTES ? CALLS_HERE + XP_MAX_FUNCTION_BYTES - into :
						      POSSIBLE_BUT_ELSEWHERE;
	}
	/* A signal handler returns to a trampoline, which no call precedes. */
	rule = xp_rule_at(walk->rules, mapping->image, offset, XP_ASK_RETURN);
	return rule->flags & (XP_RULE_SIGNAL | XP_RULE_UNCALLED) ? POSSIBLE : REFUTED;
}

/* Whether a call of `callee` can have led to the current frame, perhaps by tail calls. */
static bool can_lead_here(struct xp_walker *walk, uint64_t callee)
{
	const struct xp_mapping *mapping = xp_maps_find(walk->maps, callee);
	int64_t distance =
		(int64_t)(walk->regs->value[walk->arch->pc] - !walk->interrupted - callee);
	const struct xp_rule *rule;

	if (!mapping)
		return false;
	if (mapping->image->kind != XP_IMAGE_FILE || mapping->image->generated)
		return true;
	rule = xp_rule_at(walk->rules, mapping->image, xp_mapping_offset(mapping, callee),
			  XP_ASK_REACH);
	return rule->kind == XP_RULE_REACH && distance >= rule->reach.first &&
	       distance <= rule->reach.last;
}

/* Checks a return address against its call. Unless `entry` is 0, that must lead directly there. */
static bool can_return_to(struct xp_walker *walk, uint64_t address, uint64_t entry)
{
	const struct xp_mapping *mapping = xp_maps_find(walk->maps, address - 1);
	const struct xp_rule *rule;
	uint64_t offset;

	if (!mapping)
		return false;
	offset = xp_mapping_offset(mapping, address);
	rule = xp_rule_at(walk->rules, mapping->image, offset, XP_ASK_CALL);
	if (entry)
		return rule->kind == XP_RULE_CALL && rule->call.kind == XP_CALL_BARE &&
		       address + (uint64_t)rule->call.distance == entry;
	if (rule->kind != XP_RULE_CALL || rule->call.kind == XP_CALL_UNKNOWN)
		return rule->kind != XP_RULE_UNSURE;
	if (rule->call.kind != XP_CALL_NONE)
		return can_lead_here(walk, address + (uint64_t)rule->call.distance);
	rule = xp_rule_at(walk->rules, mapping->image, offset, XP_ASK_RETURN);
	return rule->flags & (XP_RULE_SIGNAL | XP_RULE_UNCALLED);
}

void xp_recover_frame_pointer(struct xp_walker *walk, struct xp_image *image, uint64_t offset)
{
	const struct xp_arch *arch = walk->arch;
	const struct xp_rule *rule = xp_rule_at(walk->rules, image, offset, XP_ASK_DEPTH);
	uint64_t fp = walk->regs->value[arch->sp] + (uint64_t)(int64_t)rule->cfa_offset, link;

	if (rule->kind == XP_RULE_DEPTH &&
	    xp_stack_read(walk->stack, fp + arch->word_size, &link) &&
	    can_return_to(walk, link & arch->address_mask, 0))
		xp_regs_set(walk->regs, arch->fp, fp);
}

/* After XP_WALK_NO_RULE, the walk is as it was. */
static enum xp_walk_end step_by_derivation(struct xp_walker *walk, struct xp_rule rule)
{
	const struct xp_arch *arch = walk->arch;
	const struct xp_derived *derived = &rule.derived;
	const int16_t *saved = derived->saved;
	struct xp_regs caller = *walk->regs;
	uint64_t sp = caller.value[arch->sp], cfa, link;
	uint64_t entry = derived->entry ?
				 caller.value[arch->pc] + 1 + (uint64_t)(int64_t)derived->entry :
				 0;
	uint32_t depth = -(uint32_t)derived->link_slot;
	uint64_t lowest = sp - (walk->interrupted ? arch->red_zone : 0);

	/* A rule uses a register that calls need not keep only if its callees never write that. */
	if (rule.kind != XP_RULE_DERIVED ||
	    (XP_BIT(rule.cfa_reg) & arch->preserved & ~caller.known))
		return XP_WALK_NO_RULE;
	/* On aarch64, a step by the frame pointer gives only a bound of sp. */
	if (walk->by_frame_pointer && !xp_calls_push(arch) && rule.cfa_reg == arch->sp)
		return XP_WALK_NO_RULE;
	cfa = caller.value[rule.cfa_reg];
	if (derived->indirect &&
	    !xp_stack_read(walk->stack, cfa + (uint64_t)(int64_t)derived->cfa_slot, &cfa))
		return XP_WALK_SHORT_COPY;
	cfa += (uint64_t)(int64_t)rule.cfa_offset;
	if (cfa < sp + !walk->interrupted || cfa - sp < depth ||
	    ((rule.flags & XP_RULE_IF_ALIGNED) && cfa % XP_CALL_ALIGNMENT))
		return XP_WALK_NO_RULE;
	if (!derived->link_slot && !xp_regs_has(&caller, derived->link_reg))
		return XP_WALK_NO_RULE;
	if (!derived->link_slot)
		link = caller.value[derived->link_reg];
	else if (!xp_stack_read(walk->stack, cfa - depth, &link))
		return XP_WALK_SHORT_COPY;

	caller.known &= arch->preserved;
	for (uint64_t left = arch->preserved; left; left &= left - 1, saved++) {
		unsigned reg = (unsigned)__builtin_ctzll(left);
		uint64_t slot = cfa + (uint64_t)(int64_t)*saved;

		if (*saved < 0 && slot >= lowest &&
		    xp_stack_read(walk->stack, slot, &caller.value[reg]))
			caller.known |= XP_BIT(reg);
		else if (*saved != XP_SAVED_UNCHANGED)
			caller.known &= ~XP_BIT(reg);
	}
	xp_regs_set(&caller, arch->pc, link);
	xp_regs_set(&caller, arch->sp, cfa);
	if (!xp_is_before_first_call(arch, &caller) &&
	    !can_return_to(walk, link & arch->address_mask, entry))
		return XP_WALK_NO_RULE;
	*walk->regs = caller;
	walk->pc_depth = depth;
	walk->by_frame_pointer = false;
	return XP_STEPPED;
}

/*
 * If the frame pointer is some caller's, the call that this caller made is still on the stack below
 * it. A stale word can look the same, and so can one that was not copied. That costs a needless
 * gap, but gives no wrong call.
 */
static bool has_call_below(struct xp_walker *walk)
{
	const struct xp_arch *arch = walk->arch;
	const uint64_t *value = walk->regs->value;
	uint64_t word;

	for (uint64_t at = value[arch->fp] - arch->word_size; at >= value[arch->sp];
	     at -= arch->word_size) {
		const struct xp_mapping *mapping;
		const struct xp_rule *rule;
		uint64_t offset;

		if (!xp_stack_read(walk->stack, at, &word))
			return true;
		mapping = xp_maps_find(walk->maps, (word &= arch->address_mask) - 1);
		if (!mapping || return_address_fit(walk, word, 0) == REFUTED)
			continue;
		offset = xp_mapping_offset(mapping, word);
		/* HotSpot's interpreter calls a few bytes ahead, within its own frame. */
		if (mapping->image->generated && value[arch->pc] - word < LOCAL_CALL_BYTES &&
		    xp_shape_at(walk->rules, mapping->image, offset, false).linked == XP_MAYBE)
			return false;
		rule = xp_rule_at(walk->rules, mapping->image, offset, XP_ASK_RETURN);
		if (rule->kind == XP_RULE_NONE || rule->kind == XP_RULE_UNSURE ||
		    (rule->flags & (XP_RULE_LINKED | XP_RULE_SIGNAL)))
			return true;
	}
	return false;
}

/* Whether the frame pointer, which leads to the return address `framed`, may skip a caller. */
static bool may_skip(struct xp_walker *walk, struct xp_shape shape, uint64_t framed)
{
	const struct xp_arch *arch = walk->arch;
	const uint64_t *value = walk->regs->value;

	if (shape.linked != XP_MAYBE)
		return shape.linked == XP_NO;
	/* The call may still be in the link register. */
	if (walk->interrupted && !xp_calls_push(arch) &&
	    ((value[arch->link] ^ framed) & arch->address_mask))
		return true;
	return has_call_below(walk);
}

/*
 * Without CFI there are two candidates: the frame pointer's, and for an interrupted function
 * that has no frame, the address that the call left. Either may be stale or another function's,
 * so each is checked against the call instruction before it, and against the frame's shape.
 */
static enum xp_walk_end step_without_rule(struct xp_walker *walk, struct xp_shape shape)
{
	const struct xp_arch *arch = walk->arch;
	struct xp_regs *regs = walk->regs;
	uint64_t pc = regs->value[arch->pc], sp = regs->value[arch->sp], fp = regs->value[arch->fp];
	uint64_t word = arch->word_size, framed_fit = REFUTED, bare_fit = REFUTED;
	uint64_t framed = 0, saved_fp = 0, bare = regs->value[arch->link];
	bool has_fp = xp_regs_has(regs, arch->fp) && fp >= sp && fp % word == 0;
	bool pushed = xp_calls_push(arch);

	if (has_fp && xp_stack_read(walk->stack, fp, &saved_fp) &&
	    xp_stack_read(walk->stack, fp + word, &framed))
		framed_fit = return_address_fit(walk, framed & arch->address_mask, pc);
	else if (has_fp && walk->by_frame_pointer)
		return XP_WALK_SHORT_COPY;
	if (walk->interrupted && shape.empty != XP_NO && shape.linked != XP_YES &&
	    (!pushed || xp_stack_read(walk->stack, sp, &bare)) &&
	    can_return_to(walk, bare & arch->address_mask, 0))
		bare_fit = return_address_fit(walk, bare & arch->address_mask, pc);

	if (shape.empty == XP_YES ? bare_fit != REFUTED :
				    bare_fit > framed_fit && bare_fit >= CALLS_HERE) {
		regs->known &= arch->preserved;
		xp_regs_set(regs, arch->pc, bare);
		xp_regs_set(regs, arch->sp, pushed ? sp + word : sp);
		walk->by_frame_pointer = false;
		return XP_STEPPED;
	}
	if (framed_fit == REFUTED)
		return XP_WALK_NO_RULE;
	if (may_skip(walk, shape, framed))
		walk->has_gap |= xp_frames_add(walk->frames,
					       xp_frame_stand_in(walk->rules->skipped));
	regs->known = 0;
	xp_regs_set(regs, arch->fp, saved_fp);
	xp_regs_set(regs, arch->pc, framed);
	xp_regs_set(regs, arch->sp, fp + 2 * word);
	walk->by_frame_pointer = true;
	return XP_STEPPED;
}

enum xp_walk_end xp_step_without_cfi(struct xp_walker *walk, struct xp_image *image,
				     uint64_t offset, bool near_entry)
{
	enum xp_question question = walk->interrupted ? XP_ASK_EXACT_DERIVED :
							XP_ASK_RETURN_DERIVED;
	/* Generated code has its own conventions for calls. */
	bool derives = image->kind == XP_IMAGE_FILE && !image->generated && !near_entry;
	bool derives_last = image->has_chained_code;
	enum xp_walk_end end = XP_WALK_NO_RULE;

	if (derives && !derives_last)
		end = step_by_derivation(walk, *xp_rule_at(walk->rules, image, offset, question));
	if (end == XP_WALK_NO_RULE)
		end = step_without_rule(walk,
					xp_shape_at(walk->rules, image, offset, walk->interrupted));
	if (end == XP_WALK_NO_RULE && derives && derives_last)
		end = step_by_derivation(walk, *xp_rule_at(walk->rules, image, offset, question));
	return end != XP_STEPPED && near_entry ? XP_WALK_ROOT : end;
}
