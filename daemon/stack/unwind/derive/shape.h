/*
 * Code that keeps no frame pointer leaves a caller's in the register, and following that skips
 * the caller. Where there is no CFI to tell, this reads the instructions round an address.
 *
 * It asks less than derive.h does, and so also serves for generated code, for the kernel's chains,
 * and where a derivation has failed.
 */
#ifndef XP_DAEMON_STACK_UNWIND_SHAPE_H
#define XP_DAEMON_STACK_UNWIND_SHAPE_H

#include "daemon/stack/unwind/arch/arch.h"

/* Fills `bytes` from `before` bytes before `address`, with zeros for what is not there. */
typedef void xp_code_reader(const void *source, uint64_t address, size_t before, uint8_t *bytes,
			    size_t size);

/*
 * Describes the frame when the instruction at `address` is next to run, or to be returned to.
 * Returns its work, in instructions decoded.
 */
int xp_shape_rule(const struct xp_arch *arch, xp_code_reader *read, const void *source,
		  uint64_t address, bool is_return, struct xp_rule *rule);

#endif
