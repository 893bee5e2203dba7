/*
 * A plugin that is opened with RTLD_DEEPBIND, or into another namespace, finds an allocator before
 * it finds this library. So the collector is told of one.
 *
 * dlopen() takes its search path from the binary that it will return to. So each wrapper has to end
 * in a jump, and they are left out where the compiler may not make one.
 */
#include <dlfcn.h>

#include "daemon/source/heap/preload/sampling.h"

#if defined(RTLD_DEEPBIND) && (defined(__x86_64__) || defined(__aarch64__))

#ifdef __x86_64__
#define FIRST_VERSION(on_x86) on_x86
#else
#define FIRST_VERSION(on_x86) "GLIBC_2.17"
#endif

#pragma weak dlvsym /* musl has none */

/* The program may have a dlsym() of its own, which opens the C library to find the real one. */
static __attribute__((noinline)) void *find_next(const char *symbol, const char *version)
{
	static XP_THREAD_LOCAL volatile bool is_looking;
	bool was_looking = is_looking;
	void *found;

	is_looking = true;
	found = was_looking ? dlvsym(RTLD_NEXT, symbol, version) : dlsym(RTLD_NEXT, symbol);
	is_looking = was_looking;
	return found;
}

static void tell_if_apart(Lmid_t nsid, int mode)
{
	if (((mode & RTLD_DEEPBIND) || nsid != LM_ID_BASE) && !(mode & RTLD_NOLOAD))
		xp_sampling_tell(XP_HEAP_DEEP_PLUGIN);
}

__attribute__((visibility("default"))) void *dlopen(const char *file, int mode)
{
	__typeof__(dlopen) *next = find_next("dlopen", FIRST_VERSION("GLIBC_2.2.5"));

	tell_if_apart(LM_ID_BASE, mode);
	return next(file, mode);
}

__attribute__((visibility("default"))) void *dlmopen(Lmid_t nsid, const char *file, int mode)
{
	__typeof__(dlmopen) *next = find_next("dlmopen", FIRST_VERSION("GLIBC_2.3.4"));

	tell_if_apart(nsid, mode);
	return next(nsid, file, mode);
}

#endif
