#include "libprocess/signals.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libprocess/original_state.h"

enum {
	ANSWER_MS = 200
};

static _Noreturn void bear_witness(int channel)
{
	/* The kernel signals a group's members one after another. */
	const struct timespec patience = { .tv_nsec = 2 * XP_MS };
	g_autofree char *arguments = NULL;
	sigset_t signals;
	gsize length;
	int signo;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	xp_original_state_close_streams();
	close(STDERR_FILENO);
	/* Under xprof's name, pkill would signal it too, and so look like a signal to the group. */
	prctl(PR_SET_NAME, "signal-witness");
	if (g_file_get_contents("/proc/self/cmdline", &arguments, &length, NULL))
		memset(program_invocation_name, 0, length);

	while (read(channel, &signo, sizeof(signo)) == sizeof(signo)) {
		sigemptyset(&signals);
		sigaddset(&signals, signo);
		signo = sigtimedwait(&signals, NULL, &patience);
		send(channel, &signo, sizeof(signo), MSG_NOSIGNAL);
	}
	_exit(0);
}

void xp_witness_start(struct xp_witness *witness)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	pid = fork();
	if (!pid) {
		close(ends[0]);
		bear_witness(ends[1]);
	}
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*witness = (struct xp_witness){ pid, ends[0] };
}

void xp_witness_stop(struct xp_witness *witness)
{
	if (!witness->pid)
		return;
	kill(witness->pid, SIGKILL);
	waitpid(witness->pid, NULL, 0);
	close(witness->channel);
	witness->pid = 0;
}

static bool group_got(const struct xp_witness *witness, int signo)
{
	struct pollfd answer = { witness->channel, POLLIN, 0 };
	int seen = 0;

	return witness->pid && send(answer.fd, &signo, sizeof(signo), MSG_NOSIGNAL) > 0 &&
	       poll(&answer, 1, ANSWER_MS) > 0 && read(answer.fd, &seen, sizeof(seen)) > 0 &&
	       seen == signo;
}

void xp_signals_note_ending(int *signo)
{
	static const int ending[] = { SIGINT, SIGTERM, SIGQUIT, SIGHUP };
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < G_N_ELEMENTS(ending); i++)
		if (sigismember(&pending, ending[i]))
			*signo = ending[i];
}

bool xp_signals_take(int signal_fd, const struct xp_witness *witness, pid_t command)
{
	struct signalfd_siginfo info;
	bool stop = false;

	while (read(signal_fd, &info, sizeof(info)) == sizeof(info)) {
		int signo = (int)info.ssi_signo;
		pid_t group = command ? getpgid(command) : 0;
		bool to_group;

		if (signo == SIGCHLD)
			continue;
		stop |= !command;
		to_group = group_got(witness, signo);
		if (!command || (pid_t)info.ssi_pid == command || (to_group && group == getpgrp()))
			continue;
		/* timeout(1) and its like start a group, which without xprof would be the job's. */
		kill(to_group && group == command ? -command : command, signo);
	}
	return stop;
}
