/* Samples of a fake V8, for its fuzz target and its unit tests. */
#ifndef XP_TESTS_FUZZ_FAKE_V8_H
#define XP_TESTS_FUZZ_FAKE_V8_H

#include "daemon/stack/runtime/v8/layout.h"
#include "daemon/stack/runtime/v8/reading.h"
#include "tests/fuzz/fake_vm.h"

enum {
	FAKE_V8_FRAMES = 3,
	FAKE_V8_HEAP = 0x10000, /* where the tests' objects start */
};

/* Those of node 20 and of node 24. */
extern const struct xp_v8_layout fake_v8_layouts[2];

/* A function's frame. One without a closure ends the stack. */
struct fake_v8_frame {
	uint64_t pc; /* in generated code, or 0 for the interpreter */
	uint64_t closure, bytecode;
	uint64_t bytecode_offset;
	uint64_t shared, stamp; /* what BPF has read, or 0. With a pc, it has read zeros there. */
};

/* The runtime's frames of a sample, as from fake_vm_describe(), each with a ";" after it. Free it.
 */
char *fake_v8_sample(struct fake_vm *fake, const struct fake_v8_frame frames[FAKE_V8_FRAMES],
		     uint64_t time_ns);

#endif
