/*
 * The "fdata" that llvm-bolt reads: samples, or the edges between blocks, by a symbol and an
 * offset. BOLT drops a function's profile if an edge is not one of its own.
 */
#include <inttypes.h>
#include <string.h>

#include "libbase/text.h"
#include "report/export/flow.h"
#include "report/export/formats.h"
#include "report/export/one_binary.h"
#include "report/model/compare.h"
#include "report/symbols/steps.h"

enum {
	MAX_COLD_BYTES = 1 << 20 /* a size may be wrong */
};

struct symbol {
	uint64_t start, size;
	const char *name;
	unsigned char info;
};

struct writer {
	struct xp_flow flow;
	const struct xp_binary *binary;
	const char **names;	    /* BOLT's, for each function of the flow; or NULL */
	struct xp_interner heads;   /* addresses that are known to start a block */
	struct xp_interner returns; /* addresses that calls have returned to */
	GArray *return_counts;	    /* uint64_t, for each of those */
	FILE *out;
};

/* Those that are in memory, by address. The table is the debug file's if the binary has none. */
static GArray *read_symbols(struct xp_object *object)
{
	GArray *symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	const struct xp_binary *file = object->binary;
	GElf_Shdr header;
	Elf_Scn *table = xp_binary_section_of_type(file, SHT_SYMTAB, &header);
	Elf_Data *entries;
	GElf_Sym entry;

	if (!table && (file = xp_object_debug_file(object, true)))
		table = xp_binary_section_of_type(file, SHT_SYMTAB, &header);
	entries = table ? elf_getdata(table, NULL) : NULL;
	for (int i = 1; entries && gelf_getsym(entries, i, &entry); i++) {
		struct symbol symbol = { entry.st_value, entry.st_size,
					 elf_strptr(file->elf, header.sh_link, entry.st_name),
					 entry.st_info };

		if (symbol.name && *symbol.name && entry.st_shndx != SHN_UNDEF &&
		    entry.st_shndx != SHN_ABS)
			g_array_append_val(symbols, symbol);
	}
	g_array_sort(symbols, xp_by_value);
	return symbols;
}

static const char **name_of(const struct writer *writer, const struct xp_flow_function *function)
{
	return &writer->names[function - XP_AT(writer->flow.functions, xp_flow_function, 0)];
}

static void set_name(struct writer *writer, const struct xp_flow_function *function,
		     const char *symbol, const char *suffix)
{
	g_autofree char *printable = xp_text_printable(symbol);
	g_autoptr(GString) name = g_string_new(printable);

	g_string_replace(name, "\\", "\\\\", 0);
	g_string_replace(name, " ", "\\ ", 0);
	g_string_append(name, suffix);
	*name_of(writer, function) = g_string_chunk_insert(writer->flow.strings, name->str);
}

/* BOLT numbers the local symbols of one name by their addresses: f/1, f/2. */
static void name_functions(struct writer *writer, const GArray *symbols)
{
	g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = XP_AT(symbols, symbol, i);
		const struct xp_flow_function *function = xp_flow_function_at(&writer->flow,
									      symbol->start);
		char suffix[16] = "";

		if (GELF_ST_BIND(symbol->info) == STB_LOCAL) {
			guint number =
				GPOINTER_TO_UINT(g_hash_table_lookup(numbers, symbol->name)) + 1;

			g_hash_table_insert(numbers, (char *)symbol->name,
					    GUINT_TO_POINTER(number));
			g_snprintf(suffix, sizeof(suffix), "/%u", number);
		}
		if (function && function->start == symbol->start && !*name_of(writer, function) &&
		    GELF_ST_TYPE(symbol->info) == STT_FUNC &&
		    !g_str_has_suffix(symbol->name, "$plt"))
			set_name(writer, function, symbol->name, suffix);
	}
	for (guint i = 0; symbols->len && i < writer->flow.functions->len; i++) {
		const struct xp_flow_function *function = XP_AT(writer->flow.functions,
								xp_flow_function, i);

		if (function->symbol && g_str_has_suffix(function->symbol, "@plt")) {
			g_autofree char *callee = g_strndup(function->symbol,
							    strcspn(function->symbol, "@"));

			set_name(writer, function, callee, "@PLT");
		}
	}
}

static bool is_named(const struct writer *writer, uint64_t elf_vaddr)
{
	const struct xp_flow_function *function = xp_flow_function_at(&writer->flow, elf_vaddr);

	return function && *name_of(writer, function);
}

static void put_address(struct writer *writer, uint64_t elf_vaddr)
{
	const struct xp_flow_function *function = xp_flow_function_at(&writer->flow, elf_vaddr);

	if (is_named(writer, elf_vaddr))
		fprintf(writer->out, "1 %s %" PRIx64 " ", *name_of(writer, function),
			elf_vaddr - function->start);
	else
		fputs("0 [unknown] 0 ", writer->out);
}

static void put_edge(struct writer *writer, struct xp_flow_jump edge)
{
	put_address(writer, edge.from);
	put_address(writer, edge.to);
	fprintf(writer->out, "%" PRIu64 " %" PRIu64 "\n", edge.mispredicted, edge.count);
}

/* If the event's name has "cycles", BOLT divides a block's samples by its instructions. */
static void put_samples(struct writer *writer)
{
	const struct xp_event_info *event = &XP_QUANTITY(writer->flow.data, 0)->info;
	g_autofree char *name = g_strdelimit(xp_export_name(event->name), " \\", '_');

	fprintf(writer->out, "no_lbr %s%s\n", name, xp_event_is_time(event) ? " cycles" : "");
	for (guint i = 0; i < writer->flow.runs->len; i++) {
		const struct xp_flow_run *run = XP_AT(writer->flow.runs, xp_flow_run, i);

		if (!is_named(writer, run->first))
			continue;
		put_address(writer, run->first);
		fprintf(writer->out, "%" PRIu64 "\n", run->count);
	}
}

