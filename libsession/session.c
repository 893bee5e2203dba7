#include "libsession/session.h"

#include <fcntl.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libsession/reader.h"
#include "libsession/status_file.h"

enum {
	NAMES_LISTED = 20
};

/* The members of a daemon's group can open only the second. */
static bool is_locked(const char *dir)
{
	return xp_lock_holder(dir, XP_LOCK_FILE) >= 0 || xp_lock_holder(dir, XP_STATUS_FILE) >= 0;
}

const char *xp_session_dir(const char *dir)
{
	if (dir)
		return xp_layout_resolve(dir);
	return access(XP_DEFAULT_DIR, F_OK) && !access(XP_SYSTEM_DIR, F_OK) ? XP_SYSTEM_DIR :
									      XP_DEFAULT_DIR;
}

/* "current, previous", or "" */
static char *list_names(const char *dir)
{
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, dir);
	GString *list = g_string_new(NULL);
	guint count = 0;

	for (guint i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autofree char *path = g_build_filename(dir, name, NULL);
		g_autoptr(GPtrArray) segments = *name == '.' ? NULL : xp_layout_segments(path);

		if (segments && ++count <= NAMES_LISTED)
			g_string_append_printf(list, "%s%s", list->len ? ", " : "", name);
	}
	if (count > NAMES_LISTED)
		g_string_append_printf(list, " and %u more (see 'xprof session list')",
				       count - NAMES_LISTED);
	return g_string_free(list, FALSE);
}

static int explain_absence(const char *dir, const char *name, int cause, struct xp_error *err)
{
	g_autofree char *names = list_names(dir);

	if (xp_layout_refuse_foreign(dir, err))
		return -EMEDIUMTYPE;
	if (cause == EACCES)
		return xp_refuse(
			err, -cause,
			"cannot read %s: permission denied; a session is private to the user "
			"who recorded it, so run this as that user (with sudo, if it was root), or start the daemon with --group",
			dir);
	if (cause != ENOENT && !(cause == ENOTDIR && *names))
		return xp_fail(err, -cause, "cannot read the session directory %s", dir);
	if (name)
		return xp_refuse(err, -ENOENT, "there is no session named '%s' in %s; it has %s",
				 name, dir, *names ? names : "none");
	if (*names)
		return xp_refuse(err, -ENOENT,
				 "there is no current profile in %s; choose one with --session: %s",
				 dir, names);
	return xp_refuse(err, -cause,
			 "there is no profile in %s; make one with 'xprof record -- COMMAND', or "
			 "name another directory with -d",
			 dir);
}

int xp_session_find(const char *dir, const char *name, struct xp_session *session,
		    struct xp_error *err)
{
	g_autofree char *path = NULL;
	GPtrArray *segments;

	if (dir && !*dir)
		return xp_refuse(err, -EINVAL, "-d needs the name of a directory");
	dir = xp_session_dir(dir);
	path = g_build_filename(dir, name ? name : XP_CURRENT, NULL);
	segments = xp_layout_segments(path);
	if (!segments && errno == ENOENT && !name && (segments = xp_layout_segments(dir))) {
		/* The path of a session itself, such as xprof_data/previous. */
		g_autofree char *whole = g_canonicalize_filename(dir, NULL);

		*session = (struct xp_session){ .dir = g_path_get_dirname(whole),
						.path = g_strdup(dir),
						.segments = segments };
		session->live = g_str_has_suffix(whole, "/" XP_CURRENT) && is_locked(session->dir);
		return 0;
	}
	if (!segments)
		return explain_absence(dir, name, errno, err);
	*session = (struct xp_session){
		.dir = g_strdup(dir),
		.path = g_steal_pointer(&path),
		.segments = segments,
		.live = (!name || !strcmp(name, XP_CURRENT)) && is_locked(dir),
	};
	return 0;
}

void xp_session_clear(struct xp_session *session)
{
	g_clear_pointer(&session->dir, g_free);
	g_clear_pointer(&session->path, g_free);
	g_clear_pointer(&session->segments, g_ptr_array_unref);
}

uint64_t xp_session_start(const struct xp_session *session)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	struct xp_run_info run;

	for (guint i = 0; i < session->segments->len; i++)
		if (xp_segment_read_run(session->segments->pdata[i], strings, &run))
			return run.started_unix_ns;
	return 0;
}

int xp_session_window(const char *dir, const char *name, const char *since, const char *until,
		      struct xp_window *window, struct xp_error *err)
{
	__attribute__((cleanup(xp_session_clear))) struct xp_session session = { 0 };
	uint64_t now_ns = xp_clock_ns(CLOCK_REALTIME), start_ns = 0;

	if ((since || until) && !xp_session_find(dir, name, &session, NULL))
		start_ns = xp_session_start(&session);
	return xp_window_parse(since, until, start_ns ? start_ns : now_ns, now_ns, window, err);
}

struct xp_window xp_session_span(const struct xp_session *session)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	const GPtrArray *paths = session->segments;
	struct xp_window span = { .since = xp_session_start(session) };
	struct xp_run_info run;

	for (guint i = paths->len; i-- > 0 && !span.until;)
		if (xp_segment_read_run(paths->pdata[i], strings, &run))
			span.until = run.started_unix_ns +
				     xp_segment_read_progress(paths->pdata[i]).elapsed_ns;
	return span;
}

/* The next segment of a recording tells how long this one is, whatever the wall clock did. */
uint64_t xp_segment_length(const char *path, const struct xp_run_info *run,
			   const struct xp_run_info *next)
{
	if (next->part == run->part + 1 && next->offset_ns > run->offset_ns)
		return next->offset_ns - run->offset_ns;
	return xp_segment_read_progress(path).elapsed_ns;
}

void xp_session_narrow(struct xp_session *session, const struct xp_window *window)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	GPtrArray *paths = session->segments;
	guint count = paths->len;
	struct xp_run_info next = { 0 };

	for (guint i = count; xp_window_is_set(window) && i-- > 0;) {
		struct xp_run_info run = { 0 };

		/* A damaged one stays, for the reader to tell of. */
		if (xp_segment_read_run(paths->pdata[i], strings, &run) &&
		    (run.started_unix_ns >= xp_window_end(window) ||
		     (run.started_unix_ns < window->since &&
		      run.started_unix_ns + xp_segment_length(paths->pdata[i], &run, &next) <=
			      window->since))) {
			g_ptr_array_remove_index(paths, i);
			session->live &= i + 1 < count;
		}
		next = run;
	}
}
