#include "daemon/run/attacher.h"

#include <unistd.h>

#include "daemon/system/live/cgroups.h"
#include "libbase/clock.h"
#include "libbase/io_job.h"
#include "libbase/text.h"

/* A thread that is made after the last scan nearly always inherits counters from its creator. */
enum {
	PROCESSES_PER_DRAIN = 32,
	MAX_SCANS = 16
};

/*
 * Takes out of a list the tasks that have counters already. One that was made since its creator got
 * them has inherited those, and was announced; a second set would count its time twice.
 */
static void drop_covered(struct xp_attacher *attacher, GArray *ids)
{
	attacher->source->drain(attacher->source, NULL);
	for (guint i = ids->len; i-- > 0;) {
		uint32_t id = g_array_index(ids, uint32_t, i);

		if (g_hash_table_contains(attacher->attached, GUINT_TO_POINTER(id)) ||
		    xp_tasks_known(attacher->tasks, id))
			g_array_remove_index_fast(ids, i);
	}
}

/* Returns the number of threads that were new, or -errno. */
static int attach_new_threads(struct xp_attacher *attacher, uint32_t pid, struct xp_error *err)
{
	g_autoptr(GArray) tids = xp_procfs_ids(pid);
	enum xp_watch_kind kind = attacher->request->only_threads ? XP_WATCH_THREAD_TASKS :
								    XP_WATCH_THREAD;
	int added = 0;

	drop_covered(attacher, tids);
	for (guint i = 0; i < tids->len; i++) {
		uint32_t tid = g_array_index(tids, uint32_t, i);
		int result = xp_counters_watch(attacher->counters, kind, (int)tid, err);

		if (result == -ESRCH) /* gone since the listing, or a main thread that has left */
			continue;
		if (result)
			return result;
		g_hash_table_insert(attacher->attached, GUINT_TO_POINTER(tid),
				    GUINT_TO_POINTER(pid));
		added++;
	}
	return added;
}

/* -EEXIST if it is watched already. */
static int open_process(struct xp_attacher *attacher, uint32_t pid, struct xp_error *err)
{
	GArray *pidfds = attacher->target->pidfds;
	guint watched = pidfds->len;
	int result, added = 1;

	if (g_hash_table_contains(attacher->processes, GUINT_TO_POINTER(pid)))
		return -EEXIST;
	result = xp_target_watch(attacher->target, pid, err);
	if (result > 0 || result == -ESRCH)
		added = xp_refuse(err, -ESRCH, "process %u has already exited", pid);
	else if (result)
		return result;
	for (int scan = 0; scan < MAX_SCANS && added > 0; scan++)
		added = attach_new_threads(attacher, pid, err);
	if (added < 0)
		g_array_set_size(pidfds, watched);
	else
		g_hash_table_add(attacher->processes, GUINT_TO_POINTER(pid));
	return MIN(added, 0);
}

static int open_named(struct xp_attacher *attacher, uint32_t id, GArray *named,
		      GString *description, struct xp_error *err)
{
	int pid = xp_target_find_process(id, named, description, err);
	int result = pid < 0 ? pid : open_process(attacher, (uint32_t)pid, err);

	if (!result && (uint32_t)pid != id)
		xp_notice(
			attacher->request,
			"%u is a thread of process %d; sampling all its threads (xprof record -t samples just the one)",
			id, pid);
	return result == -EEXIST ? 0 : result;
}

/* Returns the number that were new, or -errno. One may fork before it is reached. */
static int attach_new_descendants(struct xp_attacher *attacher, const GArray *named,
				  GHashTable *tried, struct xp_error *err)
{
	g_autoptr(GArray) pids = xp_procfs_descendants(named);
	int added = 0;

	for (guint i = 0; i < pids->len; i++) {
		uint32_t pid = g_array_index(pids, uint32_t, i);
		int result = g_hash_table_add(tried, GUINT_TO_POINTER(pid)) ?
				     open_process(attacher, pid, err) :
				     -EEXIST;

		if (result == -EACCES || result == -EPERM)
			xp_notice(attacher->request, "leaving out process %u: %s", pid,
				  err->message);
		else if (result && result != -ESRCH && result != -EEXIST)
			return result;
		added += !result;
	}
	return added;
}

static int open_processes(struct xp_attacher *attacher, struct xp_error *err)
{
	const GArray *pids = attacher->request->pids;
	g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
	GString *description = g_string_new(NULL);
	int result = 0, added = attacher->request->children;

	for (guint i = 0; i < pids->len && !result; i++)
		result = open_named(attacher, g_array_index(pids, uint32_t, i), named, description,
				    err);
	for (int scan = 0; !result && scan < MAX_SCANS && added > 0; scan++)
		added = attach_new_descendants(attacher, named, tried, err);
	if (attacher->request->children) {
		g_string_append(description, " with descendants");
	} else if (!result) {
		g_autoptr(GArray) below = xp_procfs_descendants(named);

		attacher->left_out = below->len;
	}
	attacher->description = g_string_free(description, FALSE);
	return result ? result : MIN(added, 0);
}

/* Any thread of their processes may map the code that they run, so all of those are followed. */
static int open_threads(struct xp_attacher *attacher, struct xp_error *err)
{
	GArray *tids = attacher->request->pids;
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	GString *description = g_string_new(NULL);
	int result = xp_target_find_threads(tids, pids, description, err);

	attacher->description = g_string_free(description, FALSE);
	for (guint i = 0; i < tids->len && !result; i++)
		result = xp_counters_watch(attacher->counters, XP_WATCH_LONE_THREAD,
					   g_array_index(tids, int, i), err);
	for (guint i = 0; i < pids->len && !result; i++)
		result = open_process(attacher, g_array_index(pids, uint32_t, i), err);
	return result;
}

