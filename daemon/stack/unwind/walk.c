#include "daemon/stack/unwind/walk.h"

#include <errno.h>

#include "daemon/stack/unwind/plain_frames.h"
#include "daemon/stack/unwind/program.h"
#include "libperf/record.h"

#define STEPPED XP_WALK_NONE

enum {
	CACHE_LINE_BYTES = 64,
	PREFETCHED_BYTES = 2048,
	LOCAL_CALL_BYTES = 256
};

struct walk {
	struct xp_rule_cache *rules;
	const struct xp_arch *arch;
	const struct xp_maps *maps;
	struct xp_stack_copy *stack;
	struct xp_regs *regs;
	struct xp_frames *frames;
	uint32_t pc_depth;     /* as in struct xp_frame */
	bool interrupted;      /* the pc is exact, not a return address */
	bool by_frame_pointer; /* this frame was reached that way */
	bool has_gap;
};

static const struct xp_rule no_rule = { .kind = XP_RULE_NONE };

bool xp_regs_pick(struct xp_regs *regs, const struct xp_arch *arch, const void *sampled,
		  uint64_t mask)
{
	uint64_t width = arch->word_size == 4 ? UINT32_MAX : UINT64_MAX;
	const int8_t *reg = arch->sampled;
	uint64_t known = 0;
	size_t at = 0;

	*regs = (struct xp_regs){ 0 };
	/* The collector asks for just these, and perf for others as well. */
	for (uint64_t left = arch->perf_regs; mask; mask &= mask - 1, at++) {
		uint64_t bit = mask & -mask;

		for (; left & (bit - 1); left &= left - 1)
			reg++;
		if (left & bit) {
			regs->value[*reg] = xp_word_at(sampled, at) & width;
			known |= XP_BIT(*reg++);
			left ^= bit;
		}
	}
	regs->known = known;
	return xp_regs_has(regs, arch->sp) && xp_regs_has(regs, arch->pc);
}

static const struct xp_rule *ask(struct xp_rule_cache *rules, struct xp_image *image,
				 uint64_t file_off, enum xp_question question)
{
	/* What is recognized at a return address is a stub, and those stay. Other code may not. */
	bool lapses = question == XP_ASK_EXACT || question == XP_ASK_EXACT_SHAPE;
	uint64_t serial = image->serial + (lapses ? image->age : 0);

	if (image->code || image->fd >= 0)
		return xp_rule_cache_get(rules, image, serial, file_off, question);
	rules->stalled |= image->searching;
	return &no_rule;
}

static struct xp_shape shape_at(struct xp_rule_cache *rules, struct xp_image *image,
				uint64_t file_off, bool interrupted)
{
	const struct xp_rule *rule = ask(rules, image, file_off,
					 interrupted ? XP_ASK_EXACT_SHAPE : XP_ASK_RETURN_SHAPE);
	struct xp_shape shape = { .linked = XP_MAYBE };

	if (rule->kind == XP_RULE_SHAPE)
		shape = rule->shape;
	/* Generated code that only dispatches, with no prologue, is a stub for virtual calls. */
	if (image->generated && shape.dispatches && shape.linked == XP_MAYBE)
		shape.empty = XP_YES;
	return shape;
}

static enum xp_walk_end step_by_offsets(struct walk *walk, const struct xp_rule *rule)
{
	const struct xp_arch *arch = walk->arch;
	struct xp_regs *regs = walk->regs;
	uint64_t sp = regs->value[arch->sp], cfa;

	if (!xp_regs_has(regs, rule->cfa_reg))
		return XP_WALK_BAD_FRAME;
	cfa = regs->value[rule->cfa_reg] + (uint64_t)(int64_t)rule->cfa_offset;
	if (cfa < sp + !walk->interrupted)
		return XP_WALK_BAD_FRAME;

