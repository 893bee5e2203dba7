/* The tables in ClickHouse. doc/fleet.md says what they hold, and why. */
#ifndef XP_REPORT_FLEET_SCHEMA_H
#define XP_REPORT_FLEET_SCHEMA_H

#include "libsession/format.h"
#include "report/fleet/clickhouse.h"

enum {
	XP_SCHEMA_VERSION = 1,
	XP_BATCH_SECONDS = 60,
	XP_HOUR_SECONDS = 3600,
	XP_DAY_SECONDS = 86400,
};

enum xp_table_id {
	XP_TABLE_FRAMES,
	XP_TABLE_TASKS,
	XP_TABLE_STACKS,
	XP_TABLE_SAMPLES,
	XP_TABLE_BATCHES,
	XP_TABLE_SCHEMA,
	XP_TABLE_COUNT,
};

enum xp_frame_flag {
	XP_FRAME_SHARED = 1,   /* see struct xp_function */
	XP_FRAME_LANGUAGE = 2, /* times the enum xp_language that its image is the binary of */
};

const char *xp_schema_name(enum xp_table_id table);

/* A comma list, in the order of a row's bytes. It lives as long as the process. */
const char *xp_schema_columns(enum xp_table_id table);

int xp_schema_insert(struct xp_clickhouse *server, enum xp_table_id table, const GString *rows,
		     struct xp_error *err);

/* The figures in a row of `batches` that add up. All but the tally are the same for each event. */
struct xp_batch_figures {
	struct xp_progress progress; /* without its length, state and ending */
	struct xp_tally tally;
	uint64_t missing, unfinished;
	uint64_t removed_ns, removed_samples; /* from the host, just before it, and never sent */
};

void xp_batch_figures_put(GString *row, const struct xp_batch_figures *figures);

/* The sum of each, for a SELECT; and the way to read that. */
void xp_batch_figures_select(GString *sql);
struct xp_batch_figures xp_batch_figures_get(struct xp_cursor *row);

/* For a reader: chooses the tables, and refuses another version. */
int xp_schema_find(struct xp_clickhouse *server, bool must_be_distributed, struct xp_error *err);

/*
 * For a writer: the same, and creates what is missing. `cluster` may be NULL; if some shard of it
 * lacks the tables, this node's own are used. *id tells these tables from any others.
 */
int xp_schema_ensure(struct xp_clickhouse *server, const char *cluster, uint64_t *id,
		     struct xp_error *err);

/* For ids that must differ between processes and machines. */
uint64_t xp_random_id(void);

#endif
