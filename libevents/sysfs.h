/* The PMUs that the kernel describes in sysfs. $XPROF_SYSFS names another tree than /sys. */
#ifndef XP_EVENTS_SYSFS_H
#define XP_EVENTS_SYSFS_H

#include "libevents/field.h"

/* One of another CPU has no `dir`, and so neither events nor terms. */
struct xp_pmu {
	const char *name, *dir, *cpus; /* these live as long as the process; `cpus` may be "" */
	uint32_t type;
	bool core;	  /* the CPU's own counters */
	bool system_only; /* it cannot follow a task */
};

/* All of them by name, and then one with no name. Free the array with g_free(). */
struct xp_pmu *xp_pmus_read(void);

/* The names of its events or its terms: the files in "events" or "format". Never NULL. */
GPtrArray *xp_pmu_names(const struct xp_pmu *pmu, const char *folder);

/* The one of those that is `name` in any spelling, or NULL. Free it with g_free(). */
char *xp_pmu_find(const struct xp_pmu *pmu, const char *folder, const char *name);

/* The trimmed text of FOLDER/NAME+SUFFIX, or NULL. Free it with g_free(). */
char *xp_pmu_text(const struct xp_pmu *pmu, const char *folder, const char *name,
		  const char *suffix);

#endif
