#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/command.h"
#include "libbase/text.h"
#include "report/cmd/commands.h"
#include "report/cmd/lookup_options.h"
#include "report/fleet/pusher.h"
#include "report/load/unpacked.h"

#define PATIENCE_NS (60 * XP_SECOND)

struct job {
	/* As popt leaves them. It also sets texts of the sink's options and of the pusher. */
	char *clickhouse, *pyroscope, *host, *period, *dir, *patience, *frames;
	char **given_labels;
	int follow, lines, init, quiet;
	struct xp_access access;

	struct xp_sink_options sink;
	GPtrArray *labels; /* ends in NULL */
	struct xp_lookup lookup;
	struct xp_pusher pusher;
};

static void parse(int argc, char **argv, struct job *job)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "clickhouse", 0, POPT_ARG_STRING, &job->clickhouse, 0,
		  "Its HTTP interface; ?database=NAME chooses another than xprof", "URL" },
		{ "cluster", 0, POPT_ARG_STRING, &job->sink.cluster, 0, "ClickHouse: use Distributed tables", "NAME" },
		{ "init", 0, POPT_ARG_NONE, &job->init, 0, "ClickHouse: only create the tables", NULL },
		{ "period", 0, POPT_ARG_STRING, &job->period, 0,
		  "ClickHouse: how finely to keep times (default: 1m for a whole system, else 1s)", "TIME" },
		{ "pyroscope", 0, POPT_ARG_STRING, &job->pyroscope, 0, "A Pyroscope server", "URL" },
		{ "tenant", 0, POPT_ARG_STRING, &job->sink.tenant, 0, "Pyroscope: the X-Scope-OrgID", "ID" },
		{ "frames", 0, POPT_ARG_STRING, &job->frames, 0,
		  "Pyroscope: mixed (default), runtime, native or all", "WHICH" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_access_table(&job->access), 0, NULL, NULL },
		{ "follow", 'f', POPT_ARG_NONE, &job->follow, 0, "Keep sending as the session grows", NULL },
		{ "label", 0, POPT_ARG_ARGV, &job->given_labels, 0, "Attach this to all samples", "KEY=VALUE" },
		{ "host", 0, POPT_ARG_STRING, &job->host, 0, "The host's name (default: as recorded)", "NAME" },
		{ "lines", 0, POPT_ARG_NONE, &job->lines, 0, "Also send source files and lines", NULL },
		{ "session-dir", 'd', POPT_ARG_STRING, &job->dir, 0,
		  "A session directory or an archive (default: ./" XP_DEFAULT_DIR ", else " XP_SYSTEM_DIR ")", "DIR" },
		{ "session", 0, POPT_ARG_STRING, &job->pusher.session, 0,
		  "current (default), previous, or one that was saved", "NAME" },
		{ "since", 0, POPT_ARG_STRING, &job->pusher.since, 0, "Pass over what is older, for good", "TIME" },
		{ "state-dir", 0, POPT_ARG_STRING, &job->pusher.state_dir, 0,
		  "Where to keep the bookmarks (default: ~/.local/state/xprof)", "DIR" },
		{ "retry-for", 0, POPT_ARG_STRING, &job->patience, 0,
		  "Give up after failing for so long (default: 1m; with --follow, never)", "TIME" },
		{ "quiet", 'q', POPT_ARG_NONE, &job->quiet, 0, "No summary", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_lookup_options, 0, "Symbols:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "push",
		.synopsis = "(--clickhouse URL | --pyroscope URL) [OPTION...]",
		.about =
			"Sends a session's samples, with their names, to a server. It remembers how far it\n"
			"got, and goes on from there the next time.",
		.examples =
			"  xprof push --clickhouse http://db:8123 --label version=2\n"
			"  xprof push --clickhouse https://db:8443 --cluster main --credentials secret --follow\n"
			"  xprof push --pyroscope http://pyroscope:4040 --follow --since -55m\n",
		.options = table,
	};

	xp_command_parse(&usage, argc, argv);
}

static gboolean has_same_key(const void *left, const void *right)
{
	return !strncmp(left, right, strcspn(left, "=") + 1);
}

static int read_labels(struct job *job, struct xp_error *err)
{
	job->labels = g_ptr_array_new_with_free_func(g_free);
	if (job->host && !*g_strstrip(job->host))
		return xp_refuse(err, -EINVAL, "--host was given no name");
	for (char **given = job->given_labels; given && *given; given++) {
		g_autofree char *label = xp_fleet_label_tidy(*given, err);
		const char *host = label ? xp_fleet_label_value(label, XP_HOST_LABEL) : NULL;

		if (!label)
			return -EINVAL;
		if (xp_fleet_label_value(label, XP_CGROUP_LABEL))
			return xp_refuse(
				err, -EINVAL,
				"the label cgroup is each sample's own; choose another key");
		if ((host && job->host) ||
		    g_ptr_array_find_with_equal_func(job->labels, label, has_same_key, NULL))
			return xp_refuse(err, -EINVAL, "the label %.*s is given twice",
					 (int)strcspn(label, "="), label);
		if (host)
			job->host = g_strdup(host);
		else
			g_ptr_array_add(job->labels, g_steal_pointer(&label));
	}
	g_ptr_array_add(job->labels, NULL);
	return 0;
}

