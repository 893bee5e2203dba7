/* The format that the name of an output file asks for. */
#ifndef XP_BASE_EXTENSION_H
#define XP_BASE_EXTENSION_H

#include "libbase/error.h"

/*
 * The index among a command's `formats`, which end in NULL: of --format if that was given, else of
 * the one that the name of `output` stands for, else 0. -EINVAL if either asks for some other
 * format. Both may be NULL.
 */
int xp_format_choose(const char *format, const char *output, const char *const *formats,
		     struct xp_error *err);

#endif
