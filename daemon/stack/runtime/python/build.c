#include "daemon/stack/runtime/python/build.h"

enum {
	FINAL = 0xf0, /* the last byte of a version */
	CANDIDATE = 0xc0,
	FREE_THREADED_HEAD = 16,
	TYPE_BASIC_SIZE = 32,
};

/* The words of _Py_DebugOffsets. */
enum {
	DEBUG_FREE_THREADED = 2,
	DEBUG_INTERPRETERS = 5,
	DEBUG_NEXT = 8,
	DEBUG_THREADS = 9,
	DEBUG_GC_13 = 10,
	DEBUG_GC_14 = 11,
	DEBUG_COLLECTING_13 = 72,
	DEBUG_COLLECTING_14 = 82,
	DEBUG_WORDS,
};

/* clang-format off */
static const struct xp_python_layout layouts[] = {
	/*       interpreter     thread       frame                   code                            string */
	{  9, 0, { 0,  8, 816 }, { 24, 176 }, { 24, 32, 104,  0, 0 }, { 40, 104, 112, 120,  0, 176 }, { 48, 72, 2 } },
	{ 10, 0, { 0,  8, 816 }, { 24, 176 }, { 24, 32,  96,  0, 0 }, { 40, 104, 112, 120,  0, 176 }, { 48, 72, 2 } },
	{ 11, 0, { 0, 16, 848 }, { 56, 152 }, { 48, 32,  56, 68, 0 }, { 72, 112, 128, 136,  0, 184 }, { 48, 72, 2 } },
	{ 12, 0, { 0, 72, 312 }, { 56, 136 }, {  8,  0,  56, 70, 0 }, { 68, 112, 128, 136, 92, 192 }, { 40, 56, 2 } },
	{ 13, 0, { 0 },          { 72, 152 }, {  8,  0,  56, 70, 0 }, { 68, 112, 128, 136, 92, 200 }, { 40, 56, 2 } },
	{ 14, 0, { 0 },          { 72, 152 }, {  8,  0,  56, 74, 0 }, { 68, 112, 128, 136, 92, 208 }, { 40, 56, 2 } },
};
/* clang-format on */

const struct xp_python_layout *xp_python_layout_of(unsigned minor)
{
	return minor - layouts->minor < G_N_ELEMENTS(layouts) ? &layouts[minor - layouts->minor] :
								NULL;
}

/* As PY_VERSION_HEX. Before 3.11 that is not exported, so a function that each added tells. */
static uint32_t version_of(const struct xp_exports *exports)
{
	static const struct {
		const char *name;
		uint16_t version;
	} firsts[] = { { "PyIter_Send", 0x30a },     { "PyCMethod_New", 0x309 },
		       { "PyConfig_Read", 0x308 },   { "PyContext_New", 0x307 },
		       { "PyOS_FSPath", 0x306 },     { "PyCoro_New", 0x305 },
		       { "PyMem_RawMalloc", 0x304 }, { "PyCapsule_New", 0x207 } };
	uint32_t version = 0;

	if (xp_exports_read(exports, "Py_Version", &version, sizeof(version)))
		return version;
	for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++)
		if (xp_exports_find(exports, firsts[i].name, NULL))
			return (uint32_t)firsts[i].version << 16 | FINAL;
	return 0;
}

/* From 3.13 the runtime's state begins with the offsets that differ from build to build. */
static bool take_debug_offsets(const struct xp_exports *exports, struct xp_python_order *order)
{
	struct xp_python_layout *layout = &order->layout;
	bool is_13 = layout->minor == 13;
	uint64_t words[DEBUG_WORDS];

	if (!xp_exports_read(exports, "_PyRuntime", words, sizeof(words)) ||
	    memcmp(words, "xdebugpy", sizeof(*words)) != 0)
		return false;
	layout->extra_head = words[DEBUG_FREE_THREADED] ? FREE_THREADED_HEAD : 0;
	order->interpreters += words[DEBUG_INTERPRETERS];
	layout->interpreter.next = (uint32_t)words[DEBUG_NEXT];
	layout->interpreter.threads = (uint32_t)words[DEBUG_THREADS];
	layout->interpreter.collecting =
		(uint32_t)(is_13 ? words[DEBUG_GC_13] + words[DEBUG_COLLECTING_13] :
				   words[DEBUG_GC_14] + words[DEBUG_COLLECTING_14]);
	/* Each thread has its own copy of the bytecode. */
	if (layout->extra_head && !is_13) {
		layout->frame.copy = 72;
		layout->frame.owner += 4;
		layout->code.size += 8;
		layout->string.kind_bit = 8;
	}
	return true;
}

static bool find_order(const struct xp_exports *exports, uint32_t version,
		       struct xp_python_order *order)
{
	const struct xp_python_layout *layout = xp_python_layout_of((version >> 16) - 0x300);
	struct xp_export runtime, type;
	uint64_t code_size;

	if (!layout || (uint8_t)version < CANDIDATE ||
	    !xp_exports_find(exports, "_PyRuntime", &runtime) ||
	    !xp_exports_find(exports, "PyCode_Type", &type))
		return false;
	*order = (struct xp_python_order){ 0, runtime.elf_vaddr, type.elf_vaddr, *layout };
	if (layout->minor < 13)
		order->interpreters += layout->minor < 11 ? 32 : 40;
	else if (!take_debug_offsets(exports, order))
		return false;
	/* This tells a build that traces references, and most forks of CPython. */
	layout = &order->layout;
	xp_binary_read(exports->binary, type.elf_vaddr + layout->extra_head + TYPE_BASIC_SIZE, 0,
		       (uint8_t *)&code_size, sizeof(code_size));
	return code_size == (uint64_t)layout->extra_head + layout->code.size;
}

static const char *why_unknown(uint32_t version)
{
	bool is_in_range = xp_python_layout_of((version >> 16) - 0x300);
	g_autofree char *text = g_strdup_printf(
		"%sPython %u.%u is not one that xprof knows, so its functions have no names; it reads the releases 3.9 to 3.14.",
		is_in_range ? "This build of " : "", version >> 24, version >> 16 & 0xff);

	return g_intern_string(text);
}

struct xp_vm_facts *xp_python_examine(const struct xp_exports *exports)
{
	struct xp_python_build build = { .base.name = "python" };
	uint32_t version = xp_exports_find(exports, "PyEval_EvalCode", NULL) ? version_of(exports) :
									       0;

	if (!version)
		return NULL;
	if (find_order(exports, version, &build.order))
		build.landmarks = xp_python_find_landmarks(exports);
	else
		build.base.missing = why_unknown(version);
	return g_memdup2(&build, sizeof(build));
}

struct xp_python_order xp_python_order_of(const struct xp_vm *vm)
{
	struct xp_python_order order = xp_python_build_of(vm)->order;

	order.interpreters += vm->bias;
	order.code_type += vm->bias;
	return order;
}
