#include "libbase/xml.h"
#include "commands/list/print.h"
#include "libbase/text.h"

static const char *truth(bool value)
{
	return value ? "true" : "false";
}

/* What events and masks share. It ends the attributes. */
static void write_common(xmlTextWriter *writer, const struct xp_item *item)
{
	xp_xml_attribute(writer, "verdict", xp_verdict_word(item->verdict.fault));
	xp_xml_attribute(writer, "cause", xp_verdict_cause(item->verdict.fault));
	if (item->probe.state) {
		xp_xml_attribute(writer, "probe", xp_probe_word(item->probe.state));
		xp_xml_attribute(writer, "count", xp_text_plain((double)item->probe.count).text);
	}
	xp_xml_element(writer, "description", item->description);
	xp_xml_element(writer, "reason", item->verdict.fault ? item->verdict.reason : NULL);
}

static void write_event(xmlTextWriter *writer, const struct xp_item *item)
{
	xmlTextWriterStartElement(writer, BAD_CAST "event");
	xp_xml_attribute(writer, "name", item->name);
	xp_xml_attribute(writer, "kind", xp_category_name(item->category));
	xp_xml_attribute(writer, "undocumented", truth(item->undocumented));
	write_common(writer, item);
	xp_xml_element(writer, "expression", item->verdict.expression);
	for (char **alias = item->aliases; alias && *alias; alias++)
		xp_xml_element(writer, "alias", *alias);
	for (guint i = 0; i < item->masks->len; i++) {
		const struct xp_item *mask = item->masks->pdata[i];

		xmlTextWriterStartElement(writer, BAD_CAST "mask");
		xp_xml_attribute(writer, "name", mask->name);
		xp_xml_attribute(writer, "default", truth(mask->is_default));
		write_common(writer, mask);
		xmlTextWriterEndElement(writer);
	}
	xmlTextWriterEndElement(writer);
}

void xp_list_xml(const struct xp_items *items)
{
	xmlTextWriter *writer = xp_xml_open(stdout, "events");

	xp_xml_attribute(writer, "schema", "1");
	xp_xml_attribute(writer, "cpu", xp_items_cpu(items));
	xp_xml_attribute(writer, "live", truth(items->catalog->live));
	xp_xml_attribute(writer, "hidden", xp_text_plain(items->hidden->len).text);
	for (guint i = 0; i < items->items->len; i++)
		write_event(writer, items->items->pdata[i]);
	xp_xml_close(writer);
}
