/*
 * Usage: generate DIR CPUS SECONDS SEGMENT_SECONDS HOST [SKEW]
 * Writes the session of a machine with so many busy CPUs at 99 Hz, from 2026-01-05 00:00 UTC. All
 * hosts run the same code, and the number HOST seeds their samples.
 * Later segments have the samples of the first eight in turn, as hard links, or they would take
 * gigabytes. Their rollups are their own, and are written as the daemon writes them.
 * The larger SKEW is (default: 4), the more samples are in the hottest stacks.
 */
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libsession/event_kind.h"
#include "libsession/rollup_writer.h"
#include "libsession/store.h"
#include "libsession/writer.h"

enum {
	HZ = 99,
	IMAGES = 16,
	FUNCTIONS = 8000,
	FUNCTION_BYTES = 256,
	NODES = 100000,
	THREADS = 400,
	COMMANDS = 20,
	DISTINCT_SEGMENTS = 8
};

#define MIDNIGHT (1767571200 * XP_SECOND)

static uint32_t cpus, segment_s, host;
static double stack_skew;

/* Low numbers far more often, as hot code is. */
static uint32_t skewed(GRand *random, uint32_t count)
{
	double even = g_rand_double(random);

	return (uint32_t)(even * even * even * even * count);
}

static struct xp_location location_of(uint32_t function, uint32_t offset)
{
	return (struct xp_location){ 0x1000 + (uint64_t)function * FUNCTION_BYTES + offset,
				     function % IMAGES };
}

static void add_tables(struct xp_writer *writer, uint64_t segment)
{
	char name[32];

	for (uint64_t id = 0; id < IMAGES; id++) {
		snprintf(name, sizeof(name), "[image%d]", (int)id);
		xp_writer_add(writer,
			      &(struct xp_entry){ XP_ENTRY_IMAGE,
						  .image = { id, XP_IMAGE_MODULE, .path = name,
							     .load = "boot" } });
	}
	for (uint32_t id = 0; id < FUNCTIONS; id++) {
		snprintf(name, sizeof(name), "function%u", id);
		xp_writer_add(writer, &(struct xp_entry){
					      XP_ENTRY_SYMBOL,
					      .symbol = { id % IMAGES, location_of(id, 0).offset,
							  FUNCTION_BYTES, .name = name } });
	}
	/* Each segment has processes of its own. */
	for (uint64_t id = 0, pid = segment * THREADS + 1; id < THREADS; id++, pid++) {
		snprintf(name, sizeof(name), "command%d", (int)(id % COMMANDS));
		xp_writer_add(writer,
			      &(struct xp_entry){ XP_ENTRY_CONTEXT,
						  .context = { id, pid, pid, .command = name } });
	}
}

static void add_tree(struct xp_writer *writer, GRand *random)
{
	struct xp_tree_part tree;

	xp_tree_part_init(&tree);
	tree.first_node = 1;
	for (uint32_t i = 0; i < FUNCTIONS; i++)
		g_array_append_vals(tree.locations, (struct xp_location[]){ location_of(i, 8) }, 1);
	/* A parent from the later half gives stacks some 35 frames deep. */
	for (uint32_t i = 0; i < NODES; i++)
		g_array_append_vals(
			tree.nodes,
			&(struct xp_node){ i - (uint32_t)(g_rand_double(random) * i / 2),
					   skewed(random, FUNCTIONS) },
			1);
	xp_writer_add_tree(writer, &tree);
	xp_tree_part_clear(&tree);
}

static void add_rows(GArray *rows, GRand *random, uint32_t second)
{
	for (uint32_t i = 0; i < cpus * HZ; i++) {
		uint32_t caller = NODES -
				  (uint32_t)(pow(g_rand_double(random), stack_skew) * NODES);
		struct xp_row row = { .leaf = location_of(caller % FUNCTIONS,
							  16 * skewed(random, 4)),
				      .slice = second * 10 + i * 10 / (cpus * HZ),
				      .context = caller % COMMANDS +
						 COMMANDS * skewed(random, THREADS / COMMANDS),
				      .cpu = i % cpus,
				      .caller = caller,
				      .end = XP_WALK_ROOT,
				      .count = 1,
				      .weight = XP_SECOND / HZ };

		g_array_append_val(rows, row);
	}
}

