/* The frames that a walk has found. A method that may not be the one that ran becomes unknown here.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_HOTSPOT_JAVA_FRAMES_H
#define XP_DAEMON_STACK_RUNTIME_HOTSPOT_JAVA_FRAMES_H

#include "daemon/stack/runtime/hotspot/sites.h"

struct xp_java_frame {
	struct xp_jvm_scope scope;
	uint64_t sp;
	const char *unknown; /* why it has no function; else NULL */
};

static inline struct xp_frame xp_java_frame_of(const struct xp_vm *vm,
					       const struct xp_java_frame *java)
{
	struct xp_frame frame = java->unknown ?
					xp_vm_unknown_frame(vm, java->unknown) :
					xp_vm_frame(vm, java->scope.function, java->scope.line);

	frame.sp = java->sp;
	return frame;
}

extern const char xp_java_unloaded[];

/* Each appends to an array of those. */
void xp_java_frames_add_unknown(GArray *frames, uint64_t sp, const char *reason);

/* `bytecode` is the address of the one that it runs, if that is known. */
void xp_java_frames_add_method(GArray *frames, const struct xp_jvm_query *query, uint64_t sp,
			       const struct xp_jvm_method *method, uint64_t bytecode);

/* A stub has none, and compiled code one more for each method that was inlined there. */
void xp_java_frames_add_site(GArray *frames, const struct xp_jvm_query *query, uint64_t sp,
			     const struct xp_jvm_sites *sites, const struct xp_jvm_site *site);

#endif
