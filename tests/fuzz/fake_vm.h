/* A VM whose memory is some bytes, for fuzz targets and unit tests. */
#ifndef XP_TESTS_FUZZ_FAKE_VM_H
#define XP_TESTS_FUZZ_FAKE_VM_H

#include "daemon/stack/runtime/runtime.h"

struct fake_vm {
	const struct xp_runtime *runtime;
	struct xp_vm *vm;
	struct xp_vm_family family;
};

/* Borrows `facts`. The memory is empty; below its highest byte, what is not written reads as 0. */
void fake_vm_open(struct fake_vm *fake, const struct xp_runtime *runtime,
		  const struct xp_vm_facts *facts);
void fake_vm_close(struct fake_vm *fake);

void fake_vm_write(struct fake_vm *fake, uint64_t address, const void *bytes, size_t size);

/* As "name file:line", or "?reason"; "native" for any other kind of frame. Free it. */
char *fake_vm_describe(const struct xp_frame *frame);

#endif
