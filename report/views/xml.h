/* A report as XML; report.xsd describes it. */
#ifndef XP_REPORT_VIEWS_XML_H
#define XP_REPORT_VIEWS_XML_H

#include "report/views/document.h"

/* Follows xp_xml_load(). */
void xp_xml_print(const struct xp_document *document, FILE *out);

#endif
