#include "libbase/library.h"

int xp_library_load(const char *soname, struct xp_error *err)
{
	if (dlopen(soname, RTLD_LAZY | RTLD_GLOBAL))
		return 0;
	return xp_refuse(err, -ENOSYS, "this needs a library that cannot be loaded: %s", dlerror());
}
