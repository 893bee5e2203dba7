/* Where a profile's binaries and their debug files may be, and how names are written. */
#ifndef XP_REPORT_MODEL_LOOKUP_H
#define XP_REPORT_MODEL_LOOKUP_H

#include <stdbool.h>

enum xp_name_style {
	XP_NAMES_FULL,
	XP_NAMES_SHORT,
	XP_NAMES_MANGLED
};

/* A zeroed struct gives full names, from the usual places on this machine. All is borrowed. */
struct xp_lookup {
	enum xp_name_style style;
	const char *sysroot, *vmlinux;
	char *const *debug_dirs;
	bool network; /* ask the servers in DEBUGINFOD_URLS */

	/* These may be NULL. */
	void (*say)(const char *message, bool passing); /* a passing one is replaced by the next */
	void (*use)(void *user, const char *key, int fd); /* each file, with its name in a cache */
	void *user;
};

#endif
