/* Reads one segment, finished or live, without a lock. */
#ifndef XP_SESSION_READER_H
#define XP_SESSION_READER_H

#include "libbase/error.h"
#include "libsession/columns.h"
#include "libsession/entry.h"

/*
 * Called in this order: all entries, then the tree, then the rows. Ids are below the limits of
 * format.h, but after damage a row or node may name one that never came.
 */
struct xp_segment_visitor {
	void (*entry)(void *user, const struct xp_entry *entry);
	void (*tree)(void *user, const struct xp_tree_part *part); /* NULL: do not open it */
	void (*rows)(void *user, const struct xp_row *rows, size_t count); /* likewise */
	void (*warn)(void *user, const char *message); /* once for each harmed file; or NULL */
	void *user;
	GStringChunk *strings; /* owns the strings of the entries */
	bool branches;	       /* `rows` gets those too */
	bool live;	       /* a writer is at work, so a torn tail is no harm */
};

/*
 * Passes on all that is intact. Fails only if the directory cannot be read, or with
 * -EPROTONOSUPPORT if the segment is of a newer format. `path` may also be a rollup's.
 */
int xp_segment_read(const char *path, const struct xp_segment_visitor *visitor,
		    struct xp_error *err);

/* Whether a rollup is there, whole, and of this version. */
bool xp_rollup_check(const char *path, struct xp_rollup_info *info);

/* From the start of the tables alone: false unless they begin with the segment's run. */
bool xp_segment_read_run(const char *path, GStringChunk *strings, struct xp_run_info *run);

/* The last progress in the tables; zeros if there is none. */
struct xp_progress xp_segment_read_progress(const char *path);

/* The identities of the binaries in a file of tables, as far as it can be read. */
GPtrArray *xp_tables_read_identities(int dir_fd, const char *path);

#endif
