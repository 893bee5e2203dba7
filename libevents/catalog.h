/* Where the events of one CPU come from. Each source is read when it is first needed. */
#ifndef XP_EVENTS_CATALOG_H
#define XP_EVENTS_CATALOG_H

#include "libevents/sysfs.h"
#include "libevents/table.h"

/* The set of metrics for the first level of the top-down method. */
#define XP_TOPDOWN "topdown"

enum {
	/* A flag. On a CPU that libpfm4 knows, its events with their masks replace perf's names. */
	XP_PREFER_PFM = 1 << 16
};

struct xp_catalog {
	bool live; /* it is this machine's */
	unsigned flags;
	struct xp_table *generic; /* with the metrics and the list of models */
	const char *pfm_pmu;	  /* for a CPU that only libpfm4 knows; else NULL */

	/* Private. */
	const struct xp_cpu_model *cpu;
	struct xp_table *model;
	struct xp_pmu *pmus;
	int tracefs_fd;
	bool recognized, tracefs_tried;
};

typedef struct xp_catalog xp_catalog_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xp_catalog_t, xp_catalog_close)

/* The CPU's own tables; empty if it has none. Fails only on a wrong line in them. */
int xp_catalog_model(struct xp_catalog *catalog, const struct xp_table **model,
		     struct xp_error *err);

/* NULL if the CPU has no tables. */
const struct xp_cpu_model *xp_catalog_cpu(struct xp_catalog *catalog);

/* For a sentence: "the IBM POWER8", or "this CPU". Lives as long as the process. */
const char *xp_catalog_subject(struct xp_catalog *catalog);

/* They end in one with no name, which is all that another CPU has unless it is hybrid. */
const struct xp_pmu *xp_catalog_pmus(struct xp_catalog *catalog);

/* The one with this perf_event_attr.type, or NULL. */
const struct xp_pmu *xp_catalog_pmu(struct xp_catalog *catalog, uint32_t type);

/* 0 without hardware counters; more than 1 on a hybrid CPU. */
unsigned xp_catalog_core_pmus(struct xp_catalog *catalog);

/* A borrowed descriptor, or -errno. */
int xp_catalog_tracefs(struct xp_catalog *catalog);

/* A derived metric or a set of them, or NULL. It may lack an expression. */
const struct xp_named_metric *xp_catalog_metric(struct xp_catalog *catalog, const char *name);

/* Fails with the reason if `text` names a metric that this CPU cannot give, or a set. */
int xp_catalog_explain_metric(struct xp_catalog *catalog, const char *text, struct xp_error *err);

#endif
