/* A cursor among rows, and the part of them that is on the screen. */
#ifndef XP_REPORT_BROWSE_LIST_H
#define XP_REPORT_BROWSE_LIST_H

#include "report/browse/screen.h"

struct xp_list {
	int count, cursor;
	int first, height; /* of what is shown */
	int shift;	   /* the columns that are cut off on the left */
};

/* The cursor is 0 if there is no row. */
void xp_list_move(struct xp_list *list, int row);

/* Scrolls to the cursor, which lands in the middle after a jump. Returns how many rows are shown.
 */
int xp_list_fit(struct xp_list *list, int height);

/* Returns whether the key is one that moves the cursor. */
bool xp_list_press(struct xp_list *list, int key);

/* These take a line of a sheet for each row. */
void xp_list_draw(struct xp_list *list, struct xp_area area, char *const *lines);

/* Goes round to the next line that has the text, backwards if `step` is -1; 0 starts at the cursor.
 */
bool xp_list_find(struct xp_list *list, char *const *lines, const char *text, int step);

#endif
