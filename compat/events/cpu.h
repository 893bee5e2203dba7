/* A CPU under OProfile's names for it, and what it can count. */
#ifndef XP_COMPAT_EVENTS_CPU_H
#define XP_COMPAT_EVENTS_CPU_H

#include "libevents/catalog.h"

enum {
	XP_OP_MAX_EVENTS = 24
};

enum xp_op_use {
	XP_OP_SAMPLING,
	XP_OP_COUNTING
};

/* It is never freed, so a command keeps it in static storage. */
struct xp_op_cpu {
	struct xp_catalog *catalog;
	char *type;  /* "ppc64/power8" */
	char *title; /* "ppc64 POWER8" */
	const struct xp_table *model;
	enum xp_op_use use;
	unsigned counters;    /* for any event; XP_OP_MAX_EVENTS if that is unknown */
	struct xp_table *x86; /* x86's fields, for a machine without a PMU; or NULL */
};

/* `type` is NULL for this machine, OProfile's name for a CPU, or what xp_catalog_open() takes. */
int xp_op_cpu_open(struct xp_op_cpu *cpu, const char *type, enum xp_op_use use,
		   struct xp_error *err);

/* A field of its raw codes, such as "umask"; with no bits if there is none. */
struct xp_field xp_op_cpu_field(const struct xp_op_cpu *cpu, const char *name);

/* The first counter of an event in libevents' syntax. */
int xp_op_cpu_encode(const struct xp_op_cpu *cpu, const char *code, struct xp_event *event,
		     struct xp_error *err);

/* Whether that event is fit for `use`: the kernel says so, or for another CPU its rules. */
int xp_op_cpu_admit(const struct xp_op_cpu *cpu, const char *code, struct xp_error *err);

/* Why this machine's PMU, if it has one, is of no use for cycles at present; else NULL. */
const char *xp_op_cpu_why_no_cycles(const struct xp_op_cpu *cpu);

/* This machine's clock rate; 0 if it does not say. */
uint64_t xp_op_cpu_mhz(void);

#endif
