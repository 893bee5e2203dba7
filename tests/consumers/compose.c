/*
 * compose DIR [BINARY]: writes a session with the stacks on stdin, so that tests know every figure.
 * The fields of a line, between tabs, are EVENT SAMPLES WEIGHT COMMAND and the frames from the
 * outermost. EVENT is "clock", "a" or "b". A frame is an address of the binary, such as 0x1040, or
 * else a kernel function, with C's escapes. A first frame "..." stands for callers that were not
 * reached. A line without a command counts lost samples.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbinary/binary.h"
#include "libsession/store.h"
#include "libsession/writer.h"

enum {
	KERNEL,
	BINARY,
	FUNCTION_BYTES = 16,
};

static const struct xp_event_info events[] = {
	{ .id = 0, .name = "clock", .frequency = 1000, .flags = XP_EVENT_NANOSECONDS },
	{ .id = 1, .name = "a", .period = 1 },
	{ .id = 2, .name = "b", .period = 1 },
};

struct composition {
	struct xp_writer *writer;
	struct xp_binary *binary;
	GHashTable *functions, *commands; /* name to number + 1 */
	struct xp_tree_part tree;
	GArray *rows;
	struct xp_tally tallies[G_N_ELEMENTS(events)];
};

static struct xp_error err;

static int check(int result)
{
	if (result < 0) {
		fprintf(stderr, "compose: %s\n", err.message);
		exit(1);
	}
	return result;
}

static uint32_t number_of(GHashTable *names, const char *name, bool *is_new)
{
	*is_new = !g_hash_table_contains(names, name);
	if (*is_new)
		g_hash_table_insert(names, g_strdup(name),
				    GUINT_TO_POINTER(g_hash_table_size(names) + 1));
	return GPOINTER_TO_UINT(g_hash_table_lookup(names, name)) - 1;
}

static struct xp_location locate(struct composition *all, const char *frame)
{
	struct xp_location location = { .image = BINARY };
	g_autofree char *name = g_strcompress(frame);
	bool is_new;

	if (g_str_has_prefix(frame, "0x")) {
		if (!all->binary ||
		    !xp_binary_file_off(all->binary, strtoull(frame, NULL, 16), &location.offset))
			check(xp_refuse(&err, -EINVAL, "no binary has the address %s", frame));
		return location;
	}
	location.image = KERNEL;
	location.offset = (number_of(all->functions, name, &is_new) + 1ULL) * FUNCTION_BYTES;
	if (is_new)
		xp_writer_add(all->writer,
			      &(struct xp_entry){ .tag = XP_ENTRY_SYMBOL,
						  .symbol = { KERNEL, location.offset,
							      FUNCTION_BYTES, name } });
	return location;
}

/* Each command is a process: 100, 101 and so on. */
static uint32_t context_of(struct composition *all, const char *field)
{
	g_autofree char *command = g_strcompress(field);
	bool is_new;
	uint32_t id = number_of(all->commands, command, &is_new);
	const struct xp_context_info context = { .id = id,
						 .pid = 100 + id,
						 .tid = 100 + id,
						 .command = command,
						 .thread_name = command };

	if (is_new)
		xp_writer_add(all->writer,
			      &(struct xp_entry){ .tag = XP_ENTRY_CONTEXT, .context = context });
	return id;
}

static void add_line(struct composition *all, const char *line)
{
	g_auto(GStrv) fields = g_strsplit(line, "\t", -1);
	guint count = g_strv_length(fields);
	struct xp_row row = { .end = XP_WALK_ROOT };
	char **frame = fields + 4;

	while (count && row.event < G_N_ELEMENTS(events) &&
	       strcmp(*fields, events[row.event].name) != 0)
		row.event++;
	if (count < 3 || count == 4 || row.event == G_N_ELEMENTS(events))
		check(xp_refuse(&err, -EINVAL, "cannot read '%s'", line));
	row.count = strtoull(fields[1], NULL, 10);
	row.weight = strtoll(fields[2], NULL, 10);
	all->tallies[row.event].counted += (uint64_t)row.weight;
	if (count == 3) {
		all->tallies[row.event].lost += row.count;
		return;
	}
	all->tallies[row.event].weight += (uint64_t)row.weight;
	row.context = context_of(all, fields[3]);
	row.cpu = row.context;
	if (frame[1] && !strcmp(*frame, "...")) {
		row.end = XP_WALK_SHORT_COPY;
		frame++;
	}
	for (; frame[1]; frame++) {
		struct xp_location location = locate(all, *frame);
		struct xp_node node = { row.caller, all->tree.locations->len };

		g_array_append_val(all->tree.locations, location);
		row.caller = g_array_append_val(all->tree.nodes, node)->len;
	}
	row.leaf = locate(all, *frame);
	g_array_append_val(all->rows, row);
}

static void add_binary(struct composition *all, const char *name)
{
	g_autofree char *path = realpath(name, NULL), *identity = NULL;
	struct xp_image_info image = { .id = BINARY, .path = path };

	all->binary = xp_binary_new(open(name, O_RDONLY), ELF_C_READ);
	if (!all->binary) {
		fprintf(stderr, "compose: %s is no binary\n", name);
		exit(1);
	}
	image.identity = identity = xp_binary_identity(all->binary);
	image.build_id = all->binary->build_id;
	xp_writer_add(all->writer, &(struct xp_entry){ .tag = XP_ENTRY_IMAGE, .image = image });
}

int main(int argc, char **argv)
{
	const struct xp_run_info run = { .started_unix_ns = xp_clock_ns(CLOCK_REALTIME),
					 .slice_ns = XP_SECOND,
					 .stack_mode = XP_STACKS_CFI,
					 .description = "composed stacks" };
	const struct xp_image_info kernel = { .kind = XP_IMAGE_KERNEL, .path = "[kernel]" };
	struct composition all = {
		.functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.commands = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row)),
	};
	g_autofree char *line = NULL;
	struct xp_store *store;
	size_t size = 0;

	if (argc < 2)
		return check(xp_refuse(&err, -EINVAL, "usage: compose DIR [BINARY] <STACKS"));
	check(xp_store_open(argv[1], false, &store, &err));
	check(xp_writer_open(check(xp_store_begin_segment(store, &err)), &run, events,
			     G_N_ELEMENTS(events), &all.writer, &err));
	xp_writer_add(all.writer, &(struct xp_entry){ .tag = XP_ENTRY_IMAGE, .image = kernel });
	if (argc > 2)
		add_binary(&all, argv[2]);
	xp_tree_part_init(&all.tree);
	all.tree.first_node = 1;
	while (getline(&line, &size, stdin) > 0)
		add_line(&all, g_strdelimit(line, "\n", '\0'));
	xp_writer_add_tree(all.writer, &all.tree);
	check(xp_writer_flush(
		all.writer, all.rows, all.tallies, G_N_ELEMENTS(events),
		&(struct xp_progress){ .elapsed_ns = XP_SECOND, .state = XP_SEGMENT_CLOSED },
		&err));
	xp_writer_close(all.writer);
	check(xp_store_commit_segment(store, &err));
	xp_store_close(store);
	xp_tree_part_clear(&all.tree);
	xp_binary_free(all.binary);
	g_hash_table_unref(all.functions);
	g_hash_table_unref(all.commands);
	g_array_unref(all.rows);
	return 0;
}
