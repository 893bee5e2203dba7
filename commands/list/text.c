#include <inttypes.h>
#include <string.h>

#include "commands/list/print.h"
#include "libbase/table.h"
#include "libbase/terminal.h"
#include "libbase/text.h"

enum {
	WIDEST_NAME = 44,
	PROBE_WIDTH = 22
};

static const char *const headings[XP_CATEGORY_COUNT] = {
	[XP_CATEGORY_HARDWARE] = "Hardware events", [XP_CATEGORY_SOFTWARE] = "Software events",
	[XP_CATEGORY_CACHE] = "Cache events",	    [XP_CATEGORY_METRIC] = "Metrics",
	[XP_CATEGORY_CPU] = "The CPU's own events", [XP_CATEGORY_PMU] = "Events in sysfs",
	[XP_CATEGORY_TRACEPOINT] = "Tracepoints",   [XP_CATEGORY_GIVEN] = "As given",
};

static char *probe_text(const struct xp_probe *probe)
{
	if (probe->state == XP_PROBE_COUNTS)
		return g_strdup_printf("counts: %s", xp_text_count(probe->count).text);
	return g_strdup(probe->state == XP_PROBE_SILENT	    ? "silent: stayed at 0" :
			probe->state == XP_PROBE_NO_COUNTER ? "never got a counter" :
							      "");
}

static void add_remark(GString *text, const char *before, const char *remark, const char *after)
{
	if (remark && *remark)
		g_string_append_printf(text, "%s%s%s%s", text->len ? " " : "", before, remark,
				       after);
}

/* In place of a description. On a hybrid CPU, it says in any case which cores count the event. */
static void add_codes(GString *text, const GArray *counters)
{
	bool described = text->len;

	for (guint i = 0; i < counters->len; i++) {
		const struct xp_event *event = XP_EVENT_AT(counters, i);

		add_remark(text, "[", g_str_has_prefix(event->pmu, "cpu_") ? event->pmu : NULL,
			   "]");
		if (described)
			continue;
		g_string_append_printf(text, "%sr%" PRIx64, text->len ? " " : "",
				       (uint64_t)event->attr.config);
		if (event->attr.config1)
			g_string_append_printf(text, ", config1 0x%" PRIx64,
					       (uint64_t)event->attr.config1);
	}
}

static char *about(const struct xp_item *item)
{
	const struct xp_verdict *verdict = &item->verdict;
	g_autofree char *aliases = item->aliases ? g_strjoinv(", ", item->aliases) : NULL;
	GString *text = g_string_new(item->description);

	if (item->category == XP_CATEGORY_CPU)
		add_codes(text, verdict->counters);
	add_remark(text, "(counters: ", item->counters, ")");
	add_remark(text, "(:p ", item->precision, ")");
	add_remark(text, "(", verdict->expression, ")");
	add_remark(text, "(also ", aliases, ")");
	add_remark(text, "(", item->is_default ? "default" : NULL, ")");
	add_remark(text, "(", item->undocumented ? "undocumented" : NULL, ")");
	if (verdict->fault)
		g_string_append_printf(text, "%s[%s: %s]", text->len ? " " : "",
				       xp_verdict_word(verdict->fault), verdict->reason);
	return g_string_free(text, FALSE);
}

static void print_item(const struct xp_terminal *terminal, const struct xp_item *item,
		       const char *mark, int width, bool probed)
{
	g_autofree char *probe = probe_text(&item->probe);
	g_autofree char *raw = about(item), *printable = xp_text_printable(raw);
	int indent = width + 2 + (probed ? PROBE_WIDTH : 0);
	g_autofree char *wrapped = xp_text_wrap(printable, indent, terminal->width);
	bool is_last = !*wrapped && !*probe;

	fputs(mark, terminal->out);
	xp_table_cell(terminal, item->verdict.fault ? XP_DIM : XP_PLAIN,
		      is_last ? 0 : MIN((int)strlen(mark) - width, 0), "%s", item->name);
	if (!is_last)
		xp_table_cell(terminal, XP_PLAIN, probed && *wrapped ? -2 - PROBE_WIDTH : 0, "  %s",
			      probe);
	xp_terminal_put(terminal, XP_DIM, wrapped);
	fputc('\n', terminal->out);
}

/* Of the names in the section that starts at `first`. */
static int section_width(const GPtrArray *items, guint first, int terminal_width)
{
	const struct xp_item *const *all = (const void *)items->pdata;
	int width = 0;

	for (guint i = first; i < items->len && all[i]->category == all[first]->category; i++)
		width = MAX(width, 2 + (int)strlen(all[i]->name) + (all[i]->masks->len ? 3 : 0));
	return MIN(width, terminal_width ? MIN(terminal_width / 2, WIDEST_NAME) : WIDEST_NAME);
}

void xp_list_text(const struct xp_items *items, bool pager)
{
	const struct xp_item *const *all = (const void *)items->items->pdata;
	struct xp_terminal terminal;
	int width = 0;

	xp_terminal_open(&terminal, pager && items->items->len);
	for (guint i = 0; i < items->items->len; i++) {
		if (!i || all[i]->category != all[i - 1]->category) {
			width = section_width(items->items, i, terminal.width);
			fputs(i ? "\n" : "", terminal.out);
			xp_terminal_paragraph(&terminal, XP_BOLD, "", headings[all[i]->category]);
		}
		print_item(&terminal, all[i], "  ", width, items->probe);
		for (guint k = 0; k < all[i]->masks->len; k++)
			print_item(&terminal, all[i]->masks->pdata[k], "    :", width,
				   items->probe);
	}
	xp_terminal_close(&terminal);
}

static void print_counter(const struct xp_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	g_autofree char *name = xp_text_printable(event->name);

	printf("  %s: type %u, config 0x%" PRIx64, name, attr->type, (uint64_t)attr->config);
	if (attr->config1 || attr->config2)
		printf(", config1 0x%" PRIx64 ", config2 0x%" PRIx64, (uint64_t)attr->config1,
		       (uint64_t)attr->config2);
	if (attr->sample_period)
		printf(", %s %" PRIu64, attr->freq ? "frequency" : "period",
		       (uint64_t)attr->sample_period);
	if (attr->precise_ip)
		printf(", precision %u", (unsigned)attr->precise_ip);
	printf("%s%s%s", attr->exclude_user ? ", not user" : "",
	       attr->exclude_kernel ? ", not kernel" : "", attr->exclude_idle ? ", not idle" : "");
	if (*event->cpus)
		printf(", on CPUs %s", event->cpus);
	else if (g_str_has_prefix(event->pmu, "cpu_"))
		printf(", on %s", event->pmu);
	putchar('\n');
}

void xp_check_text(const struct xp_item *item)
{
	const struct xp_verdict *verdict = &item->verdict;
	g_autofree char *mark = g_strconcat(xp_verdict_word(verdict->fault), ": ", NULL);
	g_autofree char *probe = probe_text(&item->probe);
	struct xp_terminal terminal;

	xp_terminal_open(&terminal, false);
	xp_terminal_paragraph(&terminal, XP_PLAIN, mark, verdict->reason);
	if (verdict->expression)
		xp_terminal_paragraph(&terminal, XP_PLAIN, "  = ", verdict->expression);
	for (guint i = 0; i < verdict->counters->len; i++)
		print_counter(XP_EVENT_AT(verdict->counters, i));
	if (*probe)
		printf("  %s\n", probe);
	xp_terminal_close(&terminal);
}
