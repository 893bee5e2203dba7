#include "daemon/run/poller.h"

#include <poll.h>

#include "libbase/clock.h"

static int ms_until(uint64_t when_ns, uint64_t now_ns)
{
	return when_ns > now_ns ? (int)((when_ns - now_ns + XP_MS - 1) / XP_MS) : 0;
}

/* Returns how many there are then. */
static guint add_fds(struct xp_poller *poller, enum xp_wakeup wakeup)
{
	for (guint i = 0; i < poller->sources->len; i++) {
		struct xp_source *source = poller->sources->pdata[i];
		size_t count;
		const int *fds = source->fds(source, wakeup, &count);

		for (size_t k = 0; k < count; k++)
			g_array_append_vals(poller->fds, &(struct pollfd){ fds[k], POLLIN, 0 }, 1);
	}
	return poller->fds->len;
}

/*
 * After a new mapping has woken it, further ones wait, so a storm of forks costs few wake-ups. The
 * pause grows while no file is missed.
 */
static void start_pause(struct xp_poller *poller, unsigned growth)
{
	uint64_t missed = xp_live_images_misses(poller->images);
	uint64_t wanted_ns = missed == poller->missed_files ? growth * poller->pause_ns : 0;

	poller->missed_files = missed;
	poller->pause_ns = CLAMP(wanted_ns, poller->settings->least_pause_ns,
				 poller->settings->most_pause_ns);
	poller->paused_until = xp_now_ns() + poller->pause_ns;
}

bool xp_poller_sleep(struct xp_poller *poller, uint64_t most_ns, uint64_t latest_ns)
{
	uint64_t now = xp_now_ns();
	bool mappings = false;
	struct pollfd *fds;
	guint urgent, all;

	if (!poller->fds)
		poller->fds = g_array_new(FALSE, FALSE, sizeof(*fds));
	g_array_set_size(poller->fds, 1);
	urgent = add_fds(poller, XP_WAKE_FOR_SAMPLES);
	all = add_fds(poller, XP_WAKE_FOR_MAPPINGS);
	fds = &g_array_index(poller->fds, struct pollfd, 0);
	fds[0] = (struct pollfd){ poller->signal_fd, POLLIN, 0 };
	if (now < poller->paused_until &&
	    poll(fds, urgent, ms_until(MIN(poller->paused_until, latest_ns), now)) > 0) {
		/* The drain takes the mappings too, so the next ones can wait as long again. */
		start_pause(poller, 1);
		return fds[0].revents;
	}
	now = xp_now_ns();
	poll(fds, all, ms_until(MIN(now + most_ns, latest_ns), now));
	for (guint i = urgent; i < all; i++)
		mappings |= fds[i].revents != 0;
	if (mappings)
		start_pause(poller, 2);
	return fds[0].revents;
}
