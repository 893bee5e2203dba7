/* Copies a segment with only some of its samples. */
#ifndef XP_SESSION_SEGMENT_FILTER_H
#define XP_SESSION_SEGMENT_FILTER_H

#include "libbase/error.h"
#include "libsession/entry.h"

/* All entries come before the first row. Only a thread's can be left out, with all its rows. */
struct xp_segment_filter {
	bool (*keeps_entry)(void *user, const struct xp_entry *entry);
	bool (*keeps_row)(void *user, const struct xp_row *row);
	void *user;
};

/*
 * Writes into an empty directory, and takes over `dir_fd`. The figures of time and loss stay those
 * of the whole. What is damaged is passed over.
 */
int xp_segment_filter_copy(const char *path, bool live, const struct xp_segment_filter *filter,
			   int dir_fd, struct xp_error *err);

#endif
