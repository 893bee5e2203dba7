/*
 * Nearly every caller's frame needs only the stack pointer or the frame pointer, so following just
 * those two is several times as fast as restoring all registers. That serves if no frame further
 * out needs the others.
 */
#ifndef XP_DAEMON_STACK_UNWIND_PLAIN_FRAMES_H
#define XP_DAEMON_STACK_UNWIND_PLAIN_FRAMES_H

#include "daemon/stack/unwind/frames.h"
#include "daemon/stack/unwind/rule_cache.h"
#include "daemon/stack/unwind/stack_copy.h"

/*
 * From a frame that was left by a call, with *pc_depth as in struct xp_frame. If the frames are
 * plain up to a root, or up to one whose caller was not copied, it appends those before that one
 * and moves `regs` and *pc_depth to it. Otherwise it changes none of the three.
 */
void xp_plain_frames_add(struct xp_rule_cache *rules, const struct xp_arch *arch,
			 const struct xp_maps *maps, struct xp_regs *regs,
			 struct xp_stack_copy *stack, struct xp_frames *frames, uint32_t *pc_depth);

#endif
