#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "libbase/clock.h"
#include "libbase/command.h"
#include "libsession/layout.h"
#include "report/browse/loop.h"
#include "report/browse/top_session.h"
#include "report/cmd/commands.h"
#include "report/load/load.h"

struct top {
	/* As popt leaves them. */
	char *dir, *key, *frames, *window, *interval, *frequency;
	char **pid_lists;

	uint64_t window_ns;
	unsigned keys;
	struct xp_top_session source;
	struct xp_browser browser;
};

static void parse(int argc, char **argv, struct top *top)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &top->dir, 0,
		  "A live session (default: ./" XP_DEFAULT_DIR ", else " XP_SYSTEM_DIR ")", "DIR" },
		{ "pid", 'p', POPT_ARG_ARGV, &top->pid_lists, 0, "Only these processes", "PIDS" },
		{ "by", 0, POPT_ARG_STRING, &top->key, 0, "symbol (default), pid, image or cgroup", "KEY" },
		{ "frames", 0, POPT_ARG_STRING, &top->frames, 0, XP_FRAMES_HELP, "WHICH" },
		{ "window", 0, POPT_ARG_STRING, &top->window, 0,
		  "How far back the rows reach, up to 1m (default: 5s)", "TIME" },
		{ "interval", 'I', POPT_ARG_STRING, &top->interval, 0,
		  "How often to update (default: 1s)", "TIME" },
		{ "frequency", 'F', POPT_ARG_STRING, &top->frequency, 0,
		  "Samples a second, if it samples by itself (default: 499)", "HZ" },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "top",
		.synopsis = "[OPTION...]",
		.about =
			"Shows the hottest code, live: from the daemon's session, or else by sampling.\n"
			"Keys: s, p, i and c group by symbol, process, image and cgroup. Enter shows a row's\n"
			"symbols or callers, and Esc goes back. / filters, Space pauses, and q quits.\n"
			"It has all the views of 'xprof browse' too; ? lists their keys.",
		.examples = "  sudo xprof top\n"
			    "  xprof top -p 1234\n",
		.options = table,
	};

	xp_command_parse(&usage, argc, argv);
}

static int read_options(struct top *top, struct xp_error *err)
{
	static const char *const names[] = { "symbol", "pid", "image", "cgroup", NULL };
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	int result = xp_option_choice("--by", top->key, names, err);

	if (result < 0)
		return result;
	result = xp_keys_parse((char *[]){ (char *)names[result], NULL }, &top->keys, err);
	if (!result)
		result = xp_frame_view_parse(top->frames, &top->browser.subject.frames, err);
	if (!result && top->pid_lists)
		result = xp_option_pids("-p", top->pid_lists, pids, err);
	if (!result && top->window)
		result = xp_option_duration("--window", top->window, &top->window_ns, err);
	if (!result && top->interval)
		result = xp_option_duration("--interval", top->interval, &top->browser.interval_ns,
					    err);
	if (!result && (top->window_ns < 2 * XP_SECOND || top->window_ns > 60 * XP_SECOND))
		return xp_refuse(
			err, -EINVAL,
			"--window takes from 2s to 1m; for more, use 'xprof report --since'");
	return result ? result : xp_screen_check("top", "xprof report --since -5s", err);
}

static int open_source(struct top *top, struct xp_error *err)
{
	g_autofree char *pids = top->pid_lists ? g_strjoinv(",", top->pid_lists) : NULL;
	char *options[] = { "-F", top->frequency ? top->frequency : "499", pids ? "-p" : "-a", pids,
			    NULL };

	return xp_top_session_open(&top->source, top->dir, options, err);
}

/* Unless the user has chosen a range, the window moves with the clock. */
static int load(void *user, int side G_GNUC_UNUSED, struct xp_window window, struct xp_needs needs,
		struct xp_profile *profile, struct xp_error *err)
{
	struct top *top = user;
	struct xp_load_options options = { .dir = top->source.dir,
					   .window = window,
					   .needs = needs };
	int result;

	if (!xp_window_is_set(&window))
		options.window.since = xp_clock_ns(CLOCK_REALTIME) - top->window_ns;
	result = xp_profile_load(profile, &options, err);
	top->browser.warning = result || profile->live || top->source.own ?
				       NULL :
				       "The daemon is not running.";
	if (result && top->source.own && !top->browser.subject.sides->profile)
		return xp_refuse(err, result, "Waiting for the first samples...");
	return result;
}

static bool has_ended(void *user)
{
	return xp_top_session_has_ended(&((struct top *)user)->source);
}

static int show(struct top *top)
{
	struct xp_browser *browser = &top->browser;
	g_autofree char *log = NULL;
	struct xp_error err;
	bool failed;

	browser->source = top->source.own ? "sampling by itself" : top->source.dir;
	browser->subject.user = top;
	/* Its own recorder follows their children too. */
	browser->subject.filters = xp_filters_new(&(struct xp_patterns){ 0 },
						  top->source.own ? NULL : top->pid_lists);
	xp_browser_make_tabs(browser, top->keys, XP_ORDER_SELF);
	if (xp_browser_run(browser, &err))
		return xp_say_error(&err, XP_EXIT_FAILURE);
	failed = xp_top_session_has_ended(&top->source) && top->source.status;
	log = xp_top_session_log(&top->source);
	if (failed)
		fputs(log, stderr);
	if (failed && WIFSIGNALED(top->source.status))
		xp_say("the recorder was ended by signal %d", WTERMSIG(top->source.status));
	else if (failed && top->source.denied)
		xp_say("a daemon's session is private, unless it was started with --group");
	else if (!failed && xp_top_session_has_ended(&top->source))
		xp_say("the target has ended");
	return failed ? XP_EXIT_FAILURE : EXIT_SUCCESS;
}

int xp_top_main(int argc, char **argv)
{
	static struct top top = {
		.window_ns = 5 * XP_SECOND,
		.browser = { .command = "top",
			     .listing = { .source = true, .assembly = true },
			     .interval_ns = XP_SECOND,
			     .has_ended = has_ended,
			     .subject = { .side_count = 1,
					  .load = load,
					  .needs = { .callers = true,
						     .tasks = true,
						     .cgroups = true,
						     .trace = true } } },
	};
	struct xp_error err;
	int status;

	parse(argc, argv, &top);
	xp_screen_catch_signals(true);
	if (read_options(&top, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	status = open_source(&top, &err) ? xp_say_error(&err, XP_EXIT_FAILURE) : show(&top);
	xp_top_session_close(&top.source);
	return status;
}
