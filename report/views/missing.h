/* report --missing: the images that lack names or lines, and where their files were sought. */
#ifndef XP_REPORT_VIEWS_MISSING_H
#define XP_REPORT_VIEWS_MISSING_H

#include "libbase/terminal.h"
#include "report/views/document.h"

/* Both take a selection of a profile that has its names. */
void xp_missing_print(const struct xp_selection *selection, const struct xp_terminal *terminal);
void xp_missing_document(struct xp_document *document, const struct xp_selection *selection);

#endif
