/* The figures to print: counts scaled, metrics derived, and both averaged over the runs. */
#ifndef XP_COMMANDS_STAT_TABLE_H
#define XP_COMMANDS_STAT_TABLE_H

#include "commands/stat/functions.h"

/* Of a figure over the runs that had it. */
struct xp_series {
	uint64_t runs;
	double mean, squares, least, most;
};

void xp_series_add(struct xp_series *series, double value);

/* These give NaN where there are too few runs. */
double xp_series_mean(const struct xp_series *series);
double xp_series_deviation(const struct xp_series *series);
double xp_series_error(const struct xp_series *series); /* half its mean's 95% interval */

/* One event or metric of one subject. */
struct xp_stat_row {
	const char *name, *unit;
	struct xp_metric *metric; /* NULL for an event */
	struct xp_series value, raw, cost;
	struct xp_series running; /* the share of the time that it had a counter */
};

struct xp_stat_block {
	int cpu; /* -1 for any */
	uint32_t pid, tid;
	bool is_thread;
	char comm[XP_COMM_BYTES];
	const struct xp_sites *function; /* or NULL */
	struct xp_series calls, measured;
	bool idle; /* a thread that did nothing: not worth printing */
	struct xp_stat_row rows[];
};

/* Set the first three, and zero the rest. */
struct xp_stat_table {
	const struct xp_choice *choice;
	const struct xp_functions *functions;
	bool per_thread;

	guint rows; /* of each block: the events, then the metrics */
	GPtrArray *blocks;
	struct xp_series elapsed_ns;
};

/* Adds a run, whose subjects are those of the earlier ones. */
void xp_stat_table_add(struct xp_stat_table *table, const struct xp_count_set *set);
void xp_stat_table_clear(struct xp_stat_table *table);

/* Whether a row's value is an estimate. */
bool xp_stat_row_is_scaled(const struct xp_stat_row *row);

#endif
