#include "daemon/stack/runtime/v8/chain.h"

#include "daemon/stack/runtime/v8/reading.h"

const struct xp_mapping *xp_v8_chain_mapping(const struct xp_vm *vm,
					     const struct xp_user_stack *stack, uint64_t address)
{
	const struct xp_mapping *mapping = xp_maps_find(stack->maps, address - 1);

	return mapping && (mapping->image->generated || mapping->image == vm->binary) ? mapping :
											NULL;
}

static struct xp_frame *last_frame(const struct xp_user_stack *stack)
{
	return &stack->frames->frame[stack->frames->count - 1];
}

/* In a prologue or an epilogue, the frame pointer is the caller's and a return address on top. */
static bool may_lack_frame(const struct xp_vm *vm, struct xp_user_stack *stack,
			   const struct xp_arch *arch)
{
	const uint64_t *value = stack->regs->value;
	uint64_t top;

	return (stack->frames->count == stack->leaf + 1 ||
		last_frame(stack)->offset == value[arch->pc]) &&
	       (!xp_calls_push(arch) || !xp_stack_read(&stack->copy, value[arch->sp], &top) ||
		top == value[arch->fp] || xp_v8_chain_mapping(vm, stack, top));
}

/* Sets the registers to the caller's, if the last frame is one of V8's. */
static bool step(const struct xp_vm *vm, struct xp_user_stack *stack, const struct xp_arch *arch)
{
	const struct xp_frame *last = last_frame(stack);
	struct xp_regs *regs = stack->regs;
	uint64_t fp = regs->value[arch->fp], context, caller_fp, pc;

	/* A rule that is derived from a builtin may lose the frame pointer that it has saved. */
	if (!xp_regs_has(regs, arch->fp) &&
	    (fp != last->sp - XP_V8_LINK_BYTES || !xp_stack_read(&stack->copy, fp, &fp)))
		return false;
	if ((last->kind != XP_FRAME_GENERATED && !xp_vm_owns(vm, last)) || fp <= last->sp ||
	    !xp_stack_read(&stack->copy, fp - 8, &context) ||
	    (!xp_v8_is_object(context) && !xp_v8_is_marker(context)) ||
	    !xp_stack_read(&stack->copy, fp, &caller_fp) || caller_fp <= fp ||
	    !xp_stack_read(&stack->copy, fp + 8, &pc) ||
	    !xp_v8_chain_mapping(vm, stack, pc & arch->address_mask))
		return false;
	regs->known = 0;
	xp_regs_set(regs, arch->fp, caller_fp);
	xp_regs_set(regs, arch->pc, pc);
	xp_regs_set(regs, arch->sp, fp + XP_V8_LINK_BYTES);
	return true;
}

static enum xp_walk_end follow(const struct xp_vm *vm, struct xp_user_stack *stack,
			       const struct xp_arch *arch, enum xp_walk_end end)
{
	while ((end == XP_WALK_NO_RULE ||
		(xp_user_stack_is_handed_over(stack, end) && !may_lack_frame(vm, stack, arch))) &&
	       step(vm, stack, arch))
		end = xp_walk_from(stack->rules, arch, stack->maps, stack->regs, &stack->copy,
				   stack->frames, false);
	return end;
}

static struct xp_image *generated_code(const struct xp_user_stack *stack)
{
	for (size_t i = stack->leaf; i < stack->frames->count; i++)
		if (stack->frames->frame[i].kind == XP_FRAME_GENERATED)
			return stack->frames->frame[i].image;
	return NULL;
}

enum xp_walk_end xp_v8_chain_follow(const struct xp_vm *vm, struct xp_user_stack *stack,
				    enum xp_walk_end end, bool *is_deep)
{
	const struct xp_arch *arch = xp_arch_of_machine(stack->sample->machine);
	struct xp_image *generated;

	/* Its builtins are many and long, and deriving their frames would be most of the cost. */
	vm->binary->has_chained_code = true;
	/* The sampled address has replaced the leaf, and the registers have skidded on into V8's
	 * code. */
	if (end == XP_WALK_OTHER_STACK && stack->frames->count == stack->leaf + 1 &&
	    !xp_user_stack_is_handed_over(stack, end))
		end = xp_user_stack_unwind(stack);
	generated = generated_code(stack);
	/* Another runtime in the process may have a range of its own. */
	if (!arch || (generated && generated->walked_size && generated->walked_size != UINT64_MAX))
		return end;
	end = follow(vm, stack, arch, end);
	if (!generated)
		return end;
	/* The unwinder gets back the one address that we cannot step from, and then all. */
	for (int tries = 0; tries < 2 && xp_user_stack_is_handed_over(stack, end); tries++) {
		generated->walked_start = stack->regs->value[arch->pc] + 1;
		generated->walked_size = tries ? 0 : UINT64_MAX;
		end = follow(vm, stack, arch, xp_user_stack_unwind(stack));
	}
	/* Joins serve only a walk that is the unwinder's throughout. */
	*is_deep |= end == XP_WALK_SHORT_COPY && !vm->has_reader;
	generated->walked_start = 1;
	generated->walked_size = *is_deep ? 0 : UINT64_MAX;
	return end;
}