	regs->known &= ~XP_BIT(arch->pc);
	for (unsigned i = 0; i < rule->saved_count; i++) {
		unsigned reg = rule->saved.reg[i];
		uint64_t slot = cfa + (uint64_t)(int64_t)rule->saved.offset[i];

		/*
		 * An epilogue's CFI still names a slot that was popped. In the red zone that is
		 * intact, and a leaf may also save there, so the slot serves if it was copied.
		 */
		if (slot < sp && !(walk->interrupted && sp - slot <= arch->red_zone))
			continue;
		if (xp_stack_read(walk->stack, slot, &regs->value[reg]))
			regs->known |= XP_BIT(reg);
		else if (slot < sp)
			continue;
		else if (reg == arch->link)
			return XP_WALK_SHORT_COPY;
		else
			regs->known &= ~XP_BIT(reg);
		if (reg == arch->link && slot < cfa)
			walk->pc_depth = (uint32_t)(cfa - slot);
	}
	if (!xp_regs_has(regs, arch->link))
		return XP_WALK_BAD_FRAME;
	regs->known &= arch->preserved;
	xp_regs_set(regs, arch->pc, regs->value[arch->link]);
	xp_regs_set(regs, arch->sp, cfa);
	return STEPPED;
}

static enum xp_walk_end step_by_sigcontext(struct walk *walk)
{
	const struct xp_arch *arch = walk->arch;
	uint64_t sp = walk->regs->value[arch->sp];

	for (unsigned reg = 0; reg < arch->reg_count; reg++)
		if (!xp_stack_read(walk->stack, sp + (uint64_t)arch->sigcontext[reg],
				   &walk->regs->value[reg]))
			return XP_WALK_SHORT_COPY;
	walk->regs->known = XP_BIT(arch->reg_count) - 1;
	return STEPPED;
}

/* How well a supposed return address fits the frame at `pc`; the greater, the better. */
enum {
	REFUTED,
	POSSIBLE_BUT_ELSEWHERE,
	POSSIBLE,
	CALLS_HERE /* plus nearness */
};

static uint64_t judge(struct walk *walk, uint64_t return_address, uint64_t pc)
{
	const struct xp_mapping *mapping = xp_maps_find(walk->maps, return_address - 1);
	const struct xp_rule *rule;
	uint64_t offset, into;

	if (!mapping)
		return REFUTED;
	offset = xp_mapping_offset(mapping, return_address);
	rule = ask(walk->rules, mapping->image, offset, XP_ASK_CALL);
	if (rule->kind != XP_RULE_CALL || rule->call.kind == XP_CALL_UNKNOWN)
		return POSSIBLE;
	if (rule->call.kind == XP_CALL_BARE) {
		into = pc - (return_address + (uint64_t)rule->call.distance);
		return into < XP_MAX_FUNCTION_BYTES ? CALLS_HERE + XP_MAX_FUNCTION_BYTES - into :
						      POSSIBLE_BUT_ELSEWHERE;
	}
	/* A signal handler returns to a trampoline, which no call precedes. */
	rule = ask(walk->rules, mapping->image, offset, XP_ASK_RETURN);
	return rule->flags & (XP_RULE_SIGNAL | XP_RULE_UNCALLED) ? POSSIBLE : REFUTED;
}

/* On aarch64, musl enters its first function with the link register and fp both zero. */
static bool is_before_first_call(const struct xp_arch *arch, const struct xp_regs *regs)
{
	return arch->link != arch->pc && !(regs->value[arch->pc] & arch->address_mask) &&
	       xp_regs_has(regs, arch->fp) && !regs->value[arch->fp];
}

/* Whether a call of `callee` can have led to the current frame, perhaps by tail calls. */
static bool can_lead_here(struct walk *walk, uint64_t callee)
{
	const struct xp_mapping *mapping = xp_maps_find(walk->maps, callee);
	int64_t distance =
		(int64_t)(walk->regs->value[walk->arch->pc] - !walk->interrupted - callee);
	const struct xp_rule *rule;

	if (!mapping)
		return false;
	if (mapping->image->kind != XP_IMAGE_FILE || mapping->image->generated)
		return true;
	rule = ask(walk->rules, mapping->image, xp_mapping_offset(mapping, callee), XP_ASK_REACH);
	return rule->kind == XP_RULE_REACH && distance >= rule->reach.first &&
	       distance <= rule->reach.last;
}

