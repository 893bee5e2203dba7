/* A view as text that fits the terminal. */
#ifndef XP_REPORT_VIEWS_TEXT_H
#define XP_REPORT_VIEWS_TEXT_H

#include "libbase/terminal.h"
#include "report/views/view.h"

void xp_text_print(const struct xp_view *view, const struct xp_terminal *terminal);

/* Its first lines alone: what was recorded, and what is missing. */
void xp_text_print_header(const struct xp_view *view, const struct xp_terminal *terminal);

/* Says how many rows the threshold has left out, if any. */
void xp_text_print_hidden(uint64_t rows, double threshold, const struct xp_terminal *terminal);

#endif
