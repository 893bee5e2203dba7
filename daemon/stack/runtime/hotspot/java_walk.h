/* Walks one run of frames in a JVM's code cache, on x86-64, up to the native code that called it.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_HOTSPOT_JAVA_WALK_H
#define XP_DAEMON_STACK_RUNTIME_HOTSPOT_JAVA_WALK_H

#include "daemon/stack/runtime/hotspot/java_frames.h"
#include "daemon/stack/unwind/arch/registers.h"
#include "daemon/stack/unwind/stack_copy.h"

struct xp_java_walk {
	struct xp_jvm_query query;
	struct xp_jvm_sites *sites;
	struct xp_stack_copy stack;
	struct xp_regs regs; /* of the first frame */
	bool is_interrupted; /* its pc is no return address */

	GArray *frames;	       /* struct xp_java_frame, innermost first */
	struct xp_regs caller; /* of the native frame, after XP_WALK_NONE */
	unsigned steps;	       /* private */
};

/* Sets the frames. If the memory has `missed`, the result is void, and it needs an inspection. */
enum xp_walk_end xp_java_walk(struct xp_java_walk *walk);

#endif
