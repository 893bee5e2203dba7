#include "report/symbols/locate.h"

#include <fcntl.h>
#include <string.h>

#include "libbase/file.h"
#include "libsession/cache.h"

/* Takes over `fd`, which may be an error code. */
static struct xp_binary *open_binary(int fd, Elf_Cmd access)
{
	struct xp_binary *binary = fd < 0 ? NULL : xp_binary_new(fd, access);

	if (!binary)
		xp_close(&fd);
	return binary;
}

void xp_located_close(struct xp_binary *binary)
{
	int fd = binary ? binary->fd : -1;

	xp_binary_free(binary);
	xp_close(&fd);
}

static bool has_identity(const struct xp_binary *binary, const struct xp_image_info *image)
{
	g_autofree char *identity = NULL;

	if (strcmp(binary->build_id, image->build_id) != 0)
		return false;
	/* The collector never saw this file: the kernel's build ID is all there is. */
	if (!*image->identity)
		return *image->build_id;
	identity = xp_binary_identity(binary);
	return !g_strcmp0(identity, image->identity);
}

/* The cache checked its copy when it made it; hashing a whole file again would be slow. */
static bool is_intact_copy(const struct xp_binary *binary, const struct xp_image_info *image)
{
	struct stat status;

	if (*image->build_id)
		return has_identity(binary, image);
	return !fstat(binary->fd, &status) && (uint64_t)status.st_size == image->size;
}

struct xp_binary *xp_locate_binary(const char *session_dir, const struct xp_image_info *image,
				   const char **why)
{
	/* Entries of the cache are never rewritten, so they can be mapped. */
	struct xp_binary *binary = open_binary(xp_cache_find(session_dir, image->identity),
					       ELF_C_READ_MMAP);
	int fd;

	if (binary && is_intact_copy(binary, image))
		return binary;
	xp_located_close(binary);

	fd = *image->path == '/' ? xp_file_open_regular(AT_FDCWD, image->path) : -ENOENT;
	binary = open_binary(fd, ELF_C_READ);
	if (binary && has_identity(binary, image))
		return binary;
	xp_located_close(binary);

	if (*image->problem)
		*why = image->problem;
	else if (fd >= 0)
		*why = "the file has changed since the recording, and the cache has no copy";
	else if (fd == -EACCES)
		*why = "this user may not read the file, and the cache has no copy";
	else
		*why = "the file is gone, and the cache has no copy";
	return NULL;
}

struct xp_binary *xp_locate_debug_file(const struct xp_binary *binary)
{
	return open_binary(xp_binary_open_debug_file(binary->build_id), ELF_C_READ);
}
