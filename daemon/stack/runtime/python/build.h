/* What a binary of CPython tells: its version, its layout, and where some of its functions are. */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_BUILD_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_BUILD_H

#include "daemon/stack/runtime/python/landmarks.h"
#include "daemon/stack/runtime/python/protocol.h"
#include "daemon/stack/runtime/vm.h"

struct xp_python_build {
	struct xp_vm_facts base;
	struct xp_python_order order; /* its addresses are elf_vaddr */
	struct xp_python_landmarks landmarks;
};

/* As examine() in runtime.h. */
struct xp_vm_facts *xp_python_examine(const struct xp_exports *exports);

/* NULL for a version that is not known. From 3.13 it lacks the offsets in an interpreter. */
const struct xp_python_layout *xp_python_layout_of(unsigned minor);

static inline const struct xp_python_build *xp_python_build_of(const struct xp_vm *vm)
{
	return (const struct xp_python_build *)vm->facts;
}

/* With the addresses of that process, and no generation. */
struct xp_python_order xp_python_order_of(const struct xp_vm *vm);

#endif
