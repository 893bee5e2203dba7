#include "libsession/rollup.h"

#include <stdlib.h>
#include <unistd.h>

#include "libsession/layout.h"
#include "libsession/reader.h"

char *xp_rollup_path(const char *last_segment, guint count)
{
	return g_strdup_printf("%s/%u" XP_ROLLUP_SUFFIX, last_segment, count);
}

/* Segments may have been removed since, by their age or by hand. */
static bool starts_with(const char *segment, uint64_t unix_ns)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	struct xp_run_info run;

	return xp_segment_read_run(segment, strings, &run) && run.started_unix_ns == unix_ns;
}

void xp_rollups_substitute(GPtrArray *segments, bool callers, xp_span_test *serves, void *user)
{
	for (guint end = segments->len; end; end--) {
		for (guint count = XP_LARGEST_ROLLUP; count; count /= XP_ROLLUP_FAN) {
			g_autofree char *path = xp_rollup_path(segments->pdata[end - 1], count);
			struct xp_rollup_info info;

			if (count > end || !xp_rollup_check(path, &info) ||
			    (callers && !info.has_callers) ||
			    (serves && !serves(user, (struct xp_window){ info.since_unix_ns,
									 info.until_unix_ns })) ||
			    !starts_with(segments->pdata[end - count], info.since_unix_ns))
				continue;
			g_ptr_array_remove_range(segments, end - count, count);
			end -= count - 1;
			g_ptr_array_insert(segments, (int)end - 1, g_steal_pointer(&path));
			break;
		}
	}
}

void xp_rollups_withdraw(GPtrArray *segments, guint index)
{
	g_autofree char *path = g_ptr_array_steal_index(segments, index);
	g_autofree char *last = g_path_get_dirname(path), *session = g_path_get_dirname(last);
	unsigned long count = strtoul(path + strlen(last) + 1, NULL, 10);
	unsigned long number = strtoul(last + strlen(session) + 1, NULL, 10);

	while (count--)
		g_ptr_array_insert(
			segments, (int)index,
			g_strdup_printf("%s/%0*lu", session, XP_SEGMENT_DIGITS, number--));
}

void xp_rollups_drop_stale(const char *session)
{
	g_autoptr(GPtrArray) segments = xp_layout_segments(session);

	for (guint i = 0; segments && i < segments->len; i++)
		for (guint count = XP_LARGEST_ROLLUP; count > i + 1; count /= XP_ROLLUP_FAN) {
			g_autofree char *path = xp_rollup_path(segments->pdata[i], count);

			unlink(path);
		}
}
