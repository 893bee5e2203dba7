#include "report/symbols/binary/search.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/io_job.h"
#include "libsession/cache.h"
#include "report/symbols/binary/servers.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"
#define PATIENCE_NS (5 * XP_SECOND)

#define FORMATTED(name, format)                  \
	g_autofree char *name = NULL;            \
	va_list args;                            \
	va_start(args, format);                  \
	(name) = g_strdup_vprintf(format, args); \
	va_end(args)

struct xp_binary *xp_search_adopt(int fd, Elf_Cmd access)
{
	struct xp_binary *binary = fd < 0 ? NULL : xp_binary_new(fd, access);

	if (!binary)
		xp_close(&fd);
	return binary;
}

void xp_search_close(struct xp_binary *binary)
{
	int fd = binary ? binary->fd : -1;

	xp_binary_free(binary);
	xp_close(&fd);
}

const char *xp_search_same_build(const struct xp_binary *candidate, const void *build_id)
{
	return strcmp(candidate->build_id, build_id) != 0 ? "another build" : NULL;
}

static void note(struct xp_search *search, const char *path, const char *outcome)
{
	size_t size = strlen(path) + 1;
	struct xp_attempt *attempt;

	for (guint i = 0; i < search->attempts->len; i++) {
		attempt = search->attempts->pdata[i];
		if (attempt->outcome == outcome && !strcmp(attempt->path, path))
			return;
	}
	attempt = g_malloc(sizeof(*attempt) + size);
	attempt->outcome = outcome;
	memcpy(attempt->path, path, size);
	g_ptr_array_add(search->attempts, attempt);
}

/* Takes over `fd`, which may be an error code. */
static void try(struct xp_wanted_file *wanted, const char *path, int fd, Elf_Cmd access)
{
	struct xp_search *search = wanted->search;
	const struct xp_lookup *lookup = &search->profile->lookup;
	struct xp_binary *binary = xp_search_adopt(fd, access);
	const char *fault = binary			    ? wanted->check(binary, wanted->facts) :
			    fd == -ENOENT || fd == -ENOTDIR ? XP_NOT_THERE :
			    fd == -ETIMEDOUT		    ? XP_NO_ANSWER :
			    fd < 0			    ? g_strerror(-fd) :
							      "not an ELF file";

	note(search, path, fault ? fault : "used");
	if (fault) {
		xp_search_close(binary);
		return;
	}
	wanted->file = binary;
	g_free(search->found);
	search->found = g_strdup(path);
	if (lookup->use && *wanted->key)
		lookup->use(lookup->user, wanted->key, fd);
}

struct opening {
	struct xp_io_job job;
	char *root, *inner, *path;
	int fd; /* or -errno */
};

/* A sysroot's absolute links are its own, if they can be. */
static void open_below(void *job)
{
	struct opening *opening = job;
	XP_AUTO_FD root_fd = *opening->root ? open(opening->root, O_PATH | O_CLOEXEC) : -1;
	XP_AUTO_FD handle = root_fd < 0 ? -1 : xp_file_find_in_root(root_fd, opening->inner, 0);

	opening->fd = handle < 0 ? xp_file_open_regular(AT_FDCWD, opening->path) :
				   xp_file_reopen_regular(handle);
}

static void opening_clear(void *job)
{
	struct opening *opening = job;

	xp_close(&opening->fd);
	g_free(opening->root);
	g_free(opening->inner);
	g_free(opening->path);
}

/* Returns a descriptor or -errno. Most of the places that are tried are known to be empty. */
static int open_in_time(const char *root, const char *inner, const char *path)
{
	XP_AUTO_FD known = *root ? -EAGAIN : xp_file_find_known(AT_FDCWD, path, 0);
	struct opening *opening;
	struct stat status;
	int fd = -ETIMEDOUT;

	if (known == -ENOENT)
		return known;
	/* A file on a disk waits for no server. */
	if (known >= 0 && !xp_io_known_status(known, &status) && major(status.st_dev))
		return xp_file_reopen_regular(known);
	opening = g_new(struct opening, 1);
	*opening = (struct opening){ { .work = open_below, .clear = opening_clear },
				     g_strdup(root),
				     g_strdup(inner),
				     g_strdup(path),
				     fd };
	if (xp_io_job_run_for(&opening->job, PATIENCE_NS)) {
		fd = opening->fd;
		opening->fd = -1;
	}
	xp_io_job_free(&opening->job);
	return fd;
}

/* Read, not mapped: a build may be rewriting it. */
static void try_below(struct xp_wanted_file *wanted, const char *root, const char *dir,
		      const char *name)
{
	g_autofree char *inner = g_build_filename(dir, name, NULL);
	g_autofree char *path = g_build_filename(root, inner, NULL);

	if (!wanted->file)
		try(wanted, path, open_in_time(root, inner, path), ELF_C_READ);
}

void xp_search_at(struct xp_wanted_file *wanted, const char *format, ...)
{
	FORMATTED(path, format);
	try_below(wanted, "", "", path);
}

static void try_rooted(struct xp_wanted_file *wanted, const char *dir, const char *name)
{
	const char *sysroot = wanted->search->profile->lookup.sysroot;

	if (sysroot)
		try_below(wanted, sysroot, dir, name);
	try_below(wanted, "", dir, name);
}

void xp_search_rooted(struct xp_wanted_file *wanted, const char *format, ...)
{
	FORMATTED(path, format);
	try_rooted(wanted, "", path);
}

void xp_search_debug_dirs(struct xp_wanted_file *wanted, bool given, const char *format, ...)
{
	FORMATTED(name, format);
	for (char *const *dir = wanted->search->profile->lookup.debug_dirs; dir && *dir; dir++)
		try_below(wanted, "", *dir, name);
	if (!given)
		try_rooted(wanted, SYSTEM_DEBUG_DIR, name);
}

void xp_search_cache(struct xp_wanted_file *wanted)
{
	int fd = wanted->file ? -1 : xp_cache_find(wanted->search->profile->dir, wanted->key);

	/* Entries are never rewritten, so they can be mapped. */
	if (fd >= 0)
		try(wanted, "the cache of binaries", fd, ELF_C_READ_MMAP);
}

static bool is_build_id(const char *text)
{
	return strlen(text) >= 4 && !text[strspn(text, "0123456789abcdef")];
}

void xp_search_build_id(struct xp_wanted_file *wanted, const char *build_id)
{
	if (is_build_id(build_id))
		xp_search_debug_dirs(wanted, false, ".build-id/%.2s/%s.debug", build_id,
				     build_id + 2);
}

void xp_search_servers(struct xp_wanted_file *wanted, const char *build_id, bool executable)
{
	const struct xp_lookup *lookup = &wanted->search->profile->lookup;
	enum xp_fetch what = executable ? XP_FETCH_BINARY : XP_FETCH_DEBUG_FILE;

	if (!wanted->file && is_build_id(build_id) && xp_servers_are_set(lookup))
		try(wanted, "debuginfod",
		    xp_servers_fetch(lookup, what, build_id, wanted->search->name), ELF_C_READ);
}
