/* Text for libxml2's writer, as every command writes it. */
#ifndef XP_BASE_XML_H
#define XP_BASE_XML_H

#include <libxml/xmlwriter.h>
#include <stdio.h>

#include "libbase/error.h"

/* Comes first, in a program that does not link the library. */
int xp_xml_load(struct xp_error *err);

/* Starts an indented document in UTF-8, and its root element. */
xmlTextWriter *xp_xml_open(FILE *out, const char *root);

/* Ends the open elements and the document. */
void xp_xml_close(xmlTextWriter *writer);

/* Both take any bytes, and write nothing for NULL. */
void xp_xml_attribute(xmlTextWriter *writer, const char *name, const char *value);
void xp_xml_element(xmlTextWriter *writer, const char *name, const char *content);

/* Takes any bytes too, and parts two hyphens in a row, which a comment may not have. */
void xp_xml_comment(xmlTextWriter *writer, const char *content);

#endif
