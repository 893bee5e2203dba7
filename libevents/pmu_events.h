/*
 * Reads a copy of Linux's tools/perf/pmu-events, and turns its core events into the lines of our
 * tables. scripts/vendor-events makes the built-in tables with it too.
 */
#ifndef XP_EVENTS_PMU_EVENTS_H
#define XP_EVENTS_PMU_EVENTS_H

#include <glib.h>
#include <stdbool.h>

#include "libbase/error.h"

/* A line of a mapfile.csv. The strings live as long as the process. */
struct xp_pmu_folder {
	const char *name, *id; /* "skylake"; a regular expression for its CPUs' ids */
	const char *path;
	const char *arch_path; /* has the events that an ArchStdEvent names */
	bool is_arm;
};

/*
 * Appends to `folders` those of x86 and arm64. `dir` is pmu-events, a folder above it in Linux's
 * tree, its arch/, or one architecture in that. Any other has none.
 */
int xp_pmu_events_find(const char *dir, GArray *folders, struct xp_error *err);

/*
 * Gives the lines (GString) for each kind of core, by the name of its PMU: "cpu" unless the CPU is
 * hybrid. Free them with g_hash_table_unref().
 */
int xp_pmu_events_convert(const struct xp_pmu_folder *folder, GHashTable **lines,
			  struct xp_error *err);

#endif
