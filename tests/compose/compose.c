/*
 * compose DIR [append] <TEXT: writes the session that the text describes, so that a test knows
 * every figure. README.md beside this file gives the language.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/clock.h"
#include "libbase/interner.h"
#include "libbinary/binary.h"
#include "libsession/store.h"
#include "libsession/writer.h"
#include "tests/compose/words.h"

#define MIDNIGHT (1767571200 * XP_SECOND) /* 2026-01-05 00:00 UTC */

enum {
	FUNCTION_BYTES = 16 /* of a made-up one */
};

/* What a line of samples may say, and what `with` says for the lines after it. */
struct sample {
	struct xp_context_info context;
	uint64_t at_ns, cpu, weight, branch;
	const char *event, *image, *symbols;
};

struct segment {
	struct xp_writer *writer; /* NULL until its events are known */
	struct xp_tree_part tree;
	struct xp_interner images, frames, nodes, contexts;
	GPtrArray *binaries; /* by image; NULL for a made-up one */
	GArray *rows;
	struct xp_tally tallies[XP_MAX_EVENTS];
	struct xp_progress progress;
	uint64_t stored;
};

static struct xp_error err;
static struct xp_store *store;
static struct xp_run_info run = { .started_unix_ns = MIDNIGHT,
				  .slice_ns = XP_MS,
				  .resolution_ns = XP_MS,
				  .stack_mode = XP_STACKS_CFI,
				  .description = "composed",
				  .host = "composer" };
static uint64_t exit_status;
static struct xp_event_info events[XP_MAX_EVENTS];
static uint32_t event_count;
static struct sample usual = { .context = { .pid = 7, .command = "app" }, .image = "[generated]" };
static struct segment segment;

static const struct key run_keys[] = {
	NUMBER("start", xp_run_info, started_unix_ns),
	NUMBER("slice", xp_run_info, slice_ns),
	NUMBER("resolution", xp_run_info, resolution_ns),
	CHOICE("target", xp_run_info, target, "command", "pids", "system", "cgroup"),
	CHOICE("stacks", xp_run_info, stack_mode, "none", "cfi", "chain"),
	NUMBER("repeat", xp_run_info, repeat),
	NUMBER("repeats", xp_run_info, repeats),
	TEXT("of", xp_run_info, description),
	TEXT("host", xp_run_info, host),
	{ 0 },
};

static const struct key event_keys[] = {
	NUMBER("period", xp_event_info, period),
	NUMBER("frequency", xp_event_info, frequency),
	/* In the order of XP_EVENT_NO_USER and XP_EVENT_NO_KERNEL. */
	CHOICE("modes", xp_event_info, flags, "both", "kernel", "user"),
	{ 0 },
};

static const struct key sample_keys[] = {
	NUMBER("at", sample, at_ns),
	NUMBER("cpu", sample, cpu),
	NUMBER("weight", sample, weight),
	CHOICE("branch", sample, branch, "none", "taken", "mispredicted", "predicted"),
	TEXT("event", sample, event),
	TEXT("in", sample, image),
	TEXT("symbols", sample, symbols),
	NUMBER("pid", sample, context.pid),
	NUMBER("tid", sample, context.tid),
	NUMBER("idle", sample, context.flags),
	TEXT("command", sample, context.command),
	TEXT("thread", sample, context.thread_name),
	TEXT("cgroup", sample, context.cgroup),
	TEXT("program", sample, context.program),
	TEXT("missing", sample, context.missing),
	{ 0 },
};

static const struct key image_keys[] = {
	TEXT("runtime", xp_image_info, runtime),
	{ 0 },
};

struct flush {
	struct xp_progress progress;
	uint64_t followed_ns;
};

static const struct key flush_keys[] = {
	NUMBER("at", flush, progress.elapsed_ns),
	NUMBER("cpu", flush, progress.cpu_ns),
	NUMBER("stolen", flush, progress.stolen_ns),
	NUMBER("followed", flush, followed_ns),
	{ 0 },
};

static int check(int result)
{
	if (result < 0)
		refuse("%s", err.message);
	return result;
}

/* A number for the text, by which it can be part of a key. GLib's quarks would leak as they grow.
 */
