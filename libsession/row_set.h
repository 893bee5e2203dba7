/* Adds up the rows that agree in all but their count and weight. Only growth allocates. */
#ifndef XP_SESSION_ROW_SET_H
#define XP_SESSION_ROW_SET_H

#include <glib.h>

#include "libsession/format.h"

/* An index of one array of rows. A zeroed struct is empty. */
struct xp_row_set {
	struct xp_interner_slot *slots;
	uint32_t count, slot_count;
};

/* Adds `row` to its like in `rows` (struct xp_row), or appends it. */
void xp_row_set_add(struct xp_row_set *set, GArray *rows, const struct xp_row *row);

/* Keeps its memory, and forgets the rows so far: nothing more is added to those. */
void xp_row_set_reset(struct xp_row_set *set);
void xp_row_set_clear(struct xp_row_set *set);

#endif
