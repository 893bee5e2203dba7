#include "report/views/document.h"

#include <string.h>

#include "libbase/library.h"
#include "libbase/xml.h"

static bool is_compound(const json_object *value)
{
	return json_object_is_type(value, json_type_object) ||
	       json_object_is_type(value, json_type_array);
}

/* What the items of a list are called. Free it with g_free(). */
static char *item_name(const char *list)
{
	if (!strcmp(list, "looked"))
		return g_strdup("place");
	return g_strndup(list, strlen(list) - (g_str_has_suffix(list, "ses") ? 2 : 1));
}

static void write_value(xmlTextWriter *writer, const char *name, json_object *value);

/* Plain values are attributes, and null is none. */
static void write_members(xmlTextWriter *writer, json_object *object)
{
	json_object_iter member;

	json_object_object_foreachC(object, member)
	{
		if (!is_compound(member.val))
			xp_xml_attribute(writer, member.key, json_object_get_string(member.val));
	}
	json_object_object_foreachC(object, member)
	{
		if (is_compound(member.val))
			write_value(writer, member.key, member.val);
	}
}

static void write_value(xmlTextWriter *writer, const char *name, json_object *value)
{
	if (!is_compound(value)) {
		xp_xml_element(writer, name, json_object_get_string(value));
		return;
	}
	XP_CALL(xmlTextWriterStartElement)(writer, BAD_CAST name);
	if (json_object_is_type(value, json_type_array)) {
		g_autofree char *item = item_name(name);

		for (size_t i = 0; i < json_object_array_length(value); i++)
			write_value(writer, item, json_object_array_get_idx(value, i));
	} else {
		write_members(writer, value);
	}
	XP_CALL(xmlTextWriterEndElement)(writer);
}

void xp_xml_print(const struct xp_document *document, FILE *out)
{
	bool numbered = g_strv_contains((const char *const *)document->columns, XP_DOCUMENT_INDEX);
	g_autofree char *list = g_strconcat(document->noun, "s", NULL);
	xmlTextWriter *writer = xp_xml_open(out, "report");

	XP_CALL(xmlTextWriterWriteFormatAttribute)(writer, BAD_CAST "schema", "%d", XP_JSON_SCHEMA);
	xp_xml_attribute(writer, "view", document->view);
	write_members(writer, document->head);
	XP_CALL(xmlTextWriterStartElement)(writer, BAD_CAST list);
	for (guint i = 0; i < document->items->len; i++) {
		json_object *row = document->row(document, i);

		if (numbered)
			xp_json_put(row, XP_DOCUMENT_INDEX, xp_json_count(i));
		write_value(writer, document->noun, row);
		json_object_put(row);
	}
	xp_xml_close(writer);
}
