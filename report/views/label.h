/* The printable text of a line under each key. Free each result with g_free(). */
#ifndef XP_REPORT_VIEWS_LABEL_H
#define XP_REPORT_VIEWS_LABEL_H

#include "report/views/view.h"

char *xp_label(const struct xp_view *view, const struct xp_line *line, enum xp_by by);

/* Under all of the view's keys. */
char *xp_label_brief(const struct xp_view *view, const struct xp_line *line);

/*
 * Of a name with dots, such as com.acme.App.run [App.java:7], the longest part that fits in `width`
 * columns, or else its last. The package goes first, then the place, and then the class.
 */
char *xp_label_unqualify(const char *name, int width);

/* Fits a function's name in `width` columns: template arguments and parameters go first. */
char *xp_label_shorten(const char *full, int width);

#endif
