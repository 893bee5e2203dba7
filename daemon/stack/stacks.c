#include "daemon/stack/stacks.h"

#include "daemon/stack/hints.h"
#include "daemon/stack/runtimes.h"
#include "libbase/clock.h"

/* The kernel's entry code is no deeper than this, and its code for exit is. */
enum {
	MAX_ENTRY_FRAMES = 3
};

void xp_stacks_init(struct xp_stacks *stacks, struct xp_system *system)
{
	stacks->system = system;
	stacks->unverified = xp_image_placeholder(
		"[unverified]", "the collector may have missed records of mappings shortly before");
	stacks->guest = xp_image_placeholder("[guest]", "the code is a virtual machine's");
	xp_rule_cache_init(&stacks->rules, xp_runtimes_open_rules);
	stacks->rules.is_paced = system->processes;
}

void xp_stacks_clear(struct xp_stacks *stacks)
{
	xp_rule_cache_clear(&stacks->rules);
	xp_image_put(stacks->unverified);
	xp_image_put(stacks->guest);
}

static void add_kernel_frame(struct xp_stacks *stacks, uint64_t address, uint64_t time_ns)
{
	struct xp_image *image = stacks->system->kernel_image_at(stacks->system, address, time_ns);

	image = image ? image : stacks->rules.unmapped;
	xp_frames_add(&stacks->frames,
		      (struct xp_frame){ image, address, .kind = XP_FRAME_KERNEL });
}

static void add_kernel_callers(struct xp_stacks *stacks, const struct xp_sample *sample)
{
	const struct xp_chain *chain = &sample->kernel_chain;

	for (size_t i = 1; i < chain->count; i++)
		add_kernel_frame(stacks, xp_word_at(chain->addresses, i) - 1, sample->time_ns);
}

/* io_uring, vhost and KVM add threads to a process that run only in the kernel, and name them. */
static bool is_kernel_worker(const struct xp_thread *thread)
{
	static const char *const prefixes[] = { "iou-wrk-", "iou-sqp-", "vhost-", "kvm-nx-lpage-" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(thread->comm, prefixes[i]))
			return true;
	return false;
}

/*
 * Whether a sample in the kernel rightly gave no user frame. A PMU's interrupt may also find a
 * user's task in the entry code, where its registers are not saved yet.
 */
static bool lacks_user_stack(const struct xp_thread *thread, const struct xp_sample *sample,
			     enum xp_walk_end end, size_t kernel_frames)
{
	if (thread->process->exec == XP_EXEC_LOADED || is_kernel_worker(thread))
		return true;
	if (end != XP_WALK_NO_REGISTERS)
		return false;
	/* Older kernels drop a task's memory, and so its chain, before they announce its exit. */
	return !thread->process->maps.count ||
	       (sample->callers != XP_CALLERS_STACK_COPY && kernel_frames > MAX_ENTRY_FRAMES);
}

/* Adds the kernel's frames after its leaf, then the user's. */
static enum xp_walk_end add_callers(struct xp_stacks *stacks, struct xp_user_stack *user,
				    struct xp_thread *thread)
{
	const struct xp_sample *sample = user->sample;
	const struct xp_chain *chain = &sample->kernel_chain;
	bool in_kernel = sample->mode == XP_MODE_KERNEL;
	enum xp_walk_end end;

