#include "daemon/stack/runtime/go/crossing.h"

#include "libperf/record.h"

#define STEPPED XP_WALK_NONE

enum {
	/* asmcgocall takes 16 or 64 bytes of the system stack, and aligns that. */
	MOST_SWITCH_BYTES = 80,
	/* Where the one that takes 64 keeps the stack pointer, if it has not changed stacks. */
	UNSWITCHED_SP_AT = 40,
	/* On aarch64: where cgocallback keeps the system stack's last sp, and morestack a link. */
	AARCH64_OUTER_SP_AT = 16,
	AARCH64_GROWN_LINK = 3,
	AARCH64_INTERRUPT_BYTES = 16,
};

struct crossing {
	struct xp_user_stack *stack;
	const struct xp_arch *arch;
	struct xp_go_thread thread; /* as it was for the last frame; all 0 if that is unknown */
	bool scheduling;

	/* Of the last frame. */
	struct xp_rule rule;
	uint64_t sp;
	bool interrupted;
};

static bool is_on(const struct xp_go_stack *stack, uint64_t sp)
{
	return sp >= stack->low && sp < stack->high;
}

static bool is_copied(struct xp_user_stack *stack, uint64_t address)
{
	return xp_stack_read(&stack->copy, address, &(uint64_t){ 0 });
}

static enum xp_go_role role_in(const struct xp_rule *rule)
{
	return rule->kind == XP_RULE_OTHER_STACK ? rule->runtime.role : XP_GO_ORDINARY;
}

static enum xp_go_role role_called_by(struct xp_user_stack *stack, const struct xp_frame *caller)
{
	return role_in(xp_frame_callee_rule(stack->rules, caller, &(uint64_t){ 0 }));
}

/* Whether the last frame can return there: that must follow a call of its function. */
static bool is_its_caller(const struct crossing *crossing, uint64_t return_address)
{
	struct xp_frame caller = xp_user_frame_at(crossing->stack, return_address - 1);

	return role_called_by(crossing->stack, &caller) == crossing->rule.runtime.role;
}

/* Of the last frame, if its caller's stack has it at `sp`. */
static bool read_return(const struct crossing *crossing, uint64_t sp, uint64_t *address)
{
	const struct xp_arch *arch = crossing->arch;
	uint64_t size = (uint64_t)crossing->rule.cfa_offset;

	*address = crossing->stack->regs->value[arch->link];
	if (!size)
		return crossing->interrupted;
	return xp_stack_read(&crossing->stack->copy,
			     xp_calls_push(arch) ? sp + size - arch->word_size : sp, address);
}

/* The walk goes on as if interrupted within the call, where Go's table holds as well. */
static enum xp_walk_end resume(struct crossing *crossing, uint64_t return_address, uint64_t sp)
{
	const struct xp_arch *arch = crossing->arch;
	struct xp_regs *regs = crossing->stack->regs;

	regs->known &= XP_BIT(arch->fp);
	xp_regs_set(regs, arch->sp, sp);
	xp_regs_set(regs, arch->pc, return_address - 1);
	return STEPPED;
}

static enum xp_walk_end leave(struct crossing *crossing, uint64_t sp)
{
	uint64_t address;

	if (!read_return(crossing, sp, &address))
		return XP_WALK_SHORT_COPY;
	return resume(crossing, address, sp + (uint64_t)crossing->rule.cfa_offset);
}

static enum xp_walk_end leave_if_called(struct crossing *crossing, uint64_t sp)
{
	uint64_t address;

	if (!read_return(crossing, sp, &address))
		return crossing->rule.cfa_offset ? XP_WALK_SHORT_COPY : XP_WALK_OTHER_STACK;
	return is_its_caller(crossing, address) ? leave(crossing, sp) : XP_WALK_OTHER_STACK;
}

/* The frame's own stack pointer, if it has set the frame pointer. */
static uint64_t sp_by_fp(const struct crossing *crossing)
{
	const struct xp_arch *arch = crossing->arch;
	uint64_t fp = crossing->stack->regs->value[arch->fp], word = arch->word_size;

	return xp_calls_push(arch) ? fp + 2 * word - (uint64_t)crossing->rule.cfa_offset :
				     fp + word;
}

/* For a frame of which the runtime has noted nothing. */
static enum xp_walk_end leave_unnoted(struct crossing *crossing)
{
	enum xp_walk_end end = XP_WALK_OTHER_STACK;
	bool linked = crossing->rule.flags & XP_RULE_LINKED;
	uint64_t sp = crossing->sp, saved;

	if (linked)
		end = leave_if_called(crossing, sp_by_fp(crossing));
	if (end != XP_WALK_OTHER_STACK)
		return end;
	if (!linked && crossing->rule.runtime.role == XP_GO_CALLS_C &&
	    xp_stack_read(&crossing->stack->copy, sp + UNSWITCHED_SP_AT, &saved) &&
	    saved - sp < MOST_SWITCH_BYTES)
		return leave_if_called(crossing, saved);
	/* It may be yet to set the stack pointer, or have set it back. */
	if (crossing->thread.system.high || (linked && crossing->interrupted))
		end = leave_if_called(crossing, sp);
	return end;
}

