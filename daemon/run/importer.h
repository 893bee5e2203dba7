/* One import from start to end: feeds a recording of perf's to the collector's pipeline. */
#ifndef XP_DAEMON_RUN_IMPORTER_H
#define XP_DAEMON_RUN_IMPORTER_H

#include "daemon/run/flusher.h"
#include "daemon/system/recorded/search_paths.h"
#include "libperf/data/recording.h"

struct xp_import {
	struct xp_recording *recording;
	const char *name; /* of the recording, for messages */
	const char *dir;
	bool append;
	uint64_t cache_bytes;
	struct xp_search_paths search_paths;

	/* Tells the user of a fault that is no failure. */
	void (*notice)(const char *message);
};

/* After a failure the sessions are as they were. */
int xp_import_run(const struct xp_import *import, struct xp_outcome *outcome, struct xp_error *err);

#endif
