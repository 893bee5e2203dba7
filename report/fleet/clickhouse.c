#include "report/fleet/clickhouse.h"

#include <stdlib.h>

#include "report/export/gzip.h"

#define DEFAULT_DATABASE "xprof"
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-."

/* Or an error could follow rows under a status of 200. */
#define WHOLE_ANSWER "wait_end_of_query=1"

int xp_clickhouse_check_name(const char *what, const char *name, struct xp_error *err)
{
	if (*name && !name[strspn(name, NAME_CHARACTERS)])
		return 0;
	return xp_refuse(err, -EINVAL,
			 "the name of a %s takes letters, digits, '_', '-' and '.', not '%s'", what,
			 name);
}

/* The server would refuse every request that names a database before that exists. */
static void take_database(struct xp_clickhouse *server)
{
	g_auto(GStrv) parameters = g_strsplit(server->http.query, "&", -1);
	GString *rest = g_string_new(NULL);

	for (char **parameter = parameters; *parameter; parameter++) {
		const char *name = xp_fleet_label_value(*parameter, "database");

		if (name && !server->database)
			server->database = g_strdup(name);
		else if (!name)
			g_string_append_printf(rest, "%s%s", rest->len ? "&" : "", *parameter);
	}
	g_free(server->http.query);
	server->http.query = g_string_free(rest, FALSE);
	server->database = server->database ? server->database : g_strdup(DEFAULT_DATABASE);
}

int xp_clickhouse_open(struct xp_clickhouse *server, const char *url,
		       const struct xp_access *access, struct xp_error *err)
{
	int result = xp_http_open(&server->http, url, access, err);

	if (result)
		return result;
	take_database(server);
	return xp_clickhouse_check_name("database", server->database, err);
}

void xp_clickhouse_close(struct xp_clickhouse *server)
{
	xp_http_close(&server->http);
	g_clear_pointer(&server->database, g_free);
}

const char *xp_clickhouse_table(const struct xp_clickhouse *server, const char *name)
{
	g_autofree char *table = g_strdup_printf("`%s`.%s%s", server->database, name,
						 server->distributed ? "_all" : "");

	return g_intern_string(table);
}

/* ClickHouse gives the status 500 to many faults that only a person can mend. */
static bool needs_a_person(int code)
{
	/* clang-format off */
	static const int codes[] = {
		16, 47, 53, 62, /* columns, types and syntax */
		XP_CH_UNKNOWN_TABLE, XP_CH_UNKNOWN_DATABASE, 115, 139, 170, 701, /* settings, clusters */
		164, 192, 193, 194, 195, 291, 392, 452, 497, 516, /* access */
	};
	/* clang-format on */

	for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
		if (codes[i] == code)
			return true;
	return false;
}

static int post(struct xp_clickhouse *server, struct xp_post request, struct xp_cursor *rows,
		struct xp_error *err)
{
	const GString *answer = server->http.answer;
	int result;

	request.path = "/";
	result = xp_http_post(&server->http, &request, err);
	server->code = result && g_str_has_prefix(answer->str, "Code: ") ?
			       (int)strtol(answer->str + strlen("Code: "), NULL, 10) :
			       0;
	if (rows)
		*rows = xp_cursor_over(answer->str, result ? 0 : answer->len);
	return needs_a_person(server->code) ? -EPERM : result;
}

int xp_clickhouse_run(struct xp_clickhouse *server, struct xp_cursor *rows, struct xp_error *err,
		      const char *format, ...)
{
	g_autoptr(GString) sql = g_string_new(NULL);
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(sql, format, args);
	va_end(args);
	g_string_append(sql, rows ? " FORMAT RowBinary" : "");
	return post(server,
		    (struct xp_post){ .query = WHOLE_ANSWER,
				      .body = sql->str,
				      .size = sql->len,
				      .type = "text/plain" },
		    rows, err);
}

/* When the body is data. */
static char *query_with(const char *sql, const char *more)
{
	g_autofree char *escaped = g_uri_escape_string(sql, NULL, FALSE);

	return g_strconcat(WHOLE_ANSWER, more, "&query=", escaped, NULL);
}

int xp_clickhouse_fetch(struct xp_clickhouse *server, const char *table, const char *columns,
			const struct xp_interner *hashes, struct xp_cursor *rows,
			struct xp_error *err)
{
	g_autofree char *sql = g_strdup_printf(
		"SELECT %s FROM %s WHERE hash IN wanted LIMIT 1 BY hash FORMAT RowBinary", columns,
		xp_clickhouse_table(server, table));
	g_autofree char *query = query_with(sql, "&wanted_types=UInt64&wanted_format=RowBinary");
	g_autoptr(GString) wanted = g_string_sized_new(hashes->count * sizeof(uint64_t));

	*rows = xp_cursor_over("", 0);
	if (!hashes->count)
		return 0;
	for (uint32_t i = 0; i < hashes->count; i++)
		xp_rowbinary_put_u64(wanted, hashes->keys[i].a);
	return post(server,
		    (struct xp_post){ .query = query,
				      .body = wanted->str,
				      .size = wanted->len,
				      .part = "wanted" },
		    rows, err);
}

bool xp_clickhouse_next(struct xp_cursor *rows, const struct xp_interner *hashes, uint32_t *number)
{
	if (rows->failed || !xp_cursor_left(rows))
		return false;
	*number = xp_interner_find(hashes, xp_rowbinary_u64(rows), 0);
	rows->failed |= *number == XP_NONE;
	return !rows->failed;
}

int xp_clickhouse_insert(struct xp_clickhouse *server, const char *table, const char *columns,
			 const GString *rows, struct xp_error *err)
{
	g_autofree char *sql = g_strdup_printf("INSERT INTO %s (%s) FORMAT RowBinary",
					       xp_clickhouse_table(server, table), columns);
	g_autofree char *query =
		query_with(sql, server->distributed ? "&insert_distributed_sync=1" : "");
	g_autoptr(GBytes) packed = NULL;
	struct xp_gzip *gzip;

	if (!rows->len)
		return 0;
	gzip = xp_gzip_new();
	xp_gzip_write(gzip, rows->str, rows->len);
	packed = xp_gzip_finish(gzip);
	return post(server,
		    (struct xp_post){ .query = query,
				      .body = g_bytes_get_data(packed, NULL),
				      .size = g_bytes_get_size(packed),
				      .type = "application/octet-stream",
				      .gzipped = true },
		    NULL, err);
}

int xp_clickhouse_finish(const struct xp_clickhouse *server, const struct xp_cursor *rows,
			 struct xp_error *err)
{
	if (!rows->failed && !xp_cursor_left(rows))
		return 0;
	return xp_refuse(err, -EBADMSG,
			 "%s gave an answer that is not ClickHouse's; is that its HTTP port?",
			 server->http.url);
}

void xp_sql_text(GString *sql, const char *text)
{
	g_string_append(sql, "unhex('");
	for (; *text; text++)
		g_string_append_printf(sql, "%02x", (guchar)*text);
	g_string_append(sql, "')");
}
