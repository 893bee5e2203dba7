#include "compat/reports/xml_symbols.h"

#include <inttypes.h>

#include "compat/reports/code.h"
#include "compat/reports/xml_head.h"

struct entry {
	const struct xp_op_row *row;
	GPtrArray *details;
};

uint32_t xp_op_symbol_table_id(struct xp_op_symbol_table *table, const struct xp_op_row *row)
{
	uint32_t id = xp_intern(
		&table->ids,
		xp_intern(&table->pairs, (uintptr_t)row->owner.app, (uintptr_t)row->owner.image),
		row->function);

	if (!table->entries)
		table->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	if (id == table->entries->len)
		g_array_append_vals(table->entries, &(struct entry){ row, g_ptr_array_new() }, 1);
	return id;
}

uint32_t xp_op_symbol_table_add_details(struct xp_op_symbol_table *table,
					const struct xp_op_row *row)
{
	uint32_t id = xp_op_symbol_table_id(table, row);
	GPtrArray *details = XP_AT(table->entries, entry, id)->details;

	g_ptr_array_extend(details, row->details, NULL, NULL);
	return details->len - row->details->len;
}

/* The schema wants whole bytes. */
static void put_address(xmlTextWriter *xml, const char *name, uint64_t address)
{
	xmlTextWriterWriteFormatAttribute(xml, BAD_CAST name, "%0*" PRIx64,
					  address > UINT32_MAX ? 16 : 8, address);
}

/* A file that is the symbol's own goes without saying. */
static void put_source(xmlTextWriter *xml, struct xp_source_position source, const char *usual_file)
{
	if (!source.file)
		return;
	xp_xml_attribute(xml, "file", source.file == usual_file ? NULL : source.file);
	xp_op_xml_number(xml, "line", source.line);
}

static void put_names(const GArray *entries, xmlTextWriter *xml)
{
	xp_op_xml_start(xml, "symboltable");
	for (guint id = 0; id < entries->len; id++) {
		const struct xp_op_row *row = XP_AT(entries, entry, id)->row;

		xp_op_xml_start(xml, "symboldata");
		xp_op_xml_number(xml, "id", id);
		xp_xml_attribute(xml, "name", row->name);
		put_source(xml, row->source, NULL);
		put_address(xml, "startingaddr", row->address);
		xmlTextWriterEndElement(xml);
	}
	xmlTextWriterEndElement(xml);
}

static void put_details(const GArray *entries, xmlTextWriter *xml,
			const struct xp_op_columns *columns)
{
	xp_op_xml_start(xml, "detailtable");
	for (guint id = 0; id < entries->len; id++) {
		const struct entry *entry = XP_AT(entries, entry, id);

		xp_op_xml_start(xml, "symboldetails");
		xp_op_xml_number(xml, "id", id);
		for (guint i = 0; i < entry->details->len; i++) {
			const struct xp_op_part *detail = entry->details->pdata[i];

			xp_op_xml_start(xml, "detaildata");
			xp_op_xml_number(xml, "id", i);
			put_address(xml, "vmaoffset", detail->address);
			put_source(xml, detail->source, entry->row->source.file);
			xp_op_xml_counts(xml, columns, detail->counts);
			xmlTextWriterEndElement(xml);
		}
		xmlTextWriterEndElement(xml);
	}
	xmlTextWriterEndElement(xml);
}

/* By function, the bytes of those that have a file. */
static GPtrArray *read_code(const GArray *entries, const struct xp_selection *selection)
{
	g_autofree bool *wanted = g_new0(bool, selection->functions->len),
			*images = g_new0(bool, selection->images->len);
	GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

	g_ptr_array_set_size(all, (int)selection->functions->len);
	for (guint id = 0; id < entries->len; id++) {
		uint32_t function = XP_AT(entries, entry, id)->row->function;

		if (function != XP_NONE)
			wanted[function] = images[XP_FUNCTION(selection, function)->image] = true;
	}
	for (guint image = 0; image < selection->images->len; image++) {
		__attribute__((cleanup(xp_op_code_clear))) struct xp_op_code code = { 0 };

		if (images[image])
			xp_op_code_open(&code, selection, image, wanted);
		for (guint i = 0; code.object && xp_binary_has_code(code.object->binary) &&
				  i < code.extents->len;
		     i++) {
			const struct xp_op_extent *extent = XP_AT(code.extents, xp_op_extent, i);
			size_t size = extent->end - extent->start;
			uint8_t *bytes;

			if (all->pdata[extent->function] ||
			    XP_FUNCTION(selection, extent->function)->image != image)
				continue;
			bytes = g_malloc(size);
			xp_binary_read(code.object->binary, extent->start, 0, bytes, size);
			all->pdata[extent->function] = g_bytes_new_take(bytes, size);
		}
	}
	return all;
}

static void put_code(const GArray *entries, xmlTextWriter *xml,
		     const struct xp_selection *selection)
{
	g_autoptr(GPtrArray) code = read_code(entries, selection);
	bool started = false;

	for (guint id = 0; id < entries->len; id++) {
		uint32_t function = XP_AT(entries, entry, id)->row->function;
		GBytes *bytes = function == XP_NONE ? NULL : code->pdata[function];

		if (!bytes)
			continue;
		if (!started)
			xp_op_xml_start(xml, "bytestable");
		started = true;
		xp_op_xml_start(xml, "bytes");
		xp_op_xml_number(xml, "id", id);
		xmlTextWriterWriteBinHex(xml, g_bytes_get_data(bytes, NULL), 0,
					 (int)g_bytes_get_size(bytes));
		xmlTextWriterEndElement(xml);
	}
	if (started)
		xmlTextWriterEndElement(xml);
}

void xp_op_symbol_table_put(const struct xp_op_symbol_table *table, xmlTextWriter *xml,
			    const struct xp_op_columns *columns)
{
	put_names(table->entries, xml);
	if (!XP_AT(table->entries, entry, 0)->details->len)
		return;
	put_details(table->entries, xml, columns);
	put_code(table->entries, xml, columns->samples->selection);
}
