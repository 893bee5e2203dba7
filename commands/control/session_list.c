#include "commands/control/session_list.h"

#include <fcntl.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/json.h"
#include "libbase/table.h"
#include "libbase/text.h"
#include "libsession/cache.h"
#include "libsession/reader.h"
#include "libsession/session.h"

enum {
	TIME_WIDTH = 21,
	BYTES_WIDTH = 12,
	TARGET_WIDTH = 60
};

struct item {
	const char *name, *target;
	struct xp_window span;
	uint64_t bytes, binary_bytes;
	bool live;
};

static bool read_item(const char *dir, const char *name, GStringChunk *strings, struct item *item)
{
	struct xp_run_info run = { .description = "" };
	struct xp_session session;

	if (*name == '.' || xp_session_find(dir, name, &session, NULL))
		return false;
	xp_segment_read_run(session.segments->pdata[session.segments->len - 1], strings, &run);
	*item = (struct item){ name,
			       run.description,
			       xp_session_span(&session),
			       xp_layout_bytes(AT_FDCWD, session.path, 2),
			       xp_cache_bytes_of(session.dir, session.segments),
			       session.live };
	xp_session_clear(&session);
	return true;
}

static void print_json(const GArray *items)
{
	json_object *sessions = json_object_new_array();

	for (guint i = 0; i < items->len; i++) {
		const struct item *item = &g_array_index(items, struct item, i);
		json_object *object = json_object_new_object();

		xp_json_put(object, "name", xp_json_text(item->name));
		xp_json_put(object, "since", xp_json_count(item->span.since / XP_SECOND));
		xp_json_put(object, "until", xp_json_count(item->span.until / XP_SECOND));
		xp_json_put(object, "bytes", xp_json_count(item->bytes));
		xp_json_put(object, "binary_bytes", xp_json_count(item->binary_bytes));
		xp_json_put(object, "live", xp_json_bool(item->live));
		xp_json_put(object, "target", xp_json_text(item->target));
		json_object_array_add(sessions, object);
	}
	xp_json_write(stdout, "{\"schema\":", xp_json_count(XP_JSON_SCHEMA));
	xp_json_write(stdout, ",\"sessions\":", sessions);
	puts("}");
}

static void print_row(const char *from, const char *to, const char *size, const char *binaries,
		      const char *name, const char *target)
{
	const struct xp_terminal plain = { .out = stdout };
	g_autofree char *printable = xp_text_printable(target),
			*brief = xp_text_elide(printable, TARGET_WIDTH);

	xp_table_cell(&plain, XP_PLAIN, -TIME_WIDTH, "%s  ", from);
	xp_table_cell(&plain, XP_PLAIN, -TIME_WIDTH, "%s  ", to);
	xp_table_cell(&plain, XP_PLAIN, BYTES_WIDTH, "%s  ", size);
	xp_table_cell(&plain, XP_PLAIN, BYTES_WIDTH, "%s  ", binaries);
	xp_table_cell(&plain, XP_PLAIN, 0, "%s: %s", name, brief);
	putchar('\n');
}

static void print_text(const GArray *items)
{
	print_row("From", "To", "Size", "Binaries", "Name", "target");
	for (guint i = 0; i < items->len; i++) {
		const struct item *item = &g_array_index(items, struct item, i);

		print_row(xp_text_moment(item->span.since).text,
			  item->live ? "(recording)" : xp_text_moment(item->span.until).text,
			  xp_text_size(item->bytes).text, xp_text_size(item->binary_bytes).text,
			  item->name, item->target);
	}
}

int xp_session_list_print(const char *dir, bool json, struct xp_error *err)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(struct item));
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, dir);
	struct item item;

	if (!names)
		return xp_fail(err, -errno, "cannot read the session directory %s", dir);
	for (guint i = 0; i < names->len; i++)
		if (read_item(dir, names->pdata[i], strings, &item))
			g_array_append_val(items, item);
	(json ? print_json : print_text)(items);
	return 0;
}
