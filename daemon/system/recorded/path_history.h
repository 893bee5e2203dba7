/*
 * The files that a recording mapped under one path, one after another. perf lists one build ID for
 * them all, which is the last one's; and which is the last is known only at the recording's end.
 */
#ifndef XP_DAEMON_SYSTEM_RECORDED_PATH_HISTORY_H
#define XP_DAEMON_SYSTEM_RECORDED_PATH_HISTORY_H

#include "libperf/record.h"

struct xp_path_history;

struct xp_path_history *xp_path_history_new(void);
void xp_path_history_free(struct xp_path_history *history);

/* For a mapping that is taken to have the listed ID. */
void xp_path_history_add(struct xp_path_history *history, const struct xp_mapping_record *mapping);

/* Whether the last file that was added under this mapping's path is another. */
bool xp_path_history_has_other(const struct xp_path_history *history,
			       const struct xp_mapping_record *mapping);

/* Whether any path has had two files. */
bool xp_path_history_has_changes(const struct xp_path_history *history);

#endif
