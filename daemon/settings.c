#include "daemon/settings.h"

#include "libbase/clock.h"

const struct xp_settings xp_record_settings = {
	.default_event = "cycles",
	.default_hz = 999,
	.slice_ns = XP_MS,
	.resolution_ns = XP_MS,
	.max_nodes = 15 << 15,
	/* With the drain and the write after it, a sample is on disk within twice this. */
	.flush_ns = 500 * XP_MS,
	.drain_ns = 100 * XP_MS,
	.watching_drain_ns = 10 * XP_MS,
	.runtime_poll_ns = 4 * XP_MS,
	.least_pause_ns = 5 * XP_MS,
	.most_pause_ns = 5 * XP_MS,
	.least_stacks_bytes = 2 << 20,
	.copying_ns = UINT64_MAX,
	.real_time = true,
	.joins_stacks = true,
};

/* Few wake-ups matter more to it than opening a brief file in time. */
const struct xp_settings xp_daemon_settings = {
	/* Every machine has the clock, so the daemons of a fleet all record the same. */
	.default_event = "cpu-clock",
	.default_hz = 99,
	.slice_ns = 4 * XP_MS,
	.resolution_ns = 100 * XP_MS,
	.max_nodes = 15 << 14,
	.flush_ns = XP_SECOND,
	.drain_ns = 500 * XP_MS,
	.watching_drain_ns = 500 * XP_MS,
	.runtime_poll_ns = 200 * XP_MS,
	.least_pause_ns = 40 * XP_MS,
	.most_pause_ns = 250 * XP_MS,
	.ring_hz = 400,
	.least_stacks_bytes = 600 << 10, /* what the other rings leave of 1 MiB */
	.has_mapping_bells = true,
	.copying_ns = 15 * XP_SECOND,
	.real_time = false, /* it reads anyone's files */
	.is_daemon = true,
	.drops_privilege = true,
};
