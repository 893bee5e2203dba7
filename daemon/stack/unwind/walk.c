#include "daemon/stack/unwind/walk.h"

#include "daemon/stack/unwind/plain_frames.h"
#include "daemon/stack/unwind/program.h"
#include "libperf/record.h"

#define STEPPED XP_WALK_NONE

enum {
	CACHE_LINE_BYTES = 64,
	PREFETCHED_BYTES = 4096,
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

		/* Below sp it was already popped: an epilogue's CFI still names the slot. */
		if (slot < sp)
			continue;
		if (xp_stack_read(walk->stack, slot, &regs->value[reg]))
			regs->known |= XP_BIT(reg);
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
	return rule->flags & XP_RULE_SIGNAL ? POSSIBLE : REFUTED;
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
		if (rule->kind == XP_RULE_NONE || (rule->flags & (XP_RULE_LINKED | XP_RULE_SIGNAL)))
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
	    (!pushed || xp_stack_read(walk->stack, sp, &bare)))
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
		end = step_without_rule(walk,
					shape_at(walk->rules, image, offset, walk->interrupted));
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
		if (!mapping)
			return XP_WALK_UNMAPPED;
		offset = xp_mapping_offset(mapping, pc);
		rule = ask(rules, mapping->image, offset,
			   walk.interrupted ? XP_ASK_EXACT : XP_ASK_RETURN);
		/* A signal trampoline is "returned to" at its first byte. */
		signal = rule->flags & XP_RULE_SIGNAL;
		if (!xp_frames_add(frames, xp_frame_in(mapping, signal ? pc : inside,
						       regs->value[arch->sp])))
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

bool xp_walk_is_root(struct xp_rule_cache *rules, const struct xp_frame *caller)
{
	const struct xp_rule *rule = ask(rules, caller->image, caller->offset + 1, XP_ASK_RETURN);

	return rule->kind == XP_RULE_ROOT || (rule->flags & XP_RULE_NEAR_ENTRY);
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
