#include "report/model/code_kind.h"

enum xp_code_kind xp_code_kind(const struct xp_selection *selection,
			       const struct xp_function *function)
{
	const struct xp_profile_image *image = XP_IMAGE(selection, function->image);

	if (function->inlined)
		return XP_CODE_INLINED;
	if (xp_image_is_kernel(image))
		return XP_CODE_KERNEL;
	if (xp_image_is_state(image))
		return XP_CODE_WAIT;
	return image->info.kind == XP_IMAGE_ANONYMOUS || xp_image_is_runtime(image) ? XP_CODE_JIT :
										      XP_CODE_USER;
}

const char *xp_code_kind_name(enum xp_code_kind kind)
{
	static const char *const names[XP_CODE_KINDS] = { "User",    "Kernel",	"Runtime",
							  "Inlined", "Waiting", "Unknown",
							  "Other" };

	return names[kind];
}
