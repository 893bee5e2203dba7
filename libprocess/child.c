#include "libprocess/child.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libbase/clock.h"
#include "libbase/file.h"

enum {
	CANNOT_RUN = 126,
	NOT_FOUND = 127,
	BY_SIGNAL = 128
};

static _Noreturn void become(char *const *argv, const struct xp_original_state *original,
			     int channel)
{
	int cause;
	char go;

	/* The end of the stream instead: the collector gave up, or died. */
	if (read(channel, &go, 1) != 1)
		_exit(CANNOT_RUN);
	xp_original_state_restore(original);
	execvp(argv[0], argv);
	cause = errno;
	send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(cause == ENOENT ? NOT_FOUND : CANNOT_RUN);
}

int xp_child_fork(struct xp_child *child, char *const *argv,
		  const struct xp_original_state *original, struct xp_error *err)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return xp_fail(err, -errno, "cannot start %s", argv[0]);
	pid = fork();
	if (!pid) {
		close(ends[0]);
		environ = child->environment ? child->environment : environ;
		become(argv, original, ends[1]);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return xp_fail(err, -errno, "cannot start %s", argv[0]);
	}
	child->pid = pid;
	child->channel = ends[0];
	return 0;
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * XP_SECOND + (uint64_t)time.tv_usec * 1000;
}

static bool reap(struct xp_child *child, int options)
{
	struct rusage usage;
	int status;

	if (!child->pid)
		return true;
	if (wait4(child->pid, &status, options, &usage) != child->pid)
		return false;
	child->pid = 0;
	child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	child->status = child->signal ? BY_SIGNAL + child->signal : WEXITSTATUS(status);
	child->cpu_ns = timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
	child->resident_bytes = (uint64_t)usage.ru_maxrss << 10;
	return true;
}

void xp_child_release(struct xp_child *child)
{
	if (!child->released)
		send(child->channel, "", 1, MSG_NOSIGNAL);
	child->released = true;
}

int xp_child_exec(struct xp_child *child, const char *name, struct xp_error *err)
{
	int cause = 0;
	bool failed;

	xp_child_release(child);
	/* A successful exec closes the other end. */
	failed = read(child->channel, &cause, sizeof(cause)) == sizeof(cause);
	xp_close(&child->channel);
	if (!failed)
		return 0;
	reap(child, 0);
	if (cause != ENOENT)
		return xp_fail(err, -cause, "cannot run %s", name);
	if (!access(name, F_OK) && strchr(name, '/'))
		return xp_refuse(err, -cause, "cannot run %s: its interpreter or loader is missing",
				 name);
	if (!access(name, X_OK))
		return xp_refuse(err, -cause, "%s: command not found; did you mean ./%s?", name,
				 name);
	return xp_refuse(err, -cause, "%s: command not found", name);
}

void xp_child_cancel(struct xp_child *child)
{
	if (!child->pid || child->channel < 0)
		return;
	xp_close(&child->channel);
	reap(child, 0);
}

bool xp_child_has_ended(struct xp_child *child)
{
	return reap(child, WNOHANG);
}
