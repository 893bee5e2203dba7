#include "libbinary/cfi_table.h"

#include <dwarf.h>
#include <fcntl.h>

enum {
	MAX_TABLE_BYTES = 128 << 20,
	MAX_CIE_BYTES = 1 << 10,
	MAX_FDE_BYTES = 1 << 20,
	READ_AHEAD_BYTES = 128 << 10, /* the kernel may do no more for one call */
	INDEX_HEADER_BYTES = 12,
	GROUP_ROWS = 32,
	KEPT_CIES = 4, /* few binaries use more */
	FORM_MASK = 0x0f,
	BASE_MASK = 0x70,
};

/* As in .eh_frame_hdr, which counts both from its own address. */
struct index_row {
	uint32_t start, fde;
};

struct scanned_row {
	uint64_t start, offset;
};

struct buffer {
	uint8_t *bytes;
	size_t size;
};

struct cie {
	bool is_sound;
	bool is_sized; /* it and its FDEs have data for its letters */
	uint64_t offset;
	struct xp_fde shared; /* what it says of each of those */
	struct buffer buffer;
};

struct xp_cfi_table {
	const struct xp_binary *binary;
	const uint8_t *debug_frame; /* in memory, as it is often compressed; else NULL */
	uint64_t file_off, elf_vaddr, size;

	/* The linker's index. Only the first start of each group of its rows is kept, once read. */
	uint64_t rows_file_off, index_vaddr;
	uint32_t row_count;
	int32_t *group_starts;

	GArray *scanned; /* struct scanned_row, sorted: if that index is missing, or falls short */

	struct cie cies[KEPT_CIES];
	unsigned cies_read;
	struct buffer fde;
};

static bool read_at(const struct xp_cfi_table *table, uint64_t offset, void *bytes, size_t size)
{
	if (offset > table->size || size > table->size - offset)
		return false;
	if (!table->debug_frame)
		return xp_binary_read_file(table->binary, table->file_off + offset, bytes, size);
	memcpy(bytes, table->debug_frame + offset, size);
	return true;
}

/* What a CIE and an FDE have alike. */
struct entry {
	uint64_t body, end; /* the offsets of what follows the ID, and of the next entry */
	uint64_t cie;	    /* an FDE's */
	bool is_cie;
};

/* False at the end of the table. */
static bool read_entry(const struct xp_cfi_table *table, uint64_t offset, struct entry *entry)
{
	bool big_endian = xp_binary_is_big_endian(table->binary);
	uint8_t bytes[20];
	size_t size = MIN(sizeof(bytes), table->size - offset), width = 4;
	struct xp_cursor cur = xp_cursor_over(bytes, size);
	uint64_t length, id;

	if (!read_at(table, offset, bytes, size))
		return false;
	length = xp_cursor_fixed(&cur, width, big_endian);
	if (length == UINT32_MAX)
		length = xp_cursor_fixed(&cur, width = 8, big_endian);
	offset += (uint64_t)(cur.at - bytes);
	id = xp_cursor_fixed(&cur, width, big_endian);
	*entry = (struct entry){ offset + width, offset + length, offset - id, !id };
	if (table->debug_frame) {
		entry->cie = id;
		entry->is_cie = id == (width == 4 ? UINT32_MAX : UINT64_MAX);
	}
	return !cur.failed && length >= width && length <= table->size - offset;
}

static bool read_body(const struct xp_cfi_table *table, const struct entry *entry,
		      size_t most_bytes, struct buffer *buffer, struct xp_cursor *body)
{
	uint64_t size = entry->end - entry->body;

	if (!size || size > most_bytes)
		return false;
	if (size > buffer->size)
		*buffer = (struct buffer){ g_realloc(buffer->bytes, size), size };
	*body = xp_cursor_over(buffer->bytes, size);
	return read_at(table, entry->body, buffer->bytes, size);
}

static uint64_t take_encoded(const struct xp_fde *fde, struct xp_cursor *cur, uint8_t encoding)
{
	unsigned form = encoding & FORM_MASK & ~DW_EH_PE_signed;
	size_t size = form == DW_EH_PE_absptr ? fde->address_size : 1U << (form - 1);
	bool is_signed = encoding & DW_EH_PE_signed;
	uint64_t value;

	cur->failed |= form > DW_EH_PE_udata8 || (encoding & BASE_MASK) == DW_EH_PE_aligned;
	if (form == DW_EH_PE_uleb128)
		return is_signed ? (uint64_t)xp_cursor_sleb(cur) : xp_cursor_uleb(cur);
	value = xp_cursor_fixed(cur, size, fde->big_endian);
	return is_signed && size < 8 && value >> (8 * size - 1) ? value | UINT64_MAX << 8 * size :
								  value;
}

