#include "libbinary/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "libbase/clock.h"
#include "libbase/cursor.h"
#include "libbase/file.h"

enum {
	MAX_BUILD_ID_BYTES = 64,
	MAX_NOTE_BYTES = 1 << 16,
	BLOCK_BYTES = 1 << 16,
	/* Samples wait for their binary's identity, and must be on disk within a second. */
	MAX_HASHED_BYTES = 32 << 20,
	MAX_SYMBOL_BYTES = 256 << 20,
	/* libelf reads these tables whole, and a sparse file can claim any size. */
	MAX_SEGMENTS = 2048,
	MAX_SECTION_NAME_BYTES = 16 << 20,
};

char *xp_build_id_text(const uint8_t *bytes, size_t size)
{
	char *text = g_malloc0(size * 2 + 1);

	for (size_t i = 0; i < size; i++) {
		text[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
		text[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
	}
	return text;
}

static char *build_id_in(Elf_Data *notes)
{
	size_t name_at, id_at;
	GElf_Nhdr note;

	for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name_at, &id_at));) {
		const uint8_t *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
		    !memcmp(bytes + name_at, "GNU", sizeof("GNU")) &&
		    note.n_descsz <= MAX_BUILD_ID_BYTES)
			return xp_build_id_text(bytes + id_at, note.n_descsz);
	}
	return NULL;
}

/* Only object files have so many sections that their count moves out of the header. */
static bool has_extended_sections(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header = { 0 };

	if (pread(fd, &header, sizeof(header), 0) < 0)
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_shoff && !header.narrow.e_shnum;
	return header.wide.e_shoff && !header.wide.e_shnum;
}

static bool has_modest_tables(const struct xp_binary *binary)
{
	GElf_Shdr names;
	size_t index;

	return binary->header.e_phnum <= MAX_SEGMENTS &&
	       (elf_getshdrstrndx(binary->elf, &index) || !index ||
		!gelf_getshdr(elf_getscn(binary->elf, index), &names) ||
		(names.sh_size <= MAX_SECTION_NAME_BYTES && !(names.sh_flags & SHF_COMPRESSED)));
}

struct xp_binary *xp_binary_new(int fd, Elf_Cmd access)
{
	g_autoptr(xp_binary_t) binary = g_new0(struct xp_binary, 1);
	GElf_Phdr segment;
	GElf_Shdr header;
	Elf_Scn *notes;

	elf_version(EV_CURRENT);
	binary->fd = fd;
	binary->blocks = xp_block_file_of(fd);
	binary->elf = has_extended_sections(fd) ? NULL : elf_begin(fd, access, NULL);
	binary->loads = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
	binary->buffers = g_ptr_array_new_with_free_func(g_free);
	if (!binary->elf || !gelf_getehdr(binary->elf, &binary->header) ||
	    !has_modest_tables(binary))
		return NULL;
	if (access == ELF_C_READ_MMAP)
		binary->mapped = elf_rawfile(binary->elf, &binary->mapped_size);
	for (int i = 0; i < binary->header.e_phnum && gelf_getphdr(binary->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			g_array_append_val(binary->loads, segment);
		if (segment.p_type == PT_NOTE && !binary->build_id &&
		    segment.p_filesz <= MAX_NOTE_BYTES)
			binary->build_id = build_id_in(elf_getdata_rawchunk(
				binary->elf, (int64_t)segment.p_offset, segment.p_filesz,
				segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
	}
	/* Go's linker leaves the note outside PT_NOTE, and a debug file's segments are empty. */
	if (!binary->build_id &&
	    (notes = xp_binary_section(binary, ".note.gnu.build-id", &header)) &&
	    header.sh_size <= MAX_NOTE_BYTES)
		binary->build_id = build_id_in(elf_getdata(notes, NULL));
	if (!binary->build_id)
		binary->build_id = g_strdup("");
	return g_steal_pointer(&binary);
}

void xp_binary_free(struct xp_binary *binary)
{
	if (!binary)
		return;
	elf_end(binary->elf);
	g_array_unref(binary->loads);
	g_ptr_array_unref(binary->buffers);
	g_free(binary->build_id);
	g_free(binary);
}

static bool add_to_crc(int fd, const GElf_Shdr *section, uLong *crc)
{
	g_autofree uint8_t *block = g_malloc(BLOCK_BYTES);

	for (uint64_t done = 0; done < section->sh_size;) {
		ssize_t got = pread(fd, block, MIN(BLOCK_BYTES, section->sh_size - done),
				    (off_t)(section->sh_offset + done));

		if (got <= 0)
			return false;
		*crc = crc32_z(*crc, block, (size_t)got);
		done += (uint64_t)got;
	}
	return true;
}

static char *content_identity(int fd)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
	g_autofree uint8_t *block = g_malloc(BLOCK_BYTES);
	ssize_t got;

	/* It may be growing. */
	for (off_t done = 0;
	     (got = pread(fd, block, BLOCK_BYTES, done)) > 0 && done <= MAX_HASHED_BYTES;
	     done += got)
		g_checksum_update(sum, block, got);
	return got < 0 ? NULL : g_strconcat("sha1-", g_checksum_get_string(sum), NULL);
}

static char *inode_identity(const struct stat *status)
{
	g_autofree char *facts =
		g_strdup_printf("%jx %jx %jx %" PRIx64 " %" PRIx64, (uintmax_t)status->st_dev,
				(uintmax_t)status->st_ino, (uintmax_t)status->st_size,
				xp_timespec_ns(status->st_mtim), xp_timespec_ns(status->st_ctim));
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA1, facts, -1);

	return g_strconcat("inode-", hash, NULL);
}

static bool add_segments_to_crc(const struct xp_binary *binary, uLong *crc)
{
	const GElf_Ehdr *header = &binary->header;
	const GElf_Shdr segments = { .sh_offset = header->e_phoff,
				     .sh_size = (uint64_t)header->e_phnum * header->e_phentsize };

	return add_to_crc(binary->fd, &segments, crc);
}

char *xp_binary_stripped_identity(const struct xp_binary *binary)
{
	uLong crc = 0;

	return *binary->build_id && add_segments_to_crc(binary, &crc) ?
		       g_strdup_printf("%s-%08lx", binary->build_id, crc) :
		       NULL;
}

bool xp_binary_has_code(const struct xp_binary *binary)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			return header.sh_type != SHT_NOBITS;
	return true;
}

