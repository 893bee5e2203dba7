/* Where one build of V8 keeps what we read. Its binary exports most of this, for debuggers. */
#ifndef XP_DAEMON_STACK_RUNTIME_V8_LAYOUT_H
#define XP_DAEMON_STACK_RUNTIME_V8_LAYOUT_H

#include "daemon/stack/runtime/vm.h"
#include "libbinary/exports.h"

/* The cure, where the process cannot be read. */
#define XP_V8_FLAGS "start node with --perf-basic-prof --interpreted-frames-native-stack."

enum {
	XP_V8_OBJECT_BYTES = 128, /* no offset below is greater */
	XP_V8_BYTECODE_SCALES = 3,
};

/* Offsets count bytes from an object's start. */
struct xp_v8_layout {
	struct xp_vm_facts base;
	struct {
		uint32_t oddball, shared, script, debug_info, scope, bytecode, interpreter_data,
			code, instructions;
	} type;
	uint32_t closure_shared;
	uint32_t shared_script, shared_flags;
	uint32_t scope_variables; /* the index of the first slot whose place varies */
	uint32_t bytecode_positions, bytecode_start;
	uint32_t code_data, code_start, code_flags, code_size;
	uint32_t instructions_start;
	uint32_t baseline_kind;
	uint32_t deopt_literals, deopt_shared, deopt_inlinings; /* indices */
	uint32_t first_wasm_frame, last_wasm_frame, regexp_frame;
	uint32_t closure_register, bytecode_register, offset_register; /* by DWARF's numbers */

	/* A bytecode's size for each scale of operands. Some builds do not tell: all are then 0. */
	uint8_t bytecode_sizes[XP_V8_BYTECODE_SCALES][UINT8_MAX + 1];
};

/* As examine() in runtime.h. */
struct xp_vm_facts *xp_v8_examine(const struct xp_exports *exports);

#endif
