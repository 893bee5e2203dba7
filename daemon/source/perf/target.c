#include "daemon/source/perf/target.h"

#include <poll.h>
#include <sys/syscall.h>

#include "daemon/system/live/hierarchy.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/io_job.h"
#include "libbase/text.h"

/* A thread made after the last scan inherits from one that is attached by then, nearly always. */
enum {
	MAX_SCANS = 16
};

/* One of -p's. */
struct process {
	int pidfd; /* first, for xp_close() */
	uint32_t pid;
};

static struct process *process_at(const struct xp_target *target, guint index)
{
	return &g_array_index(target->processes, struct process, index);
}

static int open_command(struct xp_target *target, const struct xp_original_state *original_state,
			struct xp_error *err)
{
	struct xp_child *child = &target->child;
	int result = xp_child_fork(child, target->request->command, original_state, err);

	if (result)
		return result;
	xp_tasks_expect(target->tasks, (uint32_t)child->pid);
	return xp_counters_watch(target->counters, XP_WATCH_CHILD, child->pid, err);
}

/*
 * Takes out of a list the tasks that have counters already. One that was made since its creator got
 * them has inherited those, and was announced; a second set would count its time twice.
 */
static void drop_covered(struct xp_target *target, GArray *ids)
{
	xp_sampler_drain(target->sampler);
	for (guint i = ids->len; i-- > 0;) {
		uint32_t id = g_array_index(ids, uint32_t, i);

		if (g_hash_table_contains(target->attached, GUINT_TO_POINTER(id)) ||
		    xp_tasks_known(target->tasks, id))
			g_array_remove_index_fast(ids, i);
	}
}

/* Returns the number of threads that were new, or -errno. */
static int attach_new_threads(struct xp_target *target, uint32_t pid, struct xp_error *err)
{
	g_autoptr(GArray) tids = xp_procfs_ids(pid);
	int added = 0;

	drop_covered(target, tids);
	for (guint i = 0; i < tids->len; i++) {
		uint32_t tid = g_array_index(tids, uint32_t, i);
		int result = xp_counters_watch(target->counters, XP_WATCH_THREAD, (int)tid, err);

		if (result == -ESRCH) /* gone since the listing, or a main thread that has left */
			continue;
		if (result)
			return result;
		g_hash_table_insert(target->attached, GUINT_TO_POINTER(tid), GUINT_TO_POINTER(pid));
		added++;
	}
	return added;
}

static bool has_exited(const struct process *process)
{
	return poll(&(struct pollfd){ .fd = process->pidfd, .events = POLLIN }, 1, 0) > 0;
}

/* -EEXIST if it is watched already. */
static int open_process(struct xp_target *target, uint32_t pid, struct xp_error *err)
{
	struct process process = { .pid = pid };
	int added = 1;

	for (guint i = 0; i < target->processes->len; i++)
		if (process_at(target, i)->pid == pid)
			return -EEXIST;
	process.pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (process.pidfd < 0 && errno != ESRCH)
		return xp_fail(err, -errno, "cannot watch process %u", pid);
	if (process.pidfd < 0 || has_exited(&process))
		added = xp_refuse(err, -ESRCH, "process %u has already exited", pid);
	for (int scan = 0; scan < MAX_SCANS && added > 0; scan++)
		added = attach_new_threads(target, pid, err);
	if (added < 0)
		xp_close(&process.pidfd);
	else
		g_array_append_val(target->processes, process);
	return MIN(added, 0);
}

static int open_named(struct xp_target *target, uint32_t id, GArray *named, GString *description,
		      struct xp_error *err)
{
	uint32_t pid = xp_procfs_pid_of(id);
	int result = pid ? open_process(target, pid, err) :
			   xp_refuse(err, -ESRCH, "there is no process %u", id);
	char name[XP_COMM_BYTES] = "";

	if (result)
		return result == -EEXIST ? 0 : result;
	if (pid != id)
		xp_notice(target->request, "%u is a thread of process %u; sampling all its threads",
			  id, pid);
	xp_procfs_comm(pid, pid, name);
	g_string_append_printf(description, "%spid %u (%s)", description->len ? ", " : "", pid,
			       name);
	g_array_append_val(named, pid);
	return 0;
}

/* Returns the number that were new, or -errno. One may fork before it is reached. */
static int attach_new_descendants(struct xp_target *target, const GArray *named, GHashTable *tried,
				  struct xp_error *err)
{
	g_autoptr(GArray) pids = xp_procfs_descendants((const uint32_t *)named->data, named->len);
	int added = 0;

	for (guint i = 0; i < pids->len; i++) {
		uint32_t pid = g_array_index(pids, uint32_t, i);
		int result = g_hash_table_add(tried, GUINT_TO_POINTER(pid)) ?
				     open_process(target, pid, err) :
				     -EEXIST;

		if (result == -EACCES || result == -EPERM)
			xp_notice(target->request, "leaving out process %u: %s", pid, err->message);
		else if (result && result != -ESRCH && result != -EEXIST)
			return result;
		added += !result;
	}
	return added;
}

