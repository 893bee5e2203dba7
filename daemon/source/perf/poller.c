#include "daemon/source/perf/poller.h"

#include <poll.h>

#include "libbase/clock.h"

/*
 * After a new mapping has woken it, further ones wait, so a storm of forks costs few wake-ups. The
 * pause grows while no file is missed.
 */
static const struct pace {
	uint64_t drain_ns, least_pause_ns, most_pause_ns;
	uint64_t jit_drain_ns; /* while a perf map is watched: its lines are timed by our looks */
} brisk = { 100 * XP_MS, 5 * XP_MS, 5 * XP_MS, 10 * XP_MS },
  frugal = { 500 * XP_MS, 40 * XP_MS, 250 * XP_MS, 500 * XP_MS };

static int ms_until(uint64_t when_ns, uint64_t now_ns)
{
	return when_ns > now_ns ? (int)((when_ns - now_ns + XP_MS - 1) / XP_MS) : 0;
}

/* The signals', the sample rings', then the sideband rings'. */
static struct pollfd *list_fds(struct xp_poller *poller)
{
	guint count = 1 + 2 * poller->rings->cpus->len;

	if (!poller->fds)
		poller->fds = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
	if (poller->fds->len != count)
		g_array_set_size(poller->fds, 0);
	for (guint i = poller->fds->len; i < count; i++) {
		struct pollfd fd = { i ? poller->rings->fd[i - 1] : poller->signal_fd, POLLIN, 0 };

		g_array_append_val(poller->fds, fd);
	}
	return &g_array_index(poller->fds, struct pollfd, 0);
}

static void start_pause(struct xp_poller *poller, const struct pace *pace)
{
	uint64_t missed = xp_tasks_missed_files(poller->tasks);
	uint64_t wanted_ns = missed == poller->missed_files ? 2 * poller->pause_ns : 0;

	poller->missed_files = missed;
	poller->pause_ns = CLAMP(wanted_ns, pace->least_pause_ns, pace->most_pause_ns);
	poller->paused_until = xp_now_ns() + poller->pause_ns;
}

bool xp_poller_sleep(struct xp_poller *poller, uint64_t latest_ns)
{
	const struct pace *pace = poller->frugal ? &frugal : &brisk;
	struct pollfd *fds = list_fds(poller);
	size_t cpus = poller->rings->cpus->len;
	uint64_t now = xp_now_ns();
	uint64_t drain_ns = xp_tasks_jit_watches(poller->tasks)->maps ? pace->jit_drain_ns :
									pace->drain_ns;
	bool mappings = false;

	if (now < poller->paused_until &&
	    poll(fds, 1 + cpus, ms_until(MIN(poller->paused_until, latest_ns), now)) > 0)
		return fds[0].revents;
	now = xp_now_ns();
	poll(fds, 1 + 2 * cpus, ms_until(MIN(now + drain_ns, latest_ns), now));
	for (size_t i = 1 + cpus; i <= 2 * cpus; i++)
		mappings |= fds[i].revents != 0;
	if (mappings)
		start_pause(poller, pace);
	return fds[0].revents;
}

void xp_poller_clear(struct xp_poller *poller)
{
	g_clear_pointer(&poller->fds, g_array_unref);
}
