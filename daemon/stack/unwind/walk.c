#include "daemon/stack/unwind/walk.h"

#include <errno.h>

#include "daemon/stack/unwind/no_cfi.h"
#include "daemon/stack/unwind/plain_frames.h"
#include "daemon/stack/unwind/program.h"
#include "libperf/record.h"

enum {
	CACHE_LINE_BYTES = 64,
	PREFETCHED_BYTES = 2048
};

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

static enum xp_walk_end step_by_offsets(struct xp_walker *walk, const struct xp_rule *rule)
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
	return XP_STEPPED;
}

static enum xp_walk_end step_by_sigcontext(struct xp_walker *walk)
{
	const struct xp_arch *arch = walk->arch;
	uint64_t sp = walk->regs->value[arch->sp];

	for (unsigned reg = 0; reg < arch->reg_count; reg++)
		if (!xp_stack_read(walk->stack, sp + (uint64_t)arch->sigcontext[reg],
				   &walk->regs->value[reg]))
			return XP_WALK_SHORT_COPY;
	walk->regs->known = XP_BIT(arch->reg_count) - 1;
	return XP_STEPPED;
}

/* That record may lie anywhere in a frame, so following the callee's did not give this one's sp. */
static enum xp_walk_end step_from_record(struct xp_walker *walk, struct xp_image *image,
					 uint64_t offset, struct xp_rule rule)
{
	uint64_t *value = walk->regs->value;
	uint64_t sp = value[walk->arch->fp] - (uint64_t)xp_record_offset(walk->arch, &rule);

	if (xp_shape_at(walk->rules, image, offset, false).linked == XP_YES)
		value[walk->arch->sp] = MAX(value[walk->arch->sp], sp);
	return step_by_offsets(walk, &rule);
}

static enum xp_walk_end step(struct xp_walker *walk, struct xp_image *image, uint64_t offset,
			     const struct xp_rule *rule)
{
	const struct xp_arch *arch = walk->arch;
	bool by_frame_pointer = walk->by_frame_pointer;

	if ((rule->flags & XP_RULE_AFTER_CLONE) && xp_regs_has(walk->regs, arch->result) &&
	    !walk->regs->value[arch->result])
		return XP_WALK_ROOT;
	if (rule->kind == XP_RULE_NONE)
		return xp_step_without_cfi(walk, image, offset, rule->flags & XP_RULE_NEAR_ENTRY);
	walk->by_frame_pointer = false;
	if (by_frame_pointer && xp_record_offset(arch, rule) >= 0)
		return step_from_record(walk, image, offset, *rule);
	/* /proc does not give it for a thread that is blocked. */
	if (rule->kind == XP_RULE_OFFSETS && rule->cfa_reg == arch->fp &&
	    !xp_regs_has(walk->regs, arch->fp)) {
		const struct xp_rule kept = *rule;

		xp_recover_frame_pointer(walk, image, offset);
		return xp_regs_has(walk->regs, arch->fp) ? step_by_offsets(walk, &kept) :
							   XP_WALK_NO_REGISTERS;
	}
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

enum xp_walk_end xp_walk_from(struct xp_rule_cache *rules, const struct xp_arch *arch,
			      const struct xp_maps *maps, struct xp_regs *regs,
			      struct xp_stack_copy *stack, struct xp_frames *frames,
			      bool interrupted)
{
	struct xp_walker walk = {
		.rules = rules,
		.arch = arch,
		.maps = maps,
		.stack = stack,
		.regs = regs,
		.frames = frames,
		.interrupted = interrupted,
	};
	const struct xp_mapping *mapping = NULL;
	enum xp_walk_end end = XP_STEPPED;

	/* The copy is in no cache yet, and each frame would wait for its own lines in turn. */
	for (size_t at = 0; interrupted && at < MIN(stack->current.size, PREFETCHED_BYTES);
	     at += CACHE_LINE_BYTES)
		__builtin_prefetch(stack->current.bytes + at);
	rules->stalled = false;
	for (bool is_leaf = true; end == XP_STEPPED && !rules->stalled; is_leaf = false) {
		uint64_t pc = regs->value[arch->pc] &= arch->address_mask;
		uint64_t inside = pc - !walk.interrupted, offset;
		const struct xp_rule *rule;
		bool signal, in_file;

		if (!mapping || inside < mapping->start || inside >= mapping->end)
			mapping = xp_maps_find(maps, inside);
		if (!mapping && !walk.interrupted && xp_is_before_first_call(arch, regs))
			return walk.has_gap ? XP_WALK_SKIPPED : XP_WALK_ROOT;
		if (!mapping)
			return XP_WALK_UNMAPPED;
		if (pc - mapping->image->walked_start < mapping->image->walked_size)
			return xp_frames_add(frames,
					     xp_frame_in(mapping, inside, regs->value[arch->sp])) ?
				       XP_WALK_OTHER_STACK :
				       XP_WALK_TOO_DEEP;
		offset = xp_mapping_offset(mapping, pc);
		rule = xp_rule_at(rules, mapping->image, offset,
				  walk.interrupted ? XP_ASK_EXACT : XP_ASK_RETURN);
		/* A signal trampoline or a coroutine's root is "returned to" at its first byte. */
		if (rule->flags & (XP_RULE_SIGNAL | XP_RULE_UNCALLED))
			inside = pc;
		/* The kernel puts this error in the result until it has the real one. */
		if ((rule->flags & XP_RULE_IN_SYSCALL) &&
		    regs->value[arch->result] != (uint64_t)-ENOSYS)
			rule = &xp_no_rule;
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
			rule = &xp_no_rule;
		if (!rules->stalled)
			end = step(&walk, mapping->image, offset, rule);
		walk.interrupted = signal;
		if (is_leaf && end == XP_STEPPED && !signal && !walk.by_frame_pointer &&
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
