/* Walks a copy of a user stack. Only a miss in the rule cache allocates or makes a system call. */
#ifndef XP_DAEMON_STACK_UNWIND_WALK_H
#define XP_DAEMON_STACK_UNWIND_WALK_H

#include "daemon/stack/unwind/rule_cache.h"
#include "daemon/stack/unwind/stack_copy.h"
#include "daemon/system/maps.h"
#include "libsession/format.h"

enum {
	XP_MAX_FRAMES = XP_MAX_CALLERS /* readers take no more */
};

enum xp_frame_kind {
	XP_FRAME_NATIVE,    /* in user mode; also at an address that nothing explains */
	XP_FRAME_GENERATED, /* by a runtime, so its name depends on the time */
	XP_FRAME_KERNEL,
	XP_FRAME_STAND_IN, /* no code: a gap among the callers, or the state of a thread */
};

struct xp_frame {
	struct xp_image *image;
	uint64_t offset; /* for a caller, inside its call instruction */
	uint64_t sp;	 /* its stack pointer in user mode; 0 unless a stack copy gave that */
	enum xp_frame_kind kind;
	uint32_t pc_depth; /* how far below `sp` a rule has found its pc; 0 if none did */
};

static inline struct xp_frame xp_frame_in(const struct xp_mapping *mapping, uint64_t address,
					  uint64_t sp)
{
	return (struct xp_frame){ mapping->image, xp_mapping_offset(mapping, address), sp,
				  .kind = mapping->image->generated ? XP_FRAME_GENERATED :
								      XP_FRAME_NATIVE };
}

static inline struct xp_frame xp_frame_stand_in(struct xp_image *image)
{
	return (struct xp_frame){ .image = image, .kind = XP_FRAME_STAND_IN };
}

/* Innermost first. */
struct xp_frames {
	size_t count;
	struct xp_frame frame[XP_MAX_FRAMES];
};

static inline bool xp_frames_add(struct xp_frames *frames, struct xp_frame frame)
{
	struct xp_frame *last = &frames->frame[frames->count];

	if (frames->count == XP_MAX_FRAMES)
		return false;
	/* Copied whole, it is read back from the stack in wider words than were just stored, which
	 * stalls. */
	last->image = frame.image;
	last->offset = frame.offset;
	last->sp = frame.sp;
	last->kind = frame.kind;
	last->pc_depth = frame.pc_depth;
	frames->count++;
	return true;
}

/* From a sample's registers, which `mask` lists. False if sp or the pc is not among them. */
bool xp_regs_pick(struct xp_regs *regs, const struct xp_arch *arch, const void *sampled,
		  uint64_t mask);

/*
 * Appends the frame that `regs` describes, then its callers, and says why it stopped.
 * Where a caller may be missing, a frame in rules->skipped stands for it.
 * Uses up `regs`, but after XP_WALK_OTHER_STACK they are the last frame's.
 * After XP_WALK_SHORT_COPY, xp_stack_copy_end() has the closer reason.
 */
enum xp_walk_end xp_walk(struct xp_rule_cache *rules, const struct xp_arch *arch,
			 const struct xp_maps *maps, struct xp_regs *regs,
			 struct xp_stack_copy *stack, struct xp_frames *frames);

/* The rule that leads on from a frame. It lasts until the next use of `rules`. */
const struct xp_rule *xp_walk_rule_of(struct xp_rule_cache *rules, const struct xp_frame *frame,
				      bool interrupted);

/* The same for the function that a caller calls directly, which starts at *offset; else NONE. */
const struct xp_rule *xp_walk_callee_rule(struct xp_rule_cache *rules,
					  const struct xp_frame *caller, uint64_t *offset);

/* Whether the kernel's chain of frame pointers may have left out the caller of a frame. */
bool xp_walk_hides_caller(struct xp_rule_cache *rules, const struct xp_frame *frame,
			  bool interrupted);

/* Whether a frame was interrupted in x86's `rep movs` or `rep stos`, in a binary. */
bool xp_walk_is_in_string(struct xp_rule_cache *rules, const struct xp_frame *leaf);

/* Whether a caller's frame is known to be the outermost of its thread. */
bool xp_walk_is_root(struct xp_rule_cache *rules, const struct xp_frame *caller);

/* Whether it is also of the kind whose return address can be its first byte. */
bool xp_walk_is_start_routine(struct xp_rule_cache *rules, const struct xp_frame *caller);

#endif
