#include "report/symbols/dwarf/line_table.h"

#include <dwarf.h>
#include <stdlib.h>

#include "report/symbols/dwarf/sections.h"

#define DWARF_64 0xffffffff

struct entry {
	const char *name; /* may be NULL */
	uint64_t dir;
	const char *path; /* once it is asked for */
};

struct xp_line_table {
	const struct xp_line_sections *sections;
	GStringChunk *strings;
	const char *compile_dir;
	GArray *dirs, *files; /* struct entry, by number */
	unsigned offset_size, instruction_size, line_range, opcode_base;
	int line_base;
	const uint8_t *operand_counts;
	struct xp_cursor program;
};

static uint64_t fixed(const struct xp_line_table *table, struct xp_cursor *cur, size_t size)
{
	return xp_cursor_fixed(cur, size, table->sections->big_endian);
}

/* Reads a field of a DWARF 5 entry. Gives its text, or else NULL and its number. */
static const char *read_field(const struct xp_line_table *table, struct xp_cursor *cur,
			      uint64_t form, uint64_t *number)
{
	static const uint8_t sizes[] = { [DW_FORM_data1] = 1,
					 [DW_FORM_data2] = 2,
					 [DW_FORM_data4] = 4,
					 [DW_FORM_data8] = 8,
					 [DW_FORM_data16] = 16 };
	struct xp_cursor text;

	*number = 0;
	if (form == DW_FORM_string)
		return xp_cursor_string(cur);
	if (form == DW_FORM_strp || form == DW_FORM_line_strp) {
		text = xp_sections_from(form == DW_FORM_strp ? table->sections->str :
							       table->sections->line_str,
					fixed(table, cur, table->offset_size));
		return xp_cursor_string(&text);
	}
	if (form == DW_FORM_udata)
		*number = xp_cursor_uleb(cur);
	else if (form == DW_FORM_block)
		xp_cursor_take(cur, xp_cursor_uleb(cur));
	else if (form < sizeof(sizes) && sizes[form])
		*number = fixed(table, cur, sizes[form]);
	else
		cur->failed = true;
	return NULL;
}

static void read_entries(const struct xp_line_table *table, struct xp_cursor *cur, GArray *entries)
{
	unsigned fields = xp_cursor_u8(cur);
	const struct xp_cursor layout = *cur;

	for (unsigned i = 0; i < 2 * fields; i++)
		xp_cursor_uleb(cur);
	for (uint64_t left = xp_cursor_uleb(cur); left && fields && !cur->failed; left--) {
		struct xp_cursor field = layout;
		struct entry entry = { 0 };

		for (unsigned i = 0; i < fields; i++) {
			uint64_t content = xp_cursor_uleb(&field), number;
			const char *text = read_field(table, cur, xp_cursor_uleb(&field), &number);

			if (content == DW_LNCT_path)
				entry.name = text;
			else if (content == DW_LNCT_directory_index)
				entry.dir = number;
		}
		g_array_append_val(entries, entry);
	}
}

/* Before DWARF 5 both lists count from 1, and end in an empty name. */
static void read_old_entries(struct xp_cursor *cur, GArray *entries, bool are_files)
{
	g_array_set_size(entries, 1);
	for (struct entry entry = { 0 }; *(entry.name = xp_cursor_string(cur));) {
		if (are_files) {
			entry.dir = xp_cursor_uleb(cur);
			xp_cursor_uleb(cur); /* its time */
			xp_cursor_uleb(cur); /* its size */
		}
		g_array_append_val(entries, entry);
	}
}

