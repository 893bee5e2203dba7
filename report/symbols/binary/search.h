/* Tries the files that may belong to an image, checks each, and notes where it looked. */
#ifndef XP_REPORT_SYMBOLS_BINARY_SEARCH_H
#define XP_REPORT_SYMBOLS_BINARY_SEARCH_H

#include "libbinary/binary.h"
#include "report/model/profile.h"

#define XP_NO_ANSWER "its file system did not answer"
#define XP_NOT_THERE "not there"

struct xp_search {
	const struct xp_profile *profile;
	const char *name;    /* the image's, for messages */
	GPtrArray *attempts; /* struct xp_attempt */
	char *found;	     /* the path of the last file that passed */
};

struct xp_wanted_file {
	struct xp_search *search;
	const char *key; /* its name in a cache or an archive */

	/* NULL if the file will do, else a static reason. */
	const char *(*check)(const struct xp_binary *candidate, const void *facts);
	const void *facts;

	struct xp_binary *file; /* the first that passed, for xp_search_close(); or NULL */
};

/* A check whose facts are a build ID. */
const char *xp_search_same_build(const struct xp_binary *candidate, const void *build_id);

/* Each of these looks for the file, unless it has been found already. */

/* At the path that the format gives. */
void xp_search_at(struct xp_wanted_file *wanted, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same for a path of the recorded machine: below --sysroot, then here. */
void xp_search_rooted(struct xp_wanted_file *wanted, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same below each directory of debug files. With `given`, only those of --debug-dir. */
void xp_search_debug_dirs(struct xp_wanted_file *wanted, bool given, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* In the caches of binaries, one of which an archive brings. */
void xp_search_cache(struct xp_wanted_file *wanted);

void xp_search_build_id(struct xp_wanted_file *wanted, const char *build_id);

/* From debuginfod, if it may be asked: the binary itself, or its debug file. */
void xp_search_servers(struct xp_wanted_file *wanted, const char *build_id, bool executable);

/* Takes over `fd`, which may be an error code. NULL if it is not ELF. */
struct xp_binary *xp_search_adopt(int fd, Elf_Cmd access);

/* Frees a file and closes its descriptor. */
void xp_search_close(struct xp_binary *binary);

#endif