	if (in_kernel) {
		add_kernel_callers(stacks, sample);
		if (chain->count && chain->count >= sample->chain_limit)
			return XP_WALK_TOO_DEEP;
		/* There is no user stack while the kernel builds a program or takes one down. */
		if (sample->in_exec || thread->process->exec == XP_EXEC_LOADING ||
		    thread->exited_ns || thread->tid == XP_DYING_ID)
			return XP_WALK_ROOT;
	}
	user->leaf = stacks->frames.count;
	if (sample->callers == XP_CALLERS_STACK_COPY)
		end = xp_user_stack_unwind(user);
	else if (sample->callers == XP_CALLERS_KERNEL_ONLY && thread->process->maps.count)
		end = XP_WALK_CHAIN_END;
	else
		end = xp_chain_follow(user, 0);
	if (stacks->joins && !sample->is_unread && (end == XP_WALK_SHORT_COPY || thread->watched))
		end = xp_joins_complete(stacks->joins, thread, user, end);
	end = xp_runtimes_add_frames(user, end);
	if (!xp_user_stack_is_handed_over(user, end))
		xp_hints_learn(user, end);
	if (in_kernel && stacks->frames.count == user->leaf &&
	    lacks_user_stack(thread, sample, end, user->leaf))
		return XP_WALK_ROOT;
	return end;
}

/* Puts the known registers in `words` as perf would, and returns their mask. */
static uint64_t pack_regs(const struct xp_arch *arch, const struct xp_regs *regs,
			  uint64_t words[XP_MAX_REGS])
{
	uint64_t mask = 0, left = arch->perf_regs;

	for (const int8_t *reg = arch->sampled; left; reg++, left &= left - 1) {
		if (!xp_regs_has(regs, (uint64_t)*reg))
			continue;
		*words++ = regs->value[*reg];
		mask |= left & -left;
	}
	return mask;
}

/*
 * The native frames that called a runtime's stay as they are, so they can be joined as if the
 * sample had been taken in that call. That takes a runtime which has left their registers.
 */
static enum xp_walk_end join_outer_frames(struct xp_stacks *stacks, struct xp_thread *thread,
					  struct xp_user_stack *user)
{
	const struct xp_arch *arch = xp_arch_of_machine(user->sample->machine);
	const struct xp_frames *frames = user->frames;
	struct xp_sample sample = *user->sample;
	struct xp_user_stack outer = *user;
	struct xp_regs regs = *user->regs;
	uint64_t words[XP_MAX_REGS];
	enum xp_walk_end end;

	outer.leaf = frames->count;
	while (outer.leaf > user->leaf && frames->frame[outer.leaf - 1].kind == XP_FRAME_NATIVE)
		outer.leaf--;
	if (outer.leaf == user->leaf || outer.leaf + 1 >= frames->count ||
	    frames->frame[outer.leaf].sp != regs.value[arch->sp])
		return XP_WALK_SHORT_COPY;
	for (size_t i = user->leaf; i < outer.leaf; i++)
		if (frames->frame[i].image == stacks->rules.skipped)
			return XP_WALK_SHORT_COPY;
	regs.value[arch->pc]--;
	sample.regs = words;
	sample.regs_mask = pack_regs(arch, &regs, words);
	outer.sample = &sample;
	end = xp_joins_complete(stacks->joins, thread, &outer, XP_WALK_SHORT_COPY);
	user->copy = outer.copy;
	return end;
}

enum xp_walk_end xp_stacks_gather(struct xp_stacks *stacks, const struct xp_sample *sample,
				  struct xp_thread *thread, bool unverified)
{
	static const struct xp_maps no_maps;
	bool of_task = sample->mode == XP_MODE_KERNEL || sample->mode == XP_MODE_USER;
	struct xp_frames *frames = &stacks->frames;
	struct xp_regs regs;
	struct xp_user_stack user = { sample,
				      &stacks->rules,
				      of_task && !unverified ? &thread->process->maps : &no_maps,
				      .frames = frames,
				      .regs = &regs,
				      .thread_name = thread->comm };
	enum xp_walk_end end = sample->callers ? XP_WALK_UNMAPPED : XP_WALK_NONE;
	struct xp_frame *leaf = frames->frame;

