#include "libprocess/original_state.h"

#include "libbase/file.h"
#include <fcntl.h>
#include <stdlib.h>
#include <sys/signalfd.h>

static void raise_limit(int resource, struct rlimit *old)
{
	getrlimit(resource, old);
	setrlimit(resource, &(struct rlimit){ old->rlim_max, old->rlim_max });
}

int xp_original_state_take(struct xp_original_state *original, struct xp_error *err)
{
	static const int signals[] = {
		SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM
	};
	struct sigaction on_hangup;
	sigset_t handled, blocked;
	int spare;

	/* A message for a closed stderr must not land in a session file that took its number. */
	do
		spare = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (spare >= 0 && spare <= STDERR_FILENO);
	xp_close(&spare);
	raise_limit(RLIMIT_NOFILE, &original->files);
	raise_limit(RLIMIT_MEMLOCK, &original->locked);
	/* If SIGCHLD were ignored, the command's exit status would be thrown away. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &original->on_child);

	sigemptyset(&handled);
	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		sigaddset(&handled, signals[i]);
	sigaction(SIGHUP, NULL, &on_hangup);
	if (on_hangup.sa_handler != SIG_IGN) /* nohup */
		sigaddset(&handled, SIGHUP);
	blocked = handled;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &original->mask);
	original->signal_fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
	return original->signal_fd < 0 ? xp_fail(err, -errno, "cannot watch for signals") : 0;
}

void xp_original_state_restore(const struct xp_original_state *original)
{
	setrlimit(RLIMIT_NOFILE, &original->files);
	setrlimit(RLIMIT_MEMLOCK, &original->locked);
	sigaction(SIGCHLD, &original->on_child, NULL);
	sigprocmask(SIG_SETMASK, &original->mask, NULL);
}

void xp_original_state_close_streams(void)
{
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, "/proc/self/fd");
	XP_AUTO_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);

	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	for (guint i = 0; names && i < names->len; i++) {
		int fd = (int)strtol(names->pdata[i], NULL, 10);

		/* The collector's own are all close-on-exec. */
		if (fd > STDERR_FILENO && !fcntl(fd, F_GETFD))
			close(fd);
	}
}
