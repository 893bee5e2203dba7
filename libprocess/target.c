#include "libprocess/target.h"

#include <poll.h>
#include <sys/syscall.h>

#include "libbase/file.h"
#include "libprocess/procfs.h"

int xp_target_open(struct xp_target *target, bool has_command, struct xp_error *err)
{
	int result = xp_original_state_take(&target->original, err);

	if (result)
		return result;
	target->pidfds = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_set_clear_func(target->pidfds, (GDestroyNotify)xp_close);
	if (has_command)
		xp_witness_start(&target->witness);
	return 0;
}

void xp_target_close(struct xp_target *target)
{
	if (!target->pidfds)
		return;
	xp_child_cancel(&target->child);
	xp_witness_stop(&target->witness);
	xp_close(&target->original.signal_fd);
	g_clear_pointer(&target->pidfds, g_array_unref);
}

static bool is_among_first(const GArray *ids, guint count, uint32_t id)
{
	for (guint i = 0; i < count; i++)
		if (g_array_index(ids, uint32_t, i) == id)
			return true;
	return false;
}

int xp_target_find_process(uint32_t id, GArray *pids, GString *description, struct xp_error *err)
{
	uint32_t pid = xp_procfs_pid_of(id);
	char name[XP_COMM_BYTES] = "";

	if (!pid)
		return xp_refuse(err, -ESRCH, "there is no process %u", id);
	if (is_among_first(pids, pids->len, pid))
		return (int)pid;
	g_array_append_val(pids, pid);
	xp_procfs_comm(pid, pid, name);
	g_string_append_printf(description, "%spid %u (%s)", description->len ? ", " : "", pid,
			       name);
	return (int)pid;
}

int xp_target_find_threads(GArray *tids, GArray *pids, GString *description, struct xp_error *err)
{
	for (guint i = tids->len; i-- > 0;)
		if (is_among_first(tids, i, g_array_index(tids, uint32_t, i)))
			g_array_remove_index(tids, i);
	for (guint i = 0; i < tids->len; i++) {
		uint32_t tid = g_array_index(tids, uint32_t, i), pid = xp_procfs_pid_of(tid);
		char name[XP_COMM_BYTES] = "";

		if (!pid)
			return xp_refuse(
				err, -ESRCH,
				"there is no thread %u; 'ps -T -p PID' lists those of a process",
				tid);
		if (xp_procfs_is_zombie(tid))
			return xp_refuse(err, -ESRCH, "thread %u has already exited", tid);
		if (!is_among_first(pids, pids->len, pid))
			g_array_append_val(pids, pid);
		xp_procfs_comm(pid, tid, name);
		g_string_append_printf(description, "%sthread %u (%s) of pid %u",
				       description->len ? ", " : "", tid, name, pid);
	}
	return 0;
}

static bool has_exited(int pidfd)
{
	return poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, 0) > 0;
}

int xp_target_watch(struct xp_target *target, uint32_t pid, struct xp_error *err)
{
	int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0)
		return xp_fail(err, -errno, "cannot watch process %u", pid);
	g_array_append_val(target->pidfds, pidfd);
	return has_exited(pidfd);
}

int xp_target_living_fd(struct xp_target *target)
{
	for (GArray *pidfds = target->pidfds; pidfds->len;
	     g_array_set_size(pidfds, pidfds->len - 1))
		if (!has_exited(g_array_index(pidfds, int, pidfds->len - 1)))
			return g_array_index(pidfds, int, pidfds->len - 1);
	return -1;
}

bool xp_target_has_living_thread(const GArray *tids)
{
	for (guint i = 0; i < tids->len; i++)
		if (!xp_procfs_is_zombie(g_array_index(tids, uint32_t, i)))
			return true;
	return false;
}

bool xp_target_take_signals(struct xp_target *target)
{
	xp_signals_note_ending(&target->interruption);
	return xp_signals_take(target->original.signal_fd, &target->witness, target->child.pid) ||
	       (target->interruption && target->ends_on_signal);
}

int xp_target_wait(struct xp_target *target)
{
	while (!xp_child_has_ended(&target->child)) {
		poll(&(struct pollfd){ target->original.signal_fd, POLLIN, 0 }, 1, -1);
		xp_target_take_signals(target);
	}
	return target->child.status;
}
