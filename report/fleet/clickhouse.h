/* SQL over ClickHouse's HTTP interface. Users' text enters a query only through xp_sql_text(). */
#ifndef XP_REPORT_FLEET_CLICKHOUSE_H
#define XP_REPORT_FLEET_CLICKHOUSE_H

#include "report/fleet/http.h"
#include "report/fleet/rowbinary.h"

/* ClickHouse's own numbers. */
enum {
	XP_CH_UNKNOWN_TABLE = 60,
	XP_CH_UNKNOWN_DATABASE = 81,
};

/* A zeroed struct may be closed. */
struct xp_clickhouse {
	struct xp_http http;
	char *database;
	bool distributed; /* the tables to use are those of the whole cluster */
	int code;	  /* of the last failure, if the server gave one; else 0 */
};

/* The database is the URL's `database`, or "xprof". */
int xp_clickhouse_open(struct xp_clickhouse *server, const char *url,
		       const struct xp_access *access, struct xp_error *err);
void xp_clickhouse_close(struct xp_clickhouse *server);

/* Of a database or a cluster. */
int xp_clickhouse_check_name(const char *what, const char *name, struct xp_error *err);

/* Quoted, with its database. It lives as long as the process. */
const char *xp_clickhouse_table(const struct xp_clickhouse *server, const char *name);

/* Each sets *rows, unless NULL, to RowBinary that holds until the next call; none on failure. */
int xp_clickhouse_run(struct xp_clickhouse *server, struct xp_cursor *rows, struct xp_error *err,
		      const char *format, ...) XP_PRINTF(4);

/* `columns` of the rows of a table whose `hash` is a key of `hashes`, once each. */
int xp_clickhouse_fetch(struct xp_clickhouse *server, const char *table, const char *columns,
			const struct xp_interner *hashes, struct xp_cursor *rows,
			struct xp_error *err);

/* Reads the hash that starts the next such row, and sets its number. False if there is none. */
bool xp_clickhouse_next(struct xp_cursor *rows, const struct xp_interner *hashes, uint32_t *number);

/* Returns once every shard has its rows. */
int xp_clickhouse_insert(struct xp_clickhouse *server, const char *table, const char *columns,
			 const GString *rows, struct xp_error *err);

/* -EBADMSG unless the rows were read to their end. */
int xp_clickhouse_finish(const struct xp_clickhouse *server, const struct xp_cursor *rows,
			 struct xp_error *err);

/* Appends an expression whose value is the text, and which holds none of its characters. */
void xp_sql_text(GString *sql, const char *text);

#endif