/*
 * cgocallback has its true frame on the system stack, where C called it. It makes a second on the
 * goroutine's, just below the frames that called C.
 */
static enum xp_walk_end leave_callback(struct crossing *crossing)
{
	struct xp_user_stack *stack = crossing->stack;
	struct xp_go_thread *thread = &crossing->thread;
	uint64_t sp = crossing->sp, above = sp + (uint64_t)crossing->rule.cfa_offset, address;
	struct xp_frame mark;

	if (is_on(&thread->goroutine, sp)) {
		thread->goroutine.sp = above;
		sp = thread->system.sp;
	}
	if (sp == thread->system.sp)
		xp_stack_read(&stack->copy,
			      sp + (xp_calls_push(crossing->arch) ? 0 : AARCH64_OUTER_SP_AT),
			      &thread->system.sp);
	if (thread->system.high || !read_return(crossing, sp, &address) ||
	    is_its_caller(crossing, address))
		return leave_if_called(crossing, sp);

	/* Only the goroutine's stack was copied, so C's frames are missing. */
	mark = xp_user_frame_at(stack, address);
	crossing->rule = *xp_frame_rule(stack->rules, &mark, true);
	if (role_in(&crossing->rule) != XP_GO_MARKS_SWITCH)
		return XP_WALK_OTHER_STACK;
	crossing->rule.runtime.role = XP_GO_CALLS_C;
	if (leave_if_called(crossing, above) != STEPPED)
		return XP_WALK_OTHER_STACK;
	xp_frames_add(stack->frames, xp_frame_stand_in(stack->rules->skipped));
	return STEPPED;
}

/* The function that needs more stack has no frame yet, so its link is not on the stack. */
static enum xp_walk_end leave_growth(struct crossing *crossing, bool switched)
{
	const struct xp_go_thread *thread = &crossing->thread;
	const struct xp_arch *arch = crossing->arch;
	struct xp_regs *regs = crossing->stack->regs;
	uint64_t link = switched ? thread->link : regs->value[AARCH64_GROWN_LINK];
	enum xp_walk_end end = XP_WALK_OTHER_STACK;

	if (crossing->scheduling)
		return XP_WALK_ROOT;
	if (switched && is_its_caller(crossing, thread->pc))
		end = resume(crossing, thread->pc, thread->goroutine.sp);
	else if (is_on(&thread->goroutine, crossing->sp))
		end = leave_if_called(crossing, crossing->sp);
	if (end == STEPPED && !xp_calls_push(arch))
		xp_regs_set(regs, arch->link, link);
	return end;
}

/* No call precedes the return address. To fake one, a handler pushes any link register. */
static enum xp_walk_end leave_interruption(struct crossing *crossing)
{
	const struct xp_arch *arch = crossing->arch;
	struct xp_regs *regs = crossing->stack->regs;
	enum xp_walk_end end = leave(crossing, crossing->sp);
	uint64_t link;

	if (end != STEPPED)
		return end;
	regs->value[arch->pc]++;
	if (xp_calls_push(arch) || crossing->rule.runtime.role == XP_GO_HANDLES_SIGNAL)
		return STEPPED;
	if (!xp_stack_read(&crossing->stack->copy, regs->value[arch->sp], &link))
		return XP_WALK_SHORT_COPY;
	xp_regs_set(regs, arch->link, link);
	regs->value[arch->sp] += AARCH64_INTERRUPT_BYTES;
	return STEPPED;
}

static enum xp_walk_end step(struct crossing *crossing)
{
	const struct xp_go_thread *thread = &crossing->thread;
	uint64_t sp = crossing->sp, depth = thread->system.sp - sp;
	enum xp_go_role role = crossing->rule.runtime.role;
	bool switched = depth < (role == XP_GO_CALLS_RUNTIME ? 1 : MOST_SWITCH_BYTES);

	crossing->scheduling |= role == XP_GO_SCHEDULES;
	if (role == XP_GO_HANDLES_SIGNAL || role == XP_GO_INTERRUPTS)
		return leave_interruption(crossing);
	if (role == XP_GO_SCHEDULES || role == XP_GO_WILL_SWITCH)
		return leave(crossing, sp);
	if (role == XP_GO_CALLS_BACK)
		return leave_callback(crossing);
	if (role == XP_GO_GROWS_STACK)
		return leave_growth(crossing,
				    switched && is_on(&thread->goroutine, thread->goroutine.sp));
	if (!switched || role == XP_GO_MOVES_SP)
		return leave_unnoted(crossing);
	return is_on(&thread->goroutine, thread->goroutine.sp) ?
		       leave_if_called(crossing, thread->goroutine.sp) :
		       XP_WALK_OTHER_STACK;
}

/*
 * The entry of the kernel's chain that it read at the last frame's frame pointer, or 0. This takes
 * the kernel's steps again within the copy, since C code may have used the register otherwise.
 */
