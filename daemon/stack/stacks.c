#include "daemon/stack/stacks.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* The kernel's entry code is no deeper than this, and its code for exit is. */
enum {
	MAX_ENTRY_FRAMES = 3
};

void xp_stacks_init(struct xp_stacks *stacks, struct xp_kernel *kernel)
{
	stacks->kernel = kernel;
	stacks->unmapped = xp_image_placeholder("[unknown]", "no known mapping held the address");
	stacks->unverified = xp_image_placeholder(
		"[unverified]", "the collector may have missed records of mappings shortly before");
	stacks->guest = xp_image_placeholder("[guest]", "the code is a virtual machine's");
	stacks->archs[PERF_SAMPLE_REGS_ABI_32] = xp_arch_of_abi(PERF_SAMPLE_REGS_ABI_32);
	stacks->archs[PERF_SAMPLE_REGS_ABI_64] = xp_arch_of_abi(PERF_SAMPLE_REGS_ABI_64);
	xp_rule_cache_init(&stacks->rules);
}

void xp_stacks_clear(struct xp_stacks *stacks)
{
	xp_rule_cache_clear(&stacks->rules);
	xp_image_put(stacks->unmapped);
	xp_image_put(stacks->unverified);
	xp_image_put(stacks->guest);
}

static struct xp_frame user_frame(const struct xp_stacks *stacks, const struct xp_maps *maps,
				  uint64_t address)
{
	const struct xp_mapping *mapping = xp_maps_find(maps, address);

	if (!mapping)
		return (struct xp_frame){ stacks->unmapped, address };
	return (struct xp_frame){ mapping->image, xp_mapping_offset(mapping, address) };
}

static void add_kernel_frame(struct xp_stacks *stacks, uint64_t address, uint64_t time_ns)
{
	xp_frames_add(&stacks->frames, xp_kernel_image_at(stacks->kernel, address, time_ns),
		      address);
}

static uint64_t chain_entry(const struct xp_sample *sample, size_t index)
{
	return xp_word_at(sample->chain, index);
}

/* Finds the entries that follow a context marker. Returns their number. */
static size_t chain_part(const struct xp_sample *sample, uint64_t marker, size_t *first)
{
	size_t at = 0, end;

	while (at < sample->chain_length && chain_entry(sample, at++) != marker)
		;
	for (end = at; end < sample->chain_length && chain_entry(sample, end) < PERF_CONTEXT_MAX;)
		end++;
	*first = at;
	return end - at;
}

/* Whether the user's part of the chain was left for a later record, which never came. */
static bool is_deferred(const struct xp_sample *sample)
{
	return sample->chain_length >= 2 &&
	       chain_entry(sample, sample->chain_length - 2) == CONTEXT_USER_DEFERRED;
}

static size_t count_gaps(const struct xp_stacks *stacks)
{
	size_t gaps = 0;

	for (size_t i = 0; i < stacks->frames.count; i++)
		gaps += stacks->frames.frame[i].image == stacks->rules.skipped;
	return gaps;
}

/*
 * Adds the user's part of the kernel's chain, from its entry `from` on. A chain `of_calls` is the
 * processor's own record of them, and owes nothing to frame pointers.
 */
static enum xp_walk_end follow_user_chain(struct xp_stacks *stacks, const struct xp_maps *maps,
					  const struct xp_sample *sample, size_t from,
					  bool of_calls)
{
	struct xp_frames *frames = &stacks->frames;
	size_t first, count = chain_part(sample, PERF_CONTEXT_USER, &first);

	if (!count)
		return sample->in_user || is_deferred(sample) ? XP_WALK_CHAIN_END :
								XP_WALK_NO_REGISTERS;
	for (size_t i = from; i < count; i++) {
		struct xp_frame frame = user_frame(stacks, maps,
						   chain_entry(sample, first + i) - (i > 0));

		/* What follows a wrong frame pointer is noise. */
		if (i && frame.image == stacks->unmapped)
			break;
		if (i && !of_calls &&
		    xp_walk_hides_caller(&stacks->rules, &frames->frame[frames->count - 1],
					 i == 1 && !from))
			xp_frames_add(frames, stacks->rules.skipped, 0);
		xp_frames_add(frames, frame.image, frame.offset);
	}
	if (!xp_walk_is_root(&stacks->rules, &frames->frame[frames->count - 1]))
		return XP_WALK_CHAIN_END;
	return count_gaps(stacks) ? XP_WALK_SKIPPED : XP_WALK_ROOT;
}

/* The first entry of the user's chain that leads beyond the frames from `leaf` on; 0 if none. */
static size_t entry_beyond(struct xp_stacks *stacks, const struct xp_maps *maps,
			   const struct xp_sample *sample, size_t leaf)
{
	const struct xp_frames *frames = &stacks->frames;
	const struct xp_frame *last = &frames->frame[frames->count - 1];
	size_t first, count = chain_part(sample, PERF_CONTEXT_USER, &first), linked = 0;

	for (size_t i = 1; i < count; i++) {
		struct xp_frame frame = user_frame(stacks, maps,
						   chain_entry(sample, first + i) - 1);

		if (frame.image == last->image && frame.offset == last->offset)
			return i + 1;
	}
	/* C code without frame pointers hides the last. Each frame that has one gave an entry. */
	if (frames->count < leaf + 2 ||
	    !xp_walk_hides_caller(&stacks->rules, last - 1, frames->count == leaf + 2))
		return 0;
	for (size_t i = leaf; i < frames->count - 1; i++)
		linked += !xp_walk_hides_caller(&stacks->rules, &frames->frame[i], i == leaf);
	return linked + 1 < count ? linked + 1 : 0;
}