static uint64_t number_of(const char *text)
{
	static GHashTable *numbers;

	numbers = numbers ? numbers : g_hash_table_new(g_str_hash, g_str_equal);
	if (text && !g_hash_table_contains(numbers, text))
		g_hash_table_insert(numbers, g_strdup(text),
				    GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
	return text ? GPOINTER_TO_UINT(g_hash_table_lookup(numbers, text)) : 0;
}

static void add_event(char *line)
{
	struct xp_event_info event = { .id = event_count, .name = take_word(&line) };

	if (segment.writer || event_count == XP_MAX_EVENTS)
		refuse("too late for an event");
	take_all_keys(line, event_keys, &event);
	if (strstr(event.name, "clock"))
		event.flags |= XP_EVENT_NANOSECONDS;
	if (g_str_equal(event.name, "off-cpu"))
		event.flags |= XP_EVENT_NANOSECONDS | XP_EVENT_WAITS;
	if (!event.period && !event.frequency)
		event.period = event.flags & XP_EVENT_NANOSECONDS ? XP_MS : 1;
	events[event_count++] = event;
}

static uint32_t find_event(const char *name)
{
	for (uint32_t id = 0; id < event_count; id++)
		if (!name || g_str_equal(events[id].name, name))
			return id;
	refuse("no event is called %s", name);
}

static uint64_t period_of(uint32_t event)
{
	return events[event].period ? events[event].period : XP_SECOND / events[event].frequency;
}

static void free_binary(void *data)
{
	struct xp_binary *binary = data;

	if (binary)
		close(binary->fd);
	xp_binary_free(binary);
}

static struct xp_writer *writer(void)
{
	if (segment.writer)
		return segment.writer;
	if (!event_count)
		add_event((char[]){ "cpu-clock" });
	check(xp_writer_open(check(xp_store_begin_segment(store, &err)), &run, events, event_count,
			     &segment.writer, &err));
	xp_tree_part_init(&segment.tree);
	segment.tree.first_node = 1;
	segment.binaries = g_ptr_array_new_with_free_func(free_binary);
	segment.rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	return segment.writer;
}

static struct xp_binary *open_binary(const char *path)
{
	struct xp_binary *binary = xp_binary_new(open(path, O_RDONLY | O_CLOEXEC), ELF_C_READ);

	if (!binary)
		refuse("%s is no binary", path);
	return binary;
}

static bool is_runtime(const char *image)
{
	return g_regex_match_simple("^\\[(python|java|javascript)]", image, G_REGEX_RAW, 0);
}

/* `keys` is the rest of an `image` statement. */
static uint32_t image_for(const char *name, char *keys)
{
	struct xp_image_info image = { xp_intern(&segment.images, number_of(name), 0),
				       .path = name };
	g_autofree char *path = NULL, *identity = NULL;
	struct xp_binary *binary = NULL;
	struct stat file;

	writer();
	if (image.id < segment.binaries->len)
		return (uint32_t)image.id;
	take_all_keys(keys, image_keys, &image);
	if (is_runtime(name)) {
		image.kind = XP_IMAGE_RUNTIME;
		image.problem = strchr(name, ']') + 1;
		image.path = path = g_strndup(name, (size_t)(image.problem - name));
		image.load = identity = g_strdup_printf("%" G_GUINT64_FORMAT,
							run.started_unix_ns - run.offset_ns);
	} else if (g_str_equal(name, "[generated]")) {
		image.kind = XP_IMAGE_ANONYMOUS;
	} else if (g_str_has_prefix(name, "[waiting ")) {
		image.kind = XP_IMAGE_UNMAPPED;
	} else if (*name == '[') {
		image.kind = g_str_equal(name, "[kernel]") ? XP_IMAGE_KERNEL : XP_IMAGE_MODULE;
	} else {
		binary = open_binary(name);
		check(fstat(binary->fd, &file));
		image.path = path = realpath(name, NULL);
		image.identity = identity = xp_binary_identity(binary);
		image.build_id = binary->build_id;
		image.size = (uint64_t)file.st_size;
		image.modified_unix_ns = (uint64_t)file.st_mtim.tv_sec * XP_SECOND +
					 (uint64_t)file.st_mtim.tv_nsec;
	}
	g_ptr_array_add(segment.binaries, binary);
	xp_writer_add(writer(), &(struct xp_entry){ XP_ENTRY_IMAGE, .image = image });
	return (uint32_t)image.id;
}

static uint64_t find_symbol(const char *path, const char *name)
{
	struct xp_binary *binary = open_binary(path);
	GElf_Shdr header = { 0 };
	Elf_Data *table = elf_getdata(xp_binary_section_of_type(binary, SHT_SYMTAB, &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		if (symbol.st_shndx == SHN_UNDEF ||
		    g_strcmp0(elf_strptr(binary->elf, header.sh_link, symbol.st_name), name))
			continue;
		free_binary(binary);
		return symbol.st_value;
	}
	refuse("%s has no symbol %s", path, name);
}

/* Of 0xADDRESS, SYMBOL or SYMBOL+BYTES. */
static uint64_t file_offset(const struct xp_binary *binary, const char *symbols, const char *frame)
{
	g_autofree char *name = g_strndup(frame, strcspn(frame, "+"));
	uint64_t offset, elf_vaddr = g_str_has_prefix(name, "0x") ? strtoull(name, NULL, 16) :
								    find_symbol(symbols, name);

	if (!xp_binary_file_off(binary, elf_vaddr + strtoull(frame + strlen(name), NULL, 0),
				&offset))
		refuse("%s is not in the binary", frame);
	return offset;
}

/* Of NAME[|FILE[|FIRST_LINE[|LINE]]]. */
static uint64_t runtime_offset(uint32_t image, const char *frame)
{
	g_auto(GStrv) parts = g_strsplit(frame, "|", 4);
	guint count = g_strv_length(parts);
	struct xp_symbol_info symbol = { image, .size = XP_FUNCTION_LINES, .name = parts[0],
					 .file = count > 1 ? parts[1] : "",
					 .line = count > 2 ? parse_number(parts[2]) : 0 };
	g_autofree char *key = g_strdup_printf("%s|%s|%d", symbol.name, symbol.file,
					       (int)symbol.line);

	symbol.start = number_of(key) * XP_FUNCTION_LINES;
	xp_writer_add(writer(), &(struct xp_entry){ XP_ENTRY_SYMBOL, .symbol = symbol });
	return symbol.start + (count > 3 ? parse_number(parts[3]) : symbol.line);
}

static uint32_t location_for(const struct sample *sample, char *frame)
{
	const char *name = unescape(strsep(&frame, "@"));
	const char *image = frame ? unescape(frame) : sample->image;
	struct xp_location at = { .image = image_for(image, "") };
	const struct xp_binary *binary = segment.binaries->pdata[at.image];
	uint32_t id = xp_intern(&segment.frames, number_of(name), at.image);

	if (id < segment.tree.locations->len)
		return id;
	/* The same name has the same address in every segment. */
	at.offset = binary ? file_offset(binary, sample->symbols ? sample->symbols : image, name) :
			     number_of(name) * FUNCTION_BYTES;
	if (is_runtime(image))
		at.offset = g_str_equal(name, "?") ? 0 : runtime_offset(at.image, name);
	g_array_append_val(segment.tree.locations, at);
	if (!binary && !is_runtime(image) && !g_str_equal(name, "?"))
		xp_writer_add(writer(),
			      &(struct xp_entry){ XP_ENTRY_SYMBOL,
						  .symbol = { at.image, at.offset, FUNCTION_BYTES,
							      .name = name } });
	return id;
}

static void set_stack(struct xp_row *row, const struct sample *sample, char *stack)
{
	row->end = strstr(stack, "[skipped]") ? XP_WALK_SKIPPED : XP_WALK_ROOT;
	if (g_str_has_prefix(stack, "[truncated];")) {
		row->end = XP_WALK_SHORT_COPY;
		strsep(&stack, ";");
	}
	if (run.stack_mode == XP_STACKS_NONE && !sample->branch)
		row->end = XP_WALK_NONE;
	while (stack) {
		struct xp_node node = { row->caller, location_for(sample, strsep(&stack, ";")) };

		row->leaf = g_array_index(segment.tree.locations, struct xp_location,
					  node.location);
		if (stack && row->end != XP_WALK_NONE)
			row->caller = xp_intern(&segment.nodes, node.parent, node.location) + 1;
		if (row->caller > segment.tree.nodes->len)
			g_array_append_val(segment.tree.nodes, node);
	}
}

static uint32_t context_for(struct xp_context_info context)
{
	uint32_t known = segment.contexts.count;

	context.tid = context.tid ? context.tid : context.pid;
	context.thread_name = context.thread_name ? context.thread_name : context.command;
	context.id = xp_intern(&segment.contexts, context.pid << 32 | context.tid,
			       number_of(context.missing) << 42 | number_of(context.command) << 21 |
				       number_of(context.thread_name));
	if (context.id == known)
		xp_writer_add(writer(), &(struct xp_entry){ XP_ENTRY_CONTEXT, .context = context });
	return (uint32_t)context.id;
}

/* As the collector does, it gives the middle one of the slices that it does not tell apart. */
static uint32_t slice_of(uint64_t at_ns)
{
	uint64_t together = MAX(xp_run_resolution(&run) / run.slice_ns, 1);

	return (uint32_t)(at_ns / run.slice_ns / together * together + together / 2);
}

static void add_samples(uint64_t count, char *line)
{
	struct xp_row row = { .count = count };
	struct sample sample = usual;

	writer();
	take_keys(&line, sample_keys, &sample);
	if (!*line)
		refuse("the samples have no stack");
	row.slice = slice_of(sample.at_ns);
	row.cpu = (uint32_t)sample.cpu;
	row.event = find_event(sample.event);
	row.weight = (int64_t)(sample.weight ? sample.weight : count * period_of(row.event));
	if (events[row.event].flags & XP_EVENT_WAITS && run.resolution_ns && count)
		row.length = row.slice - slice_of(sample.at_ns -
						  MIN(sample.at_ns, (uint64_t)row.weight / count));
	row.context = context_for(sample.context);
	set_stack(&row, &sample, line);
	if (sample.branch) {
		row.branch = XP_BRANCH_TAKEN | (uint32_t)(sample.branch - 1) << 1;
		row.end = XP_WALK_NONE;
		row.weight = (int64_t)count;
	}
	g_array_append_val(segment.rows, row);
	if (sample.branch)
		return;
	segment.stored += count;
	segment.tallies[row.event].weight += (uint64_t)row.weight;
	segment.tallies[row.event].counted += (uint64_t)row.weight;
	segment.progress.elapsed_ns = MAX(segment.progress.elapsed_ns,
					  (sample.at_ns / XP_SECOND + 1) * XP_SECOND);
}

static void add_lost(char *line)
{
	uint64_t count = parse_number(take_word(&line));
	uint32_t event;

	writer();
	event = find_event(*line ? take_word(&line) : NULL);
	segment.tallies[event].lost += count;
	segment.tallies[event].counted += count * period_of(event);
}

static void write_rows(void)
{
	check(xp_writer_flush(segment.writer, segment.rows, segment.tallies, event_count,
			      &segment.progress, &err));
	g_array_set_size(segment.rows, 0);
}

static void add_flush(char *line)
{
	struct flush flush = { .progress = segment.progress };

	writer();
	take_all_keys(line, flush_keys, &flush);
	segment.progress = flush.progress;
	segment.tallies->running_ns = flush.followed_ns;
	write_rows();
}

static void end_segment(uint64_t ending)
{
	xp_writer_add_tree(writer(), &segment.tree);
	segment.progress.state = XP_SEGMENT_CLOSED;
	segment.progress.ending = ending;
	write_rows();
	xp_writer_close(segment.writer);
	check(xp_store_commit_segment(store, &err));
	run.started_unix_ns += segment.progress.elapsed_ns;
	run.offset_ns += segment.progress.elapsed_ns;
	run.earlier_samples += segment.stored;
	run.part++;
	xp_tree_part_clear(&segment.tree);
	xp_interner_clear(&segment.images);
	xp_interner_clear(&segment.frames);
	xp_interner_clear(&segment.nodes);
	xp_interner_clear(&segment.contexts);
	g_ptr_array_unref(segment.binaries);
	g_array_unref(segment.rows);
	segment = (struct segment){ 0 };
}

static void start_run(char *line)
{
	if (segment.writer)
		end_segment(1 + exit_status);
	run.offset_ns = run.earlier_samples = run.part = exit_status = 0;
	take_all_keys(line, run_keys, &run);
}

static void add_pair(enum xp_entry_tag tag, char *line)
{
	struct xp_entry entry = { .tag = tag };
	const char *name = take_word(&line);

	if (tag == XP_ENTRY_METRIC)
		entry.metric = (struct xp_metric_info){ name, line };
	else
		entry.note = (struct xp_note){ name, line };
	xp_writer_add(writer(), &entry);
}

static void add_image(char *line)
{
	const char *name = take_word(&line);

	image_for(name, line);
}

static void obey(char *line)
{
	const char *verb = take_word(&line);

	if (g_ascii_isdigit(*verb))
		add_samples(parse_number(verb), line);
	else if (g_str_equal(verb, "with"))
		take_all_keys(line, sample_keys, &usual);
	else if (g_str_equal(verb, "run"))
		start_run(line);
	else if (g_str_equal(verb, "event"))
		add_event(line);
	else if (g_str_equal(verb, "image"))
		add_image(line);
	else if (g_str_equal(verb, "metric"))
		add_pair(XP_ENTRY_METRIC, line);
	else if (g_str_equal(verb, "note"))
		add_pair(XP_ENTRY_NOTE, line);
	else if (g_str_equal(verb, "lost"))
		add_lost(line);
	else if (g_str_equal(verb, "flush"))
		add_flush(line);
	else if (g_str_equal(verb, "segment"))
		end_segment(0);
	else if (g_str_equal(verb, "exit"))
		exit_status = parse_number(line);
	else if (*verb)
		refuse("no statement is called %s", verb);
}

int main(int argc, char **argv)
{
	bool append = argc == 3 && g_str_equal(argv[2], "append");

	if (argc != 2 + append)
		refuse("usage: compose DIR [append] <TEXT");
	check(xp_store_open(argv[1], append, &store, &err));
	for (char *line; (line = read_line());)
		obey(line);
	end_segment(1 + exit_status);
	xp_store_close(store);
	return 0;
}
