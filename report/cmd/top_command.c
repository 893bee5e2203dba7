#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libbase/clock.h"
#include "libbase/command.h"
#include "libsession/layout.h"
#include "report/browse/screen.h"
#include "report/browse/top_session.h"
#include "report/cmd/memory_limit.h"
#include "report/load/load.h"

#define EAGER_NS (250 * XP_MS)

struct top {
	/* As popt leaves them. */
	char *dir, *key, *window, *interval, *frequency;
	char **pid_lists;

	GArray *pids;
	uint64_t window_ns, interval_ns;
	int by;
	struct xp_top_session source;
};

static volatile sig_atomic_t interrupted;

static void parse(int argc, char **argv, struct top *top)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &top->dir, 0,
		  "A live session (default: ./" XP_DEFAULT_DIR ", else " XP_SYSTEM_DIR ")", "DIR" },
		{ "pid", 'p', POPT_ARG_ARGV, &top->pid_lists, 0, "Only these processes", "PIDS" },
		{ "by", 0, POPT_ARG_STRING, &top->key, 0, "symbol (default), pid, image or cgroup", "KEY" },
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
			"symbols or callers, and Esc goes back. / filters, Space pauses, and q quits.",
		.examples = "  sudo xprof top\n"
			    "  xprof top -p 1234\n",
		.options = table,
	};

	xp_command_parse(&usage, argc, argv);
}

static int read_options(struct top *top, struct xp_error *err)
{
	static const char *const names[] = { "symbol", "pid", "image", "cgroup", NULL };
	static const enum xp_by keys[] = { XP_BY_SYMBOL, XP_BY_PID, XP_BY_IMAGE, XP_BY_CGROUP };
	int result = xp_option_choice("--by", top->key, names, err);

	if (result < 0)
		return result;
	top->by = keys[result];
	result = top->pid_lists ? xp_option_pids("-p", top->pid_lists, top->pids, err) : 0;
	if (!result && top->window)
		result = xp_option_duration("--window", top->window, &top->window_ns, err);
	if (!result && top->interval)
		result = xp_option_duration("--interval", top->interval, &top->interval_ns, err);
	if (!result && (top->window_ns < 2 * XP_SECOND || top->window_ns > 60 * XP_SECOND))
		return xp_refuse(
			err, -EINVAL,
			"--window takes from 2s to 1m; for more, use 'xprof report --since'");
	if (!result && (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)))
		return xp_refuse(
			err, -ENOTTY,
			"top needs a terminal; in a script, use 'xprof report --since -5s'");
	return result;
}

static int open_source(struct top *top, struct xp_error *err)
{
	g_autofree char *pids = top->pid_lists ? g_strjoinv(",", top->pid_lists) : NULL;
	char *options[] = { "-F", top->frequency ? top->frequency : "499", pids ? "-p" : "-a", pids,
			    NULL };

	return xp_top_session_open(&top->source, top->dir, options, err);
}

/* Returns whether there are samples. */
static bool load(const struct top *top, struct xp_top_screen *screen)
{
	const struct xp_load_options options = { .dir = top->source.dir,
						 .needs = { .callers = true, .tasks = true },
						 .window.since = xp_clock_ns(CLOCK_REALTIME) -
								 top->window_ns };
	struct xp_profile *profile = xp_profile_new();
	struct xp_error err;

	g_clear_pointer(&screen->notice, g_free);
	if (xp_profile_load(profile, &options, &err)) {
		screen->notice = top->source.own && !screen->top_view->profile ?
					 NULL :
					 g_strdup(err.message);
		xp_profile_free(profile);
		return false;
	}
	if (!profile->live && !top->source.own)
		screen->notice = g_strdup("! The daemon is not running.");
	xp_top_view_show(screen->top_view, profile);
	return profile->stacks->len;
}

static void on_signal(int signo)
{
	interrupted = signo;
}

static void run(struct top *top, struct xp_top_screen *screen)
{
	uint64_t due_ns = 0;
	bool begun = false;

	while (!screen->quit && !interrupted && !xp_top_session_has_ended(&top->source)) {
		uint64_t now = xp_now_ns();

		if (now >= due_ns && !screen->paused) {
			begun |= load(top, screen);
			/* On a large machine, reading must not become the hottest thing there. */
			due_ns = now +
				 MAX(begun ? top->interval_ns : EAGER_NS, 4 * (xp_now_ns() - now));
		}
		xp_top_screen_draw(screen);
		xp_top_screen_listen(screen, EAGER_NS / XP_MS);
	}
}

static int show(struct top *top)
{
	static struct xp_top_view top_view;
	static struct xp_top_screen screen = { .top_view = &top_view };
	g_autofree char *log = NULL;
	bool failed;

	if (!xp_top_screen_open()) {
		xp_say("the terminal's type is unknown; set TERM, as to xterm");
		return XP_EXIT_FAILURE;
	}
	screen.source = top->source.own ? "no live session, so sampling by itself" :
					  top->source.dir;
	xp_top_view_init(&top_view, top->by);
	/* Its own recorder follows their children too. */
	top_view.pids = top->pids->len && !top->source.own ? top->pids : NULL;
	run(top, &screen);
	xp_top_screen_close();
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

static int top_main(int argc, char **argv)
{
	static struct top top = { .window_ns = 5 * XP_SECOND, .interval_ns = XP_SECOND };
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct xp_error err;
	int status;

	parse(argc, argv, &top);
	top.pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	xp_memory_limit_enforce(xp_memory_limit(""), xp_top_screen_abandon);
	setlocale(LC_CTYPE, "");
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		sigaction(signals[i], &(struct sigaction){ .sa_handler = on_signal }, NULL);
	if (read_options(&top, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	status = open_source(&top, &err) ? xp_say_error(&err, XP_EXIT_FAILURE) : show(&top);
	xp_top_session_close(&top.source);
	return status;
}

int main(int argc, char **argv)
{
	return xp_command_dispatch((struct xp_command[]){ { "top", top_main }, { 0 } }, argc, argv);
}
