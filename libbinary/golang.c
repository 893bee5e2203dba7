#include "libbinary/golang.h"

#include "libbase/cursor.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
	HEADER_BYTES = 72,
	RECORD_BYTES = 44,
	INDEX_ENTRY_BYTES = 8,
	USUAL_NAME_BYTES = 128,
	NAME_BYTES = 4096,
	USUAL_PROGRAM_BYTES = 256,
	MAX_PROGRAM_BYTES = 1 << 20,
	HEADER_TEXT_WORD = 2,
	MODULE_TEXT_WORD = 22,
	MODULE_FUNCTION_DATA_WORD = 40,
	FLAGS_AT_1_18 = 37,
	FLAGS_AT_1_20 = 41,
	INLINE_PROGRAM = 2, /* among those that follow a record */
	INLINE_DATA = 3,    /* among the offsets that follow those */
	SCAN_BYTES = 1 << 16,
	MAX_SCANNED_BYTES = 1 << 26,
};

static uint32_t word_at(const struct xp_go_table *table, uint64_t elf_vaddr)
{
	uint32_t word;

	xp_binary_read(table->binary, elf_vaddr, 0, (uint8_t *)&word, sizeof(word));
	return le32toh(word);
}

/* From the start of the text. One more entry than there are functions gives their end. */
static uint32_t start_of(const struct xp_go_table *table, uint64_t index)
{
	return word_at(table, table->functions + index * INDEX_ENTRY_BYTES);
}

/* The value that a relocation will give a word, or 0. */
static uint64_t addend_at(const struct xp_binary *binary, uint64_t elf_vaddr)
{
	GElf_Shdr header;
	Elf_Scn *section = xp_binary_section_of_type(binary, SHT_RELA, &header);
	Elf_Data *data = section && header.sh_size < MAX_SCANNED_BYTES ?
				 elf_getdata(section, NULL) :
				 NULL;
	GElf_Rela relocation;

	for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
		if (relocation.r_offset == elf_vaddr && !GELF_R_SYM(relocation.r_info))
			return (uint64_t)relocation.r_addend;
	return 0;
}

/* As it is once the loader has run; some linkers leave it to a relocation. */
static uint64_t pointer_at(const struct xp_binary *binary, uint64_t elf_vaddr, size_t width)
{
	uint64_t value = 0;

	xp_binary_read(binary, elf_vaddr, 0, (uint8_t *)&value, width);
	return value ? le64toh(value) : addend_at(binary, elf_vaddr);
}

/*
 * Go's text need not start where .text does, since C code may come first. From Go 1.26 its address
 * is only in the runtime's `moduledata`, which has a section to itself and first points to the
 * table.
 */
static uint64_t find_text(const struct xp_binary *binary, uint64_t table_vaddr, size_t width)
{
	GElf_Shdr module;

	if (xp_binary_section(binary, ".go.module", &module) &&
	    pointer_at(binary, module.sh_addr, width) == table_vaddr)
		return pointer_at(binary, module.sh_addr + MODULE_TEXT_WORD * width, width);
	return pointer_at(binary, table_vaddr + 8 + HEADER_TEXT_WORD * width, width);
}

static bool open_at(struct xp_go_table *table, const struct xp_binary *binary, uint64_t elf_vaddr)
{
	uint8_t header[HEADER_BYTES];
	struct xp_cursor cur = xp_cursor_over(header, sizeof(header));
	uint64_t fields[8], width;
	uint32_t magic;
	GElf_Shdr text;

	xp_binary_read(binary, elf_vaddr, 0, header, sizeof(header));
	magic = xp_cursor_le32(&cur);
	xp_cursor_take(&cur, 4);
	width = header[7];
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		fields[i] = width == 8 ? le64toh(xp_cursor_u64(&cur)) : xp_cursor_le32(&cur);
	*table = (struct xp_go_table){ .binary = binary,
				       .start = elf_vaddr,
				       .count = (uint32_t)fields[0],
				       .names = elf_vaddr + fields[3],
				       .units = elf_vaddr + fields[4],
				       .files = elf_vaddr + fields[5],
				       .programs = elf_vaddr + fields[6],
				       .functions = elf_vaddr + fields[7],
				       .quantum = header[6],
				       .flags_at = magic == MAGIC_1_18 ? FLAGS_AT_1_18 :
									 FLAGS_AT_1_20 };
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || header[4] || header[5] ||
	    (width != 4 && width != 8) || !table->count || fields[3] >= fields[7])
		return false;
	table->text = find_text(binary, elf_vaddr, width);
	return *xp_binary_section_at(binary, table->text, &text);
}