/* Checks a return address against its call. Unless `entry` is 0, that must lead directly there. */
static bool can_return_to(struct walk *walk, uint64_t address, uint64_t entry)
{
	const struct xp_mapping *mapping = xp_maps_find(walk->maps, address - 1);
	const struct xp_rule *rule;
	uint64_t offset;

	if (!mapping)
		return false;
	offset = xp_mapping_offset(mapping, address);
	rule = ask(walk->rules, mapping->image, offset, XP_ASK_CALL);
	if (entry)
		return rule->kind == XP_RULE_CALL && rule->call.kind == XP_CALL_BARE &&
		       address + (uint64_t)rule->call.distance == entry;
	if (rule->kind != XP_RULE_CALL || rule->call.kind == XP_CALL_UNKNOWN)
		return rule->kind != XP_RULE_UNSURE;
	if (rule->call.kind != XP_CALL_NONE)
		return can_lead_here(walk, address + (uint64_t)rule->call.distance);
	rule = ask(walk->rules, mapping->image, offset, XP_ASK_RETURN);
	return rule->flags & (XP_RULE_SIGNAL | XP_RULE_UNCALLED);
}

/* After XP_WALK_NO_RULE, the walk is as it was. */
static enum xp_walk_end step_by_derivation(struct walk *walk, struct xp_rule rule)
{
	const struct xp_arch *arch = walk->arch;
	const struct xp_derived *derived = &rule.derived;
	const int16_t *saved = derived->saved;
	struct xp_regs caller = *walk->regs;
	uint64_t sp = caller.value[arch->sp], cfa, link;
	uint64_t entry = derived->entry ?
				 caller.value[arch->pc] + (uint64_t)(int64_t)derived->entry :
				 0;
	uint32_t depth = -(uint32_t)derived->link_slot;
	uint64_t lowest = sp - (walk->interrupted ? arch->red_zone : 0);

	/* A rule uses a register that calls need not keep only if its callees never write that. */
	if (rule.kind != XP_RULE_DERIVED ||
	    (XP_BIT(rule.cfa_reg) & arch->preserved & ~caller.known))
		return XP_WALK_NO_RULE;
	/* On aarch64, a step by the frame pointer gives only a bound of sp. */
	if (walk->by_frame_pointer && arch->link != arch->pc && rule.cfa_reg == arch->sp)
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
	if (!is_before_first_call(arch, &caller) &&
	    !can_return_to(walk, link & arch->address_mask, entry))
		return XP_WALK_NO_RULE;
	*walk->regs = caller;
	walk->pc_depth = depth;
	walk->by_frame_pointer = false;
	return STEPPED;
}

/*
 * If the frame pointer is some caller's, the call that this caller made is still on the stack below
 * it. A stale word can look the same, and so can one that was not copied. That costs a needless
 * gap, but gives no wrong call.
 */
static bool has_call_below(struct walk *walk)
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
		if (!mapping || judge(walk, word, 0) == REFUTED)
			continue;
		offset = xp_mapping_offset(mapping, word);
		/* HotSpot's interpreter calls a few bytes ahead, within its own frame. */
		if (mapping->image->generated && value[arch->pc] - word < LOCAL_CALL_BYTES &&
		    shape_at(walk->rules, mapping->image, offset, false).linked == XP_MAYBE)
			return false;
		rule = ask(walk->rules, mapping->image, offset, XP_ASK_RETURN);
		if (rule->kind == XP_RULE_NONE || rule->kind == XP_RULE_UNSURE ||
		    (rule->flags & (XP_RULE_LINKED | XP_RULE_SIGNAL)))
			return true;
	}
	return false;
}

