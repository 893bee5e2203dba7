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

static json_object *json_of(const char *name, const struct xp_session *session, const char *target)
{
	struct xp_window span = xp_session_span(session);
	json_object *object = json_object_new_object();

	xp_json_put(object, "name", xp_json_text(name));
	xp_json_put(object, "since", xp_json_count(span.since / XP_SECOND));
	xp_json_put(object, "until", xp_json_count(span.until / XP_SECOND));
	xp_json_put(object, "bytes", xp_json_count(xp_layout_bytes(AT_FDCWD, session->path, 2)));
	xp_json_put(object, "binary_bytes",
		    xp_json_count(xp_cache_bytes_of(session->dir, session->segments)));
	xp_json_put(object, "live", xp_json_bool(session->live));
	xp_json_put(object, "target", xp_json_text(target));
	return object;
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

static void print_text(const char *name, const struct xp_session *session, const char *target)
{
	struct xp_window span = xp_session_span(session);

	print_row(xp_text_moment(span.since).text,
		  session->live ? "(recording)" : xp_text_moment(span.until).text,
		  xp_text_size(xp_layout_bytes(AT_FDCWD, session->path, 2)).text,
		  xp_text_size(xp_cache_bytes_of(session->dir, session->segments)).text, name,
		  target);
}

int xp_session_list_print(const char *dir, bool json, struct xp_error *err)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, dir);
	guint listed = 0;

	if (!names)
		return xp_fail(err, -errno, "cannot read the session directory %s", dir);
	if (json)
		printf("{\"schema\":%d,\"sessions\":[", XP_JSON_SCHEMA);
	else
		print_row("From", "To", "Size", "Binaries", "Name", "target");
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		struct xp_run_info run = { .description = "" };
		struct xp_session session;

		if (*name == '.' || xp_session_find(dir, name, &session, NULL))
			continue;
		xp_segment_read_run(session.segments->pdata[session.segments->len - 1], strings,
				    &run);
		if (json)
			xp_json_write(stdout, listed++ ? "," : "",
				      json_of(name, &session, run.description));
		else
			print_text(name, &session, run.description);
		xp_session_clear(&session);
	}
	if (json)
		puts("]}");
	return 0;
}
