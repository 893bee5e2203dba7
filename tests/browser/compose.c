/*
 * compose DIR [LOST [flat|waits|user]]: writes a session from lines on stdin, so that a test knows
 * every figure.
 *
 *   TENTH EVENT COMMAND PID TID COUNT OUTERMOST;...;LEAF
 *
 * TENTH counts from 2026-01-05 00:00 UTC. The events are cpu-clock, hits and misses, and a sample
 * of the last two stands for 10. A frame is JIT code unless it ends in _[k], and a stack that
 * starts with [truncated] is so; one with a frame [skipped] has a gap, and the frame ? has no name.
 * With "flat" a stack is only its leaf, and with "waits" there is also the event off-cpu.
 * With "user" the events leave out kernel mode.
 *
 *   flush TENTH CPU_MS FOLLOWED_MS LOST [STOLEN_MS]
 *
 * says how much CPU time there was up to then, for how much of it a counter followed every task,
 * how many of the clock's samples were lost, and what a hypervisor took. The samples of that time
 * come before it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/interner.h"
#include "libsession/store.h"
#include "libsession/writer.h"

#define MIDNIGHT (1767571200 * XP_SECOND)
#define TENTH_NS (XP_SECOND / 10)

enum field {
	TENTH,
	EVENT,
	COMMAND,
	PID,
	TID,
	COUNT,
	STACK,
	FIELDS
};

enum {
	JIT,
	KERNEL,
	FUNCTION_BYTES = 16
};

static struct xp_event_info events[] = {
	{ 0, .name = "cpu-clock", .period = XP_SECOND / 1000, .flags = XP_EVENT_NANOSECONDS },
	{ 1, .name = "hits", .period = 10 },
	{ 2, .name = "misses", .period = 10 },
	{ 3, .name = "off-cpu", .period = XP_SECOND / 1000,
	  .flags = XP_EVENT_NANOSECONDS | XP_EVENT_WAITS },
};

struct composer {
	struct xp_writer *writer;
	struct xp_tree_part tree;
	struct xp_interner functions, contexts, nodes;
	GArray *rows;
	struct xp_tally tallies[G_N_ELEMENTS(events)];
	struct xp_progress progress;
	uint32_t event_count;
	bool flat;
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

static uint32_t location_for(struct composer *composer, char *name)
{
	uint32_t id = xp_intern(&composer->functions, g_quark_from_string(name), 0);
	struct xp_location at = { (id + 1ULL) * FUNCTION_BYTES,
				  g_str_has_suffix(name, "_[k]") ? KERNEL : JIT };

	if (id < composer->tree.locations->len)
		return id;
	if (at.image == KERNEL)
		name[strlen(name) - strlen("_[k]")] = '\0';
	g_array_append_val(composer->tree.locations, at);
	if (!strcmp(name, "?"))
		return id;
	xp_writer_add(composer->writer,
		      &(struct xp_entry){ XP_ENTRY_SYMBOL, .symbol = { at.image, at.offset,
								       FUNCTION_BYTES, name } });
	return id;
}

static void set_stack(struct composer *composer, struct xp_row *row, const char *stack)
{
	g_auto(GStrv) frames = g_strsplit(stack, ";", 0);
	bool truncated = !strcmp(*frames, "[truncated]");

	row->end = truncated		      ? XP_WALK_SHORT_COPY :
		   strstr(stack, "[skipped]") ? XP_WALK_SKIPPED :
						XP_WALK_ROOT;
	for (char **frame = frames + truncated; *frame; frame++) {
		struct xp_node node = { row->caller, location_for(composer, *frame) };

		row->leaf = g_array_index(composer->tree.locations, struct xp_location,
					  node.location);
		if (frame[1])
			row->caller = xp_intern(&composer->nodes, node.parent, node.location) + 1;
		if (row->caller > composer->tree.nodes->len)
			g_array_append_val(composer->tree.nodes, node);
	}
}

static void add_line(struct composer *composer, char *line)
{
	g_auto(GStrv) fields = g_strsplit(g_strchomp(line), " ", FIELDS);
	uint64_t numbers[FIELDS], known = composer->contexts.count;
	struct xp_row row = { 0 };

	if (g_strv_length(fields) != FIELDS)
		check(xp_refuse(&err, -EINVAL, "too few fields in '%s'", line));
	for (int i = 0; i < FIELDS; i++)
		numbers[i] = strtoull(fields[i], NULL, 10);
	while (row.event + 1 < composer->event_count &&
	       strcmp(events[row.event].name, fields[EVENT]) != 0)
		row.event++;
	row.slice = (uint32_t)numbers[TENTH];
	row.count = numbers[COUNT];
	row.weight = (int64_t)(row.count * events[row.event].period);
	row.context = xp_intern(&composer->contexts, numbers[TID],
				g_quark_from_string(fields[COMMAND]));
	if (row.context == known)
		xp_writer_add(composer->writer,
			      &(struct xp_entry){ XP_ENTRY_CONTEXT,
						  .context = { known, numbers[PID], numbers[TID],
							       .command = fields[COMMAND],
							       .thread_name = fields[COMMAND] } });
	set_stack(composer, &row, fields[STACK]);
	if (composer->flat) {
		row.caller = 0;
		row.end = XP_WALK_NONE;
	}
	g_array_append_val(composer->rows, row);
	composer->tallies[row.event].weight += (uint64_t)row.weight;
	composer->progress.elapsed_ns = MAX(composer->progress.elapsed_ns,
					    (numbers[TENTH] + 1) * TENTH_NS);
}

static void flush(struct composer *composer)
{
	check(xp_writer_flush(composer->writer, composer->rows, composer->tallies,
			      composer->event_count, &composer->progress, &err));
	g_array_set_size(composer->rows, 0);
}

static void add_flush(struct composer *composer, char *numbers)
{
	composer->progress.elapsed_ns = strtoull(numbers, &numbers, 10) * TENTH_NS;
	composer->progress.cpu_ns = strtoull(numbers, &numbers, 10) * XP_MS;
	composer->tallies->running_ns = strtoull(numbers, &numbers, 10) * XP_MS;
	composer->tallies->lost = strtoull(numbers, &numbers, 10);
	composer->progress.stolen_ns = strtoull(numbers, &numbers, 10) * XP_MS;
	flush(composer);
}

int main(int argc, char **argv)
{
	const char *kind = argc > 3 ? argv[3] : "";
	const bool flat = !strcmp(kind, "flat"), waits = !strcmp(kind, "waits");
	const struct xp_run_info run = { .started_unix_ns = MIDNIGHT,
					 .slice_ns = TENTH_NS,
					 .stack_mode = flat ? XP_STACKS_NONE : XP_STACKS_CFI,
					 .description = "composed </title><b>" };
	const struct xp_image_info images[] = {
		{ JIT, XP_IMAGE_ANONYMOUS, .path = "[generated]" },
		{ KERNEL, XP_IMAGE_MODULE, .path = "[module]", .load = "boot" },
	};
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct composer composer = { .rows = rows,
				     .event_count = G_N_ELEMENTS(events) - !waits,
				     .tallies[0].lost = argc > 2 ? strtoull(argv[2], NULL, 10) : 0,
				     .flat = flat };
	g_autofree char *line = NULL;
	struct xp_store *store;
	size_t size = 0;

	if (argc < 2)
		return check(xp_refuse(&err, -EINVAL,
				       "usage: compose DIR [LOST [flat|waits|user]] <LINES"));
	for (size_t i = 0; i < G_N_ELEMENTS(events) && !strcmp(kind, "user"); i++)
		events[i].flags |= XP_EVENT_NO_KERNEL;
	check(xp_store_open(argv[1], false, &store, &err));
	check(xp_writer_open(check(xp_store_begin_segment(store, &err)), &run, events,
			     composer.event_count, &composer.writer, &err));
	for (size_t i = 0; i < G_N_ELEMENTS(images); i++)
		xp_writer_add(composer.writer,
			      &(struct xp_entry){ XP_ENTRY_IMAGE, .image = images[i] });
	xp_tree_part_init(&composer.tree);
	composer.tree.first_node = 1;
	while (getline(&line, &size, stdin) > 0)
		if (g_str_has_prefix(line, "flush "))
			add_flush(&composer, line + strlen("flush "));
		else
			add_line(&composer, line);
	xp_writer_add_tree(composer.writer, &composer.tree);
	composer.progress.state = XP_SEGMENT_CLOSED;
	flush(&composer);
	xp_writer_close(composer.writer);
	check(xp_store_commit_segment(store, &err));
	xp_store_close(store);
	xp_tree_part_clear(&composer.tree);
	xp_interner_clear(&composer.functions);
	xp_interner_clear(&composer.contexts);
	xp_interner_clear(&composer.nodes);
	return 0;
}