uint64_t xp_fde_take_address(const struct xp_fde *fde, struct xp_cursor *cur)
{
	unsigned base = fde->encoding & ~FORM_MASK;
	uint64_t address = base == DW_EH_PE_pcrel ? (uintptr_t)cur->at + fde->bias : 0;

	cur->failed |= base != DW_EH_PE_pcrel && base != DW_EH_PE_absptr;
	address += take_encoded(fde, cur, fde->encoding);
	return fde->address_size == 4 ? (uint32_t)address : address;
}

/* Letters that have no data, or that come after these, say nothing that unwinding needs. */
static bool parse_augmentation(const char *letters, struct xp_cursor data, struct xp_fde *fde)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			fde->encoding = xp_cursor_u8(&data);
		else if (*letters == 'L')
			xp_cursor_u8(&data);
		else if (*letters == 'P')
			take_encoded(fde, &data, xp_cursor_u8(&data));
		else if (*letters == 'S')
			fde->is_signal = true;
		else if (*letters != 'z' && *letters != 'B' && *letters != 'G')
			break;
	}
	return !data.failed;
}

static bool parse_cie(struct xp_cursor cur, struct cie *cie)
{
	struct xp_fde *fde = &cie->shared;
	uint8_t version = xp_cursor_u8(&cur);
	const char *letters = xp_cursor_string(&cur);
	struct xp_cursor data;

	cie->is_sized = *letters == 'z';
	if (version == 4 && (xp_cursor_u8(&cur) != fde->address_size || xp_cursor_u8(&cur)))
		return false;
	fde->code_factor = xp_cursor_uleb(&cur);
	fde->data_factor = xp_cursor_sleb(&cur);
	fde->link = version == 1 ? xp_cursor_u8(&cur) : xp_cursor_uleb(&cur);
	data.failed = !cie->is_sized && *letters && strcmp(letters, "S") != 0;
	data.at = xp_cursor_take(&cur, cie->is_sized ? xp_cursor_uleb(&cur) : 0);
	data.end = cur.at;
	fde->common = cur;
	return !cur.failed && (version == 1 || version == 3 || version == 4) &&
	       parse_augmentation(letters, data, fde);
}

/* NULL if it is damaged. */
static const struct cie *find_cie(struct xp_cfi_table *table, uint64_t offset)
{
	const struct xp_binary *binary = table->binary;
	struct xp_cursor body;
	struct entry entry;
	struct cie *cie;

	for (cie = table->cies; cie < table->cies + KEPT_CIES; cie++)
		if (cie->is_sound && cie->offset == offset)
			return cie;
	cie = &table->cies[table->cies_read++ % KEPT_CIES];
	cie->offset = offset;
	cie->shared = (struct xp_fde){
		.big_endian = xp_binary_is_big_endian(binary),
		.address_size = binary->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8,
	};
	cie->is_sound = read_entry(table, offset, &entry) && entry.is_cie &&
			read_body(table, &entry, MAX_CIE_BYTES, &cie->buffer, &body) &&
			parse_cie(body, cie);
	return cie->is_sound ? cie : NULL;
}

static bool read_fde(struct xp_cfi_table *table, const struct entry *entry, struct xp_fde *fde)
{
	const struct cie *cie = entry->is_cie ? NULL : find_cie(table, entry->cie);
	struct xp_cursor *cur = &fde->own;

	if (!cie)
		return false;
	*fde = cie->shared;
	if (!read_body(table, entry, MAX_FDE_BYTES, &table->fde, cur))
		return false;
	fde->bias = table->elf_vaddr + entry->body - (uintptr_t)cur->at;
	fde->start = xp_fde_take_address(fde, cur);
	fde->end = fde->start + take_encoded(fde, cur, fde->encoding);
	if (cie->is_sized)
		xp_cursor_take(cur, xp_cursor_uleb(cur));
	return !cur->failed;
}

static int32_t index_number(const struct xp_binary *binary, uint32_t stored)
{
	return (int32_t)(xp_binary_is_big_endian(binary) ? be32toh(stored) : le32toh(stored));
}

