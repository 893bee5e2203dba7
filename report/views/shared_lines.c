#include "report/views/shared_lines.h"

#include <inttypes.h>

#include "libbase/table.h"
#include "libbase/text.h"
#include "report/model/compare.h"
#include "report/model/data_access.h"

enum {
	LINES_SHOWN = 10,
	WRITERS_SHOWN = 8,
	COUNT_WIDTH = 9,
};

/* One thread's writes to one address. */
struct writer {
	const struct xp_context_info *context;
	const struct xp_data_access *access;
	uint32_t line;
	uint64_t writes;
};

struct cache_line {
	uint64_t address;
	const struct xp_context_info *context; /* of some thread of its process */
	uint32_t threads;
	uint64_t writes, contended;
	bool same_address; /* two of the threads write one */
	GArray *writers;   /* struct writer, the busiest first; NULL unless it is shared */
};

struct search {
	const struct xp_selection *selection;
	GArray *lines, *writers;
	struct xp_interner processes, line_keys, thread_keys, address_keys, writer_keys;
};

static bool is_new(struct xp_interner *keys, uint64_t a, uint64_t b)
{
	uint32_t known = keys->count;

	return xp_intern(keys, a, b) == known;
}

static void add_writes(struct search *search, struct writer writer)
{
	struct cache_line *line = XP_AT(search->lines, cache_line, writer.line);
	uint64_t address = writer.access->address, tid = writer.context->tid;
	uint32_t index = xp_intern(&search->writer_keys, address,
				   (uint64_t)writer.line << 32 | tid);

	line->writes += writer.writes;
	line->threads += is_new(&search->thread_keys, writer.line, tid);
	if (index < search->writers->len) {
		XP_AT(search->writers, writer, index)->writes += writer.writes;
		return;
	}
	line->same_address |= !is_new(&search->address_keys, writer.line, address);
	g_array_append_val(search->writers, writer);
}

static void add_stack(struct search *search, const struct xp_stack *stack)
{
	const struct xp_selection *selection = search->selection;
	const struct xp_data_access *access = xp_data_access_of(selection->profile, stack->detail);
	const struct xp_context_info *context = XP_CONTEXT(selection, stack->context);
	uint64_t address = xp_data_access_line(selection->profile, access);
	uint32_t index;

	if (!access || !address || !xp_selection_keeps(selection, stack))
		return;
	index = xp_intern(&search->line_keys, address,
			  xp_intern(&search->processes, context->pid, context->birth));
	if (index == search->lines->len)
		g_array_append_vals(search->lines,
				    &(struct cache_line){ address, .context = context }, 1);
	if (xp_data_access_is_contended(access))
		XP_AT(search->lines, cache_line, index)->contended += stack->sum.count;
	if (xp_data_access_is_write(access))
		add_writes(search, (struct writer){ context, access, index, stack->sum.count });
}

static int busiest_writer_first(const void *left, const void *right)
{
	return XP_ORDER(((const struct writer *)right)->writes,
			((const struct writer *)left)->writes);
}

static int busiest_line_first(const void *left, const void *right)
{
	const struct cache_line *a = left, *b = right;

	return a->contended != b->contended ? XP_ORDER(b->contended, a->contended) :
					      XP_ORDER(b->writes, a->writes);
}

static void clear_line(void *line)
{
	g_array_unref(((struct cache_line *)line)->writers);
}

static GArray *find_lines(const struct xp_selection *selection)
{
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct cache_line));
	g_autoptr(GArray) writers = g_array_new(FALSE, FALSE, sizeof(struct writer));
	GArray *shared = g_array_new(FALSE, FALSE, sizeof(struct cache_line));
	struct search search = { selection, lines, .writers = writers };

	for (guint i = 0; i < selection->stacks->len; i++)
		add_stack(&search, XP_STACK(selection, i));
	g_array_sort(writers, busiest_writer_first);
	for (guint i = 0; i < writers->len; i++) {
		struct cache_line *line = XP_AT(lines, cache_line, XP_AT(writers, writer, i)->line);

		if (line->threads < 2)
			continue;
		if (!line->writers) {
			line->writers = g_array_new(FALSE, FALSE, sizeof(struct writer));
			g_array_append_vals(shared, line, 1);
		}
		g_array_append_vals(line->writers, XP_AT(writers, writer, i), 1);
	}
	g_array_sort(shared, busiest_line_first);
	g_array_set_clear_func(shared, clear_line);
	xp_interner_clear(&search.processes);
	xp_interner_clear(&search.line_keys);
	xp_interner_clear(&search.thread_keys);
	xp_interner_clear(&search.address_keys);
	xp_interner_clear(&search.writer_keys);
	return shared;
}

