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
void xp_access_clear(struct xp_access *access);

/* "KEY=VALUE" without blanks round either; or NULL. Free it with g_free(). */
char *xp_fleet_label_tidy(const char *text, struct xp_error *err);

/* The value, borrowed, if a tidy label has that key; else NULL. */
const char *xp_fleet_label_value(const char *label, const char *key);

/* A zeroed struct may be cleared. */
struct xp_fleet_source {
	char *url, *cluster;
	char **hosts, **labels; /* after the check: names or globs, and tidy labels */
	char *side;		/* the label that was added to them */
	struct xp_access access;
	struct poptOption table[6];
};

struct poptOption *xp_fleet_source_table(struct xp_fleet_source *source);

/* That of one side of a diff. Does nothing for NULL. */
void xp_fleet_source_add_label(struct xp_fleet_source *source, const char *label);

/* Moves the labels that are hosts to those, and those that are cgroups to popt's list of them. */
int xp_fleet_source_check(struct xp_fleet_source *source, char ***cgroups, struct xp_error *err);
void xp_fleet_source_clear(struct xp_fleet_source *source);

#endif