static bool read_rows(const struct xp_cfi_table *table, size_t first, struct index_row *rows,
		      size_t count)
{
	return xp_binary_read_file(table->binary, table->rows_file_off + first * sizeof(*rows),
				   rows, count * sizeof(*rows));
}

/* Both searches give the offset of the only FDE that may cover an address, or UINT64_MAX. */
static uint64_t search_index(struct xp_cfi_table *table, uint64_t elf_vaddr)
{
	const struct xp_binary *binary = table->binary;
	int64_t wanted = (int64_t)(elf_vaddr - table->index_vaddr);
	struct index_row rows[GROUP_ROWS];
	size_t low = 0, count;

	for (size_t high = (table->row_count - 1) / GROUP_ROWS + 1; high - low > 1;) {
		size_t middle = (low + high) / 2;
		int32_t *start = &table->group_starts[middle];

		if (!*start) {
			if (!read_rows(table, middle * GROUP_ROWS, rows, 1))
				return UINT64_MAX;
			*start = index_number(binary, rows->start);
		}
		low = *start <= wanted ? middle : low;
		high = *start <= wanted ? high : middle;
	}
	count = MIN(GROUP_ROWS, table->row_count - low * GROUP_ROWS);
	if (!read_rows(table, low * GROUP_ROWS, rows, count))
		return UINT64_MAX;
	for (low = 0; count > 1; count -= count / 2)
		low += index_number(binary, rows[low + count / 2].start) <= wanted ? count / 2 : 0;
	return table->index_vaddr - table->elf_vaddr +
	       (uint64_t)(int64_t)index_number(binary, rows[low].fde);
}