/* Whether the frame pointer, which leads to the return address `framed`, may skip a caller. */
static bool may_skip(struct walk *walk, struct xp_shape shape, uint64_t framed)
{
	const struct xp_arch *arch = walk->arch;
	const uint64_t *value = walk->regs->value;

	if (shape.linked != XP_MAYBE)
		return shape.linked == XP_NO;
	/* The call may still be in the link register. */
	if (walk->interrupted && arch->link != arch->pc &&
	    ((value[arch->link] ^ framed) & arch->address_mask))
		return true;
	return has_call_below(walk);
}

/*
 * Without CFI there are two candidates: the frame pointer's, and for an interrupted function
 * that has no frame, the address that the call left. Either may be stale or another function's,
 * so each is checked against the call instruction before it, and against the frame's shape.
 */
static enum xp_walk_end step_without_rule(struct walk *walk, struct xp_shape shape)
{
	const struct xp_arch *arch = walk->arch;
	struct xp_regs *regs = walk->regs;
	uint64_t pc = regs->value[arch->pc], sp = regs->value[arch->sp], fp = regs->value[arch->fp];
	uint64_t word = arch->word_size, framed_fit = REFUTED, bare_fit = REFUTED;
	uint64_t framed = 0, saved_fp = 0, bare = regs->value[arch->link];
	bool has_fp = xp_regs_has(regs, arch->fp) && fp >= sp && fp % word == 0;
	bool pushed = arch->link == arch->pc;

	if (has_fp && xp_stack_read(walk->stack, fp, &saved_fp) &&
	    xp_stack_read(walk->stack, fp + word, &framed))
		framed_fit = judge(walk, framed & arch->address_mask, pc);
	else if (has_fp && walk->by_frame_pointer)
		return XP_WALK_SHORT_COPY;
	if (walk->interrupted && shape.empty != XP_NO && shape.linked != XP_YES &&
	    (!pushed || xp_stack_read(walk->stack, sp, &bare)) &&
	    can_return_to(walk, bare & arch->address_mask, 0))
		bare_fit = judge(walk, bare & arch->address_mask, pc);

	if (shape.empty == XP_YES ? bare_fit != REFUTED :
				    bare_fit > framed_fit && bare_fit >= CALLS_HERE) {
		regs->known &= arch->preserved;
		xp_regs_set(regs, arch->pc, bare);
		xp_regs_set(regs, arch->sp, pushed ? sp + word : sp);
		walk->by_frame_pointer = false;
		return STEPPED;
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
	return STEPPED;
}

/*
 * On aarch64, CFI that is based on sp tells where the frame pointer is saved, but not whether it
 * was then set. Returns the slot's distance from sp; for any other rule, a negative number.
 */
static int64_t record_offset(const struct xp_arch *arch, const struct xp_rule *rule)
{
	if (arch->link == arch->pc || rule->kind != XP_RULE_OFFSETS || rule->cfa_reg != arch->sp)
		return -1;
	for (unsigned i = 0; i < rule->saved_count; i++)
		if (rule->saved.reg[i] == arch->fp)
			return (int64_t)rule->cfa_offset + rule->saved.offset[i];
	return -1;
}

/* That record may lie anywhere in a frame, so following the callee's did not give this one's sp. */
static enum xp_walk_end step_from_record(struct walk *walk, struct xp_image *image, uint64_t offset,
					 struct xp_rule rule)
{
	uint64_t *value = walk->regs->value;
	uint64_t sp = value[walk->arch->fp] - (uint64_t)record_offset(walk->arch, &rule);