static void find_heads(struct writer *writer, uint64_t start, uint64_t size)
{
	for (struct xp_step step = { .next = start }; step.next - start < size;) {
		step = xp_step_at(writer->binary, step.next);
		if (step.target)
			xp_intern(&writer->heads, step.target, 0);
		if (step.kind == XP_STEP_BRANCH)
			xp_intern(&writer->heads, step.next, 0);
	}
}

/*
 * Each pair of addresses once. To BOLT a return is no edge, but a fall-through from the call before
 * its target.
 */
static void put_jumps(struct writer *writer)
{
	const struct xp_flow *flow = &writer->flow;

	for (guint first = 0, end = 0; first < flow->jumps->len; first = end) {
		struct xp_flow_jump edge = *XP_AT(flow->jumps, xp_flow_jump, first);
		enum xp_step_kind kind = edge.from == XP_ELSEWHERE ?
						 XP_STEP_PLAIN :
						 xp_step_at(writer->binary, edge.from).kind;

		for (end++; end < flow->jumps->len &&
			    !xp_by_key(&edge, XP_AT(flow->jumps, xp_flow_jump, end));
		     end++) {
			edge.count += XP_AT(flow->jumps, xp_flow_jump, end)->count;
			edge.mispredicted += XP_AT(flow->jumps, xp_flow_jump, end)->mispredicted;
		}
		/* Only this tells where a table of jumps leads. */
		if (kind == XP_STEP_JUMP &&
		    xp_flow_function_at(flow, edge.from) == xp_flow_function_at(flow, edge.to))
			xp_intern(&writer->heads, edge.to, 0);
		if (kind == XP_STEP_RETURN || edge.from == XP_ELSEWHERE) {
			uint32_t index = xp_intern(&writer->returns, edge.to, 0);

			g_array_index(
				g_array_set_size(writer->return_counts, writer->returns.count),
				uint64_t, index) += edge.count;
		}
		/* What leaves a plain instruction is an interrupt. */
		if (kind != XP_STEP_RETURN &&
		    (is_named(writer, edge.from) || is_named(writer, edge.to)) &&
		    (kind != XP_STEP_PLAIN || edge.from == XP_ELSEWHERE ||
		     !xp_steps_are_known(writer->binary)))
			put_edge(writer, edge);
	}
}

/* A branch stack has only what was taken, and BOLT also wants each step into the next block. */
static void put_fall_throughs(struct writer *writer, const struct xp_flow_function *function)
{
	g_autofree uint64_t *counts = xp_flow_counts(function, 1);

	for (struct xp_step step = xp_step_at(writer->binary, function->start);
	     step.next - function->start < function->size;
	     step = xp_step_at(writer->binary, step.next)) {
		struct xp_flow_jump edge = { step.address, step.next,
					     .count = counts[step.next - function->start] };
		uint32_t index = xp_interner_find(&writer->returns, step.next, 0);

		if (step.kind == XP_STEP_CALL && index != XP_NONE)
			edge.count += g_array_index(writer->return_counts, uint64_t, index);
		if (edge.count && step.kind <= XP_STEP_BRANCH &&
		    xp_interner_find(&writer->heads, step.next, 0) != XP_NONE)
			put_edge(writer, edge);
	}
}

static void put_edges(struct writer *writer, const GArray *symbols)
{
	const GArray *functions = writer->flow.functions;

	writer->return_counts = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	put_jumps(writer);
	if (!xp_steps_are_known(writer->binary)) {
		xp_texts_add(
			writer->flow.data->notes,
			"its code cannot be decoded here, so give llvm-bolt --infer-fall-throughs");
		return;
	}
	/* A part that never ran still starts blocks, where it jumps back. */
	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = XP_AT(symbols, symbol, i);

		if (strstr(symbol->name, ".cold"))
			find_heads(writer, symbol->start, MIN(symbol->size, MAX_COLD_BYTES));
	}
	for (guint i = 0; i < functions->len; i++) {
		const struct xp_flow_function *function = XP_AT(functions, xp_flow_function, i);

		if (!function->run_count || !*name_of(writer, function))
			continue;
		find_heads(writer, function->start, function->size);
		put_fall_throughs(writer, function);
	}
}

int xp_bolt_write(struct xp_export_data *data, FILE *out, struct xp_error *err)
{
	static struct writer writer;
	struct xp_flow *flow = &writer.flow;
	int result = xp_flow_init(flow, data, xp_one_binary_choose(data, true), false, err);
	g_autoptr(GArray) symbols = result ? NULL : read_symbols(flow->object);
	GElf_Shdr header;
	uint64_t kept = 0;

	if (result)
		return result;
	writer.binary = flow->object->binary;
	if (xp_binary_section(writer.binary, ".note.bolt_info", &header))
		return xp_flow_account(
			flow, 0, "BOLT has rewritten it; record the binary that BOLT was given",
			err);
	writer.names = g_new0(const char *, flow->functions->len);
	name_functions(&writer, symbols);
	for (guint i = 0; i < flow->runs->len; i++)
		if (is_named(&writer, XP_AT(flow->runs, xp_flow_run, i)->first))
			kept += XP_AT(flow->runs, xp_flow_run, i)->count;
	result = xp_flow_account(
		flow, kept,
		"BOLT finds code by its symbols, and it has none for them; do not strip it", err);
	if (result)
		return result;
	xp_one_binary_name_another(data, &flow->image, 1);
	writer.out = out;
	if (flow->of_branches)
		put_edges(&writer, symbols);
	else
		put_samples(&writer);
	return 0;
}
