#include "daemon/target.h"

#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>

#include "libbase/file.h"
#include "libbase/text.h"

/* A thread made after the last scan inherits from one that is attached by then, nearly always. */
enum {
	MAX_SCANS = 16
};

static bool may_watch_cpus(void)
{
	struct perf_event_attr attr = xp_plan_silent_event();
	XP_AUTO_FD fd = xp_counter_open(&attr, (struct xp_counter_scope){ -1, sched_getcpu(), 0 });

	return fd >= 0;
}

/* An inherited counter follows a task that leaves the cgroup, and so shows what that costs. */
static void watch_for_escapes(struct xp_target *target)
{
	struct perf_event_attr attr = xp_plan_silent_event();

	attr.inherit = attr.enable_on_exec = 1;
	target->lineage_fd = xp_counter_open(&attr,
					     (struct xp_counter_scope){ target->child.pid, -1, 0 });
	if (xp_cgroup_hides_limits(target->cgroup))
		xp_notice(target->request,
			  "the command runs in a child of this cgroup, whose limits still apply; "
			  "if it reads them from its own cgroup only, use --no-cgroup");
}

uint64_t xp_target_lineage_ns(const struct xp_target *target)
{
	struct xp_counter_value value = { 0 };

	if (target->lineage_fd > 0)
		xp_counter_read(target->lineage_fd, &value);
	return value.running_ns;
}

static int open_command(struct xp_target *target, const struct xp_heritage *heritage,
			struct xp_error *err)
{
	const struct xp_request *request = target->request;
	bool wanted = !request->no_cgroup && may_watch_cpus();
	struct xp_child *child = &target->child;
	struct xp_error why;
	int result;

	if (wanted)
		xp_cgroup_create(&target->cgroup, &why);
	result = xp_child_fork(child, request->command, heritage,
			       target->cgroup ? xp_cgroup_fd(target->cgroup) : -1, err);
	if (result)
		return result;
	xp_tasks_expect(target->tasks, (uint32_t)child->pid);
	if (target->cgroup &&
	    (child->in_cgroup || !xp_cgroup_add(target->cgroup, child->pid, &why))) {
		result = xp_sampler_watch(target->sampler, XP_WATCH_CGROUP,
					  xp_cgroup_fd(target->cgroup), NULL);
		if (!result) {
			watch_for_escapes(target);
			return 0;
		}
		xp_fail(&why, result, "the kernel refuses counters for a cgroup");
	}
	g_clear_pointer(&target->cgroup, xp_cgroup_destroy);
	if (wanted)
		xp_notice(request, "tasks briefer than a sampling period will be missed: %s",
			  why.message);
	target->per_task = true;
	return xp_sampler_watch(target->sampler, XP_WATCH_CHILD, child->pid, err);
}

/* Returns the number of threads that were new, or -errno. */
static int attach_new_threads(struct xp_target *target, uint32_t pid, struct xp_error *err)
{
	g_autoptr(GArray) tids = xp_procfs_ids(pid);
	int added = 0;

	for (guint i = 0; i < tids->len; i++) {
		uint32_t tid = g_array_index(tids, uint32_t, i);
		int result;

		if (g_hash_table_contains(target->attached, GUINT_TO_POINTER(tid)))
			continue;
		result = xp_sampler_watch(target->sampler, XP_WATCH_THREAD, (int)tid, err);
		if (result == -ESRCH) /* gone since the listing, or a main thread that has left */
			continue;
		if (result)
			return result;
		g_hash_table_insert(target->attached, GUINT_TO_POINTER(tid), GUINT_TO_POINTER(pid));
		added++;
	}
	return added;
}

static int open_process(struct xp_target *target, uint32_t id, GString *description,
			struct xp_error *err)
{
	uint32_t pid = xp_procfs_pid_of(id);
	int pidfd = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1, added = 1;
	char name[XP_COMM_BYTES] = "";

