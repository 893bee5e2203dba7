#include "daemon/system/recorded/search_paths.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "libbase/file.h"
#include "libbinary/binary.h"

enum {
	RECORDED_DIGITS = 40
};

/* The build ID of a binary that has its code, to be freed with g_free(); else NULL. */
static char *build_id_of(int fd)
{
	g_autoptr(xp_binary_t) binary = fd < 0 ? NULL : xp_binary_new(fd, ELF_C_READ);

	return binary && *binary->build_id && xp_binary_has_code(binary) ?
		       g_strndup(binary->build_id, RECORDED_DIGITS) :
		       NULL;
}

bool xp_search_paths_is_build(int fd, const char *build_id)
{
	g_autofree char *own = build_id_of(fd);

	return own && !strcmp(own, build_id);
}

char *xp_search_paths_cached(const struct xp_search_paths *paths, const char *build_id,
			     const char *name)
{
	return g_strdup_printf("%s/.build-id/%.2s/%s%s%s", paths->perf_cache, build_id,
			       build_id + strnlen(build_id, 2), *name ? "/" : "", name);
}

/* Takes over `fd`, which may be an error code. */
static int keep_if_build(int fd, const char *build_id)
{
	if (fd < 0 || xp_search_paths_is_build(fd, build_id))
		return fd;
	close(fd);
	return -ESTALE;
}

/* Takes over `path`. */
static int try_path(char *path, const char *build_id)
{
	int fd = xp_file_open_regular(AT_FDCWD, path);

	g_free(path);
	return keep_if_build(fd, build_id);
}

static int try_below(const char *root, const char *path, const char *build_id)
{
	XP_AUTO_FD root_fd = open(root, O_PATH | O_CLOEXEC);
	XP_AUTO_FD handle = root_fd < 0 ? -errno : xp_file_find_in_root(root_fd, path, 0);

	return handle < 0 ? handle : keep_if_build(xp_file_reopen_regular(handle), build_id);
}

int xp_search_paths_open(const struct xp_search_paths *paths, const char *path,
			 const char *build_id)
{
	/* Before Linux 4.8 perf's link led to the copy itself. */
	static const char *const cached[] = { "elf", "vdso", "" };
	g_autofree char *base = g_path_get_basename(path);
	bool is_file = *path == '/';
	int fd = is_file && paths->sysroot ? try_below(paths->sysroot, path, build_id) : -ENOENT;
	int cause;

	if (fd < 0 && is_file)
		fd = try_path(g_strdup(path), build_id);
	cause = fd;
	for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(cached); i++)
		fd = try_path(xp_search_paths_cached(paths, build_id, cached[i]), build_id);
	for (char *const *dir = paths->debug_dirs; fd < 0 && *dir; dir++)
		fd = try_path(g_build_filename(*dir, base, NULL), build_id);
	return fd < 0 ? cause : fd;
}
