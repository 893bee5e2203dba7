#include "daemon/stack/runtime/v8/layout.h"

/* V8's major version times 100, plus its minor one: those of node 20, 21 and 24. */
enum {
	OLDEST = 1103,
	NODE_21 = 1108,
	NEWEST = 1306
};

struct constants {
	const struct xp_exports *exports;
	bool failed;
};

static bool find(const struct constants *from, const char *name, uint32_t *value)
{
	g_autofree char *symbol = g_strconcat("v8dbg_", name, NULL);

	return xp_exports_read(from->exports, symbol, value, sizeof(*value));
}

/* `names` are those that it has had, with spaces between them. */
static uint32_t constant(struct constants *from, const char *names)
{
	g_auto(GStrv) each = g_strsplit(names, " ", 0);
	uint32_t value = 0;

	for (char **name = each; *name; name++)
		if (find(from, *name, &value))
			return value;
	from->failed = true;
	return 0;
}

static uint32_t offset(struct constants *from, const char *names)
{
	uint32_t value = constant(from, names);

	from->failed |= value > XP_V8_OBJECT_BYTES / 2 || value % 2;
	return value;
}

static void expect(struct constants *from, const char *name, int32_t value)
{
	from->failed |= constant(from, name) != (uint32_t)value;
}

static void read_types(struct constants *from, struct xp_v8_layout *layout)
{
	layout->type.shared = constant(from, "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE");
	layout->type.script = constant(from, "type_Script__SCRIPT_TYPE");
	layout->type.oddball = constant(from, "type_Oddball__ODDBALL_TYPE");
	layout->type.debug_info = constant(from, "type_DebugInfo__DEBUG_INFO_TYPE");
	layout->type.scope = constant(from, "type_ScopeInfo__SCOPE_INFO_TYPE");
	layout->type.bytecode = constant(from, "type_BytecodeArray__BYTECODE_ARRAY_TYPE");
	layout->type.interpreter_data = constant(from,
						 "type_InterpreterData__INTERPRETER_DATA_TYPE");
	layout->type.code = constant(from, "type_Code__CODE_TYPE");
	layout->type.instructions = constant(from,
					     "type_InstructionStream__INSTRUCTION_STREAM_TYPE");
	layout->baseline_kind = constant(from, "CodeKindBaseline");
	layout->first_wasm_frame = constant(from, "frametype_WasmFrame");
	layout->last_wasm_frame = constant(from, "frametype_WasmLiftoffSetupFrame");
	layout->regexp_frame = constant(from, "frametype_IrregexpFrame");
}

static void read_functions(struct constants *from, struct xp_v8_layout *layout)
{
	uint32_t wrapper;

	layout->closure_shared = offset(from, "class_JSFunction__shared__SharedFunctionInfo");
	layout->shared_flags = offset(from, "class_SharedFunctionInfo__flags__int");
	/* The script is the last pointer, before the lengths. */
	layout->shared_script = offset(from, "class_SharedFunctionInfo__length__uint16_t") - 8;
	from->failed |= layout->shared_script - 32 > 8 ||
			layout->shared_flags != layout->shared_script + 16;
	layout->scope_variables = constant(from, "scopeinfo_idx_first_vars");
	layout->bytecode_start = offset(from, "class_BytecodeArray__data__uintptr_t");
	layout->bytecode_positions =
		find(from, "class_BytecodeArray__wrapper__Tagged_BytecodeWrapper_", &wrapper) ? 24 :
												32;
}

static void read_code(struct constants *from, struct xp_v8_layout *layout, uint32_t version)
{
	layout->instructions_start =
		offset(from, "class_InstructionStream__instruction_start__uintptr_t");
	layout->deopt_literals = constant(from, "DeoptimizationDataLiteralArrayIndex");
	layout->deopt_inlinings = constant(from, "DeoptimizationDataInliningPositionsIndex");
	layout->deopt_shared = layout->deopt_inlinings - 1;
	/* These two versions export none of the rest. */
	if (version == OLDEST) {
		layout->code_data = 16;
		layout->code_start = 40;
		layout->code_flags = 48;
		layout->code_size = 56;
		return;
	}
	layout->code_data = 8;
	if (version == NODE_21) {
		layout->code_start = 32;
		layout->code_flags = 40;
		layout->code_size = 44;
		return;
	}
	layout->code_start = offset(from, "class_Code__instruction_start__Address");
	layout->code_flags = offset(from, "class_Code__flags__uint32_t");
	layout->code_size = offset(from, "class_Code__instruction_size__int");
}

