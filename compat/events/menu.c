#include "compat/events/menu.h"

#include <string.h>

#include "libbase/text.h"
#include "libbase/xml.h"

#define TITLE "oprofile: available events for CPU type \"%s\""

enum {
	LINE_WIDTH = 99,
	TAB_WIDTH = 8,
	MASK_INDENT = TAB_WIDTH + 6
};

static const char *advice(const struct xp_op_cpu *cpu, const GPtrArray *events)
{
	const struct xp_op_event *first = events->len ? events->pdata[0] : NULL;

	if (!cpu->catalog->live)
		return "These are the events that no known rule of its kernel refuses.";
	if (first && first->replaces_cycles)
		return "No PMU here can sample cycles, so their usual names mean cpu-clock.";
	return "These are the events that the kernel lets this user sample.";
}

/* Goes on from column `indent`, and starts each further line with a tab. */
static void print_wrapped(const char *text, int indent)
{
	g_autofree char *printable = xp_text_printable(text);
	g_autofree char *wrapped = xp_text_wrap(printable, indent, LINE_WIDTH);
	g_autoptr(GString) lines = g_string_new(wrapped);

	g_string_replace(lines, "\n        ", "\n\t", 0);
	fputs(lines->str, stdout);
}

static void print_counters(const struct xp_op_cpu *cpu, uint32_t counters)
{
	uint32_t all = (1U << cpu->counters) - 1;

	if ((counters & all) == all) {
		fputs("all", stdout);
		return;
	}
	for (; counters; counters &= counters - 1)
		printf("%d%s", __builtin_ctz(counters), counters & (counters - 1) ? ", " : "");
}

static void print_masks(const struct xp_op_event *event)
{
	const struct xp_op_mask *usual = event->default_mask;

	if (usual->shared && usual->name)
		printf("\tUnit masks (default %s)\n", usual->name);
	else
		printf("\tUnit masks (default 0x%x)\n", usual->number);
	puts("\t----------");
	for (guint i = 0; i < event->masks->len; i++) {
		const struct xp_op_mask *mask = event->masks->pdata[i];
		g_autofree char *text = mask->name ? g_strdup_printf("(name=%s) %s", mask->name,
								     mask->text) :
						     g_strdup(mask->text);

		printf("\t0x%02x: ", mask->number);
		print_wrapped(text, MASK_INDENT);
		putchar('\n');
	}
}

void xp_op_menu_text(const struct xp_op_cpu *cpu, const GPtrArray *events)
{
	printf(TITLE "\n\n%s\n\n", cpu->title, advice(cpu, events));
	for (guint i = 0; i < events->len; i++) {
		const struct xp_op_event *event = events->pdata[i];

		printf("%s: (counter: ", event->name);
		print_counters(cpu, event->counters);
		fputs(")\n\t", stdout);
		print_wrapped(event->text, TAB_WIDTH);
		printf(" (min count: %u)\n", event->min_count);
		if (event->default_mask)
			print_masks(event);
	}
}

static void write_number(xmlTextWriter *writer, const char *name, uint32_t number)
{
	xmlTextWriterWriteFormatAttribute(writer, BAD_CAST name, "%u", number);
}

static void write_masks(xmlTextWriter *writer, const struct xp_op_event *event)
{
	xmlTextWriterStartElement(writer, BAD_CAST "unit_masks");
	write_number(writer, "default", event->default_mask->number);
	xp_xml_attribute(writer, "category",
			 event->masks->len == 1 ? "mandatory" :
			 event->is_bitmask	? "bitmask" :
						  "exclusive");
	for (guint i = 0; i < event->masks->len; i++) {
		const struct xp_op_mask *mask = event->masks->pdata[i];
		/* Eclipse reads no name, and has only this to tell masks of one number apart. */
		bool named = mask->shared && mask->name && strcmp(mask->name, mask->text) != 0;
		g_autofree char *text = named ? g_strconcat(mask->name, " ", mask->text, NULL) :
						g_strdup(mask->text);

		xmlTextWriterStartElement(writer, BAD_CAST "unit_mask");
		xp_xml_attribute(writer, "name", mask->name);
		write_number(writer, "mask", mask->number);
		xp_xml_attribute(writer, "desc", text);
		xmlTextWriterEndElement(writer);
	}
	xmlTextWriterEndElement(writer);
}

void xp_op_menu_xml(const struct xp_op_cpu *cpu, const GPtrArray *events)
{
	xmlTextWriter *writer = xp_xml_open(stdout, "help_events");
	g_autofree char *title = g_strdup_printf(TITLE, cpu->title);

	xp_xml_attribute(writer, "schemaversion", "2.0");
	xmlTextWriterStartElement(writer, BAD_CAST "header");
	xp_xml_attribute(writer, "title", title);
	xp_xml_attribute(writer, "doc", advice(cpu, events));
	xmlTextWriterEndElement(writer);
	for (guint i = 0; i < events->len; i++) {
		const struct xp_op_event *event = events->pdata[i];

		xmlTextWriterStartElement(writer, BAD_CAST "event");
		xp_xml_attribute(writer, "event_name", event->name);
		xp_xml_attribute(writer, "desc", event->text);
		write_number(writer, "counter_mask", event->counters);
		write_number(writer, "min_count", event->min_count);
		if (event->default_mask)
			write_masks(writer, event);
		xmlTextWriterEndElement(writer);
	}
	xp_xml_close(writer);
}