static int check_mix(const struct job *job, struct xp_error *err)
{
	struct xp_window window;

	if (!job->clickhouse == !job->pyroscope)
		return xp_refuse(
			err, -EINVAL,
			"give one of --clickhouse URL and --pyroscope URL; each destination has a push of its own");
	if (job->pyroscope && (job->sink.cluster || job->init || job->period))
		return xp_refuse(err, -EINVAL, "--cluster, --init and --period need --clickhouse");
	if (job->clickhouse && job->sink.tenant)
		return xp_refuse(err, -EINVAL, "--tenant needs --pyroscope");
	if (job->clickhouse && job->frames)
		return xp_refuse(
			err, -EINVAL,
			"ClickHouse gets all frames; give --frames to the commands that read it");
	if (job->init && job->follow)
		return xp_refuse(err, -EINVAL, "choose one of --init and --follow");
	return xp_window_parse(job->pusher.since, NULL, 0, xp_clock_ns(CLOCK_REALTIME), &window,
			       err);
}

static int read_options(struct job *job, struct xp_error *err)
{
	struct xp_sink_options *sink = &job->sink;
	struct xp_pusher *pusher = &job->pusher;
	int result = check_mix(job, err);

	if (!result)
		result = read_labels(job, err);
	if (!result)
		result = xp_frame_view_parse(job->frames, &sink->frames, err);
	if (result)
		return result;
	sink->url = job->clickhouse ? job->clickhouse : job->pyroscope;
	sink->access = &job->access;
	sink->host = job->host;
	sink->labels = (char **)job->labels->pdata;
	pusher->lookup = &job->lookup;
	pusher->lines = job->lines;
	pusher->dir = job->dir;
	pusher->retry.patience_ns = job->follow ? 0 : PATIENCE_NS;
	if (job->period)
		result = xp_option_duration("--period", job->period, &sink->period_ns, err);
	if (!result && job->patience)
		result = xp_option_duration("--retry-for", job->patience,
					    &pusher->retry.patience_ns, err);
	if (!result)
		result = xp_lookup_options_read(&job->lookup, err);
	if (result)
		return result;
	return (job->clickhouse ? xp_clickhouse_sink_new :
				  xp_pyroscope_sink_new)(sink, &pusher->sink, err);
}

/* Before the server is troubled. One that follows may wait for a recording. */
static int find_session(struct job *job, struct xp_error *err)
{
	__attribute__((cleanup(xp_session_clear))) struct xp_session session = { 0 };
	int result = xp_unpacked_open(&job->pusher.dir, err);

	if (job->pusher.dir != job->dir)
		job->pusher.origin = job->dir;
	if (!result)
		result = xp_session_find(job->pusher.dir, job->pusher.session, &session, err);
	return result == -ENOENT && job->follow ? 0 : result;
}

static void sum_up(const struct xp_pusher *pusher)
{
	const struct xp_sink *sink = pusher->sink;

	if (sink->samples)
		xp_say("sent %s sample%s to %s", xp_text_count(sink->samples).text,
		       xp_plural(sink->samples), sink->http->url);
	else
		xp_say("nothing new for %s; the bookmark is %s", sink->http->url,
		       pusher->bookmark.path);
	if (pusher->live)
		xp_say("the recording is still running; --follow sends the rest as it comes");
}

static int push(struct job *job, struct xp_error *err)
{
	struct xp_pusher *pusher = &job->pusher;
	int result = job->init ? 0 : find_session(job, err);

	signal(SIGPIPE, SIG_IGN);
	if (job->follow)
		xp_stop_on_signals();
	if (!result)
		result = xp_pusher_connect(pusher, err);
	if (result || job->init)
		return result;
	if (job->follow && !job->quiet)
		xp_say("following %s, for %s", xp_session_dir(job->dir), pusher->sink->http->url);
	result = job->follow ? xp_pusher_follow(pusher, err) : xp_pusher_push(pusher, true, err);
	if (!result && !job->quiet && !job->follow)
		sum_up(pusher);
	return result;
}

int xp_push_main(int argc, char **argv)
{
	static struct job job;
	int result;
	struct xp_error err;

	parse(argc, argv, &job);
	result = read_options(&job, &err);
	if (result)
		return xp_say_error(&err, result == -EINVAL ? XP_EXIT_USAGE : XP_EXIT_FAILURE);
	result = push(&job, &err);
	if (result)
		xp_say("%s%s", err.message,
		       result == XP_TRY_AGAIN ?
			       "\nWhat was not sent stays in the session, for the next push." :
			       "");
	/* A service that is stopped during an outage has not failed. */
	return !result || (result == XP_TRY_AGAIN && xp_stop_is_asked()) ? EXIT_SUCCESS :
									   XP_EXIT_FAILURE;
}
