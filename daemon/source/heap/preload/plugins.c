/*
 * A plugin that is opened with RTLD_DEEPBIND finds the allocator before it finds this library, so
 * the collector is told of one.
 *
 * dlopen() takes its search path from the binary that it will return to. So the wrapper has to end
 * in a jump, and is left out where the compiler may not make one.
 */
#include <dlfcn.h>

#include "daemon/source/heap/preload/sampling.h"

#if defined(RTLD_DEEPBIND) && (defined(__x86_64__) || defined(__aarch64__))
__attribute__((visibility("default"))) void *dlopen(const char *file, int mode)
{
	void *(*next)(const char *, int) = (void *(*)(const char *, int))dlsym(RTLD_NEXT, "dlopen");

	if (mode & RTLD_DEEPBIND)
		xp_sampling_tell(XP_HEAP_DEEP_PLUGIN);
	return next(file, mode);
}
#endif
