/* A report as CSV: its rows alone, under a line of column names. */
#ifndef XP_REPORT_VIEWS_CSV_H
#define XP_REPORT_VIEWS_CSV_H

#include "report/views/document.h"

void xp_csv_print(const struct xp_document *document, FILE *out);

#endif
