#include "report/load/survey.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libsession/reader.h"

/* Some two million samples. */
#define LARGE_BYTES (32 << 20)

static double sample_bytes(const char *segment)
{
	XP_AUTO_FD dir_fd = xp_file_open_dir(AT_FDCWD, segment);
	g_autoptr(GPtrArray) names = dir_fd >= 0 ? xp_file_list(dir_fd, ".") : NULL;
	struct stat status;
	double bytes = 0;

	for (guint i = 0; names && i < names->len; i++)
		if (g_str_has_suffix(names->pdata[i], XP_SAMPLES_SUFFIX) &&
		    !fstatat(dir_fd, names->pdata[i], &status, 0))
			bytes += (double)status.st_size;
	return bytes;
}

/* A segment's steps count from its start. */
static void widen(struct xp_window *widened, struct xp_window asked, struct xp_window segment,
		  uint64_t step_ns)
{
	if (asked.since > segment.since)
		widened->since = MIN(widened->since,
				     asked.since - (asked.since - segment.since) % step_ns);
	if (asked.until && asked.until <= segment.until)
		widened->until = MAX(widened->until,
				     asked.until + step_ns - 1 -
					     (asked.until - segment.since - 1) % step_ns);
}

struct xp_survey xp_survey(struct xp_session *session, struct xp_window window)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	struct xp_survey survey = { window, .resolution_ns = XP_MS };
	struct xp_run_info next = { 0 }, run;
	/* Steps of a millisecond are as exact as was promised, unless the window is shorter. */
	bool is_tiny = window.until && xp_window_length(window) < XP_MS;
	double bytes = 0;

	xp_session_narrow(session, &window);
	for (guint i = session->segments->len; i-- > 0; next = run) {
		const char *path = session->segments->pdata[i];
		struct xp_window segment;
		uint64_t inside_ns;

		run = (struct xp_run_info){ 0 };
		if (!xp_segment_read_run(path, strings, &run))
			continue;
		segment = (struct xp_window){ run.started_unix_ns,
					      run.started_unix_ns +
						      xp_segment_length(path, &run, &next) };
		if (xp_run_resolution(&run) > XP_MS || is_tiny)
			widen(&survey.window, window, segment, xp_run_resolution(&run));
		survey.resolution_ns = MAX(survey.resolution_ns, xp_run_resolution(&run));
		inside_ns = xp_window_length(xp_window_cut(&survey.window, segment));
		survey.recorded_ns += inside_ns;
		if (bytes <= LARGE_BYTES)
			bytes += sample_bytes(path) * (double)(inside_ns + 1) /
				 (double)(xp_window_length(segment) + 1);
	}
	survey.is_large = bytes > LARGE_BYTES;
	return survey;
}
