#include "libbase/json.h"

#include "commands/list/print.h"

static void put_code(json_object *object, const struct xp_event *event)
{
	xp_json_put(object, "type", event ? xp_json_count(event->attr.type) : NULL);
	xp_json_put(object, "config", event ? xp_json_hex(event->attr.config) : NULL);
	xp_json_put(object, "config1", event ? xp_json_hex(event->attr.config1) : NULL);
}

static void put_verdict(json_object *object, const struct xp_item *item)
{
	const struct xp_verdict *verdict = &item->verdict;
	bool has_code = verdict->counters->len && item->category != XP_CATEGORY_METRIC;

	xp_json_put(object, "verdict", xp_json_text(xp_verdict_word(verdict->fault)));
	put_code(object, has_code ? XP_EVENT_AT(verdict->counters, 0) : NULL);
	xp_json_put(object, "reason", xp_json_text(verdict->reason));
	xp_json_put(object, "cause", xp_json_text(xp_verdict_cause(verdict->fault)));
	if (!item->probe.state)
		return;
	xp_json_put(object, "probe", xp_json_text(xp_probe_word(item->probe.state)));
	xp_json_put(object, "count", xp_json_count(item->probe.count));
}

static json_object *named(const struct xp_item *item)
{
	json_object *object = json_object_new_object();

	xp_json_put(object, "name", xp_json_text(item->name));
	xp_json_put(object, "description", xp_json_text(item->description));
	put_verdict(object, item);
	return object;
}

static json_object *event_of(const struct xp_item *item)
{
	json_object *object = named(item);
	json_object *aliases = json_object_new_array(), *masks = json_object_new_array();

	for (char **alias = item->aliases; alias && *alias; alias++)
		json_object_array_add(aliases, xp_json_text(*alias));
	for (guint i = 0; i < item->masks->len; i++) {
		const struct xp_item *mask = item->masks->pdata[i];
		json_object *one = named(mask);

		xp_json_put(one, "default", xp_json_bool(mask->is_default));
		json_object_array_add(masks, one);
	}
	xp_json_put(object, "kind", xp_json_text(xp_category_name(item->category)));
	xp_json_put(object, "expression", xp_json_text(item->verdict.expression));
	xp_json_put(object, "undocumented", xp_json_bool(item->undocumented));
	xp_json_put(object, "only_counters", xp_json_text(item->counters));
	xp_json_put(object, "precision", xp_json_text(item->precision));
	xp_json_put(object, "aliases", aliases);
	xp_json_put(object, "masks", masks);
	return object;
}

void xp_list_json(const struct xp_items *items)
{
	xp_json_write(stdout, "{\"schema\":", xp_json_count(XP_JSON_SCHEMA));
	xp_json_write(stdout, ",\"cpu\":", xp_json_text(xp_items_cpu(items)));
	xp_json_write(stdout, ",\"live\":", xp_json_bool(items->catalog->live));
	xp_json_write(stdout, ",\"hidden\":", xp_json_count(items->hidden->len));
	fputs(",\"events\":[", stdout);
	for (guint i = 0; i < items->items->len; i++)
		xp_json_write(stdout, i ? ",\n" : "\n", event_of(items->items->pdata[i]));
	fputs("\n]}\n", stdout);
}

static json_object *counter_of(const struct xp_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	json_object *object = json_object_new_object();
	json_object *rate = attr->sample_period ? xp_json_count(attr->sample_period) : NULL;

	xp_json_put(object, "name", xp_json_text(event->name));
	put_code(object, event);
	xp_json_put(object, "config2", xp_json_hex(attr->config2));
	xp_json_put(object, "user", xp_json_bool(!attr->exclude_user));
	xp_json_put(object, "kernel", xp_json_bool(!attr->exclude_kernel));
	xp_json_put(object, "precise", xp_json_count(attr->precise_ip));
	xp_json_put(object, "period", attr->freq ? NULL : rate);
	xp_json_put(object, "frequency", attr->freq ? rate : NULL);
	xp_json_put(object, "group", event->group ? xp_json_count(event->group) : NULL);
	xp_json_put(object, "pmu", *event->pmu ? xp_json_text(event->pmu) : NULL);
	xp_json_put(object, "cpus", *event->cpus ? xp_json_text(event->cpus) : NULL);
	return object;
}

void xp_check_json(const struct xp_item *item)
{
	json_object *object = json_object_new_object(), *counters = json_object_new_array();

	for (guint i = 0; i < item->verdict.counters->len; i++)
		json_object_array_add(counters, counter_of(XP_EVENT_AT(item->verdict.counters, i)));
	put_verdict(object, item);
	xp_json_put(object, "expression", xp_json_text(item->verdict.expression));
	xp_json_put(object, "counters", counters);
	xp_json_write(stdout, "", object);
	putchar('\n');
}
