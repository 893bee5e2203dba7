#include "daemon/measure/details.h"

#include "daemon/stack/unwind/walk.h"
#include "daemon/system/data_maps.h"

enum {
	/* A call, a push or a new frame's first store reaches this far below the stack pointer. */
	BELOW_SP = 512,
	ABOVE_SP = 16, /* every frame has this much */
	LARGEST_FRAME = 1 << 20,
};

void xp_details_clear(struct xp_details *details)
{
	xp_image_put(details->kernel);
	xp_image_put(details->unknown);
	xp_image_put(details->own_stack);
}

static struct xp_image *kept(struct xp_image **image, const char *name)
{
	return *image ? *image : (*image = xp_image_new(XP_IMAGE_ANONYMOUS, name));
}

static uint64_t sp_of(const struct xp_sample *sample)
{
	const struct xp_arch *arch = xp_arch_of_machine(sample->machine);
	struct xp_regs regs;

	return arch && sample->regs && xp_regs_pick(&regs, arch, sample->regs, sample->regs_mask) ?
		       regs.value[arch->sp] :
		       0;
}

/* The end of the frames that are on the same stack as the leaf. */
static uint64_t top_of(const struct xp_sample *sample, const struct xp_observation *seen,
		       uint64_t sp)
{
	uint64_t top = sp;

	for (size_t i = 0; i < seen->frame_count && !sample->go; i++) {
		uint64_t next = seen->frames[i].sp;

		if (next && next - top > LARGEST_FRAME)
			break;
		top = MAX(top, next);
	}
	return top + ABOVE_SP;
}

void xp_details_place_data(struct xp_details *details, const struct xp_sample *sample,
			   bool unverified, struct xp_observation *seen)
{
	struct xp_process *process = seen->thread->process;
	uint64_t address = sample->data.address, sp = 0, top = 0;
	struct xp_image *image = NULL;

	seen->data = sample->data;
	if (!address)
		return;
	if (!unverified && sample->mode != XP_MODE_GUEST) {
		sp = sp_of(sample);
		top = top_of(sample, seen, sp);
		if (sp && seen->thread->tid != process->pid)
			xp_data_maps_note_stack(&process->data, seen->thread->tid, sp, top);
		image = xp_data_maps_find(&process->data, &process->maps, process->program, address,
					  &seen->data.offset);
	}
	if (!image)
		image = address >> 63 ? kept(&details->kernel, "[kernel memory]") :
					kept(&details->unknown, XP_UNKNOWN_MAPPING);
	else if (sample->time_ns > image->intact_ns)
		image = xp_image_as_of(image, sample->time_ns);
	else if (sp && g_str_has_prefix(image->path, "[heap") && address < top &&
		 address + BELOW_SP >= sp)
		image = kept(&details->own_stack, "[other stack]");
	seen->data_image = image;
}

bool xp_details_place_branch(struct xp_stacks *stacks, const struct xp_sample *sample, size_t index,
			     bool unverified, struct xp_observation *seen)
{
	const struct xp_branches *branches = &sample->branches;
	struct xp_branch_record branch = xp_branch_at(branches, index);
	uint64_t start = branches->are_all && index + 1 < branches->count ?
				 xp_branch_at(branches, index + 1).to :
				 0;
	const uint64_t addresses[] = { branch.from, branch.to, start };
	struct xp_frame *frames = stacks->frames.frame;

	if (!branch.from && !branch.to)
		return false;
	seen->frame_count = start && start <= branch.from ? 3 : 2;
	for (size_t i = 0; i < seen->frame_count; i++)
		frames[i] = xp_stacks_frame_at(stacks, sample, seen->thread, addresses[i],
					       unverified);
	/* An interrupt, or a branch that was not recorded, has come between. */
	if (seen->frame_count == 3 && (frames[2].image != frames->image ||
				       frames->offset - frames[2].offset != branch.from - start))
		seen->frame_count = 2;
	seen->frames = frames;
	seen->branch = XP_BRANCH_TAKEN | (branch.mispredicted ? XP_BRANCH_MISPREDICTED :
					  branch.predicted    ? XP_BRANCH_PREDICTED :
								0);
	return true;
}
