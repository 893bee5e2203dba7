#include "libbinary/exports.h"

#include <string.h>

enum {
	LONGEST_CHAIN = 256
};

static bool follow_link(const struct xp_binary *binary, GElf_Shdr *header)
{
	return gelf_getshdr(elf_getscn(binary->elf, header->sh_link), header);
}

bool xp_exports_open(struct xp_exports *exports, const struct xp_binary *binary)
{
	struct {
		uint32_t bucket_count, first_symbol, filter_words, filter_shift;
	} head;
	GElf_Shdr section;

	if (binary->header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    xp_binary_is_big_endian(binary) != (G_BYTE_ORDER == G_BIG_ENDIAN) ||
	    !xp_binary_section_of_type(binary, SHT_GNU_HASH, &section) ||
	    !xp_binary_read_file(binary, section.sh_offset, &head, sizeof(head)))
		return false;
	*exports = (struct xp_exports){
		binary, section.sh_offset + sizeof(head) + head.filter_words * sizeof(uint64_t),
		.bucket_count = head.bucket_count, .first_symbol = head.first_symbol
	};
	if (!head.bucket_count || !follow_link(binary, &section))
		return false;
	exports->symbols_off = section.sh_offset;
	if (!follow_link(binary, &section))
		return false;
	exports->names_off = section.sh_offset;
	return true;
}

/* The buckets come first, and then a hash for each symbol. */
static uint32_t word_at(const struct xp_exports *exports, uint64_t index)
{
	uint32_t word = 0;

	xp_binary_read_file(exports->binary, exports->buckets_off + index * sizeof(word), &word,
			    sizeof(word));
	return word;
}

static bool defines(const struct xp_exports *exports, uint64_t index, const char *name,
		    Elf64_Sym *symbol)
{
	size_t size = strlen(name) + 1;
	g_autofree char *stored = g_malloc(size);

	return xp_binary_read_file(exports->binary, exports->symbols_off + index * sizeof(*symbol),
				   symbol, sizeof(*symbol)) &&
	       symbol->st_shndx != SHN_UNDEF &&
	       xp_binary_read_file(exports->binary, exports->names_off + symbol->st_name, stored,
				   size) &&
	       !memcmp(stored, name, size);
}

bool xp_exports_find(const struct xp_exports *exports, const char *name, struct xp_export *found)
{
	uint32_t hash = 5381, stored = 0;
	uint64_t first;
	Elf64_Sym symbol;

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	first = word_at(exports, hash % exports->bucket_count);
	if (!first || first < exports->first_symbol)
		return false;
	/* The lowest bit of a stored hash marks the last of a bucket. */
	for (uint64_t index = first; index < first + LONGEST_CHAIN && !(stored & 1); index++) {
		stored = word_at(exports, exports->bucket_count + index - exports->first_symbol);
		if ((stored ^ hash) > 1 || !defines(exports, index, name, &symbol))
			continue;
		if (found)
			*found = (struct xp_export){ symbol.st_value, symbol.st_size };
		return true;
	}
	return false;
}

bool xp_exports_read(const struct xp_exports *exports, const char *name, void *bytes, size_t size)
{
	struct xp_export found;

	if (!xp_exports_find(exports, name, &found) || found.size < size)
		return false;
	xp_binary_read(exports->binary, found.elf_vaddr, 0, bytes, size);
	return true;
}