static json_object *writer_json(const struct xp_profile *profile, const struct writer *writer)
{
	const struct xp_data_access *access = writer->access;
	g_autofree char *name = xp_data_access_name(profile, access);
	json_object *object = json_object_new_object();

	xp_json_put(object, "thread", json_object_new_int((int32_t)writer->context->tid));
	xp_json_put(object, "thread_name", xp_json_text(writer->context->thread_name));
	xp_json_put(object, "address", xp_json_hex(access->address));
	xp_json_put(object, "data", xp_json_text(name));
	xp_json_put(object, "data_offset",
		    access->variable ? xp_json_count(access->offset - access->variable_start) :
				       NULL);
	xp_json_put(object, "writes", xp_json_count(writer->writes));
	return object;
}

json_object *xp_shared_lines_json(const struct xp_selection *selection)
{
	g_autoptr(GArray) lines = find_lines(selection);
	json_object *all = json_object_new_array();

	for (guint i = 0; i < lines->len; i++) {
		const struct cache_line *line = XP_AT(lines, cache_line, i);
		json_object *object = json_object_new_object(), *writers = json_object_new_array();

		for (guint j = 0; j < line->writers->len; j++)
			json_object_array_add(
				writers,
				writer_json(selection->profile, XP_AT(line->writers, writer, j)));
		xp_json_put(object, "cacheline", xp_json_hex(line->address));
		xp_json_put(object, "pid", json_object_new_int((int32_t)line->context->pid));
		xp_json_put(object, "command", xp_json_text(line->context->command));
		xp_json_put(object, "threads", xp_json_count(line->threads));
		xp_json_put(object, "writes", xp_json_count(line->writes));
		xp_json_put(object, "contended", xp_json_count(line->contended));
		xp_json_put(object, "same_address", xp_json_bool(line->same_address));
		xp_json_put(object, "writers", writers);
		json_object_array_add(all, object);
	}
	return all;
}

static void print_writer(const struct xp_profile *profile, const struct xp_terminal *terminal,
			 const struct writer *writer)
{
	const struct xp_data_access *access = writer->access;
	g_autofree char *name = xp_data_access_name(profile, access);

	xp_table_cell(terminal, XP_PLAIN, COUNT_WIDTH, "%" PRIu64, writer->writes);
	xp_table_cell(terminal, XP_DIM, 0, "  byte %2" PRIu64 "  thread %d %s  ",
		      access->address - xp_data_access_line(profile, access),
		      (int32_t)writer->context->tid, writer->context->thread_name);
	xp_table_cell(terminal, XP_PLAIN, 0, "%s", name);
	if (access->variable && access->offset > access->variable_start)
		xp_table_cell(terminal, XP_PLAIN, 0, "+%" PRIu64,
			      access->offset - access->variable_start);
	fputc('\n', terminal->out);
}

static void print_rest(const struct xp_terminal *terminal, guint count, guint shown,
		       const char *noun)
{
	if (count <= shown)
		return;
	xp_table_cell(terminal, XP_DIM, 0, "and %u more %s%s, which JSON lists", count - shown,
		      noun, xp_plural(count - shown));
	fputc('\n', terminal->out);
}

void xp_shared_lines_print(const struct xp_selection *selection, const struct xp_terminal *terminal)
{
	g_autoptr(GArray) lines = find_lines(selection);

	if (!lines->len)
		return;
	fputc('\n', terminal->out);
	xp_terminal_paragraph(terminal, XP_BOLD, "", "Cache lines that several threads write");
	for (guint i = 0; i < MIN(lines->len, LINES_SHOWN); i++) {
		const struct cache_line *line = XP_AT(lines, cache_line, i);
		g_autoptr(GString) title = g_string_new(NULL);

		g_string_printf(title,
				"0x%" PRIx64 " in %s (pid %d): %s sampled writes by %u threads, %s",
				line->address, line->context->command, (int32_t)line->context->pid,
				xp_text_count(line->writes).text, line->threads,
				line->same_address ? "some to the same address" :
						     "each to its own addresses");
		if (line->contended)
			g_string_append_printf(
				title, "; %s sample%s found it in another core's cache",
				xp_text_count(line->contended).text, xp_plural(line->contended));
		fputc('\n', terminal->out);
		xp_terminal_paragraph(terminal, XP_PLAIN, "", title->str);
		for (guint j = 0; j < MIN(line->writers->len, WRITERS_SHOWN); j++)
			print_writer(selection->profile, terminal, XP_AT(line->writers, writer, j));
		print_rest(terminal, line->writers->len, WRITERS_SHOWN, "writer");
	}
	print_rest(terminal, lines->len, LINES_SHOWN, "line");
}
