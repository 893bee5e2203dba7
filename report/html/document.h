/* Puts a page's data, markup, style and script together. */
#ifndef XP_REPORT_HTML_DOCUMENT_H
#define XP_REPORT_HTML_DOCUMENT_H

#include "libbase/json.h"

/* The files of page/, as embed.awk joins them. */
extern const char xp_page_html[], xp_page_css[], xp_page_js[];

/* Takes over `data`. */
void xp_page_write_document(json_object *data, FILE *out);

#endif
