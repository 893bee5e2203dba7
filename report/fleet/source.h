/* The options that point a reader at ClickHouse. */
#ifndef XP_REPORT_FLEET_SOURCE_H
#define XP_REPORT_FLEET_SOURCE_H

#include <popt.h>

#include "report/load/load.h"

#define XP_HOST_LABEL "host"
#define XP_CGROUP_LABEL "cgroup"

/* How to get in to a server, as popt leaves it. */
struct xp_access {
	char *credentials, *ca_file;
	struct poptOption table[3];
};

struct poptOption *xp_access_table(struct xp_access *access);

/* "KEY=VALUE" without blanks round either; or NULL. Free it with g_free(). */
char *xp_fleet_label_tidy(const char *text, struct xp_error *err);

/* The value, borrowed, if a tidy label has that key; else NULL. */
const char *xp_fleet_label_value(const char *label, const char *key);

struct xp_fleet_source {
	char *url, *cluster;
	char **hosts, **labels; /* after the check: names or globs, and tidy labels */
	const char *side;	/* of a diff: one more label, or NULL */
	struct xp_access access;
	struct poptOption table[6];
};

struct poptOption *xp_fleet_source_table(struct xp_fleet_source *source);

/* Moves the labels that are hosts to those, and those that are cgroups to popt's list of them. */
int xp_fleet_source_check(struct xp_fleet_source *source, char ***cgroups, struct xp_error *err);

#endif
