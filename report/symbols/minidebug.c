#include "report/symbols/minidebug.h"

#include <lzma.h>
#include <sys/mman.h>

#include "libbase/file.h"
#include "report/symbols/binary/search.h"

enum {
	MAX_BYTES = 256 << 20
};

struct xp_binary *xp_minidebug_open(const struct xp_binary *binary)
{
	GElf_Shdr header;
	Elf_Scn *section = xp_binary_section(binary, ".gnu_debugdata", &header);
	const Elf_Data *packed = section ? elf_rawdata(section, NULL) : NULL;
	/* Only the pages that are written to take memory. */
	g_autofree uint8_t *bytes = packed ? g_try_malloc(MAX_BYTES) : NULL;
	uint64_t memory = MAX_BYTES;
	size_t used = 0, size = 0;
	int fd;

	if (!bytes || lzma_stream_buffer_decode(&memory, 0, NULL, packed->d_buf, &used,
						packed->d_size, bytes, &size, MAX_BYTES) != LZMA_OK)
		return NULL;
	fd = memfd_create("minidebug", MFD_CLOEXEC);
	if (xp_file_write_at(fd, bytes, size, 0))
		xp_close(&fd);
	return xp_search_adopt(fd, ELF_C_READ);
}