	frames->count = 0;
	if (sample->mode == XP_MODE_KERNEL)
		add_kernel_frame(stacks, sample->ip, sample->time_ns);
	if (sample->callers && of_task)
		end = add_callers(stacks, &user, thread);
	if (sample->mode != XP_MODE_KERNEL) {
		uint64_t sp = frames->count ? leaf->sp : 0;

		/* The sampled address is the leaf, even if the registers have skidded on. */
		*leaf = xp_user_frame_at(&user, sample->ip);
		leaf->sp = sp;
		if (sample->mode == XP_MODE_GUEST)
			leaf->image = stacks->guest;
		else if (of_task && unverified)
			leaf->image = stacks->unverified;
		frames->count += !frames->count;
	}
	/* A sample in the kernel may have no user's part. */
	if (stacks->vms && user.maps->count && (user.leaf || sample->mode == XP_MODE_USER) &&
	    user.leaf < frames->count) {
		bool is_handed_over = xp_user_stack_is_handed_over(&user, end);

		end = xp_vms_add_frames(stacks->vms, thread, &user, end);
		if (is_handed_over)
			xp_hints_learn(&user, end);
		if (is_handed_over && stacks->joins && !sample->is_unread &&
		    end == XP_WALK_SHORT_COPY)
			end = join_outer_frames(stacks, thread, &user);
	}
	if (end == XP_WALK_SHORT_COPY)
		end = xp_stack_copy_end(&user.copy);
	for (struct xp_frame *frame = leaf; frame < leaf + frames->count; frame++) {
		struct xp_image *image = frame->image;

		if (sample->time_ns <= image->intact_ns)
			continue;
		frame->image = xp_image_as_of(image, sample->time_ns);
		/* Its callers were found by the rules of other code than ran. */
		if (frame->image != image && sample->callers == XP_CALLERS_STACK_COPY) {
			frames->count = (size_t)(frame - leaf) + 1;
			end = XP_WALK_NO_RULE;
		}
	}
	return end;
}

void xp_stacks_gather_kernel(struct xp_stacks *stacks, const struct xp_sample *sample)
{
	stacks->frames.count = 0;
	add_kernel_frame(stacks, sample->ip, sample->time_ns);
	add_kernel_callers(stacks, sample);
}

struct xp_frame xp_stacks_frame_at(struct xp_stacks *stacks, const struct xp_sample *sample,
				   const struct xp_thread *thread, uint64_t address,
				   bool unverified)
{
	const struct xp_mapping *mapping = xp_maps_find(&thread->process->maps, address);
	struct xp_frame frame = { .offset = address };

	if (sample->mode == XP_MODE_GUEST)
		frame.image = stacks->guest;
	else if (address >> 63 && address != UINT64_MAX) /* that hides the kernel's from a user */
		frame.image = stacks->system->kernel_image_at(stacks->system, address,
							      sample->time_ns);
	else if (unverified)
		frame.image = stacks->unverified;
	else if (mapping)
		frame = xp_frame_in(mapping, address, 0);
	if (!frame.image)
		frame.image = stacks->rules.unmapped;
	else if (sample->time_ns > frame.image->intact_ns)
		frame.image = xp_image_as_of(frame.image, sample->time_ns);
	return frame;
}

enum xp_walk_end xp_stacks_gather_blocked(struct xp_stacks *stacks, struct xp_thread *thread,
					  const struct xp_arch *arch, uint64_t pc,
					  struct xp_stack_piece copy)
{
	struct xp_regs regs = { 0 };
	uint64_t words[XP_MAX_REGS];
	struct xp_sample sample = { .pid = thread->process->pid,
				    .tid = thread->tid,
				    .time_ns = xp_now_ns(),
				    .mode = XP_MODE_USER,
				    .ip = pc,
				    .callers = XP_CALLERS_STACK_COPY,
				    .regs = words,
				    .machine = arch->elf_machine,
				    .is_unread = true,
				    .is_blocked = true,
				    .pieces = &copy,
				    .piece_count = 1 };

	xp_regs_set(&regs, arch->pc, pc);
	xp_regs_set(&regs, arch->sp, copy.address);
	sample.regs_mask = pack_regs(arch, &regs, words);
	return xp_stacks_gather(stacks, &sample, thread, false);
}
