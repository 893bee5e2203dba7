/* The boot in which a recording was made: whether it is this one, and what its clock meant. */
#ifndef XP_DAEMON_SYSTEM_RECORDED_BOOT_H
#define XP_DAEMON_SYSTEM_RECORDED_BOOT_H

#include "libbase/clock.h"
#include "libperf/data/recording.h"

/* A file's times are those of the last timer tick. */
#define XP_TICK_NS (10 * XP_MS)

struct xp_recorded_boot {
	const struct xp_recording *recording;
	bool elsewhere; /* it names another host */
	bool named_here;
	bool this_boot; /* the running kernel wrote its records */
	bool monotonic; /* its times are those of CLOCK_MONOTONIC */
	uint64_t start_ns;

	/* One moment on both clocks; and how much earlier than the truth that may be. */
	uint64_t anchor_ns, anchor_unix_ns, drift_ns;
};

/* Learns what it can from what has been read. Cheap once a record with a time has been. */
void xp_recorded_boot_update(struct xp_recorded_boot *boot);

/* The best guess at the wall-clock time of a record; for 0, of the start. */
uint64_t xp_recorded_boot_unix_ns(const struct xp_recorded_boot *boot, uint64_t time_ns);

/* The latest that it can have been, if the recording was made on this machine. */
uint64_t xp_recorded_boot_latest_ns(const struct xp_recorded_boot *boot, uint64_t time_ns);

/* About when perf finished. */
uint64_t xp_recorded_boot_end_unix_ns(const struct xp_recorded_boot *boot);

#endif
