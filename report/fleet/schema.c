#include "report/fleet/schema.h"

#include <sys/random.h>

/* clang-format off */
#define EACH_FIGURE(figure) \
	figure(cpu_ns, progress.cpu_ns) \
	figure(idle_ns, progress.idle_ns) \
	figure(escaped_ns, progress.escaped_ns) \
	figure(lost_records, progress.lost_records) \
	figure(cpus_added, progress.cpus_added) \
	figure(stored, tally.stored) \
	figure(lost, tally.lost) \
	figure(dropped, tally.dropped) \
	figure(throttles, tally.throttles) \
	figure(received, tally.weight) \
	figure(counted, tally.counted) \
	figure(running_ns, tally.running_ns) \
	figure(enabled_ns, tally.enabled_ns) \
	figure(unreadable, tally.unreadable) \
	figure(gaps, tally.gaps) \
	figure(missing, missing) \
	figure(unfinished, unfinished) \
	figure(removed_ns, removed_ns) \
	figure(removed_samples, removed_samples)
/* clang-format on */

#define AS_COLUMN(name, member) ", " #name " UInt64"
#define AS_SUM(name, member) ", sum(" #name ")"
#define AS_OFFSET(name, member) offsetof(struct xp_batch_figures, member),

/* Rows are sought by random hashes, so small granules spare most of the reading. */
#define BY_HASH "ReplacingMergeTree ORDER BY hash SETTINGS index_granularity = 256"

/* clang-format off */
static const struct table {
	const char *name, *columns, *engine, *shard_key;
} tables[XP_TABLE_COUNT] = {
	[XP_TABLE_FRAMES] = { "frames",
		"hash UInt64, kind UInt8, image String, build_id String, identity String, symbol String, "
		"scope String, aliases String, unresolved String, start UInt64, flags UInt8, file String, "
		"line UInt32, no_line String",
		BY_HASH, "hash" },
	[XP_TABLE_TASKS] = { "tasks",
		"hash UInt64, event String, command String, idle UInt8, walk_end UInt8",
		BY_HASH, "hash" },
	[XP_TABLE_STACKS] = { "stacks", "hash UInt64, frames Array(UInt64)", BY_HASH, "hash" },
	[XP_TABLE_SAMPLES] = { "samples",
		"day Date, hour DateTime, time DateTime, batch UInt64, host String, cgroup String, "
		"task UInt64, leaf UInt64, stack UInt64, samples UInt32, weight Int64, variance Float32",
		/* With a stack's rows together, they add up five times as fast, in half the bytes. */
		"MergeTree PARTITION BY day ORDER BY (hour, leaf, stack, task, host, time)", "batch" },
	[XP_TABLE_BATCHES] = { "batches",
		"day Date, minute DateTime, source UInt64, batch UInt64, samples UInt64, pushed_ns UInt64, "
		"host String, labels Array(String), since_ns UInt64, until_ns UInt64, resolution UInt8, "
		"target UInt8, per_task UInt8, stack_copy UInt32, metric_names Array(String), "
		"metric_expressions Array(String), place UInt8, event String, type UInt64, config UInt64, "
		"flags UInt64, frequency UInt64, period UInt64" EACH_FIGURE(AS_COLUMN),
		"MergeTree PARTITION BY day ORDER BY (minute, source)", "batch" },
	[XP_TABLE_SCHEMA] = { "schema_version", "version UInt32, id UInt64, created DateTime",
		"MergeTree ORDER BY version", "id" },
};
/* clang-format on */

static const size_t figure_offsets[] = { EACH_FIGURE(AS_OFFSET) };

const char *xp_schema_name(enum xp_table_id table)
{
	return tables[table].name;
}

const char *xp_schema_columns(enum xp_table_id table)
{
	g_autoptr(GRegex) type = g_regex_new(" [A-Z][^,]*", 0, 0, NULL);
	g_autofree char *names = g_regex_replace_literal(type, tables[table].columns, -1, 0, "", 0,
							 NULL);

	return g_intern_string(names);
}

int xp_schema_insert(struct xp_clickhouse *server, enum xp_table_id table, const GString *rows,
		     struct xp_error *err)
{
	return xp_clickhouse_insert(server, tables[table].name, xp_schema_columns(table), rows,
				    err);
}