/*
 * The goroutine's stack was not copied, but Go keeps frame pointers across the change. The kernel's
 * chain of them is taken if it reaches the root.
 */
static enum xp_walk_end cross_stacks(struct xp_stacks *stacks, const struct xp_maps *maps,
				     const struct xp_sample *sample, size_t leaf)
{
	size_t walked = stacks->frames.count, from = entry_beyond(stacks, maps, sample, leaf);
	enum xp_walk_end end = from ? follow_user_chain(stacks, maps, sample, from, false) :
				      XP_WALK_CHAIN_END;

	if (end != XP_WALK_CHAIN_END)
		return end;
	stacks->frames.count = walked;
	return XP_WALK_OTHER_STACK;
}

static enum xp_walk_end unwind_user(struct xp_stacks *stacks, const struct xp_maps *maps,
				    const struct xp_sample *sample, uint64_t sampled_regs)
{
	const struct xp_arch *arch = sample->regs_abi < G_N_ELEMENTS(stacks->archs) ?
					     stacks->archs[sample->regs_abi] :
					     NULL;
	struct xp_regs regs;

	if (!sample->regs)
		return XP_WALK_NO_REGISTERS;
	if (!arch)
		return XP_WALK_NO_RULE;
	if (!stacks->replaying)
		xp_regs_load(&regs, arch, sample->regs);
	else if (!xp_regs_pick(&regs, arch, sample->regs, sampled_regs))
		return XP_WALK_NO_RULE;
	return xp_walk(&stacks->rules, arch, maps, &regs, sample->stack, sample->stack_size,
		       &stacks->frames);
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
static bool lacks_user_stack(const struct xp_thread *thread, const struct perf_event_attr *attr,
			     enum xp_walk_end end, size_t kernel_frames)
{
	if (thread->process->exec == XP_EXEC_LOADED || is_kernel_worker(thread))
		return true;
	if (end != XP_WALK_NO_REGISTERS)
		return false;
	/* Older kernels drop a task's memory, and so its chain, before they announce its exit. */
	return !thread->process->maps.count ||
	       (!(attr->sample_type & PERF_SAMPLE_STACK_USER) && kernel_frames > MAX_ENTRY_FRAMES);
}

/* Adds the kernel's frames after its leaf, then the user's. */
static enum xp_walk_end add_callers(struct xp_stacks *stacks, const struct xp_record *record,
				    const struct perf_event_attr *attr,
				    const struct xp_thread *thread, const struct xp_maps *maps)
{
	const struct xp_sample *sample = &record->sample;
	size_t first, count = chain_part(sample, PERF_CONTEXT_KERNEL, &first), kernel_frames;
	enum xp_walk_end end;

	if (sample->in_kernel) {
		/* The first entry repeats the sampled address. */
		for (size_t i = 1; i < count; i++)
			add_kernel_frame(stacks, chain_entry(sample, first + i) - 1,
					 record->time_ns);
		if (count && count >= attr->sample_max_stack)
			return XP_WALK_TOO_DEEP;
		/* There is no user stack while the kernel builds a program or takes one down. */
		if (thread->process->exec == XP_EXEC_LOADING || thread->exited_ns ||
		    thread->tid == XP_DYING_ID)
			return XP_WALK_ROOT;
	}
	kernel_frames = stacks->frames.count;
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		end = unwind_user(stacks, maps, sample, attr->sample_regs_user);
	else if (attr->exclude_callchain_user && thread->process->maps.count)
		end = XP_WALK_CHAIN_END;
	else
		end = follow_user_chain(stacks, maps, sample, 0,
					sample->branch_count && (attr->branch_sample_type &
								 PERF_SAMPLE_BRANCH_CALL_STACK));
	if (end == XP_WALK_CHAIN_END && attr->sample_max_stack &&
	    stacks->frames.count - count_gaps(stacks) >= attr->sample_max_stack &&
	    !(attr->sample_type & PERF_SAMPLE_STACK_USER))
		return XP_WALK_TOO_DEEP;
	if (end == XP_WALK_OTHER_STACK)
		return cross_stacks(stacks, maps, sample, kernel_frames);
	if (sample->in_kernel && stacks->frames.count == kernel_frames &&
	    lacks_user_stack(thread, attr, end, kernel_frames))
		return XP_WALK_ROOT;
	if (end == XP_WALK_SHORT_COPY && sample->stack_size < sample->stack_room)
		return XP_WALK_STACK_GAP;
	return end;
}

enum xp_walk_end xp_stacks_gather(struct xp_stacks *stacks, const struct xp_record *record,
				  const struct perf_event_attr *attr,
				  const struct xp_thread *thread, bool doubted)
{
	static const struct xp_maps no_maps;
	const struct xp_sample *sample = &record->sample;
	const struct xp_maps *maps = doubted ? &no_maps : &thread->process->maps;
	bool callers = attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
	struct xp_frames *frames = &stacks->frames;
	enum xp_walk_end end = callers ? XP_WALK_UNMAPPED : XP_WALK_NONE;

	frames->count = 0;
	if (sample->in_kernel)
		add_kernel_frame(stacks, sample->ip, record->time_ns);
	if (callers && (sample->in_kernel || sample->in_user))
		end = add_callers(stacks, record, attr, thread, maps);
	if (!sample->in_kernel) {
		/* The sampled address is the leaf, even if the registers have skidded on. */
		frames->frame[0] = user_frame(stacks, sample->in_user ? maps : &no_maps,
					      sample->ip);
		if (!sample->in_user && xp_record_is_guests(record))
			frames->frame[0].image = stacks->guest;
		else if (sample->in_user && doubted)
			frames->frame[0].image = stacks->unverified;
		frames->count += !frames->count;
	}
	return end;
}
