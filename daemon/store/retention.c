#include "daemon/store/retention.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/text.h"
#include "libsession/format.h"
#include "libsession/layout.h"
#include "libsession/rollup.h"

#define LONGEST_SEGMENT_NS (600 * XP_SECOND)

enum {
	/* A reader of a time window decodes whole segments, at both of its ends. */
	LARGEST_SEGMENT = 8 << 20,
	SEGMENTS = 4 /* within a limit, at least */
};

struct segment {
	char name[XP_SEGMENT_DIGITS + 1];
	uint64_t bytes, ended_unix_ns;
};

uint64_t xp_retention_segment_bytes(uint64_t max_bytes)
{
	return max_bytes ? MIN(max_bytes / SEGMENTS, LARGEST_SEGMENT) : UINT64_MAX;
}

uint64_t xp_retention_segment_ns(uint64_t max_age_ns)
{
	return max_age_ns ? MIN(max_age_ns / SEGMENTS, LONGEST_SEGMENT_NS) : LONGEST_SEGMENT_NS;
}

static void measure(struct xp_retention *retention, int session_fd, const char *name)
{
	g_autofree char *tables = g_build_filename(name, XP_TABLES_FILE, NULL);
	struct segment *segment;
	struct stat status;

	/* Without tables it is not ours. Their last write is the segment's end. */
	if (fstatat(session_fd, tables, &status, AT_SYMLINK_NOFOLLOW))
		return;
	segment = g_new(struct segment, 1);
	g_strlcpy(segment->name, name, sizeof(segment->name));
	segment->bytes = xp_layout_bytes(session_fd, name, 1);
	segment->ended_unix_ns = xp_timespec_ns(status.st_mtim);
	retention->closed_bytes += segment->bytes;
	g_queue_push_tail(&retention->closed, segment);
}

void xp_retention_survey(struct xp_retention *retention, guint open)
{
	XP_AUTO_FD fd = xp_file_open_dir(retention->dir_fd, XP_CURRENT);
	g_autoptr(GPtrArray) names = fd < 0 ? NULL : xp_file_list(fd, ".");
	const struct segment *last = g_queue_peek_tail(&retention->closed);

	if (!names || (!retention->max_bytes && !retention->max_age_ns))
		return;
	g_free(retention->outgrown);
	retention->outgrown = retention->cache ?
				      xp_cache_begin_segment(retention->cache,
							     retention->max_bytes ?
								     retention->max_bytes :
								     XP_CACHE_DEFAULT_BYTES) :
				      NULL;
	if (!last)
		xp_layout_tidy(fd);
	for (guint i = names->len; i-- > 0;)
		if (!xp_is_segment_name(names->pdata[i]))
			g_ptr_array_remove_index(names, i);
	for (guint i = 0; i + open < names->len; i++)
		if (!last || strcmp(names->pdata[i], last->name) > 0)
			measure(retention, fd, names->pdata[i]);
}

static bool is_over(const struct xp_retention *retention, const struct segment *oldest,
		    uint64_t open_bytes)
{
	/* The open one ends a flush or two after it is full, and the next begins. */
	uint64_t room = MAX(open_bytes, xp_retention_segment_bytes(retention->max_bytes)) +
			2 * retention->flush_bytes;

	return (retention->max_bytes && retention->closed_bytes + room > retention->max_bytes) ||
	       (retention->max_age_ns &&
		oldest->ended_unix_ns + retention->max_age_ns < xp_clock_ns(CLOCK_REALTIME));
}

static bool is_outgrown(const struct xp_retention *retention, const struct segment *oldest)
{
	return retention->outgrown && strcmp(oldest->name, retention->outgrown) <= 0;
}

void xp_retention_update(struct xp_retention *retention)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/" XP_CURRENT, retention->dir_fd);
	XP_AUTO_FD fd = xp_file_open_dir(retention->dir_fd, XP_CURRENT);
	guint index = 0;

	xp_rollups_drop_stale(path);
	/* Those are in the oldest segments, and the new ones in the newest. */
	for (const GList *link = retention->closed.head; link; link = link->next, index++) {
		struct segment *segment = link->data;

		if (index >= XP_LARGEST_ROLLUP &&
		    index + XP_LARGEST_ROLLUP < retention->closed.length)
			continue;
		retention->closed_bytes -= segment->bytes;
		segment->bytes = xp_layout_bytes(fd, segment->name, 1);
		retention->closed_bytes += segment->bytes;
	}
}

int xp_retention_apply(struct xp_retention *retention, uint64_t open_bytes, struct xp_error *err)
{
	const struct segment *oldest;
	uint64_t grown = open_bytes -
			 (open_bytes < retention->open_bytes ? 0 : retention->open_bytes);
	guint before = retention->closed.length;
	int result = 0;

	retention->flush_bytes = MAX(grown, retention->flush_bytes - retention->flush_bytes / 16);
	retention->open_bytes = open_bytes;
	while ((oldest = g_queue_peek_head(&retention->closed)) &&
	       (is_over(retention, oldest, open_bytes) || is_outgrown(retention, oldest))) {
		XP_AUTO_FD fd = xp_file_open_dir(retention->dir_fd, XP_CURRENT);
		int status = xp_layout_drop_segment(fd, oldest->name);

		if (status)
			result = xp_fail(err, status, "cannot remove the old segment %s",
					 oldest->name);
		else if (!is_over(retention, oldest, open_bytes))
			result = xp_refuse(
				err, 1,
				"removed the samples up to %s, as the copies of the binaries "
				"took too much; raise --cache-size to keep more",
				xp_text_moment(oldest->ended_unix_ns).text);
		retention->closed_bytes -= oldest->bytes;
		g_free(g_queue_pop_head(&retention->closed));
	}
	if (retention->closed.length < before)
		xp_retention_update(retention);
	return result;
}

void xp_retention_clear(struct xp_retention *retention)
{
	g_queue_clear_full(&retention->closed, g_free);
	g_clear_pointer(&retention->outgrown, g_free);
	retention->closed_bytes = 0;
}
