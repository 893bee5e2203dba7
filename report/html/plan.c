#include "report/html/plan.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libsession/session.h"
#include "report/load/windowing.h"

enum {
	PERIODS = 300,
	PERIODS_IF_LARGE = 24,
	/* Some two million samples. Told apart by thread and by moment, few would add up. */
	LARGE_BYTES = 32 << 20
};

static bool is_large(const struct xp_session *session)
{
	off_t bytes = 0;

	for (guint i = 0; i < session->segments->len && bytes <= LARGE_BYTES; i++) {
		XP_AUTO_FD dir_fd = xp_file_open_dir(AT_FDCWD, session->segments->pdata[i]);
		g_autoptr(GPtrArray) names = dir_fd >= 0 ? xp_file_list(dir_fd, ".") : NULL;
		struct stat status;

		for (guint k = 0; names && k < names->len; k++)
			if (g_str_has_suffix(names->pdata[k], XP_SAMPLES_SUFFIX) &&
			    !fstatat(dir_fd, names->pdata[k], &status, 0))
				bytes += status.st_size;
	}
	return bytes > LARGE_BYTES;
}

void xp_page_plan(struct xp_load_options *options)
{
	struct xp_needs *needs = &options->needs;
	struct xp_session session;
	struct xp_window span;

	if (xp_session_find(options->dir, options->session, &session, NULL))
		return;
	xp_session_narrow(&session, &options->window);
	span = xp_session_span(&session);
	span.until = MIN(span.until, xp_window_end(&options->window));
	span.since = MIN(MAX(span.since, options->window.since), span.until);
	needs->tasks = !is_large(&session);
	if (!needs->period_ns)
		needs->period_ns = xp_fine_period(span.until - span.since,
						  needs->tasks ? PERIODS : PERIODS_IF_LARGE);
	xp_session_clear(&session);
}