void xp_batch_figures_put(GString *row, const struct xp_batch_figures *figures)
{
	for (size_t i = 0; i < G_N_ELEMENTS(figure_offsets); i++)
		xp_rowbinary_put_u64(row, G_STRUCT_MEMBER(uint64_t, figures, figure_offsets[i]));
}

void xp_batch_figures_select(GString *sql)
{
	g_string_append(sql, EACH_FIGURE(AS_SUM));
}

struct xp_batch_figures xp_batch_figures_get(struct xp_cursor *row)
{
	struct xp_batch_figures figures = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(figure_offsets); i++)
		G_STRUCT_MEMBER(uint64_t, &figures, figure_offsets[i]) = xp_rowbinary_u64(row);
	return figures;
}

uint64_t xp_random_id(void)
{
	uint64_t id;

	if (getrandom(&id, sizeof(id), 0) != sizeof(id))
		g_error("the kernel gives no random bytes");
	return id;
}

/* The schema's own table is made last, so the others exist if that does. */
struct presence {
	bool local, distributed;
	bool of_cluster; /* the one that was asked about */
	bool complete;	 /* none has been dropped since, of those that a writer needs */
};

static int survey(struct xp_clickhouse *server, const char *cluster, struct presence *presence,
		  struct xp_error *err)
{
	const char *name = tables[XP_TABLE_SCHEMA].name;
	g_autoptr(GString) needed = g_string_new(NULL);
	struct xp_cursor rows;
	int result;

	for (int i = 0; i < XP_TABLE_COUNT; i++) {
		g_string_append_printf(needed, "%s'%s'", i ? ", " : "", tables[i].name);
		if (cluster)
			g_string_append_printf(needed, ", '%s_all'", tables[i].name);
	}
	result = xp_clickhouse_run(
		server, &rows, err,
		"SELECT countIf(name = '%s'), countIf(name = '%s_all'), countIf(name = '%s_all' AND "
		"startsWith(replaceAll(engine_full, '\\'', ''), 'Distributed(%s,')), "
		"countIf(name IN (%s)) FROM system.tables WHERE database = '%s'",
		name, name, name, cluster ? cluster : "", needed->str, server->database);
	if (result)
		return result;
	/* Some versions give no row for an aggregate of nothing. */
	*presence = (struct presence){ 0 };
	if (!xp_cursor_left(&rows))
		return 0;
	presence->local = xp_rowbinary_u64(&rows);
	presence->distributed = xp_rowbinary_u64(&rows);
	presence->of_cluster = xp_rowbinary_u64(&rows);
	presence->complete = xp_rowbinary_u64(&rows) ==
			     (cluster ? 2 * XP_TABLE_COUNT : XP_TABLE_COUNT);
	return xp_clickhouse_finish(server, &rows, err);
}

/* *id is 0 if the table has no row yet. */
static int read_version(struct xp_clickhouse *server, uint64_t *id, struct xp_error *err)
{
	struct xp_cursor rows;
	uint32_t version;
	int result = xp_clickhouse_run(
		server, &rows, err,
		"SELECT version, id FROM %s ORDER BY version DESC, created, id LIMIT 1",
		xp_clickhouse_table(server, tables[XP_TABLE_SCHEMA].name));

	*id = 0;
	if (result || !xp_cursor_left(&rows))
		return result;
	version = xp_cursor_le32(&rows);
	*id = xp_rowbinary_u64(&rows);
	result = xp_clickhouse_finish(server, &rows, err);
	if (!result && version != XP_SCHEMA_VERSION)
		return xp_refuse(
			err, -EPROTONOSUPPORT,
			"the database %s at %s has schema version %u, and this xprof knows version %d; use a newer xprof",
			server->database, server->http.url, version, XP_SCHEMA_VERSION);
	return result;
}

static bool is_lacking_somewhere(const struct xp_clickhouse *server)
{
	/* Otherwise it has the code of a shard that is down. */
	return server->distributed &&
	       (server->code == XP_CH_UNKNOWN_TABLE || server->code == XP_CH_UNKNOWN_DATABASE ||
		(server->code && strstr(server->http.answer->str, "There is no table")));
}