	if (pidfd < 0 && (!pid || errno == ESRCH))
		return xp_refuse(err, -ESRCH, "there is no process %u", id);
	if (pidfd < 0)
		return xp_fail(err, -errno, "cannot watch process %u", pid);
	g_array_append_val(target->pidfds, pidfd);
	if (poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) > 0)
		return xp_refuse(err, -ESRCH, "process %u has already exited", pid);
	if (pid != id)
		xp_notice(target->request, "%u is a thread of process %u; sampling all its threads",
			  id, pid);
	for (int scan = 0; scan < MAX_SCANS && added > 0; scan++)
		added = attach_new_threads(target, pid, err);
	xp_procfs_comm(pid, pid, name);
	g_string_append_printf(description, "%spid %u (%s)", description->len ? ", " : "", pid,
			       name);
	return MIN(added, 0);
}

static int open_processes(struct xp_target *target, struct xp_error *err)
{
	const GArray *pids = target->request->pids;
	GString *description = g_string_new(NULL);
	int result = 0;

	target->per_task = true;
	for (guint i = 0; i < pids->len && !result; i++)
		result = open_process(target, g_array_index(pids, uint32_t, i), description, err);
	target->description = g_string_free(description, FALSE);
	return result;
}

static char *describe_command(char *const *argv)
{
	GString *line = g_string_new(NULL);

	for (; *argv; argv++) {
		g_autofree char *word = xp_text_shell_word(*argv);

		g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
	}
	return g_string_free(line, FALSE);
}

int xp_target_open(struct xp_target *target, const struct xp_heritage *heritage,
		   struct xp_error *err)
{
	const struct xp_request *request = target->request;
	int result;

	target->pidfds = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_set_clear_func(target->pidfds, (GDestroyNotify)xp_close);
	target->attached = g_hash_table_new(NULL, NULL);
	if (request->target == XP_TARGET_COMMAND) {
		target->description = describe_command(request->command);
		return open_command(target, heritage, err);
	}
	if (!xp_procfs_is_usable())
		return xp_refuse(err, -ENOENT,
				 "-p and -a need this pid namespace's own /proc; mount it, as "
				 "'unshare --mount-proc' does");
	if (request->target == XP_TARGET_PIDS) {
		result = open_processes(target, err);
	} else {
		target->description = g_strdup("the whole system");
		result = xp_sampler_watch(target->sampler, XP_WATCH_SYSTEM, 0, err);
	}
	if (!result && *request->command)
		result = xp_child_fork(&target->child, request->command, heritage, -1, err);
	return result;
}

/* What existed before the sideband was enabled is never announced. */
static void discover(struct xp_target *target)
{
	g_autoptr(GArray) pids = NULL;
	GHashTableIter threads;
	void *tid, *pid;

	if (target->request->target == XP_TARGET_SYSTEM)
		pids = xp_procfs_ids(0);
	for (guint i = 0; pids && i < pids->len; i++)
		xp_tasks_discover(target->tasks, g_array_index(pids, uint32_t, i));
	for (g_hash_table_iter_init(&threads, target->attached);
	     g_hash_table_iter_next(&threads, &tid, &pid);)
		xp_tasks_find(target->tasks, GPOINTER_TO_UINT(pid), GPOINTER_TO_UINT(tid))
			->attachment = GPOINTER_TO_UINT(tid);
}

int xp_target_start(struct xp_target *target, struct xp_error *err)
{
	/* Inherited counters on a command wait for its exec by themselves. */
	if (target->request->target != XP_TARGET_COMMAND || target->cgroup) {
		xp_sampler_enable_sideband(target->sampler);
		discover(target);
		xp_sampler_enable_events(target->sampler);
	}
	return target->child.pid ? xp_child_exec(&target->child, *target->request->command, err) :
				   0;
}

bool xp_target_has_ended(struct xp_target *target)
{
	for (guint i = target->pidfds->len; i-- > 0;) {
		struct pollfd process = { g_array_index(target->pidfds, int, i), POLLIN, 0 };

		if (poll(&process, 1, 0) > 0)
			g_array_remove_index_fast(target->pidfds, i);
	}
	return (*target->request->command && xp_child_has_ended(&target->child)) ||
	       (target->request->target == XP_TARGET_PIDS && !target->pidfds->len);
}

void xp_target_close(struct xp_target *target)
{
	xp_child_cancel(&target->child);
	if (target->lineage_fd > 0)
		xp_close(&target->lineage_fd);
	g_clear_pointer(&target->cgroup, xp_cgroup_destroy);
	g_clear_pointer(&target->pidfds, g_array_unref);
	g_clear_pointer(&target->attached, g_hash_table_unref);
	g_clear_pointer(&target->description, g_free);
}
