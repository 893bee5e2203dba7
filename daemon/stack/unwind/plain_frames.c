#include "daemon/stack/unwind/plain_frames.h"

/* Its image is NULL unless that is a binary for this architecture, which has been asked before. */
static struct xp_mapping binary_at(const struct xp_maps *maps, const struct xp_arch *arch,
				   uint64_t address)
{
	const struct xp_mapping *mapping = xp_maps_find(maps, address);
	const struct xp_image *image = mapping ? mapping->image : NULL;

	if (image && image->code && image->kind == XP_IMAGE_FILE && !image->generated &&
	    image->machine == arch->elf_machine)
		return *mapping;
	return (struct xp_mapping){ 0 };
}

void xp_plain_frames_add(struct xp_rule_cache *rules, const struct xp_arch *arch,
			 const struct xp_maps *maps, struct xp_regs *regs,
			 struct xp_stack_copy *stack, struct xp_frames *frames, uint32_t *pc_depth)
{
	uint64_t pc = regs->value[arch->pc], sp = regs->value[arch->sp], fp = regs->value[arch->fp];
	struct xp_frame *frame = &frames->frame[frames->count];
	struct xp_mapping mapping = { 0 };
	uint32_t depth = *pc_depth;

	if (!xp_regs_has(regs, arch->fp))
		return;
	for (;; frame++) {
		const struct xp_rule *rule;
		uint64_t cfa, link, word;

		pc &= arch->address_mask;
		if (pc - 1 - mapping.start >= mapping.end - mapping.start)
			mapping = binary_at(maps, arch, pc - 1);
		if (!mapping.image || frame == &frames->frame[XP_MAX_FRAMES])
			return;
		rule = xp_rule_cache_get(rules, mapping.image, mapping.image->serial,
					 xp_mapping_offset(&mapping, pc), XP_ASK_RETURN);
		if (rule->kind == XP_RULE_ROOT)
			break;
		cfa = (rule->cfa_reg == arch->sp ? sp : fp) + (uint64_t)(int64_t)rule->cfa_offset;
		if (!(rule->flags & XP_RULE_PLAIN) || cfa < sp ||
		    cfa - sp < (uint64_t)-MIN(rule->saved.offset[0], rule->saved.offset[1]))
			return;
		if (!xp_stack_read(stack, cfa + (uint64_t)(int64_t)rule->saved.offset[0], &link))
			break;
		/* Which frames save it is too random for a branch. */
		if (!xp_stack_read(stack, cfa + (uint64_t)(int64_t)rule->saved.offset[1], &word))
			return;
		fp = rule->saved.reg[1] == arch->fp ? word : fp;
		frame->image = mapping.image;
		frame->offset = xp_mapping_offset(&mapping, pc - 1);
		frame->sp = sp;
		frame->kind = XP_FRAME_NATIVE;
		frame->pc_depth = depth;
		depth = (uint32_t)-rule->saved.offset[0];
		pc = link;
		sp = cfa;
	}
	frames->count = (size_t)(frame - frames->frame);
	*pc_depth = depth;
	regs->known = 0;
	xp_regs_set(regs, arch->pc, pc);
	xp_regs_set(regs, arch->sp, sp);
	xp_regs_set(regs, arch->fp, fp);
}
