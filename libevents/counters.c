#include "libevents/counters.h"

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
