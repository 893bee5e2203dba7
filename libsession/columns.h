/* The payloads of the sample files and of the stacks file, in both directions. */
#ifndef XP_SESSION_COLUMNS_H
#define XP_SESSION_COLUMNS_H

#include <glib.h>

#include "libbase/cursor.h"
#include "libsession/format.h"

/* Branches first; by image; and then into the order in which rows (struct xp_row) are smallest. */
void xp_rows_sort(GArray *rows);

/* How many of the sorted rows, from `first` on, go into one payload. */
guint xp_rows_in_chunk(const GArray *rows, guint first);

void xp_rows_put(GString *out, const struct xp_row *rows, size_t count);

/* Replaces the content of `rows` (struct xp_row). False if the payload is malformed. */
bool xp_rows_get(struct xp_cursor *cur, uint32_t version, GArray *rows);

/* What one flush adds to the tree of callers. */
struct xp_tree_part {
	uint32_t first_location;
	uint32_t first_node;
	GArray *locations; /* struct xp_location */
	GArray *nodes;	   /* struct xp_node */
};

void xp_tree_part_init(struct xp_tree_part *part);
void xp_tree_part_clear(struct xp_tree_part *part);
void xp_tree_part_put(GString *out, const struct xp_tree_part *part);

/* Replaces the content of `part`. False if the payload is malformed. */
bool xp_tree_part_get(struct xp_cursor *cur, uint32_t version, struct xp_tree_part *part);

#endif
