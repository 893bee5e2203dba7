/* Which model a CPU is, and which files make up a model's tables. */
#ifndef XP_EVENTS_MODELS_H
#define XP_EVENTS_MODELS_H

#include "libevents/sysfs.h"
#include "libevents/table.h"

/* Adds the models that only a copy of pmu-events in $XPROF_EVENTS has, and notes its folders. */
int xp_models_add_given(struct xp_table *generic, struct xp_error *err);

/* By a name, an alias or a CPU id; NULL if there is none. */
const struct xp_cpu_model *xp_models_find(const struct xp_table *generic, const char *name);

/* This machine's, or NULL. */
const struct xp_cpu_model *xp_models_recognize(const struct xp_table *generic);

enum xp_model_sources {
	XP_WITHOUT_JSON, /* quick enough to read every model */
	XP_WITH_JSON
};

/*
 * Reads a table for each kind of core. Given a machine's `pmus`, it leaves out the kinds that
 * are not there. The caller frees the first.
 */
int xp_models_read(const struct xp_table *generic, const struct xp_cpu_model *cpu,
		   enum xp_model_sources sources, const struct xp_pmu *pmus,
		   struct xp_table **first, struct xp_error *err);

#endif