static void check(int result, const struct xp_error *err)
{
	if (result >= 0)
		return;
	fprintf(stderr, "generate: %s\n", err->message);
	exit(EXIT_FAILURE);
}

static void write_segment(struct xp_store *store, uint64_t part, int *original_fd)
{
	bool is_copy = part >= DISTINCT_SEGMENTS;
	const struct xp_event_info event = { .name = "cpu-clock",
					     .frequency = HZ,
					     .flags = xp_event_kinds[XP_KIND_CPU_TIME].flags };
	g_autofree char *name = g_strdup_printf("host%u", host);
	const struct xp_run_info run = { .started_unix_ns = MIDNIGHT + part * segment_s * XP_SECOND,
					 .offset_ns = part * segment_s * XP_SECOND,
					 .part = part,
					 .slice_ns = XP_SECOND / 10,
					 .resolution_ns = XP_SECOND / 10,
					 .target = XP_TARGET_SYSTEM,
					 .stack_mode = XP_STACKS_CFI,
					 .host = name,
					 .earlier_samples = part * segment_s * cpus * HZ,
					 .description = "a generated machine" };
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GPtrArray) names = is_copy ? xp_file_list(*original_fd, ".") : NULL;
	uint64_t samples = (uint64_t)segment_s * cpus * HZ;
	struct xp_rollup_writer rollups = { 0 };
	struct xp_writer *writer;
	struct xp_error err;
	XP_AUTO_FD fd = xp_store_begin_segment(store, &err);

	check(fd, &err);
	check(xp_writer_open(dup(fd), &run, &event, 1, &writer, &err), &err);
	add_tables(writer, part);
	if (!is_copy) {
		*original_fd = dup(fd);
		add_tree(writer, random);
	}
	g_rand_set_seed(random, host * DISTINCT_SEGMENTS + (uint32_t)part);
	for (uint32_t second = 0; second < segment_s; second++) {
		const struct xp_progress progress = { (second + 1) * XP_SECOND,
						      .state = second + 1 == segment_s };

		g_array_set_size(rows, 0);
		if (!is_copy)
			add_rows(rows, random, second);
		check(xp_writer_flush(writer, rows, &(struct xp_tally){ 0 }, 1, &progress, &err),
		      &err);
	}
	for (guint i = 0; names && i < names->len; i++)
		if (!g_str_has_suffix(names->pdata[i], XP_ROLLUP_SUFFIX) &&
		    linkat(*original_fd, names->pdata[i], fd, names->pdata[i], 0) &&
		    errno != EEXIST)
			check(xp_fail(&err, -errno, "cannot link"), &err);
	xp_writer_close(writer);
	if (is_copy)
		check(xp_tables_append(
			      fd, &(struct xp_entry){ XP_ENTRY_TALLY, .tally.stored = samples }),
		      &err);
	check(xp_store_commit_segment(store, &err), &err);
	xp_rollup_writer_start(&rollups, xp_store_fd(store), part, run.earlier_samples + samples);
	xp_rollup_writer_finish(&rollups, true);
}

int main(int argc, char **argv)
{
	struct xp_store *store;
	struct xp_error err;
	int originals[DISTINCT_SEGMENTS];

	if (argc != 6 && argc != 7)
		return 2;
	stack_skew = argc == 7 ? strtod(argv[6], NULL) : 4;
	cpus = (uint32_t)strtoul(argv[2], NULL, 10);
	segment_s = MAX((uint32_t)strtoul(argv[4], NULL, 10), 1);
	host = (uint32_t)strtoul(argv[5], NULL, 10);
	check(xp_store_open(argv[1], false, &store, &err), &err);
	for (uint64_t part = 0; part < strtoul(argv[3], NULL, 10) / segment_s; part++)
		write_segment(store, part, &originals[part % DISTINCT_SEGMENTS]);
	xp_store_close(store);
	return 0;
}