/* Node 24 does not export the table. Baseline code gets lines only if it fits that code's own. */
static void assume_bytecode_sizes(struct xp_v8_layout *layout)
{
	static const char narrowest[] =
		"1111123455621211111244422223222111233342422444244434435334445453333333"
		"3333333333333333322221122224554565345556445533333333312221154124143423"
		"33311142222222222422222222222244235211112112454412211111111111111111";
	static const char scaled_operands[] =
		"0000012342310100000133311112111000022231311333133313324223333332222222"
		"2222222222222222211110011113443454234423224422222222201110022012022212"
		"22200031111111111311111111111133124100001001343301100000000000000000";

	for (size_t scale = 0; scale < XP_V8_BYTECODE_SCALES; scale++)
		for (size_t i = 0; narrowest[i]; i++)
			layout->bytecode_sizes[scale][i] =
				(uint8_t)(narrowest[i] - '0' +
					  (scaled_operands[i] - '0') * ((1 << scale) - 1));
}

static void read_bytecode_sizes(const struct xp_exports *exports, struct xp_v8_layout *layout)
{
	static const char name[] = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";
	uint8_t sizes[sizeof(layout->bytecode_sizes)];
	struct xp_export table;

	if (!xp_exports_find(exports, name, &table) || table.size > sizeof(sizes) ||
	    !xp_exports_read(exports, name, sizes, table.size))
		return;
	for (size_t i = 0, count = table.size / XP_V8_BYTECODE_SCALES; i < XP_V8_BYTECODE_SCALES;
	     i++)
		memcpy(layout->bytecode_sizes[i], sizes + i * count, count);
}

static bool read_layout(struct constants *from, struct xp_v8_layout *layout, uint32_t version)
{
	uint16_t machine = from->exports->binary->header.e_machine;

	/* With compressed pointers, as in Electron, every field is elsewhere. */
	expect(from, "TaggedSize", 8);
	expect(from, "SmiShiftSize", 31);
	expect(from, "off_fp_function", -16);
	expect(from, "off_fp_bytecode_array", -32);
	expect(from, "off_fp_bytecode_offset", -40);
	expect(from, "class_Script__line_ends__Object", 56);
	read_types(from, layout);
	read_functions(from, layout);
	read_code(from, layout, version);
	if (version == NEWEST)
		assume_bytecode_sizes(layout);
	read_bytecode_sizes(from->exports, layout);
	layout->closure_register = machine == EM_X86_64 ? 5 : 1;
	layout->bytecode_register = machine == EM_X86_64 ? 12 : 20;
	layout->offset_register = machine == EM_X86_64 ? 9 : 19;
	return !from->failed && (machine == EM_X86_64 || machine == EM_AARCH64);
}

struct xp_vm_facts *xp_v8_examine(const struct xp_exports *exports)
{
	struct xp_v8_layout layout = { .base.name = "javascript" };
	struct constants from = { .exports = exports };
	uint32_t major = 0, minor = 0, version;
	g_autofree char *missing = NULL;

	if (!xp_exports_find(exports, "v8dbg_SmiTag", NULL))
		return NULL;
	xp_exports_read(exports, "_ZN2v88internal7Version6major_E", &major, sizeof(major));
	xp_exports_read(exports, "_ZN2v88internal7Version6minor_E", &minor, sizeof(minor));
	version = major * 100 + minor;
	if (version < OLDEST || version > NEWEST || !read_layout(&from, &layout, version)) {
		missing = g_strdup_printf(
			"JavaScript functions have no names: xprof reads the usual builds of node 20 to 24 (V8 11.3 to 13.6), and not this one of V8 %u.%u; " XP_V8_FLAGS,
			major % 100, minor % 100);
		layout.base.missing = g_intern_string(missing);
	}
	return g_memdup2(&layout, sizeof(layout));
}
