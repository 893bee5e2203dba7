/* Writes the summaries that summary.h describes. */
#ifndef XP_SESSION_SUMMARIZER_H
#define XP_SESSION_SUMMARIZER_H

#include "libsession/format.h"

/*
 * Comes when the last segment of `current`, with this run, has closed. `all_samples` are those of
 * its whole recording. It may take a second, and writes nothing where that would gain little, where
 * a segment is damaged, or where it cannot.
 */
void xp_summaries_write(int dir_fd, const struct xp_run_info *run, uint64_t all_samples);

#endif