static uint64_t search_scanned(const GArray *rows, uint64_t elf_vaddr)
{
	size_t low = 0;

	for (size_t high = rows->len; low < high;) {
		size_t middle = (low + high) / 2;

		if (g_array_index(rows, struct scanned_row, middle).start <= elf_vaddr)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? g_array_index(rows, struct scanned_row, low - 1).offset : UINT64_MAX;
}

static int compare_starts(const void *a, const void *b)
{
	const struct scanned_row *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

/* It steps over an entry that is damaged but has a length. */
static void scan(struct xp_cfi_table *table)
{
	struct entry entry;
	struct xp_fde fde;

	table->scanned = g_array_new(FALSE, FALSE, sizeof(struct scanned_row));
	for (uint64_t at = 0; read_entry(table, at, &entry); at = entry.end)
		if (read_fde(table, &entry, &fde) && fde.start < fde.end)
			g_array_append_vals(table->scanned, &(struct scanned_row){ fde.start, at },
					    1);
	g_array_sort(table->scanned, compare_starts);
}

static struct xp_cfi_table *new_scanned(struct xp_cfi_table table)
{
	scan(&table);
	return g_memdup2(&table, sizeof(table));
}

bool xp_cfi_table_preceding(struct xp_cfi_table *table, uint64_t elf_vaddr, struct xp_fde *fde)
{
	struct entry entry;
	uint64_t offset;

	if (!table)
		return false;
	offset = table->scanned ? search_scanned(table->scanned, elf_vaddr) :
				  search_index(table, elf_vaddr);
	if (!read_entry(table, offset, &entry) || !read_fde(table, &entry, fde))
		return false;
	if (fde->start < fde->end || table->scanned)
		return fde->start <= elf_vaddr;
	/* An empty function starts where the next one does, and lld's index lists only the first.
	 */
	if (table->binary->would_wait) {
		*table->binary->would_wait = true;
		return false;
	}
	scan(table);
	return xp_cfi_table_preceding(table, elf_vaddr, fde);
}

bool xp_cfi_table_find(struct xp_cfi_table *table, uint64_t elf_vaddr, struct xp_fde *fde)
{
	return xp_cfi_table_preceding(table, elf_vaddr, fde) && elf_vaddr < fde->end;
}

/* Few programs read their own tables, so these are often on disk, where each entry is a seek. */
static void read_ahead(const struct xp_binary *binary, uint64_t file_off, uint64_t size)
{
	for (uint64_t done = 0; done < size; done += READ_AHEAD_BYTES)
		posix_fadvise(binary->fd, (off_t)(file_off + done),
			      (off_t)MIN(READ_AHEAD_BYTES, size - done), POSIX_FADV_WILLNEED);
}

static bool find_index(const struct xp_binary *binary, GElf_Phdr *segment)
{
	for (int i = 0; i < binary->header.e_phnum; i++)
		if (gelf_getphdr(binary->elf, i, segment) && segment->p_type == PT_GNU_EH_FRAME)
			return segment->p_filesz <= MAX_TABLE_BYTES;
	return false;
}

/* Linkers write the index in only two forms: with its rows, and without. */
static void read_index(struct xp_cfi_table *table)
{
	const struct xp_binary *binary = table->binary;
	uint32_t header[INDEX_HEADER_BYTES / sizeof(uint32_t)];
	uint64_t frames_vaddr, count;
	GElf_Phdr segment;

	if (!find_index(binary, &segment) ||
	    !xp_binary_read_file(binary, segment.p_offset, header, sizeof(header)) ||
	    memcmp(header, "\1\x1b", 2) != 0)
		return;
	frames_vaddr = segment.p_vaddr + 4 + (uint64_t)(int64_t)index_number(binary, header[1]);
	if (!table->size || table->elf_vaddr != frames_vaddr) {
		if (!xp_binary_file_off(binary, frames_vaddr, &table->file_off))
			return;
		table->elf_vaddr = frames_vaddr;
		table->size = MAX_TABLE_BYTES;
	}
	count = (uint32_t)index_number(binary, header[2]);
	if (memcmp(header, "\1\x1b\3\x3b", 4) != 0 ||
	    INDEX_HEADER_BYTES + count * sizeof(struct index_row) > segment.p_filesz)
		return;
	table->rows_file_off = segment.p_offset + INDEX_HEADER_BYTES;
	table->index_vaddr = segment.p_vaddr;
	table->row_count = (uint32_t)count;
}

struct xp_cfi_table *xp_cfi_table_of_eh_frame(const struct xp_binary *binary)
{
	struct xp_cfi_table table = { .binary = binary };
	GElf_Shdr section;

	if (xp_binary_section(binary, ".eh_frame", &section)) {
		if (section.sh_size > MAX_TABLE_BYTES)
			return NULL;
		table.file_off = section.sh_offset;
		table.elf_vaddr = section.sh_addr;
		table.size = section.sh_size;
		read_ahead(binary, table.file_off, table.size);
	}
	read_index(&table);
	if (!table.row_count)
		return table.size ? new_scanned(table) : NULL;
	read_ahead(binary, table.rows_file_off, table.row_count * sizeof(struct index_row));
	table.group_starts = g_new0(int32_t, table.row_count / GROUP_ROWS + 1);
	return g_memdup2(&table, sizeof(table));
}

/* GNU's older form of compression starts with "ZLIB" and the size. */
static bool unpack_gnu(Elf_Scn *section)
{
	Elf_Data *data = elf_rawdata(section, NULL);
	struct xp_cursor cur = xp_cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);

	return xp_cursor_take(&cur, 4) && xp_cursor_fixed(&cur, 8, true) <= MAX_TABLE_BYTES &&
	       elf_compress_gnu(section, 0, 0) > 0;
}

struct xp_cfi_table *xp_cfi_table_of_debug_frame(const struct xp_binary *binary)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	Elf_Scn *plain = xp_binary_section(binary, ".debug_frame", &header);
	Elf_Scn *section = plain ? plain : xp_binary_section(binary, ".zdebug_frame", &header);
	Elf_Data *data;

	if (!section || header.sh_size > MAX_TABLE_BYTES || (!plain && !unpack_gnu(section)))
		return NULL;
	if ((header.sh_flags & SHF_COMPRESSED) &&
	    (!gelf_getchdr(section, &packed) || packed.ch_size > MAX_TABLE_BYTES ||
	     elf_compress(section, 0, 0) <= 0))
		return NULL;
	data = elf_getdata(section, NULL);
	if (!data || !data->d_buf)
		return NULL;
	return new_scanned((struct xp_cfi_table){ binary, data->d_buf, .size = data->d_size });
}

void xp_cfi_table_free(struct xp_cfi_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < KEPT_CIES; i++)
		g_free(table->cies[i].buffer.bytes);
	g_free(table->fde.bytes);
	g_free(table->group_starts);
	g_clear_pointer(&table->scanned, g_array_unref);
	g_free(table);
}
