#include "daemon/run/standby.h"

#include "daemon/system/live/cgroups.h"
#include "libbase/clock.h"
#include "libbase/file.h"

#define FIRST_RECHECK_NS (2 * XP_MS)
#define LAST_RECHECK_NS XP_SECOND
#define SHARED_HOLD_NS (500 * XP_MS)
/* Cgroups are looked at the less often, the more threads there are. */
#define LOOK_NS_PER_THREAD (XP_MS / 2)
#define LONGEST_LOOK_NS (100 * XP_MS)
#define LIGHT_HOLD_NS XP_SECOND
#define LONGEST_HOLD_NS (16 * XP_SECOND)
#define LATE_NS (150 * XP_MS) /* between two drains */

enum {
	/* A thread costs about one sample. So many may all be brief, if they have had few. */
	MANY_THREADS = 64,
	SAMPLES_PER_THREAD = 20,
	SUDDEN_THREADS = 256, /* new within a second */
	RECENT_DRAINS = 0xffff,
};

static bool wants_shared(struct xp_standby *standby, uint64_t now_ns)
{
	struct xp_thread_counts threads = xp_tasks_thread_counts(standby->pipeline->tasks);
	uint64_t samples = xp_aggregate_counts(standby->pipeline->aggregate)->samples[0];
	uint64_t cpu_ns = xp_counters_cpu_ns(standby->sampler->counters);
	bool active = threads.living > standby->thread_counts.living ||
		      cpu_ns > standby->cpu_ns + XP_MS;

	if (threads.brief != standby->thread_counts.brief)
		standby->until_ns = MAX(standby->until_ns, now_ns + SHARED_HOLD_NS);
	/* The CPU time is read only at each flush. */
	if (active && threads.living >= MANY_THREADS &&
	    samples < threads.living * SAMPLES_PER_THREAD)
		standby->until_ns = now_ns + 2 * SHARED_HOLD_NS;
	standby->thread_counts = threads;
	standby->cpu_ns = cpu_ns;
	return threads.living &&
	       (now_ns < standby->until_ns || xp_counters_need_shared(standby->sampler->counters));
}

/*
 * One overflow may be an accident, and short stacks would then cost more than they save. A crowd
 * that has just been made is met in advance: once it runs, the collector may not for seconds.
 */
static bool wants_light(struct xp_standby *standby, uint64_t now_ns)
{
	size_t threads = xp_tasks_thread_counts(standby->pipeline->tasks).living;
	bool late = now_ns > standby->drained_ns + LATE_NS;
	uint64_t overruns = standby->sampler->overruns;

	standby->overflows = (standby->overflows << 1 & RECENT_DRAINS) |
			     (overruns != standby->overruns);
	standby->overruns = overruns;
	standby->drained_ns = now_ns;
	if (standby->overflows % 2 && standby->overflows > 1) {
		standby->hold_ns = CLAMP(2 * standby->hold_ns, LIGHT_HOLD_NS, LONGEST_HOLD_NS);
		standby->until_ns = now_ns + standby->hold_ns;
	} else if ((xp_counters_are_on_standby(standby->sampler->counters) && late) ||
		   (standby->counted_ns && threads >= standby->fewest_threads + SUDDEN_THREADS)) {
		standby->until_ns = MAX(standby->until_ns, now_ns + LIGHT_HOLD_NS);
	}
	if (threads < standby->fewest_threads || now_ns > standby->counted_ns + XP_SECOND) {
		standby->fewest_threads = threads;
		standby->counted_ns = now_ns;
	}
	return now_ns < standby->until_ns;
}

struct survey {
	char **path;
	GHashTable *processes; /* one thread stands for each */
};

static void include_cgroup(void *user, struct xp_thread *thread)
{
	const struct survey *survey = user;

	if (g_hash_table_add(survey->processes, thread->process))
		xp_cgroups_include(survey->path, (pid_t)thread->tid);
}

/*
 * The counters are for the smallest cgroup that holds all of the target, which may move. Where the
 * kernel has none for a cgroup, they are for the system. Returns whether they are new.
 */
static bool follow_cgroups(struct xp_standby *standby, uint64_t now_ns)
{
	size_t threads = xp_tasks_thread_counts(standby->pipeline->tasks).living;
	g_autofree char *path = g_strdup(standby->cgroup);
	g_autoptr(GHashTable) seen = NULL;
	XP_AUTO_FD fd = -1;
	struct xp_error err;

	if (!g_strcmp0(path, "/") ||
	    (path &&
	     now_ns < standby->looked_ns + MIN(threads * LOOK_NS_PER_THREAD, LONGEST_LOOK_NS)))
		return false;
	standby->looked_ns = now_ns;
	seen = g_hash_table_new(NULL, NULL);
	xp_tasks_each(standby->pipeline->tasks, include_cgroup, &(struct survey){ &path, seen });
	if (!path || !g_strcmp0(path, standby->cgroup))
		return false;
	fd = xp_cgroups_open_path(path);
	if (fd < 0 || xp_counters_share(standby->sampler->counters, fd, &err)) {
		g_strlcpy(path, "/", sizeof("/"));
		standby->failed = xp_counters_share(standby->sampler->counters, -1, &err);
	}
	if (standby->failed)
		xp_notice(standby->request,
			  "tasks briefer than a sampling period will be missed: %s", err.message);
	g_free(standby->cgroup);
	standby->cgroup = g_steal_pointer(&path);
	return true;
}

/*
 * A thread that is being created just as a counter is enabled may inherit it disabled. The kernel
 * swaps the counters of related threads, so its creator and all later ones can end up with that
 * copy. There is no telling when the creation is over, hence several tries, ever further apart.
 */
static void start_rechecks(struct xp_standby *standby, uint64_t now_ns)
{
	standby->changed_ns = now_ns;
	standby->recheck_ns = now_ns + FIRST_RECHECK_NS;
}

void xp_standby_start(struct xp_standby *standby, uint64_t now_ns)
{
	/* Those that have ended by now could have no samples, however long they ran. */
	standby->thread_counts.brief = xp_tasks_thread_counts(standby->pipeline->tasks).brief;
	start_rechecks(standby, now_ns);
}

uint64_t xp_standby_update(struct xp_standby *standby)
{
	uint64_t now_ns = xp_now_ns(), age_ns = now_ns - standby->changed_ns;
	bool on = false, renewed = false;

	if (standby->plan->standby == XP_STANDBY_LIGHT) {
		on = wants_light(standby, now_ns);
	} else if (standby->plan->standby == XP_STANDBY_SHARED && wants_shared(standby, now_ns)) {
		renewed = follow_cgroups(standby, now_ns);
		on = standby->cgroup && !standby->failed;
	}
	if (on != xp_counters_are_on_standby(standby->sampler->counters) || renewed) {
		xp_counters_set_standby(standby->sampler->counters, on);
		start_rechecks(standby, now_ns);
	} else if (standby->recheck_ns && now_ns >= standby->recheck_ns) {
		xp_counters_set_standby(standby->sampler->counters, on);
		standby->recheck_ns = age_ns < LAST_RECHECK_NS ? now_ns + 3 * age_ns : 0;
	}
	return standby->recheck_ns ? standby->recheck_ns : UINT64_MAX;
}
