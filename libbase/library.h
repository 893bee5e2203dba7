/*
 * Libraries that would slow the start of every report, and that few reports use: libcurl, libxml2
 * and libdebuginfod. They are loaded when they are needed, and not linked.
 */
#ifndef XP_BASE_LIBRARY_H
#define XP_BASE_LIBRARY_H

#include <dlfcn.h>

#include "libbase/error.h"

/* It stays loaded. */
int xp_library_load(const char *soname, struct xp_error *err);

/* A function of a library that has been loaded, or linked. For one thread. */
#define XP_CALL(function)                                                 \
	({                                                                \
		static __typeof__(function) *found;                       \
		found ? found : (found = dlsym(RTLD_DEFAULT, #function)); \
	})

#endif
