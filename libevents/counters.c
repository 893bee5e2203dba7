#include "libevents/counters.h"

#include <string.h>

#include "libevents/modifiers.h"

struct xp_event xp_event_blank(const char *name, uint32_t type, uint64_t config)
{
	struct xp_event event = {
		.attr_room = { 0 }, .pmu = "", .cpus = "", .unit = "", .scale = 1
	};

	g_strlcpy(event.name, name, sizeof(event.name));
	event.attr.size = sizeof(event.attr);
	event.attr.type = type;
	event.attr.config = config;
	if (xp_event_is_clock(&event.attr))
		event.unit = "ns";
	return event;
}

void xp_event_take_code(const struct xp_named_event *named, struct xp_event *event)
{
	event->attr.config = named->config;
	event->attr.config1 = named->config1;
	/* Its ordinary interrupts would be meaningless. */
	event->most_precise = named->precision == XP_PRECISION_NEEDED;
	event->attr.precise_ip = event->most_precise ? 3 : 0;
}

static bool is_generic(const struct xp_event *event)
{
	return event->attr.type == PERF_TYPE_HARDWARE || event->attr.type == PERF_TYPE_HW_CACHE;
}

void xp_event_bind(struct xp_catalog *catalog, const struct xp_pmu *pmu, struct xp_event *event)
{
	bool hybrid = pmu->core && xp_catalog_core_pmus(catalog) > 1;

	event->pmu = pmu->name;
	event->cpus = hybrid || pmu->system_only ? pmu->cpus : "";
	event->system_only = pmu->system_only;
	if (!is_generic(event))
		event->attr.type = pmu->type;
	else if (hybrid)
		event->attr.config |= (uint64_t)pmu->type << 32;
}

struct xp_event xp_event_unbound(struct xp_catalog *catalog, const struct xp_event *event)
{
	const struct xp_pmu *pmu = xp_catalog_pmu(catalog, event->attr.type);
	struct xp_event plain = *event;

	if (is_generic(event))
		plain.attr.config = (uint32_t)event->attr.config;
	else if (pmu && pmu->core)
		plain.attr.type = PERF_TYPE_RAW;
	return plain;
}

void xp_event_spread(struct xp_catalog *catalog, const struct xp_event *event, GArray *events)
{
	bool spreads = (is_generic(event) || event->attr.type == PERF_TYPE_RAW) &&
		       xp_catalog_core_pmus(catalog) > 1;
	const struct xp_pmu *pmu = spreads ? xp_catalog_pmus(catalog) : NULL;
	uint32_t part = 0;

	for (; pmu && pmu->name; pmu++) {
		struct xp_event counter = *event;

		/* A PMU all of whose CPUs are offline lists none. */
		if (!pmu->core || (catalog->live && !*pmu->cpus))
			continue;
		xp_event_bind(catalog, pmu, &counter);
		counter.part = part++;
		g_array_append_val(events, counter);
	}
	if (!part)
		g_array_append_vals(events, event, 1);
}

static bool is_on_one_kind(struct xp_catalog *catalog, const struct xp_event *event)
{
	const struct xp_pmu *pmu = xp_catalog_pmu(catalog, event->attr.type);

	return *event->pmu && (is_generic(event) || (pmu && pmu->core));
}

static bool has_parts(const GArray *events, guint index)
{
	return XP_EVENT_AT(events, index)->part ||
	       (index + 1 < events->len && XP_EVENT_AT(events, index + 1)->part);
}

/* "cycles:u" becomes "cpu_core/cycles/u". */
static void name_by_pmu(struct xp_event *event)
{
	g_autofree char *name =
		g_strdup(event->name + (g_str_has_prefix(event->name, "cpu/") ? 4 : 0));
	char *colon = strrchr(name, ':');

	if (colon && xp_is_modifiers(colon + 1, false))
		*colon = '/';
	g_snprintf(event->name, sizeof(event->name), "%s/%s%s", event->pmu, name,
		   strchr(name, '/') ? "" : "/");
}

int xp_event_narrow_group(struct xp_catalog *catalog, GArray *events, guint first,
			  struct xp_error *err)
{
	const char *kind = NULL;
	guint kept = first;

	for (guint i = first; i < events->len && xp_catalog_core_pmus(catalog) > 1; i++) {
		const struct xp_event *event = XP_EVENT_AT(events, i);

		if (has_parts(events, i) || !is_on_one_kind(catalog, event))
			continue;
		if (kind && strcmp(kind, event->pmu) != 0)
			return xp_refuse(
				err, XP_REFUSED,
				"a group stays on one kind of core, and %s belongs to another PMU than %s",
				event->name, kind);
		kind = event->pmu;
	}
	for (guint i = first; kind && i < events->len; i++) {
		struct xp_event event = *XP_EVENT_AT(events, i);

		if (has_parts(events, i) && is_on_one_kind(catalog, &event)) {
			if (strcmp(kind, event.pmu) != 0)
				continue;
			event.part = 0;
			name_by_pmu(&event);
		}
		*XP_EVENT_AT(events, kept++) = event;
	}
	if (kind)
		g_array_set_size(events, kept);
	return 0;
}

bool xp_event_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool xp_event_is_cycles(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE &&
	       (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
}
