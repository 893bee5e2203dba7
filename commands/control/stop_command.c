#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "commands/control/commands.h"
#include "commands/control/daemon.h"
#include "libbase/command.h"
#include "libbase/file.h"
#include "libbase/text.h"
#include "libsession/layout.h"
#include "libsession/status_file.h"

enum {
	PATIENCE_S = 60
};

/* One that has given up its lock has written all, but cannot end while a FUSE server hangs. */
static bool await_end(const char *dir, pid_t pid, int pidfd)
{
	for (int second = 0; second < PATIENCE_S; second++) {
		bool finished = xp_lock_holder(dir, XP_STATUS_FILE) != pid;

		if (poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, 1000) > 0 || finished)
			return true;
	}
	return false;
}

static int stop(const char *dir, struct xp_error *err)
{
	pid_t pid = xp_daemon_find(dir, err);
	XP_AUTO_FD pidfd = pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
	int cause = errno;

	if (pid < 0)
		return pid;
	if (!pid)
		return xp_refuse(err, -ESRCH,
				 "the daemon of %s is in another pid namespace; stop it there",
				 dir);
	/* If that pid still has the lock, the descriptor is the daemon's, and stays so. */
	if (xp_lock_holder(dir, XP_STATUS_FILE) != pid)
		return 0;
	/*
	 * It may be suspended. SIGCONT comes first because it discards a pending SIGSTOP, and a
	 * sanitizer waits for one of those when it checks for leaks at the exit.
	 */
	syscall(SYS_pidfd_send_signal, pidfd, SIGCONT, NULL, 0);
	if (pidfd < 0 ||
	    (syscall(SYS_pidfd_send_signal, pidfd, SIGTERM, NULL, 0) && errno != ESRCH))
		return xp_fail(err, pidfd < 0 ? -cause : -errno,
			       "cannot signal the daemon (pid %d)", pid);
	if (!await_end(dir, pid, pidfd))
		return xp_refuse(
			err, -ETIMEDOUT,
			"the daemon (pid %d) has not ended after %d s; it may be waiting for a disk",
			pid, PATIENCE_S);
	return 0;
}

int xp_stop_main(int argc, char **argv)
{
	static const char *dir = XP_SYSTEM_DIR;
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &dir, 0,
		  "The daemon's (default: " XP_SYSTEM_DIR ")", "DIR" },
		POPT_TABLEEND,
	};
	const struct xp_usage usage = {
		.name = "stop",
		.synopsis = "[OPTION...]",
		.about = "Stops the daemon, and waits until all its samples are written.",
		.examples = "  sudo xprof stop\n",
		.options = table,
	};
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	struct xp_daemon_status last;
	struct xp_error err;

	xp_command_parse(&usage, argc, argv);
	if (stop(dir, &err))
		return xp_say_error(&err, XP_EXIT_FAILURE);
	if (xp_status_file_read(dir, strings, &last))
		xp_say("stopped after %s: %s sample%s, %s lost",
		       xp_text_duration(last.uptime_ns).text, xp_text_count(last.samples).text,
		       xp_plural(last.samples), xp_text_count(last.lost + last.dropped).text);
	return EXIT_SUCCESS;
}
