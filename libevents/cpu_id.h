/* What this machine's CPU is, and the ids by which perf knows CPUs. */
#ifndef XP_EVENTS_CPU_ID_H
#define XP_EVENTS_CPU_ID_H

#include <glib.h>
#include <stdbool.h>

/* What /proc/cpuinfo says of the first CPU, as "key:value"; a key has '_' for ' '. */
GPtrArray *xp_cpuinfo_read(void);

/* One of those values, or NULL. Free it with g_free(). */
char *xp_cpuinfo_value(const char *key);

/*
 * "GenuineIntel-6-55-4", with the model and the stepping in hex; or on Arm the MIDR, as
 * "0x00000000410fd0c0". $XPROF_CPUID stands in for it. NULL elsewhere. Free it with g_free().
 */
char *xp_cpu_id(const GPtrArray *cpuinfo);

/*
 * Whether a regular expression matches all of the id, with or without its stepping. In a MIDR the
 * variant and the revision are taken as zero, and may follow it as "-r0p2".
 */
bool xp_cpu_id_matches(const char *pattern, const char *id);

#endif
