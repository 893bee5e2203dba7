/* The frames of one sample. */
#ifndef XP_DAEMON_STACK_UNWIND_FRAMES_H
#define XP_DAEMON_STACK_UNWIND_FRAMES_H

#include "daemon/system/maps.h"
#include "libsession/format.h"

enum {
	XP_MAX_FRAMES = XP_MAX_CALLERS /* readers take no more */
};

enum xp_frame_kind {
	XP_FRAME_NATIVE,    /* in user mode; also at an address that nothing explains */
	XP_FRAME_GENERATED, /* by a runtime, so its name depends on the time */
	XP_FRAME_RUNTIME,   /* a function of a runtime's language, which has its name already */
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

#endif
