/*
 * The files that a recording mapped under one path, one after another. perf lists one build ID for
 * them all, which is the last one's; and which is the last is known only at the recording's end.
 */
#ifndef XP_DAEMON_SYSTEM_RECORDED_PATH_HISTORY_H
#define XP_DAEMON_SYSTEM_RECORDED_PATH_HISTORY_H

#include <glib.h>

#include "libperf/record.h"

/* A zeroed struct is empty. */
struct xp_path_history {
	GHashTable *latest; /* the last file under each path; NULL until there is one */
	bool has_changes;   /* some path has had two files */
	bool complete;	    /* set it to read the recording a second time; nothing is added then */
};

void xp_path_history_clear(struct xp_path_history *history);

/* For a mapping that is taken to have the listed ID. */
void xp_path_history_add(struct xp_path_history *history, const struct xp_mapping_record *mapping);

/* Whether it is complete, and the last file under this mapping's path is another. */
bool xp_path_history_was_replaced(const struct xp_path_history *history,
				  const struct xp_mapping_record *mapping);

#endif
