/* The start of opreport's XML, which declares the classes; and the counts that refer to them. */
#ifndef XP_COMPAT_REPORTS_XML_HEAD_H
#define XP_COMPAT_REPORTS_XML_HEAD_H

#include "compat/reports/print.h"
#include "libbase/xml.h"

/* The root's attributes, `options`, `setup` and `classes`; and as comments, what is missing. */
void xp_op_xml_head(xmlTextWriter *xml, const struct xp_op_columns *columns,
		    const struct xp_op_layout *layout);

/* One for each class that has samples, and at least one. */
void xp_op_xml_counts(xmlTextWriter *xml, const struct xp_op_columns *columns,
		      const uint64_t *counts);

/* An attribute. Like every count, it stops at the largest number that a Java int holds. */
void xp_op_xml_number(xmlTextWriter *xml, const char *name, uint64_t number);

static inline void xp_op_xml_start(xmlTextWriter *xml, const char *name)
{
	xmlTextWriterStartElement(xml, BAD_CAST name);
}

#endif