static bool read_header(struct xp_line_table *table, struct xp_cursor cur)
{
	uint64_t length = fixed(table, &cur, 4), version;

	table->offset_size = length == DWARF_64 ? 8 : 4;
	if (length == DWARF_64)
		length = fixed(table, &cur, 8);
	if (length > xp_cursor_left(&cur))
		return false;
	cur = xp_cursor_over(cur.at, length);
	version = fixed(table, &cur, 2);
	xp_cursor_take(&cur, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	length = fixed(table, &cur, table->offset_size);
	table->program = xp_sections_from(cur, length);
	table->instruction_size = xp_cursor_u8(&cur);
	xp_cursor_take(&cur, version >= 4 ? 2 : 1); /* operations in an instruction; is_stmt */
	table->line_base = xp_cursor_u8(&cur);
	table->line_base -= table->line_base > INT8_MAX ? 256 : 0;
	table->line_range = xp_cursor_u8(&cur);
	table->opcode_base = xp_cursor_u8(&cur);
	table->operand_counts = xp_cursor_take(&cur, table->opcode_base - 1);
	if (version >= 5) {
		read_entries(table, &cur, table->dirs);
		read_entries(table, &cur, table->files);
	} else {
		read_old_entries(&cur, table->dirs, false);
		read_old_entries(&cur, table->files, true);
	}
	return !cur.failed && version >= 2 && version <= 5 && table->line_range;
}

struct xp_line_table *xp_line_table_open(const struct xp_line_sections *sections, uint64_t offset,
					 const char *compile_dir, GStringChunk *strings)
{
	struct xp_line_table *table = g_new(struct xp_line_table, 1);

	*table = (struct xp_line_table){ .sections = sections,
					 .strings = strings,
					 .compile_dir = compile_dir,
					 .dirs = g_array_new(FALSE, TRUE, sizeof(struct entry)),
					 .files = g_array_new(FALSE, TRUE, sizeof(struct entry)) };
	if (!read_header(table, xp_sections_from(sections->line, offset)))
		g_clear_pointer(&table, xp_line_table_close);
	return table;
}

void xp_line_table_close(struct xp_line_table *table)
{
	if (!table)
		return;
	g_array_unref(table->dirs);
	g_array_unref(table->files);
	g_free(table);
}

static const char *dir_name(const struct xp_line_table *table, uint64_t number)
{
	const char *name = number < table->dirs->len ? XP_AT(table->dirs, entry, number)->name :
						       NULL;

	if (!name && !number)
		name = table->compile_dir;
	return name ? name : "";
}

/* So that a file has one name, however each unit came to include it. */
static char *tidy_path(const char *path)
{
	/* Before a "..", a symbolic link matters: clang finds its headers through /bin/../lib. */
	char *tidy = *path == '/' && strstr(path, "/../") ? realpath(path, NULL) : NULL;
	const char *rest = path;
	g_autofree char *rooted = NULL;

	if (tidy || *path == '/')
		return tidy ? tidy : g_canonicalize_filename(path, NULL);
	while (g_str_has_prefix(rest, "./"))
		rest += 2;
	rooted = g_canonicalize_filename(rest, "/");
	return g_strdup(g_str_has_prefix(rest, "../") ? rest : rooted + 1);
}

const char *xp_line_table_file(struct xp_line_table *table, uint64_t number)
{
	struct entry *file = number < table->files->len ? XP_AT(table->files, entry, number) : NULL;
	g_autofree char *joined = NULL, *tidy = NULL;
	const char *dir, *base;

	if (!file || !file->name || file->path)
		return file ? file->path : NULL;
	dir = *file->name == '/' ? "" : dir_name(table, file->dir);
	base = *file->name == '/' || *dir == '/' || !file->dir ? "" : dir_name(table, 0);
	joined = g_build_filename(base, dir, file->name, NULL);
	tidy = tidy_path(joined);
	return file->path = g_string_chunk_insert_const(table->strings, tidy);
}

struct row {
	uint64_t address, file;
	uint32_t line, discriminator;
	bool minor; /* it starts no statement */
};

struct machine {
	struct xp_line_table *table;
	const struct xp_addresses *addresses;
	struct xp_source_position *sources;
	uint32_t *discriminators;
	struct row now, last;
	bool in_sequence;
	size_t next; /* the first address that the sequence has not passed */
};

static void place_next(struct machine *vm, const struct row *row)
{
	struct xp_source_position *source = &vm->sources[vm->next];

	if (source->file)
		return;
	*source = (struct xp_source_position){ xp_line_table_file(vm->table, row->file),
					       row->line };
	if (vm->discriminators)
		vm->discriminators[vm->next] = row->discriminator;
}

/* A row holds until the next one. Of functions that were folded into one, the first counts. */
static void add_row(struct machine *vm)
{
	const struct xp_addresses *addresses = vm->addresses;

	if (!vm->in_sequence)
		vm->next = xp_addresses_from(addresses, vm->now.address);
	vm->in_sequence = true;
	for (; vm->next < addresses->count && addresses->sorted[vm->next] < vm->now.address;
	     vm->next++)
		place_next(vm, &vm->last);
	vm->last = vm->now;
}

/* An optimized function has several rows at its start, and only the first is its own line. */
static void add_code_row(struct machine *vm)
{
	const struct xp_addresses *addresses = vm->addresses;

	add_row(vm);
	if (addresses->are_entries && !vm->now.minor && vm->next < addresses->count &&
	    addresses->sorted[vm->next] == vm->now.address)
		place_next(vm, &vm->now);
	vm->now.discriminator = 0;
}

static void run_extended(struct machine *vm, struct xp_cursor *program)
{
	uint64_t length = xp_cursor_uleb(program);
	struct xp_cursor body = xp_cursor_over(program->at,
					       length <= xp_cursor_left(program) ? length : 0);
	unsigned opcode = xp_cursor_u8(&body);

	xp_cursor_take(program, length);
	if (opcode == DW_LNE_set_address) {
		vm->now.address = fixed(vm->table, &body, xp_cursor_left(&body));
	} else if (opcode == DW_LNE_set_discriminator) {
		vm->now.discriminator = (uint32_t)xp_cursor_uleb(&body);
	} else if (opcode == DW_LNE_end_sequence) {
		add_row(vm);
		vm->in_sequence = false;
		vm->now = (struct row){ .file = 1, .line = 1 };
	}
}

static void run_standard(struct machine *vm, struct xp_cursor *program, unsigned opcode)
{
	const struct xp_line_table *table = vm->table;
	struct row *now = &vm->now;

	switch (opcode) {
	case DW_LNS_copy:
		add_code_row(vm);
		break;
	case DW_LNS_negate_stmt:
		now->minor = !now->minor;
		break;
	case DW_LNS_advance_pc:
		now->address += xp_cursor_uleb(program) * table->instruction_size;
		break;
	case DW_LNS_advance_line:
		now->line += (uint32_t)xp_cursor_sleb(program);
		break;
	case DW_LNS_set_file:
		now->file = xp_cursor_uleb(program);
		break;
	case DW_LNS_const_add_pc:
		now->address += (uint64_t)((UINT8_MAX - table->opcode_base) / table->line_range) *
				table->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		now->address += fixed(table, program, 2);
		break;
	default:
		for (unsigned left = table->operand_counts[opcode - 1]; left; left--)
			xp_cursor_uleb(program);
	}
}

void xp_line_table_find(struct xp_line_table *table, const struct xp_addresses *addresses,
			struct xp_source_position *sources, uint32_t *discriminators)
{
	struct machine vm = { table, addresses, sources, discriminators,
			      .now = { .file = 1, .line = 1 } };

	for (struct xp_cursor program = table->program; xp_cursor_left(&program);) {
		unsigned opcode = xp_cursor_u8(&program), special = opcode - table->opcode_base;

		if (opcode >= table->opcode_base) {
			vm.now.address += (uint64_t)(special / table->line_range) *
					  table->instruction_size;
			vm.now.line += (uint32_t)table->line_base + special % table->line_range;
			add_code_row(&vm);
		} else if (opcode) {
			run_standard(&vm, &program, opcode);
		} else {
			run_extended(&vm, &program);
		}
	}
}
