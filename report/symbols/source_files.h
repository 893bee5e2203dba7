/* Finds and reads source files. */
#ifndef XP_REPORT_SYMBOLS_SOURCE_FILES_H
#define XP_REPORT_SYMBOLS_SOURCE_FILES_H

#include "libbase/error.h"
#include "report/model/profile.h"

/* All is borrowed. */
struct xp_source_options {
	char *const *maps;    /* "OLD=NEW"; may be NULL */
	const char *encoding; /* NULL for UTF-8 */
	bool verbatim;	      /* keep tabs and trailing blanks */
	const char *cure;     /* what to say of a missing file; NULL for --source-map */
};

int xp_source_options_check(const struct xp_source_options *options, struct xp_error *err);

/*
 * The lines of one of an image's sources, as printable text; NULL if it cannot be read. Adds to
 * `warnings` what the user should know of it.
 */
GPtrArray *xp_source_read(const struct xp_source_options *options, const struct xp_profile *profile,
			  uint32_t image, const char *path, GPtrArray *warnings);

#endif
