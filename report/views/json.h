/* A report as JSON, with a row to a line. */
#ifndef XP_REPORT_VIEWS_JSON_H
#define XP_REPORT_VIEWS_JSON_H

#include "report/views/document.h"

void xp_json_print(const struct xp_document *document, FILE *out);

#endif
