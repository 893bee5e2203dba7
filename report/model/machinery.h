/* Which native code is a runtime's own machinery, and what that is known to be doing. */
#ifndef XP_REPORT_MODEL_MACHINERY_H
#define XP_REPORT_MODEL_MACHINERY_H

#include "report/model/profile.h"

/* Those whose machinery is known. A fleet's tables hold these numbers. */
enum xp_language {
	XP_NO_LANGUAGE,
	XP_PYTHON,
	XP_JAVA,
	XP_JAVASCRIPT,
	XP_LANGUAGES,
};

enum xp_machinery {
	XP_NOT_MACHINERY,
	XP_MACHINERY,
	XP_COLLECTS_GARBAGE,
	XP_COMPILES,
};

/* As an image's `runtime` has it. */
const char *xp_language_name(enum xp_language language);

/* Of a runtime's binary, or of the image of its functions. */
enum xp_language xp_image_language(const struct xp_image_info *image);

/* --frames=mixed may change the stacks that run through it. */
static inline bool xp_image_is_folded(const struct xp_image_info *image)
{
	return image->kind == XP_IMAGE_RUNTIME || xp_image_language(image);
}

bool xp_profile_has_runtimes(const struct xp_profile *profile);

/* For a function in the binary of that language's runtime. For one thread only. */
enum xp_machinery xp_machinery_of(enum xp_language language, const struct xp_function *function);

#endif
