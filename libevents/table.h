/* The files of events/, parsed. doc/events.md gives their format. */
#ifndef XP_EVENTS_TABLE_H
#define XP_EVENTS_TABLE_H

#include "libbase/error.h"
#include "libevents/field.h"
#include "libevents/pmu_events.h"

/* The files as they were at build time. The last has no name. */
extern const struct xp_table_file {
	const char *name, *text;
} xp_table_files[];

struct xp_unit_mask {
	const char *name;
	const char *description; /* or "" */
	uint64_t bits;		 /* of config */
	bool is_default;
};

enum xp_precision {
	XP_PRECISION_UNMARKED,
	XP_PRECISION_OPTIONAL,
	XP_PRECISION_NEEDED
};

struct xp_named_event {
	const char *name, *description;
	char **aliases; /* may be NULL */
	uint32_t type;
	uint64_t config;
	GArray *masks; /* struct xp_unit_mask */
	bool undocumented, trusted, waits;

	const char *extra; /* the field of the extra register that config1 fills, or NULL */
	uint64_t config1;
	uint64_t counters; /* the general ones that take it; 0 for all, or with `fixed` for none */
	bool fixed;
	enum xp_precision precision;
};

#define XP_MASK_AT(event, index) (&g_array_index((event)->masks, struct xp_unit_mask, index))

struct xp_named_field {
	const char *name;
	struct xp_field field;
	unsigned registers; /* of an extra register: how many a core has */
};

struct xp_named_metric {
	const char *name;
	const char *expression; /* NULL if the CPU cannot give it; the description says why */
	const char *description;
	bool is_set;	  /* the expression is a list, as for -e */
	bool unsampled;	  /* its events can only be counted */
	bool replaceable; /* a generic one, which a CPU's tables may define anew */
};

#define XP_METRIC_AT(table, index) (&g_array_index((table)->metrics, struct xp_named_metric, index))

/* Holds if the masked value is in one of the ranges; if `negated`, in none. */
struct xp_code_test {
	const char *name;
	struct xp_field field;
	uint64_t mask;
	bool negated;
	GArray *ranges; /* uint64_t: first, last, first... */
};

/* Applies to an event of its type for which every test holds. */
struct xp_code_rule {
	enum xp_event_fault fault;
	uint32_t type;
	bool alone; /* not if an earlier member of its group fails just the last test */
	GArray *tests;
	const char *reason;
};

enum xp_cache_cell {
	XP_CELL_UNKNOWN,
	XP_CELL_YES,
	XP_CELL_NO,
	XP_CELL_NEVER
};

/* One way to write a part of a cache event's name. */
struct xp_cache_word {
	const char *word;
	unsigned shift, value; /* in its code */
};

struct xp_cpu_model {
	const char *name, *title, *family;
	char **files, **when, **aliases, **pfm_names;
	const char *id;	    /* a regular expression, or NULL */
	const char *folder; /* in pmu-events, if its names come from there; else NULL */
	char **cores;	    /* "PMU:DESIGN" for each kind; may be NULL */
};

#define XP_CPU_AT(table, index) (&g_array_index((table)->cpus, struct xp_cpu_model, index))

struct xp_table {
	const char *pmu;	 /* of this kind of core; NULL in the generic table */
	struct xp_table *next;	 /* of a hybrid CPU's next kind, which it owns; or NULL */
	const char *sections[2]; /* the words by which a `for` line names it; each may be NULL */

	const struct xp_table *generic; /* where `cache` lines find their words */
	GPtrArray *events;		/* struct xp_named_event */
	GHashTable *by_name;		/* the same, by each folded name and alias */
	GArray *fields, *metrics, *rules, *cache_words, *cpus;
	GArray *folders;   /* struct xp_pmu_folder: what $XPROF_EVENTS has of pmu-events */
	unsigned counters; /* general ones; 0 if unknown */
	GPtrArray *fixed;  /* for each other counter, the names and codes (char **) that it takes */
	unsigned precise_ip;   /* the most that it offers; 0 if there is no rule */
	char **precise_events; /* those that take it beside the marked ones; NULL for all */
	uint64_t ppp_counters; /* the general ones that offer :ppp; 0 for all */
	uint8_t cache[PERF_COUNT_HW_CACHE_MAX][PERF_COUNT_HW_CACHE_OP_MAX]
		     [PERF_COUNT_HW_CACHE_RESULT_MAX];

	/* These own the text, each GArray and each list of names that the entries point to. */
	GStringChunk *strings;
	GPtrArray *arrays, *lists;
};

struct xp_table *xp_table_new(const struct xp_table *generic);
void xp_table_free(struct xp_table *table);

/* An array that lasts as long as the table. */
GArray *xp_table_array(struct xp_table *table, guint size);

/* Adds NAME.events: the built-in one, then the one in $XPROF_EVENTS. One of them must exist. */
int xp_table_load(struct xp_table *table, const char *name, struct xp_error *err);

/* Adds the lines of `text`; `origin` is for messages. After a failure, some may be in. */
int xp_table_read(struct xp_table *table, const char *origin, const char *text,
		  struct xp_error *err);

/* These return NULL if there is none. A later line hides an earlier one. */
const struct xp_named_event *xp_table_event(const struct xp_table *table, const char *name);
const struct xp_named_field *xp_table_field(const struct xp_table *table, const char *name);
const struct xp_named_metric *xp_table_metric(const struct xp_table *table, const char *name);
const struct xp_cache_word *xp_table_cache_word(const struct xp_table *table, const char *name);

/* The event that has this raw code; failing that, one with its number and unit mask; or NULL. */
const struct xp_named_event *xp_table_by_code(const struct xp_table *table,
					      const struct perf_event_attr *attr);

/* In the tables of a CPU, the one for a PMU; the first for any other name. */
const struct xp_table *xp_table_of_pmu(const struct xp_table *first, const char *pmu);

#endif