/* An external linker merges the table into another section. */
static bool scan(struct xp_go_table *table, const struct xp_binary *binary,
		 const GElf_Shdr *section)
{
	g_autofree uint32_t *words = g_malloc(SCAN_BYTES);

	for (uint64_t at = 0; at < MIN(section->sh_size, MAX_SCANNED_BYTES); at += SCAN_BYTES) {
		xp_binary_read(binary, section->sh_addr + at, 0, (uint8_t *)words, SCAN_BYTES);
		for (size_t i = 0; i < SCAN_BYTES / sizeof(*words); i += 2)
			if ((le32toh(words[i]) | 1) == MAGIC_1_20 &&
			    open_at(table, binary, section->sh_addr + at + i * sizeof(*words)))
				return true;
	}
	return false;
}

bool xp_go_is_program(const struct xp_binary *binary)
{
	GElf_Shdr section;

	return xp_binary_section(binary, ".go.buildinfo", &section) ||
	       xp_binary_section(binary, ".gopclntab", &section);
}

bool xp_go_table_open(struct xp_go_table *table, const struct xp_binary *binary)
{
	GElf_Shdr section;

	if (xp_binary_section(binary, ".gopclntab", &section) ||
	    xp_binary_section(binary, ".data.rel.ro.gopclntab", &section))
		return open_at(table, binary, section.sh_addr);
	return xp_go_is_program(binary) && xp_binary_section(binary, ".data.rel.ro", &section) &&
	       scan(table, binary, &section);
}

/*
 * A program is pairs of steps, of a value and of the address. Returns the value `into` bytes into
 * the function; -1 if it has none, or -2 if the bytes end first.
 */
static int64_t run(struct xp_cursor cur, unsigned quantum, uint64_t into)
{
	int64_t value = -1;

	for (uint64_t end = 0; end <= into;) {
		int32_t step = (int32_t)xp_cursor_zigzag(&cur);

		if (!step && end && !cur.failed)
			return -1;
		value += step;
		end += xp_cursor_uleb(&cur) * quantum;
		if (cur.failed)
			return -2;
	}
	return MAX(value, -1);
}

static int64_t value_at(const struct xp_go_table *table, uint32_t program, uint64_t into)
{
	int64_t value = -2;

	for (size_t size = USUAL_PROGRAM_BYTES; program && value == -2 && size <= MAX_PROGRAM_BYTES;
	     size *= 16) {
		g_autofree uint8_t *bytes = g_malloc(size);

		xp_binary_read(table->binary, table->programs + program, 0, bytes, size);
		value = run(xp_cursor_over(bytes, size), table->quantum, into);
	}
	return value;
}

bool xp_go_find(const struct xp_go_table *table, uint64_t elf_vaddr,
		struct xp_go_function *function)
{
	uint64_t into = elf_vaddr - table->text, low = 0, high = table->count;
	uint32_t record[RECORD_BYTES / 4], start;
	uint64_t record_vaddr;
	int64_t frame_bytes;

	if (into < start_of(table, low) || into >= start_of(table, high))
		return false;
	while (high - low > 1) {
		uint64_t middle = (low + high) / 2;

		*(start_of(table, middle) <= into ? &low : &high) = middle;
	}
	start = start_of(table, low);
	record_vaddr = table->functions +
		       word_at(table, table->functions + low * INDEX_ENTRY_BYTES + 4);
	xp_binary_read(table->binary, record_vaddr, 0, (uint8_t *)record, sizeof(record));
	/* This program covers the function and no more: C code may lie before the next one. */
	frame_bytes = value_at(table, le32toh(record[4]), into - start);
	if (le32toh(record[0]) != start || frame_bytes < 0 || frame_bytes > INT32_MAX / 2)
		return false;
	*function = (struct xp_go_function){ .start = table->text + start,
					     .size = start_of(table, high) - start,
					     .frame_bytes = (uint32_t)frame_bytes,
					     .flags = ((const uint8_t *)record)[table->flags_at],
					     .first_line = table->flags_at == FLAGS_AT_1_20 ?
								   le32toh(record[9]) :
								   0,
					     .record = record_vaddr,
					     .name = le32toh(record[1]),
					     .file_program = le32toh(record[5]),
					     .line_program = le32toh(record[6]),
					     .unit = le32toh(record[8]) };
	return true;
}