char *xp_binary_identity(const struct xp_binary *binary)
{
	GElf_Shdr symbols, names;
	struct stat status;
	uLong crc = 0;

	if (fstat(binary->fd, &status))
		return NULL;
	if (!*binary->build_id)
		return status.st_size > MAX_HASHED_BYTES ? inode_identity(&status) :
							   content_identity(binary->fd);
	if (!add_segments_to_crc(binary, &crc))
		return NULL;
	if (xp_binary_section_of_type(binary, SHT_SYMTAB, &symbols)) {
		if (!gelf_getshdr(elf_getscn(binary->elf, symbols.sh_link), &names))
			return NULL;
		if (MAX(symbols.sh_size, names.sh_size) > MAX_SYMBOL_BYTES)
			return inode_identity(&status);
		if (!add_to_crc(binary->fd, &symbols, &crc) ||
		    !add_to_crc(binary->fd, &names, &crc))
			return NULL;
	}
	return g_strdup_printf("%s-%08lx", binary->build_id, crc);
}

bool xp_binary_vaddr(const struct xp_binary *binary, uint64_t file_off, uint64_t *elf_vaddr)
{
	for (guint i = 0; i < binary->loads->len; i++) {
		const GElf_Phdr *load = &g_array_index(binary->loads, GElf_Phdr, i);

		if (file_off - load->p_offset < load->p_filesz) {
			*elf_vaddr = file_off - load->p_offset + load->p_vaddr;
			return true;
		}
	}
	return false;
}

bool xp_binary_file_off(const struct xp_binary *binary, uint64_t elf_vaddr, uint64_t *file_off)
{
	for (guint i = 0; i < binary->loads->len; i++) {
		const GElf_Phdr *load = &g_array_index(binary->loads, GElf_Phdr, i);

		if (elf_vaddr - load->p_vaddr < load->p_filesz) {
			*file_off = elf_vaddr - load->p_vaddr + load->p_offset;
			return true;
		}
	}
	return false;
}

bool xp_binary_read_file(const struct xp_binary *binary, uint64_t file_off, void *bytes,
			 size_t size)
{
	bool whole;

	if (file_off < binary->mapped_size && size <= binary->mapped_size - file_off) {
		memcpy(bytes, binary->mapped + file_off, size);
		return true;
	}
	whole = xp_blocks_read(binary->blocks, file_off, bytes, size, !binary->would_wait) == size;
	if (!whole && binary->would_wait)
		*binary->would_wait = true;
	return whole;
}

void xp_binary_read(const struct xp_binary *binary, uint64_t elf_vaddr, size_t before,
		    uint8_t *bytes, size_t size)
{
	uint64_t start = elf_vaddr - before;

	memset(bytes, 0, size);
	for (guint i = 0; i < binary->loads->len; i++) {
		const GElf_Phdr *load = &g_array_index(binary->loads, GElf_Phdr, i);
		size_t skip = load->p_vaddr - start < size ? load->p_vaddr - start : 0;
		uint64_t into = start + skip - load->p_vaddr;
		size_t part = MIN(size - skip, load->p_filesz - into);

		if (into >= load->p_filesz)
			continue;
		xp_binary_read_file(binary, load->p_offset + into, bytes + skip, part);
		if (skip + part > before)
			return;
	}
}

const char *xp_binary_section_name(const struct xp_binary *binary, const GElf_Shdr *header)
{
	size_t names;
	const char *name = elf_getshdrstrndx(binary->elf, &names) ?
				   NULL :
				   elf_strptr(binary->elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *xp_binary_section(const struct xp_binary *binary, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(xp_binary_section_name(binary, header), name))
			return section;
	return NULL;
}

Elf_Scn *xp_binary_section_of_type(const struct xp_binary *binary, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

const char *xp_binary_section_at(const struct xp_binary *binary, uint64_t elf_vaddr,
				 GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, header) && (header->sh_flags & SHF_EXECINSTR) &&
		    elf_vaddr - header->sh_addr < header->sh_size)
			return xp_binary_section_name(binary, header);
	return "";
}

char *xp_build_id_in_notes(const void *notes, size_t size)
{
	struct xp_cursor cur = xp_cursor_over(notes, size);

	while (xp_cursor_left(&cur)) {
		uint64_t name_size = xp_cursor_u32(&cur), id_size = xp_cursor_u32(&cur);
		uint32_t type = xp_cursor_u32(&cur);
		const char *name = xp_cursor_take(&cur, (name_size + 3) & ~3ULL);
		const uint8_t *id = xp_cursor_take(&cur, (id_size + 3) & ~3ULL);

		if (!cur.failed && type == NT_GNU_BUILD_ID && name_size == sizeof("GNU") &&
		    !memcmp(name, "GNU", sizeof("GNU")))
			return xp_build_id_text(id, id_size);
	}
	return NULL;
}