static int open_processes(struct xp_target *target, struct xp_error *err)
{
	const GArray *pids = target->request->pids;
	g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
	GString *description = g_string_new(NULL);
	int result = 0, added = target->request->children;

	for (guint i = 0; i < pids->len && !result; i++)
		result = open_named(target, g_array_index(pids, uint32_t, i), named, description,
				    err);
	for (int scan = 0; !result && scan < MAX_SCANS && added > 0; scan++)
		added = attach_new_descendants(target, named, tried, err);
	if (target->request->children) {
		g_string_append(description, " with descendants");
	} else if (!result) {
		g_autoptr(GArray)
			below = xp_procfs_descendants((const uint32_t *)named->data, named->len);

		target->left_out = below->len;
	}
	target->description = g_string_free(description, FALSE);
	return result ? result : MIN(added, 0);
}

static int open_wide(struct xp_target *target, struct xp_error *err)
{
	const struct xp_request *request = target->request;
	g_autofree char *path = NULL;
	int result = 0;

	if (request->cgroup &&
	    (target->cgroup_fd = xp_hierarchy_open(request->cgroup, &path, err)) < 0)
		return target->cgroup_fd;
	target->description = g_strconcat(path ? "cgroup " : "the whole system", path ? path : "",
					  *request->cpus ? " on CPUs " : "", request->cpus, NULL);
	/* A task may map its code on another CPU, or before it enters the cgroup. */
	if (path || *request->cpus)
		result = xp_counters_watch(target->counters, XP_WATCH_TASKS, 0, err);
	return result ?
		       result :
		       xp_counters_watch(target->counters, path ? XP_WATCH_CGROUP : XP_WATCH_SYSTEM,
					 target->cgroup_fd, err);
}

int xp_target_open(struct xp_target *target, const struct xp_original_state *original_state,
		   struct xp_error *err)
{
	const struct xp_request *request = target->request;
	int result;

	target->processes = g_array_new(FALSE, FALSE, sizeof(struct process));
	g_array_set_clear_func(target->processes, (GDestroyNotify)xp_close);
	target->attached = g_hash_table_new(NULL, NULL);
	if (request->target == XP_TARGET_COMMAND) {
		target->description = xp_text_command_line(request->command);
		return open_command(target, original_state, err);
	}
	if (!xp_procfs_is_usable())
		return xp_refuse(err, -ENOENT,
				 "-p and -a need this pid namespace's own /proc; mount it, as "
				 "'unshare --mount-proc' does");
	if (*request->command &&
	    (result = xp_child_fork(&target->child, request->command, original_state, err)))
		return result;
	/* From here on, mapped files are opened. */
	xp_io_set_patience(XP_SECOND / 10);
	return xp_request_is_wide(request) ? open_wide(target, err) : open_processes(target, err);
}

/* What existed before the sideband was enabled is never announced. */
static void discover(struct xp_target *target)
{
	g_autoptr(GArray) pids = NULL;
	GHashTableIter threads;
	void *tid, *pid;

	if (xp_request_is_wide(target->request))
		pids = xp_procfs_ids(0);
	for (guint i = 0; pids && i < pids->len; i++)
		xp_tasks_discover(target->tasks, g_array_index(pids, uint32_t, i));
	for (guint i = 0; i < target->processes->len; i++)
		xp_tasks_discover(target->tasks, process_at(target, i)->pid);
	for (g_hash_table_iter_init(&threads, target->attached);
	     g_hash_table_iter_next(&threads, &tid, &pid);)
		xp_tasks_find(target->tasks, GPOINTER_TO_UINT(pid), GPOINTER_TO_UINT(tid))
			->attachment = GPOINTER_TO_UINT(tid);
}

void xp_target_enable(struct xp_target *target)
{
	if (target->request->target == XP_TARGET_COMMAND)
		return;
	xp_counters_enable_sideband(target->counters);
	discover(target);
	xp_counters_enable_events(target->counters);
}

bool xp_target_has_ended(struct xp_target *target)
{
	guint exited = 0;

	while (exited < target->processes->len && has_exited(process_at(target, exited)))
		exited++;
	return (*target->request->command && xp_child_has_ended(&target->child)) ||
	       (exited && exited == target->processes->len);
}

bool xp_target_lost_cgroup(const struct xp_target *target)
{
	return target->cgroup_fd > 0 && faccessat(target->cgroup_fd, "cgroup.procs", F_OK, 0) &&
	       errno == ENOENT;
}

void xp_target_close(struct xp_target *target)
{
	xp_child_cancel(&target->child);
	if (target->cgroup_fd > 0)
		xp_close(&target->cgroup_fd);
	g_clear_pointer(&target->processes, g_array_unref);
	g_clear_pointer(&target->attached, g_hash_table_unref);
	g_clear_pointer(&target->description, g_free);
}
