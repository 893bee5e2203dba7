#include "commands/stat/scope.h"

#include "libbase/command.h"
#include "libperf/host.h"
#include "libprocess/procfs.h"
#include "libprocess/target.h"

static bool has_number(const GArray *numbers, guint count, int number)
{
	for (guint i = 0; i < count; i++)
		if (g_array_index(numbers, int, i) == number)
			return true;
	return false;
}

int xp_stat_read_pids(char *const *values, GArray *pids, GString *target, struct xp_error *err)
{
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	int result = xp_option_pids("-p", values, ids, err);

	if (!result && !xp_procfs_is_usable())
		return xp_refuse(err, -ENOENT, "-p needs this pid namespace's own /proc");
	for (guint i = 0; i < ids->len && !result; i++) {
		uint32_t id = g_array_index(ids, uint32_t, i);
		int pid = xp_target_find_process(id, pids, target, err);

		if (pid < 0)
			return pid;
		if ((uint32_t)pid != id)
			xp_say("%u is a thread of process %d; counting all its threads (xprof stat -t counts just the one)",
			       id, pid);
	}
	return result;
}

int xp_stat_read_cpus(const char *text, GArray **result, struct xp_error *err)
{
	g_autoptr(GArray) online = xp_host_cpus();
	GArray *cpus = *result = xp_cpu_list_parse(text);

	if (!cpus)
		return xp_refuse(err, -EINVAL, "--cpus takes " XP_CPU_LIST_FORM ", not '%s'", text);
	for (guint i = cpus->len; i-- > 0;) {
		int cpu = g_array_index(cpus, int, i);

		if (!has_number(online, online->len, cpu))
			return xp_refuse(err, -ENODEV, "there is no CPU %d, or it is offline", cpu);
		if (has_number(cpus, i, cpu))
			g_array_remove_index(cpus, i);
	}
	return 0;
}

int xp_stat_read_tids(const char *option, char *const *values, struct xp_stat_request *request,
		      GString *target, struct xp_error *err)
{
	int result;

	request->tids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	result = xp_option_tids(option, values, request->tids, err);
	if (!result && !xp_procfs_is_usable())
		return xp_refuse(err, -ENOENT, "%s needs this pid namespace's own /proc", option);
	return result ? result : xp_target_find_threads(request->tids, request->pids, target, err);
}

bool xp_stat_wants_thread(const struct xp_stat_request *request, uint32_t tid)
{
	return !request->tids || has_number(request->tids, request->tids->len, (int)tid);
}
