/* All that sets the daemon apart from a recording that someone is waiting for. */
#ifndef XP_DAEMON_SETTINGS_H
#define XP_DAEMON_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

struct xp_settings {
	const char *default_event;
	uint64_t default_hz;
	uint64_t slice_ns;	/* how finely rows are timed */
	uint64_t resolution_ns; /* whole slices; rows within it are added up */
	uint32_t max_nodes;	/* in a segment's tree of callers, which is most of the memory */

	uint64_t flush_ns;
	uint64_t drain_ns;	    /* the longest sleep */
	uint64_t watching_drain_ns; /* the same, while a runtime times things by its polls */
	uint64_t runtime_poll_ns;   /* the least time between those */
	uint64_t least_pause_ns, most_pause_ns; /* between two wake-ups for new mappings */
	uint64_t ring_hz;			/* rings are sized for this rate at least */
	uint64_t least_stacks_bytes;		/* of each ring for the stacks that BPF copies */
	uint64_t copying_ns; /* for how long binaries are still copied at the end */

	bool has_mapping_bells; /* a ring of mappings that fills up ends the pause */
	bool real_time;		/* the draining thread may run before all others */
	bool is_daemon; /* it has a status file, and guarded directories that a group may share */
	bool drops_privilege;
	bool joins_stacks; /* see stack/joins.h */
};

extern const struct xp_settings xp_record_settings, xp_daemon_settings;

#endif
