#include "libbase/xml.h"

#include <glib.h>

#include "libbase/library.h"
#include "libbase/text.h"

#define SONAME (LIBXML_VERSION < 21400 ? "libxml2.so.2" : "libxml2.so.16")

int xp_xml_load(struct xp_error *err)
{
	return xp_library_load(SONAME, err);
}

/* A failure stays on the stream, for the command to report. */
static int write_to(void *out, const char *bytes, int size)
{
	fwrite(bytes, 1, (size_t)size, out);
	return size;
}

xmlTextWriter *xp_xml_open(FILE *out, const char *root)
{
	xmlTextWriter *writer = XP_CALL(xmlNewTextWriter)(
		XP_CALL(xmlOutputBufferCreateIO)(write_to, NULL, out, NULL));

	XP_CALL(xmlTextWriterSetIndent)(writer, 1);
	XP_CALL(xmlTextWriterStartDocument)(writer, NULL, "UTF-8", NULL);
	XP_CALL(xmlTextWriterStartElement)(writer, BAD_CAST root);
	return writer;
}

void xp_xml_close(xmlTextWriter *writer)
{
	XP_CALL(xmlTextWriterEndDocument)(writer);
	XP_CALL(xmlFreeTextWriter)(writer);
}

/* Escaping is libxml2's. These characters XML cannot hold at all. */
static xmlChar *xml_text(const char *bytes)
{
	g_autofree char *printable = xp_text_printable(bytes);
	GString *text = g_string_new(printable);

	g_string_replace(text, "\xef\xbf\xbe", "\ufffd", 0);
	g_string_replace(text, "\xef\xbf\xbf", "\ufffd", 0);
	return (xmlChar *)g_string_free(text, FALSE);
}

void xp_xml_attribute(xmlTextWriter *writer, const char *name, const char *value)
{
	g_autofree xmlChar *text = value ? xml_text(value) : NULL;

	if (text)
		XP_CALL(xmlTextWriterWriteAttribute)(writer, BAD_CAST name, text);
}

void xp_xml_element(xmlTextWriter *writer, const char *name, const char *content)
{
	g_autofree xmlChar *text = content ? xml_text(content) : NULL;

	if (text)
		XP_CALL(xmlTextWriterWriteElement)(writer, BAD_CAST name, text);
}

void xp_xml_comment(xmlTextWriter *writer, const char *content)
{
	g_autofree xmlChar *text = xml_text(content);
	g_autoptr(GString) comment = g_string_new((const char *)text);

	while (g_string_replace(comment, "--", "- -", 0))
		;
	XP_CALL(xmlTextWriterWriteFormatComment)(writer, " %s ", comment->str);
}
