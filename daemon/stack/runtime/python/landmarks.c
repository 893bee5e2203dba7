/*
 * Branches are found without decoding what is between them, so some are false. Such a one hardly
 * ever leads to the start of a function, and two do not agree.
 */
#include "daemon/stack/runtime/python/landmarks.h"

#include "libbinary/cfi_table.h"

enum {
	MOST_FUNCTION_BYTES = 256 << 10,
	LONGEST_BRANCH = 6,
	LEAST_COLLECTOR_BYTES = 1024,
	MOST_WRAPPERS = 16,
};

struct search {
	const struct xp_exports *exports;
	struct xp_cfi_table *functions;
};

/* The distance that a branch at `code` goes from its start, or 0 if there is none. */
typedef int64_t branch_reader(const uint8_t *code);

static int64_t int_at(const uint8_t *code)
{
	int32_t value;

	memcpy(&value, code, sizeof(value));
	return value;
}

static int64_t x86_call(const uint8_t *code)
{
	return *code == 0xe8 ? 5 + int_at(code + 1) : 0;
}

static int64_t x86_conditional_jump(const uint8_t *code)
{
	return *code == 0x0f && code[1] >> 4 == 8 ? 6 + int_at(code + 2) : 0;
}

static int64_t aarch64_call(const uint8_t *code)
{
	return code[3] >> 2 == 0x25 ? (int32_t)((uint32_t)int_at(code) << 6) / 16 : 0;
}

/* The addresses outside `function` that its branches lead to. */
static GArray *targets_of(const struct search *search, struct xp_export function,
			  branch_reader *read_branch)
{
	GArray *targets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	size_t size = MIN(function.size, MOST_FUNCTION_BYTES);
	g_autofree uint8_t *code = g_malloc(size + LONGEST_BRANCH);

	xp_binary_read(search->exports->binary, function.elf_vaddr, 0, code, size + LONGEST_BRANCH);
	for (size_t at = 0; at < size; at += read_branch == aarch64_call ? 4 : 1) {
		uint64_t target = function.elf_vaddr + at + (uint64_t)read_branch(code + at);

		if (target - function.elf_vaddr >= function.size)
			g_array_append_val(targets, target);
	}
	return targets;
}

static struct xp_export function_at(const struct search *search, uint64_t elf_vaddr)
{
	struct xp_fde fde;

	if (!xp_cfi_table_find(search->functions, elf_vaddr, &fde))
		return (struct xp_export){ 0 };
	return (struct xp_export){ fde.start, fde.end - fde.start };
}

/* Only a function's own cold part is entered in the middle. Compilers make none for aarch64. */
static struct xp_export cold_part_of(const struct search *search, struct xp_export function)
{
	g_autoptr(GArray) targets = targets_of(search, function, x86_conditional_jump);
	struct xp_export last = { 0 };

	for (guint i = 0; i < targets->len; i++) {
		uint64_t target = g_array_index(targets, uint64_t, i);
		struct xp_export part = function_at(search, target);

		if (!part.size || target == part.elf_vaddr)
			continue;
		if (part.elf_vaddr == last.elf_vaddr)
			return part;
		last = part;
	}
	return (struct xp_export){ 0 };
}

/* Appends the functions that it calls. */
static void add_callees(const struct search *search, struct xp_export function, GArray *callees)
{
	bool is_x86 = search->exports->binary->header.e_machine == EM_X86_64;
	g_autoptr(GArray) targets = targets_of(search, function, is_x86 ? x86_call : aarch64_call);

	for (guint i = 0; i < targets->len; i++) {
		uint64_t target = g_array_index(targets, uint64_t, i);
		struct xp_export callee = function_at(search, target);

		if (callee.elf_vaddr == target)
			g_array_append_val(callees, callee);
	}
}

static struct xp_export exported(const struct search *search, const char *name)
{
	struct xp_export found = { 0 };

	xp_exports_find(search->exports, name, &found);
	return found;
}

/*
 * The function that every collection runs is not exported. It is the nearest large one below the
 * exported one, which does little but call it, perhaps through a wrapper.
 */
static struct xp_export collector_of(const struct search *search)
{
	g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(struct xp_export));

	add_callees(search, exported(search, "PyGC_Collect"), queue);
	for (guint i = 0, direct = queue->len; i < queue->len; i++) {
		struct xp_export function = g_array_index(queue, struct xp_export, i);

		if (function.size >= LEAST_COLLECTOR_BYTES)
			return function;
		if (i < MIN(direct, MOST_WRAPPERS))
			add_callees(search, function, queue);
	}
	return (struct xp_export){ 0 };
}

static struct xp_python_landmark landmark_of(const struct search *search, struct xp_export function)
{
	const struct xp_export parts[] = { function, cold_part_of(search, function) };
	struct xp_python_landmark landmark = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (xp_binary_file_off(search->exports->binary, parts[i].elf_vaddr,
				       &landmark.parts[i].file_off))
			landmark.parts[i].size = parts[i].size;
	return landmark;
}

struct xp_python_landmarks xp_python_find_landmarks(const struct xp_exports *exports)
{
	struct search search = { exports, xp_cfi_table_of_eh_frame(exports->binary) };
	struct xp_export from_tree = exported(&search, "_PyAST_Compile");
	struct xp_python_landmarks landmarks = {
		landmark_of(&search, exported(&search, "_PyEval_EvalFrameDefault")),
		landmark_of(&search, collector_of(&search)),
		{ landmark_of(&search, exported(&search, "Py_CompileStringObject")),
		  landmark_of(&search, from_tree.size ? from_tree :
							exported(&search, "PyAST_CompileObject")) },
		landmark_of(&search, exported(&search, "Py_InitializeFromConfig"))
	};

	xp_cfi_table_free(search.functions);
	return landmarks;
}
