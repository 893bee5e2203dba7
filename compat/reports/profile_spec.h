/* A profile specification: the words that choose sessions, binaries, events and tasks. */
#ifndef XP_COMPAT_REPORTS_PROFILE_SPEC_H
#define XP_COMPAT_REPORTS_PROFILE_SPEC_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "libbase/error.h"

enum xp_op_tag {
	XP_OP_SESSION,
	XP_OP_SESSION_EXCLUDE,
	XP_OP_ARCHIVE,
	XP_OP_IMAGE,
	XP_OP_LIB_IMAGE,
	XP_OP_IMAGE_EXCLUDE,
	XP_OP_EVENT,
	XP_OP_COUNT, /* from here on, numbers */
	XP_OP_UNIT_MASK,
	XP_OP_TGID,
	XP_OP_TID,
	XP_OP_CPU,
	XP_OP_BARE, /* a word without a tag */
	XP_OP_TAGS,
};

/* A zeroed struct lets everything through. */
struct xp_op_profile_spec {
	GPtrArray *values[XP_OP_TAGS]; /* NULL where none was given */
};

/*
 * Reads "WORDS", and returns 1; or "COMMON { OLD } { NEW }" into both specs, and returns 2.
 * They must be cleared even if this fails.
 */
int xp_op_profile_specs_parse(char *const *words, struct xp_op_profile_spec specs[2],
			      struct xp_error *err);
void xp_op_profile_spec_clear(struct xp_op_profile_spec *spec);

/* Whether a value of the tag is this word; this path, its base name or a glob for either. */
bool xp_op_spec_has_word(const struct xp_op_profile_spec *spec, enum xp_op_tag tag,
			 const char *word);
bool xp_op_spec_has_path(const struct xp_op_profile_spec *spec, enum xp_op_tag tag,
			 const char *path);

/* These two are also true if the spec says nothing of the matter. */
bool xp_op_spec_allows_number(const struct xp_op_profile_spec *spec, enum xp_op_tag tag,
			      uint64_t number);
bool xp_op_spec_allows_images(const struct xp_op_profile_spec *spec, const char *app,
			      const char *image);

/* The items of comma lists, in which "\," is a comma. */
GPtrArray *xp_op_split(char *const *lists);

#endif
