/* What the rule cache says of a place in an image, and of a frame that has been found. */
#ifndef XP_DAEMON_STACK_UNWIND_FRAME_RULES_H
#define XP_DAEMON_STACK_UNWIND_FRAME_RULES_H

#include "daemon/stack/unwind/frames.h"
#include "daemon/stack/unwind/rule_cache.h"

extern const struct xp_rule xp_no_rule;

/* The rule lasts until the next use of `rules`. */
static inline const struct xp_rule *xp_rule_at(struct xp_rule_cache *rules, struct xp_image *image,
					       uint64_t file_off, enum xp_question question)
{
	/* What is recognized at a return address is a stub, and those stay. Other code may not. */
	bool lapses = question == XP_ASK_EXACT || question == XP_ASK_EXACT_SHAPE;
	uint64_t serial = image->serial + (lapses ? image->age : 0);

	if (image->code || image->fd >= 0)
		return xp_rule_cache_get(rules, image, serial, file_off, question);
	rules->stalled |= image->searching;
	return &xp_no_rule;
}

/* What the prologue and the epilogue tell of the frame there. */
struct xp_shape xp_shape_at(struct xp_rule_cache *rules, struct xp_image *image, uint64_t file_off,
			    bool interrupted);

/*
 * On aarch64, CFI that is based on sp tells where the frame pointer is saved, but not whether it
 * was then set. Returns the slot's distance from sp; for any other rule, a negative number.
 */
int64_t xp_record_offset(const struct xp_arch *arch, const struct xp_rule *rule);

/* The rule that leads on from a frame. It lasts until the next use of `rules`. */
const struct xp_rule *xp_frame_rule(struct xp_rule_cache *rules, const struct xp_frame *frame,
				    bool interrupted);

/* The same for the function that a caller calls directly, which starts at *offset; else NONE. */
const struct xp_rule *xp_frame_callee_rule(struct xp_rule_cache *rules,
					   const struct xp_frame *caller, uint64_t *offset);

/* Whether the kernel's chain of frame pointers may have left out the caller of a frame. */
bool xp_frame_hides_caller(struct xp_rule_cache *rules, const struct xp_frame *frame,
			   bool interrupted);

/* Whether a frame was interrupted in x86's `rep movs` or `rep stos`, in a binary. */
bool xp_frame_is_in_string(struct xp_rule_cache *rules, const struct xp_frame *leaf);

/* Whether a caller's frame is known to be the outermost of its thread. */
bool xp_frame_is_root(struct xp_rule_cache *rules, const struct xp_frame *caller);

/* Whether it is also of the kind whose return address can be its first byte. */
bool xp_frame_is_start_routine(struct xp_rule_cache *rules, const struct xp_frame *caller);

#endif
