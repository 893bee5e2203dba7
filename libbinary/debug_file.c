#include "libbinary/debug_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "libbase/cursor.h"
#include "libbase/file.h"

#define DEBUG_DIR "/usr/lib/debug"

enum {
	BLOCK_BYTES = 1 << 16,
	MAX_CHECKED_BYTES = 256 << 20, /* by CRC, in a search */
};

static const char *read_link(const struct xp_binary *binary, uint32_t *crc)
{
	GElf_Shdr header;
	Elf_Scn *section = xp_binary_section(binary, ".gnu_debuglink", &header);
	const Elf_Data *data = section && header.sh_size <= PATH_MAX ? elf_rawdata(section, NULL) :
								       NULL;
	bool has_bytes = data && data->d_buf;
	struct xp_cursor cur = xp_cursor_over(has_bytes ? data->d_buf : NULL,
					      has_bytes ? data->d_size : 0);
	const char *link = xp_cursor_string(&cur);

	xp_cursor_take(&cur, ~strlen(link) & 3);
	*crc = (uint32_t)xp_cursor_fixed(&cur, 4, xp_binary_is_big_endian(binary));
	return link;
}

const char *xp_debug_file_link(const struct xp_binary *binary)
{
	uint32_t crc;

	return read_link(binary, &crc);
}

static bool has_crc(int fd, uint32_t wanted)
{
	g_autofree uint8_t *block = g_malloc(BLOCK_BYTES);
	struct stat status;
	uLong crc = 0;
	ssize_t got;

	if (fstat(fd, &status))
		return false;
	for (off_t done = 0; done < status.st_size; done += got) {
		got = pread(fd, block, BLOCK_BYTES, done);
		if (got <= 0)
			return false;
		crc = crc32_z(crc, block, (size_t)got);
	}
	return crc == wanted;
}

/* A build ID can be set by hand, or outlive a tool that moves code. */
static bool has_same_text(const struct xp_binary *binary, const struct xp_binary *debug_file)
{
	GElf_Shdr text, other;

	return !xp_binary_section(binary, ".text", &text) ||
	       (*xp_binary_section_at(debug_file, text.sh_addr, &other) &&
		other.sh_addr == text.sh_addr && other.sh_size == text.sh_size);
}

bool xp_debug_file_fits(const struct xp_binary *binary, const struct xp_binary *debug_file)
{
	uint32_t crc;

	return !strcmp(debug_file->build_id, binary->build_id) &&
	       has_same_text(binary, debug_file) &&
	       (*binary->build_id || (*read_link(binary, &crc) && has_crc(debug_file->fd, crc)));
}

static int open_if_fit(const struct xp_binary *binary, int root_fd, const char *path)
{
	XP_AUTO_FD handle = xp_file_find_in_root(root_fd, path, RESOLVE_NO_MAGICLINKS);
	g_autoptr(xp_binary_t) debug_file = NULL;
	struct stat own, status;
	int fd;

	/* The link may have the binary's own name. Another user's file could give wrong stacks. */
	if (handle < 0 || fstat(handle, &status) || fstat(binary->fd, &own) ||
	    (status.st_dev == own.st_dev && status.st_ino == own.st_ino) ||
	    (status.st_uid && status.st_uid != own.st_uid && status.st_uid != geteuid()) ||
	    (!*binary->build_id && status.st_size > MAX_CHECKED_BYTES))
		return -ENOENT;
	fd = xp_file_reopen_regular(handle);
	debug_file = fd < 0 ? NULL : xp_binary_new(fd, ELF_C_READ);
	if (debug_file && xp_debug_file_fits(binary, debug_file))
		return fd;
	xp_close(&fd);
	return -ENOENT;
}

static GPtrArray *list_places(const struct xp_binary *binary, const char *path)
{
	GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
	const char *id = binary->build_id, *link = xp_debug_file_link(binary);
	g_autofree char *dir = g_path_get_dirname(path);

	if (strlen(id) >= 4)
		g_ptr_array_add(places,
				g_strdup_printf(DEBUG_DIR "/.build-id/%.2s/%s.debug", id, id + 2));
	if (*link && !strchr(link, '/') && *dir == '/') {
		g_ptr_array_add(places, g_strdup_printf("%s/%s", dir, link));
		g_ptr_array_add(places, g_strdup_printf("%s/.debug/%s", dir, link));
		g_ptr_array_add(places, g_strdup_printf(DEBUG_DIR "%s/%s", dir, link));
	}
	return places;
}

int xp_debug_file_open(const struct xp_binary *binary, const struct xp_binary_origin *origin)
{
	g_autoptr(GPtrArray) places = list_places(binary, origin->path);
	int fd = -ENOENT;

	for (size_t i = 0; i <= G_N_ELEMENTS(origin->tids) && places->len && fd < 0; i++) {
		g_autofree char *root = i ? g_strdup_printf("/proc/%u/root", origin->tids[i - 1]) :
					    g_strdup("/");
		XP_AUTO_FD root_fd = open(root, O_PATH | O_CLOEXEC);

		for (guint place = 0; root_fd >= 0 && place < places->len && fd < 0; place++)
			fd = open_if_fit(binary, root_fd, places->pdata[place]);
	}
	return fd;
}
