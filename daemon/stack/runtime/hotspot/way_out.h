/*
 * A blob says how large its frame is, but a prologue, an epilogue or a stub may have more or less
 * on the stack. The x86-64 instructions that lie ahead tell, since they must put that right.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_HOTSPOT_WAY_OUT_H
#define XP_DAEMON_STACK_RUNTIME_HOTSPOT_WAY_OUT_H

#include "daemon/stack/runtime/hotspot/blobs.h"

enum xp_jvm_base {
	XP_JVM_UNTOLD,
	XP_JVM_BY_SP,
	XP_JVM_BY_FP,
};

/* The offsets are from the base. */
struct xp_jvm_way_out {
	int32_t return_at;
	int32_t fp_at; /* negative if the register has the caller's value */
	enum xp_jvm_base base;
};

/* That of a frame which is as large as its blob says. */
struct xp_jvm_way_out xp_jvm_usual_way_out(const struct xp_jvm_blob *blob);

struct xp_jvm_way_out xp_jvm_way_out(struct xp_jvm_memory *memory, const struct xp_jvm_blob *blob,
				     uint64_t pc);

/* Whether a call ends at `pc`. */
bool xp_jvm_follows_call(struct xp_jvm_memory *memory, uint64_t pc);

#endif