	if (shape_at(walk->rules, image, offset, false).linked == XP_YES)
		value[walk->arch->sp] = MAX(value[walk->arch->sp], sp);
	return step_by_offsets(walk, &rule);
}

static enum xp_walk_end step(struct walk *walk, struct xp_image *image, uint64_t offset,
			     const struct xp_rule *rule)
{
	const struct xp_arch *arch = walk->arch;
	bool near_entry = rule->flags & XP_RULE_NEAR_ENTRY,
	     by_frame_pointer = walk->by_frame_pointer;
	enum xp_walk_end end;

	if ((rule->flags & XP_RULE_AFTER_CLONE) && xp_regs_has(walk->regs, arch->result) &&
	    !walk->regs->value[arch->result])
		return XP_WALK_ROOT;
	if (rule->kind == XP_RULE_NONE) {
		end = XP_WALK_NO_RULE;
		/* Generated code has its own conventions for calls. */
		if (image->kind == XP_IMAGE_FILE && !image->generated && !near_entry)
			end = step_by_derivation(walk,
						 *ask(walk->rules, image, offset,
						      walk->interrupted ? XP_ASK_EXACT_DERIVED :
									  XP_ASK_RETURN_DERIVED));
		if (end == XP_WALK_NO_RULE)
			end = step_without_rule(
				walk, shape_at(walk->rules, image, offset, walk->interrupted));
		return end && near_entry ? XP_WALK_ROOT : end;
	}
	walk->by_frame_pointer = false;
	if (by_frame_pointer && record_offset(arch, rule) >= 0)
		return step_from_record(walk, image, offset, *rule);
	switch (rule->kind) {
	case XP_RULE_OFFSETS:
		return step_by_offsets(walk, rule);
	case XP_RULE_PROGRAM:
		return xp_program_run(rule->program, arch, walk->stack, walk->regs);
	case XP_RULE_SIGCONTEXT:
		return step_by_sigcontext(walk);
	case XP_RULE_UNSURE:
		return XP_WALK_NO_RULE;
	case XP_RULE_OTHER_STACK:
		return XP_WALK_OTHER_STACK;
	default:
		return XP_WALK_ROOT;
	}
}

enum xp_walk_end xp_walk(struct xp_rule_cache *rules, const struct xp_arch *arch,
			 const struct xp_maps *maps, struct xp_regs *regs,
			 struct xp_stack_copy *stack, struct xp_frames *frames)
{
	struct walk walk = {
		.rules = rules,
		.arch = arch,
		.maps = maps,
		.stack = stack,
		.regs = regs,
		.frames = frames,
		.interrupted = true,
	};
	const struct xp_mapping *mapping = NULL;
	enum xp_walk_end end = STEPPED;