int xp_schema_find(struct xp_clickhouse *server, bool must_be_distributed, struct xp_error *err)
{
	struct presence presence;
	struct xp_error why;
	uint64_t id;
	int result = survey(server, NULL, &presence, err);

	if (result)
		return result;
	if (must_be_distributed ? !presence.distributed : !presence.local)
		return xp_refuse(
			err, -ENOENT,
			"%s has no %stables of xprof's in the database %s; 'xprof push%s' makes them",
			server->http.url, must_be_distributed ? "Distributed " : "",
			server->database, must_be_distributed ? " --cluster NAME" : "");
	server->distributed = presence.distributed;
	result = read_version(server, &id, &why);
	if (!result)
		return 0;
	return xp_refuse(
		err, result, "%s%s",
		is_lacking_somewhere(server) ?
			"a shard lacks the tables; run 'xprof push --init --cluster NAME' with the URL of each node. " :
			"",
		why.message);
}

/* `where` is "" or an ON CLUSTER clause. */
static int create(struct xp_clickhouse *server, const char *cluster, const char *where,
		  struct xp_error *err)
{
	const char *database = server->database;
	int result = xp_clickhouse_run(server, NULL, err, "CREATE DATABASE IF NOT EXISTS `%s`%s",
				       database, where);

	/* A user may have rights within a database, and none to make one. */
	if (result == -EPERM && !*where &&
	    !xp_clickhouse_run(server, NULL, NULL, "SHOW TABLES FROM `%s`", database))
		result = 0;
	for (int i = 0; i < XP_TABLE_COUNT && !result; i++) {
		const struct table *table = &tables[i];

		result = xp_clickhouse_run(
			server, NULL, err, "CREATE TABLE IF NOT EXISTS `%s`.%s%s (%s) ENGINE = %s",
			database, table->name, where, table->columns, table->engine);
		if (!result && cluster)
			result = xp_clickhouse_run(
				server, NULL, err,
				"CREATE TABLE IF NOT EXISTS `%s`.%s_all%s (%s) ENGINE = Distributed('%s', '%s', '%s', %s)",
				database, table->name, where, table->columns, cluster, database,
				table->name, table->shard_key);
	}
	return result;
}

static int create_in_cluster(struct xp_clickhouse *server, const char *cluster,
			     struct xp_error *err)
{
	g_autofree char *where = g_strdup_printf(" ON CLUSTER `%s`", cluster);
	struct xp_cursor rows;
	int result = xp_clickhouse_run(server, &rows, err,
				       "SELECT 1 FROM system.clusters WHERE cluster = '%s' LIMIT 1",
				       cluster);

	if (!result && !xp_cursor_left(&rows))
		return xp_refuse(err, -ENOENT,
				 "%s knows no cluster '%s'; its remote_servers setting lists them",
				 server->http.url, cluster);
	if (result)
		return result;
	result = create(server, cluster, where, err);
	/* That needs Keeper or ZooKeeper, whose lack each version reports in its own way. */
	return server->code ? create(server, cluster, "", err) : result;
}

static int settle_version(struct xp_clickhouse *server, uint64_t *id, struct xp_error *err)
{
	g_autoptr(GString) row = g_string_new(NULL);
	int result = read_version(server, id, err);

	if (result || *id)
		return result;
	xp_put_le32(row, XP_SCHEMA_VERSION);
	xp_rowbinary_put_u64(row, xp_random_id() | 1);
	xp_put_le32(row, (uint32_t)(g_get_real_time() / G_USEC_PER_SEC));
	result = xp_schema_insert(server, XP_TABLE_SCHEMA, row, err);
	if (!result)
		result = read_version(server, id, err);
	/* Or whatever says "200 OK" would be taken for a store. */
	return result || *id ?
		       result :
		       xp_refuse(err, -EBADMSG,
				 "%s does not keep what it is sent; is it ClickHouse's HTTP port?",
				 server->http.url);
}

int xp_schema_ensure(struct xp_clickhouse *server, const char *cluster, uint64_t *id,
		     struct xp_error *err)
{
	struct presence presence;
	int result = survey(server, cluster, &presence, err);

	if (!result && cluster && presence.distributed && !presence.of_cluster)
		return xp_refuse(
			err, -EEXIST,
			"the Distributed tables in the database %s at %s are of another cluster than '%s'",
			server->database, server->http.url, cluster);
	/* Another version may have other tables. */
	if (!result && !presence.complete && presence.local)
		result = read_version(server, id, err);
	if (!result && !presence.complete)
		result = cluster ? create_in_cluster(server, cluster, err) :
				   create(server, NULL, "", err);
	if (result)
		return result;
	server->distributed = cluster;
	result = settle_version(server, id, err);
	if (!result || !is_lacking_somewhere(server))
		return result;
	server->distributed = false;
	return settle_version(server, id, err);
}
