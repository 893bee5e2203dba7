/* Writes one segment. One thread at a time. */
#ifndef XP_SESSION_WRITER_H
#define XP_SESSION_WRITER_H

#include "libbase/error.h"
#include "libsession/columns.h"
#include "libsession/entry.h"

struct xp_writer;

/* Starts a segment in an empty directory. Takes over dir_fd, on failure too. */
int xp_writer_open(int dir_fd, const struct xp_run_info *run, const struct xp_event_info *events,
		   size_t event_count, struct xp_writer **result, struct xp_error *err);

/* These two only buffer. An image must be added before a row names it. */
void xp_writer_add(struct xp_writer *writer, const struct xp_entry *entry);
void xp_writer_add_tree(struct xp_writer *writer, const struct xp_tree_part *part);

/*
 * Writes what is buffered, then `rows` (which it sorts), then the tallies and the progress.
 * The writer fills in `stored` and `branches`, and adds to `dropped`. After a failure the files
 * still end in whole chunks, the unwritten rows count as dropped, and the next flush tries again.
 */
int xp_writer_flush(struct xp_writer *writer, GArray *rows, const struct xp_tally *tallies,
		    size_t event_count, const struct xp_progress *progress, struct xp_error *err);

uint64_t xp_writer_bytes(const struct xp_writer *writer);
uint64_t xp_writer_stored(const struct xp_writer *writer);
uint64_t xp_writer_dropped(const struct xp_writer *writer);

/* About the most that the segment takes of the disk, in whole blocks. */
uint64_t xp_writer_footprint(const struct xp_writer *writer);

/* The dropped samples of an event whose very count could not be written. */
uint64_t xp_writer_untold(const struct xp_writer *writer, size_t event);

void xp_writer_close(struct xp_writer *writer);

/* Adds an entry to a segment that no writer has open. Returns 0 or -errno. */
int xp_tables_append(int dir_fd, const struct xp_entry *entry);

#endif