	/* The copy is in no cache yet, and each frame would wait for its own lines in turn. */
	for (size_t at = 0; at < MIN(stack->current.size, PREFETCHED_BYTES); at += CACHE_LINE_BYTES)
		__builtin_prefetch(stack->current.bytes + at);
	rules->stalled = false;
	for (bool is_leaf = true; end == STEPPED && !rules->stalled; is_leaf = false) {
		uint64_t pc = regs->value[arch->pc] &= arch->address_mask;
		uint64_t inside = pc - !walk.interrupted, offset;
		const struct xp_rule *rule;
		bool signal, in_file;

		if (!mapping || inside < mapping->start || inside >= mapping->end)
			mapping = xp_maps_find(maps, inside);
		if (!mapping && !walk.interrupted && is_before_first_call(arch, regs))
			return walk.has_gap ? XP_WALK_SKIPPED : XP_WALK_ROOT;
		if (!mapping)
			return XP_WALK_UNMAPPED;
		offset = xp_mapping_offset(mapping, pc);
		rule = ask(rules, mapping->image, offset,
			   walk.interrupted ? XP_ASK_EXACT : XP_ASK_RETURN);
		/* A signal trampoline or a coroutine's root is "returned to" at its first byte. */
		if (rule->flags & (XP_RULE_SIGNAL | XP_RULE_UNCALLED))
			inside = pc;
		/* The kernel puts this error in the result until it has the real one. */
		if ((rule->flags & XP_RULE_IN_SYSCALL) &&
		    regs->value[arch->result] != (uint64_t)-ENOSYS)
			rule = &no_rule;
		inside -= !!(rule->flags & XP_RULE_IN_SYSCALL);
		signal = rule->flags & XP_RULE_SIGNAL;
		if (!xp_frames_add(frames, xp_frame_in(mapping, inside, regs->value[arch->sp])))
			return XP_WALK_TOO_DEEP;
		frames->frame[frames->count - 1].pc_depth = walk.pc_depth;
		walk.pc_depth = 0;
		in_file = mapping->image->kind == XP_IMAGE_FILE;
		if (in_file && mapping->image->code && mapping->image->machine != arch->elf_machine)
			return XP_WALK_NO_RULE;
		/* Generated code is read as the host's own kind. */
		if (!in_file && arch != xp_arch_native())
			rule = &no_rule;
		if (!rules->stalled)
			end = step(&walk, mapping->image, offset, rule);
		walk.interrupted = signal;
		if (is_leaf && end == STEPPED && !signal && !walk.by_frame_pointer &&
		    !rules->stalled) {
			xp_plain_frames_add(rules, arch, maps, regs, stack, frames, &walk.pc_depth);
			/* It has then added nothing, and the walk will get to that frame. */
			rules->stalled = false;
		}
	}
	if (rules->stalled)
		return XP_WALK_STALLED;
	return end == XP_WALK_ROOT && walk.has_gap ? XP_WALK_SKIPPED : end;
}

const struct xp_rule *xp_walk_rule_of(struct xp_rule_cache *rules, const struct xp_frame *frame,
				      bool interrupted)
{
	return ask(rules, frame->image, frame->offset + !interrupted,
		   interrupted ? XP_ASK_EXACT : XP_ASK_RETURN);
}

const struct xp_rule *xp_walk_callee_rule(struct xp_rule_cache *rules,
					  const struct xp_frame *caller, uint64_t *offset)
{
	const struct xp_rule *rule = ask(rules, caller->image, caller->offset + 1, XP_ASK_CALL);

	if (rule->kind != XP_RULE_CALL || rule->call.kind == XP_CALL_NONE ||
	    rule->call.kind == XP_CALL_UNKNOWN)
		return &no_rule;
	*offset = caller->offset + 1 + (uint64_t)rule->call.distance;
	return ask(rules, caller->image, *offset, XP_ASK_EXACT);
}

bool xp_walk_is_in_string(struct xp_rule_cache *rules, const struct xp_frame *leaf)
{
	const struct xp_rule *rule = ask(rules, leaf->image, leaf->offset, XP_ASK_CALL);

	return rule->kind == XP_RULE_CALL && rule->call.at_string;
}

bool xp_walk_is_root(struct xp_rule_cache *rules, const struct xp_frame *caller)
{
	const struct xp_rule *rule = ask(rules, caller->image, caller->offset + 1, XP_ASK_RETURN);

	return rule->kind == XP_RULE_ROOT || (rule->flags & XP_RULE_NEAR_ENTRY);
}

bool xp_walk_is_start_routine(struct xp_rule_cache *rules, const struct xp_frame *caller)
{
	return ask(rules, caller->image, caller->offset + 1, XP_ASK_RETURN)->flags &
	       XP_RULE_UNCALLED;
}

bool xp_walk_hides_caller(struct xp_rule_cache *rules, const struct xp_frame *frame,
			  bool interrupted)
{
	struct xp_image *image = frame->image;
	uint64_t offset = frame->offset + !interrupted;
	const struct xp_rule *rule = ask(rules, image, offset,
					 interrupted ? XP_ASK_EXACT : XP_ASK_RETURN);
	const struct xp_arch *arch = image->code ? xp_arch_of_machine(image->machine) : NULL;
	enum xp_answer linked;

	if (image->searching)
		return true;
	if (arch && record_offset(arch, rule) >= 0)
		return shape_at(rules, image, offset, interrupted).linked == XP_NO;
	if (rule->kind != XP_RULE_NONE)
		return rule->kind != XP_RULE_ROOT && !(rule->flags & XP_RULE_LINKED);
	/* A compiler's function shows its prologue. An interpreter's generated code need not. */
	linked = shape_at(rules, image, offset, interrupted).linked;
	return image->kind == XP_IMAGE_FILE && arch ? linked != XP_YES : linked == XP_NO;
}