bool xp_go_exports(const struct xp_go_table *table)
{
	static const char prefix[] = "\0_cgoexp_";
	uint64_t size = MIN(table->units - table->names, MAX_SCANNED_BYTES);
	g_autofree uint8_t *bytes = g_malloc(SCAN_BYTES);

	for (uint64_t at = 0; at < size; at += SCAN_BYTES - sizeof(prefix)) {
		size_t count = MIN(SCAN_BYTES, size - at);

		xp_binary_read(table->binary, table->names + at, 0, bytes, count);
		if (memmem(bytes, count, prefix, sizeof(prefix) - 1))
			return true;
	}
	return false;
}

/* Before Go 1.26, `moduledata` is somewhere among the data. */
static uint64_t find_module(const struct xp_go_table *table, size_t width)
{
	g_autofree uint8_t *bytes = g_malloc(SCAN_BYTES);
	uint64_t first_word = htole64(table->start);
	GElf_Shdr section;

	if (xp_binary_section(table->binary, ".go.module", &section))
		return section.sh_addr;
	if (!xp_binary_section(table->binary, ".noptrdata", &section))
		return 0;
	for (uint64_t at = 0; at < MIN(section.sh_size, MAX_SCANNED_BYTES); at += width) {
		if (at % SCAN_BYTES == 0)
			xp_binary_read(table->binary, section.sh_addr + at, 0, bytes, SCAN_BYTES);
		if (!memcmp(bytes + at % SCAN_BYTES, &first_word, width) &&
		    pointer_at(table->binary, section.sh_addr + at + width, width) == table->names)
			return section.sh_addr + at;
	}
	return 0;
}

bool xp_go_open_inlines(struct xp_go_table *table)
{
	size_t width = table->binary->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	uint64_t module = table->flags_at == FLAGS_AT_1_20 ? find_module(table, width) : 0;

	if (module)
		table->function_data = pointer_at(
			table->binary, module + MODULE_FUNCTION_DATA_WORD * width, width);
	return table->function_data;
}

int xp_go_inlined_call(const struct xp_go_table *table, const struct xp_go_function *function,
		       uint64_t elf_vaddr, struct xp_go_inlined_call *call)
{
	uint64_t programs = function->record + RECORD_BYTES, entry;
	uint64_t count = word_at(table, function->record + 7 * sizeof(uint32_t));
	int64_t number =
		count <= INLINE_PROGRAM ?
			-1 :
			value_at(table,
				 word_at(table, programs + INLINE_PROGRAM * sizeof(uint32_t)),
				 elf_vaddr - function->start);

	if (number < 0)
		return 0;
	entry = table->function_data +
		word_at(table, programs + (count + INLINE_DATA) * sizeof(uint32_t)) +
		16 * (uint64_t)number;
	*call = (struct xp_go_inlined_call){ .number = (uint32_t)number,
					     .name = word_at(table, entry + 4),
					     .site = function->start + word_at(table, entry + 8),
					     .first_line = word_at(table, entry + 12) };
	/* Nothing tells when a release moves the word in `moduledata`, so the entry is checked. */
	if (word_at(table, entry) > UINT8_MAX || !call->first_line ||
	    call->site - function->start >= function->size ||
	    call->name >= table->units - table->names ||
	    (call->name && (uint8_t)word_at(table, table->names + call->name - 1)))
		return -1;
	return 1;
}

static char *text_at(const struct xp_go_table *table, uint64_t elf_vaddr)
{
	char text[NAME_BYTES];
	size_t size = USUAL_NAME_BYTES;

	xp_binary_read(table->binary, elf_vaddr, 0, (uint8_t *)text, size);
	if (strnlen(text, size) == size)
		xp_binary_read(table->binary, elf_vaddr, 0, (uint8_t *)text, size = sizeof(text));
	return g_strndup(text, strnlen(text, size));
}

char *xp_go_name(const struct xp_go_table *table, const struct xp_go_function *function)
{
	return text_at(table, table->names + function->name);
}

char *xp_go_callee_name(const struct xp_go_table *table, const struct xp_go_inlined_call *call)
{
	return text_at(table, table->names + call->name);
}

char *xp_go_source(const struct xp_go_table *table, const struct xp_go_function *function,
		   uint64_t elf_vaddr, uint32_t *line)
{
	int64_t file = value_at(table, function->file_program, elf_vaddr - function->start);
	int64_t number = value_at(table, function->line_program, elf_vaddr - function->start);
	uint32_t name = word_at(table, table->units + 4 * (function->unit + (uint64_t)file));

	if (file < 0 || number < 0 || name == UINT32_MAX)
		return NULL;
	*line = (uint32_t)number;
	return text_at(table, table->files + name);
}
