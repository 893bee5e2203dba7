/* The places where a binary that perf recorded may be now. */
#ifndef XP_DAEMON_SYSTEM_RECORDED_SEARCH_PATHS_H
#define XP_DAEMON_SYSTEM_RECORDED_SEARCH_PATHS_H

#include <stdbool.h>

/* All is borrowed. */
struct xp_search_paths {
	const char *sysroot;	 /* may be NULL */
	char *const *debug_dirs; /* ends in NULL */
	const char *perf_cache;	 /* ~/.debug */
};

/* Whether `fd` is a binary with the build ID, of which a recording holds the first 20 bytes. */
bool xp_search_paths_is_build(int fd, const char *build_id);

/* Opens one with the build ID. -ESTALE if there are only others at `path`; else -errno. */
int xp_search_paths_open(const struct xp_search_paths *paths, const char *path,
			 const char *build_id);

/* Where perf's cache would have `name` ("elf", "kallsyms") for it. Free it with g_free(). */
char *xp_search_paths_cached(const struct xp_search_paths *paths, const char *build_id,
			     const char *name);

#endif
