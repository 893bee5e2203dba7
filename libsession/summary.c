#include "libsession/summary.h"

#include "libsession/reader.h"

char *xp_summary_path(const char *last_segment, guint count)
{
	return g_strdup_printf("%s/%u" XP_SUMMARY_SUFFIX, last_segment, count);
}

/* Segments may have been removed since, by their age or by hand. */
static bool starts_with(const char *segment, uint64_t unix_ns)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	struct xp_run_info run;

	return xp_segment_read_run(segment, strings, &run) && run.started_unix_ns == unix_ns;
}

void xp_summaries_substitute(GPtrArray *segments, xp_span_test *serves, void *user)
{
	for (guint end = segments->len; end; end--) {
		for (guint count = XP_LARGEST_SUMMARY; count > 1; count /= XP_SUMMARY_FAN) {
			g_autofree char *path = xp_summary_path(segments->pdata[end - 1], count);
			struct xp_window span;

			if (count > end || !xp_summary_check(path, &span) ||
			    (serves && !serves(user, span)) ||
			    !starts_with(segments->pdata[end - count], span.since))
				continue;
			g_ptr_array_remove_range(segments, end - count, count);
			end -= count - 1;
			g_ptr_array_insert(segments, (int)end - 1, g_steal_pointer(&path));
			break;
		}
	}
}