static int open_wide(struct xp_attacher *attacher, struct xp_error *err)
{
	const struct xp_request *request = attacher->request;
	const char *path;
	int result = 0;

	if (request->cgroup && (attacher->cgroup_fd = xp_cgroups_open(
					request->cgroup, &attacher->cgroup_path, err)) < 0)
		return attacher->cgroup_fd;
	path = attacher->cgroup_path;
	attacher->description = g_strconcat(path ? "cgroup " : "the whole system", path ? path : "",
					    *request->cpus ? " on CPUs " : "", request->cpus, NULL);
	/* A task may map its code on another CPU, or before it enters the cgroup. */
	if (path || *request->cpus)
		result = xp_counters_watch(attacher->counters, XP_WATCH_TASKS, 0, err);
	if (result)
		return result;
	return xp_counters_watch(attacher->counters, path ? XP_WATCH_CGROUP : XP_WATCH_SYSTEM,
				 attacher->cgroup_fd, err);
}

int xp_attacher_open(struct xp_attacher *attacher, struct xp_error *err)
{
	const struct xp_request *request = attacher->request;
	struct xp_child *child = &attacher->target->child;
	int result;

	attacher->processes = g_hash_table_new(NULL, NULL);
	attacher->attached = g_hash_table_new(NULL, NULL);
	if (request->target != XP_TARGET_COMMAND && !xp_procfs_is_usable())
		return xp_refuse(err, -ENOENT,
				 "-p, -t and -a need this pid namespace's own /proc; mount it, as "
				 "'unshare --mount-proc' does");
	if (*request->command &&
	    (result = xp_child_fork(child, request->command, &attacher->target->original, err)))
		return result;
	if (request->target == XP_TARGET_COMMAND) {
		attacher->description = xp_text_command_line(request->command);
		xp_tasks_expect(attacher->tasks, (uint32_t)child->pid);
		return xp_counters_watch(attacher->counters, XP_WATCH_CHILD, child->pid, err);
	}
	/* From here on, mapped files are opened. */
	xp_io_set_patience(XP_SECOND / 10);
	if (request->only_threads)
		return open_threads(attacher, err);
	return xp_request_is_wide(request) ? open_wide(attacher, err) :
					     open_processes(attacher, err);
}

/* Finding a task has it read from /proc, which should happen before it can change. */
static void discover_process(void *pid, void *unused G_GNUC_UNUSED, void *tasks)
{
	g_autoptr(GArray) tids = xp_procfs_ids(GPOINTER_TO_UINT(pid));

	for (guint i = 0; i < tids->len; i++)
		xp_tasks_find(tasks, GPOINTER_TO_UINT(pid), g_array_index(tids, uint32_t, i));
}

/* What existed before the sideband was enabled is never announced. */
static void discover(struct xp_attacher *attacher)
{
	g_autoptr(GArray) pids = NULL;
	GHashTableIter threads;
	void *tid, *pid;

	if (xp_request_is_wide(attacher->request))
		pids = xp_procfs_ids(0);
	for (guint i = 0; pids && i < pids->len; i++) {
		discover_process(GUINT_TO_POINTER(g_array_index(pids, uint32_t, i)), NULL,
				 attacher->tasks);
		/* Thousands of them take longer than a ring of mappings lasts under a build. */
		if ((i + 1) % PROCESSES_PER_DRAIN == 0)
			attacher->source->drain(attacher->source, NULL);
	}
	g_hash_table_foreach(attacher->processes, discover_process, attacher->tasks);
	for (g_hash_table_iter_init(&threads, attacher->attached);
	     g_hash_table_iter_next(&threads, &tid, &pid);)
		xp_tasks_find(attacher->tasks, GPOINTER_TO_UINT(pid), GPOINTER_TO_UINT(tid))
			->attached_tid = GPOINTER_TO_UINT(tid);
}

void xp_attacher_follow(struct xp_attacher *attacher)
{
	if (attacher->request->target == XP_TARGET_COMMAND)
		return;
	xp_counters_enable_sideband(attacher->counters);
	discover(attacher);
}

bool xp_attacher_samples(const void *attacher, const struct xp_thread *thread)
{
	const struct xp_request *request = ((const struct xp_attacher *)attacher)->request;
	const char *cgroup = ((const struct xp_attacher *)attacher)->cgroup_path;

	for (guint i = 0; request->only_threads && i < request->pids->len; i++)
		if (g_array_index(request->pids, uint32_t, i) == thread->tid)
			return true;
	return !request->only_threads &&
	       (!cgroup || xp_cgroups_has_task(cgroup, (pid_t)thread->tid));
}

bool xp_attacher_lost_tasks(const struct xp_attacher *attacher)
{
	const struct xp_request *request = attacher->request;

	return request->target == XP_TARGET_PIDS &&
	       (xp_target_living_fd(attacher->target) < 0 ||
		(request->only_threads && !xp_target_has_living_thread(request->pids)));
}

bool xp_attacher_lost_cgroup(const struct xp_attacher *attacher)
{
	return attacher->cgroup_fd > 0 && faccessat(attacher->cgroup_fd, "cgroup.procs", F_OK, 0) &&
	       errno == ENOENT;
}
