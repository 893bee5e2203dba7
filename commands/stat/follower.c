#include "commands/stat/follower.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#define OPTIONS \
	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC)

enum {
	/* Tasks that stop without end must not starve the rings. */
	TURNS = 64,
	/* For the rest of a job to take its own signal. */
	GRACE_MS = 50
};

static long trace(enum __ptrace_request request, pid_t tid, unsigned long data)
{
	return ptrace(request, tid, NULL, data);
}

/* Returns whether it is new. */
static bool remember(struct xp_follower *follower, pid_t tid)
{
	if (!follower->tasks)
		follower->tasks = g_hash_table_new(NULL, NULL);
	return g_hash_table_add(follower->tasks, GINT_TO_POINTER(tid));
}

static bool forget(struct xp_follower *follower, pid_t tid)
{
	return follower->tasks && g_hash_table_remove(follower->tasks, GINT_TO_POINTER(tid));
}

void xp_follower_defer_suspension(bool defer)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTSTP);
	sigaddset(&signals, SIGTTIN);
	/* One that a running process's follower passed over is stale by now. */
	if (!defer)
		sigtimedwait(&signals, NULL, &(struct timespec){ 0 });
	sigprocmask(defer ? SIG_BLOCK : SIG_UNBLOCK, &signals, NULL);
}

int xp_follower_seize(struct xp_follower *follower, uint32_t tid, struct xp_error *err)
{
	char name[XP_COMM_BYTES] = "";
	uint32_t tracer;

	if (!trace(PTRACE_SEIZE, (pid_t)tid, OPTIONS))
		return !remember(follower, (pid_t)tid);
	if (errno != EPERM)
		return xp_fail(err, -errno, "cannot follow thread %u", tid);
	/* A thread that a followed one has just made is ours too, and a zombie cannot be had. */
	tracer = xp_procfs_pid_of(xp_procfs_tracer(tid));
	if (tracer == (uint32_t)getpid())
		return 1;
	if (xp_procfs_is_zombie(tid))
		return xp_refuse(err, -ESRCH, "thread %u has exited", tid);
	if (!tracer)
		return xp_refuse(err, -EPERM,
				 "cannot follow thread %u: ptrace is forbidden here "
				 "(kernel.yama.ptrace_scope, a container's seccomp filter)",
				 tid);
	xp_procfs_comm(tracer, tracer, name);
	return xp_refuse(err, -EBUSY, "cannot follow thread %u: process %u (%s) is tracing it", tid,
			 tracer, name);
}

static void meet(struct xp_follower *follower, pid_t tid)
{
	struct xp_task task = { xp_procfs_pid_of((uint32_t)tid), (uint32_t)tid, false, false };
	struct xp_error why;
	int result = follower->meter->watch_task(follower->meter, task, &why);

	if (result && result != -ESRCH && !follower->missed++)
		follower->why_missed = why;
}

static void on_exec(struct xp_follower *follower, pid_t tid)
{
	unsigned long former = (unsigned long)tid;

	ptrace(PTRACE_GETEVENTMSG, tid, NULL, &former);
	/* Another thread has taken the place of the leader, whose end is never reported. */
	if ((pid_t)former != tid && forget(follower, (pid_t)former))
		follower->meter->end_task(follower->meter, (uint32_t)tid);
	follower->meter->exec_task(follower->meter, (uint32_t)former, (uint32_t)tid);
}

/* Returns the signal with which job control has stopped it, or 0. */
static int on_stop(struct xp_follower *follower, pid_t tid, int status)
{
	int signo = status & 0xff, event = status >> 8;

	follower->stops++;
	if (remember(follower, tid) && event != PTRACE_EVENT_EXEC)
		meet(follower, tid);
	if (event == PTRACE_EVENT_EXEC)
		on_exec(follower, tid);
	if (event == PTRACE_EVENT_STOP && signo != SIGTRAP) {
		trace(PTRACE_LISTEN, tid, 0);
		return signo;
	}
	trace(PTRACE_CONT, tid, event ? 0 : (unsigned long)signo);
	return 0;
}

/* While it follows, this process keeps those signals blocked. SIGCONT clears them. */
static bool was_suspended(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGTSTP) || sigismember(&pending, SIGTTIN);
}

/* Returns 1 if the command was stopped from the terminal, 0 otherwise, or -1 if nothing waits. */
static int serve_one(struct xp_follower *follower, struct xp_child *command)
{
	siginfo_t info = { 0 };
	int signo = 0;
	pid_t tid;

	if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) || !info.si_pid)
		return -1;
	tid = info.si_pid;
	if (info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED) {
		/* If it was killed meanwhile, that is left for the next turn. */
		if (!waitid(P_PID, (id_t)tid, &info, WSTOPPED | WNOHANG | __WALL) && info.si_pid)
			signo = on_stop(follower, tid, info.si_status);
		return tid == command->pid && signo && was_suspended();
	}
	if (forget(follower, tid))
		follower->meter->end_task(follower->meter, (uint32_t)tid);
	if (tid == command->pid)
		xp_child_has_ended(command);
	else
		waitpid(tid, NULL, WNOHANG | __WALL);
	return 0;
}

void xp_follower_serve(struct xp_follower *follower, struct xp_child *command)
{
	for (int turn = 0; turn < TURNS; turn++) {
		int result = serve_one(follower, command);

		if (result < 0)
			return;
		for (int ms = 0; result && ms < GRACE_MS; ms++)
			if (serve_one(follower, command) < 0)
				g_usleep(1000);
		if (result)
			raise(SIGSTOP);
	}
	raise(SIGCHLD);
}

void xp_follower_clear(struct xp_follower *follower)
{
	g_clear_pointer(&follower->tasks, g_hash_table_unref);
}