static size_t entry_of_fp(const struct crossing *crossing)
{
	struct xp_user_stack *stack = crossing->stack;
	const struct xp_sample *sample = stack->sample;
	const struct xp_arch *arch = crossing->arch;
	struct xp_regs sampled;
	uint64_t fp;

	xp_regs_pick(&sampled, arch, sample->regs, sample->regs_mask);
	fp = sampled.value[arch->fp];
	for (size_t i = 1; i < sample->user_chain.count; i++) {
		/* With a link register, a walk of Go's frames does not restore the frame pointer.
		 */
		if (xp_calls_push(arch) ? fp == stack->regs->value[arch->fp] :
					  !is_copied(stack, fp))
			return i;
		if (!xp_stack_read(&stack->copy, fp, &fp))
			break;
	}
	return 0;
}

/*
 * Before Go 1.21 the functions that change stacks have no frame on x86-64, so the chain passes over
 * their caller. Its next entry follows the call of that caller, which may have only one such call.
 */
static void add_passed_caller(struct crossing *crossing, size_t from)
{
	struct xp_user_stack *stack = crossing->stack;
	struct xp_frame frame = xp_chain_frame(stack, from);
	const struct xp_rule *rule = xp_frame_callee_rule(stack->rules, &frame, &frame.offset);

	if (role_in(rule) != XP_GO_WILL_SWITCH)
		return;
	frame.offset += rule->runtime.distance;
	if (role_called_by(stack, &frame) == crossing->rule.runtime.role)
		xp_frames_add(stack->frames, frame);
}

static bool may_be_stale(struct xp_user_stack *stack)
{
	for (size_t i = stack->leaf; i < stack->frames->count; i++) {
		const struct xp_rule *rule = xp_frame_rule(stack->rules, &stack->frames->frame[i],
							   false);

		if (rule->kind == XP_RULE_OTHER_STACK && rule->runtime.stale_fp)
			return true;
	}
	return false;
}

/* Without the goroutine's stack, takes the kernel's chain if that is intact up to the root. */
static enum xp_walk_end follow_chain(struct crossing *crossing, enum xp_walk_end end)
{
	struct xp_user_stack *stack = crossing->stack;
	size_t walked = stack->frames->count, from = entry_of_fp(crossing);
	const struct xp_rule *rule = &crossing->rule;
	bool linked = rule->flags & XP_RULE_LINKED, fits;
	enum xp_walk_end followed;

	if (!from)
		return end;
	if (!linked)
		fits = xp_calls_push(crossing->arch);
	else if (rule->kind == XP_RULE_OTHER_STACK)
		fits = is_its_caller(crossing,
				     xp_word_at(stack->sample->user_chain.addresses, from));
	else /* a signal may have come before it set the frame pointer */
		fits = rule->cfa_reg == crossing->arch->sp && sp_by_fp(crossing) == crossing->sp;
	if (fits && !linked && rule->kind == XP_RULE_OTHER_STACK)
		add_passed_caller(crossing, from);
	followed = fits ? xp_chain_follow(stack, from) : end;
	if ((followed == XP_WALK_ROOT || followed == XP_WALK_SKIPPED) && !may_be_stale(stack))
		return followed;
	stack->frames->count = walked;
	return end;
}

static void look_at_last(struct crossing *crossing)
{
	struct xp_user_stack *stack = crossing->stack;
	const struct xp_frame *last = &stack->frames->frame[stack->frames->count - 1];

	crossing->sp = last->sp;
	crossing->interrupted = stack->frames->count == stack->leaf + 1 ||
				(xp_frame_rule(stack->rules, last - 1, true)->flags &
				 XP_RULE_SIGNAL);
	crossing->rule = *xp_frame_rule(stack->rules, last, crossing->interrupted);
}

static enum xp_walk_end cross(struct xp_user_stack *stack)
{
	const struct xp_sample *sample = stack->sample;
	struct crossing crossing = { stack, .arch = xp_arch_of_machine(sample->machine) };
	struct xp_frames *frames = stack->frames;
	enum xp_walk_end end = XP_WALK_OTHER_STACK;

	if (sample->go)
		crossing.thread = *sample->go;
	while (end == XP_WALK_OTHER_STACK) {
		look_at_last(&crossing);
		end = step(&crossing);
		if (end != STEPPED)
			break;
		end = xp_walk(stack->rules, crossing.arch, stack->maps, stack->regs, &stack->copy,
			      frames);
	}
	if (!sample->go && (end == XP_WALK_OTHER_STACK || end == XP_WALK_SHORT_COPY)) {
		look_at_last(&crossing);
		if (crossing.rule.kind == XP_RULE_OTHER_STACK || !is_copied(stack, crossing.sp))
			end = XP_WALK_OTHER_STACK;
		end = follow_chain(&crossing, end);
	}
	for (size_t i = stack->leaf; end == XP_WALK_ROOT && i < frames->count; i++)
		if (frames->frame[i].kind == XP_FRAME_STAND_IN)
			end = XP_WALK_SKIPPED;
	return stack->rules->stalled ? XP_WALK_STALLED : end;
}

enum xp_walk_end xp_go_cross_stacks(struct xp_user_stack *stack, enum xp_walk_end end)
{
	if (end != XP_WALK_OTHER_STACK || xp_user_stack_is_handed_over(stack, end))
		return end;
	return cross(stack);
}
