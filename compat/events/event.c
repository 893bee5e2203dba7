#include "compat/events/event.h"

#include <string.h>

#include "libevents/listing.h"
#include "libevents/names.h"
#include "libevents/word.h"

/*
 * Against floods of interrupts. Fifteen times the first is below the usual count of 100000, which
 * must work with stacks too.
 */
enum {
	MIN_COUNT_FREQUENT = 6000,
	MIN_COUNT_HARDWARE = 500,
	MIN_COUNT_SOFTWARE = 1
};

static char *const cycles_names[] = {
	"CPU_CLK_UNHALTED", "CYCLES",	  "CPU_CYCLES",		  "GLOBAL_POWER_EVENTS",
	"PM_CYC",	    "PM_RUN_CYC", "UNHALTED_CORE_CYCLES", "CYCLES_NOT_IN_HALT",
	"CPU_CLK",	    NULL
};

void xp_op_event_free(struct xp_op_event *event)
{
	if (!event)
		return;
	g_free(event->name);
	g_free(event->text);
	g_free(event->code);
	g_ptr_array_unref(event->masks);
	g_free(event);
}

/* The part of a raw code that selects the event. The Pentium 4 has an index in its place. */
static struct xp_field selector(const struct xp_op_cpu *cpu)
{
	struct xp_field index = xp_op_cpu_field(cpu, "index");

	return index.bits ? index : xp_op_cpu_field(cpu, "event");
}

static struct xp_op_mask *add_mask(const struct xp_op_cpu *cpu, struct xp_op_event *event,
				   const struct xp_unit_mask *named, const char *code,
				   const struct xp_event *encoded)
{
	struct xp_field umask = xp_op_cpu_field(cpu, "umask");
	struct xp_op_mask *mask = g_new(struct xp_op_mask, 1);

	*mask = (struct xp_op_mask){
		.name = g_intern_string(named->name),
		.text = g_intern_string(*named->description ? named->description : named->name),
		.code = g_intern_string(code),
		.number = (uint32_t)xp_field_get(umask, encoded),
		.extra = umask.bits ? encoded->attr.config & ~(umask.bits | selector(cpu).bits) : 0,
		.config = encoded->attr.config,
		.config1 = encoded->attr.config1,
	};
	for (guint i = 0; i < event->masks->len; i++) {
		struct xp_op_mask *other = event->masks->pdata[i];

		if (other->number == mask->number &&
		    (other->config != mask->config || other->config1 != mask->config1))
			other->shared = mask->shared = true;
	}
	g_ptr_array_add(event->masks, mask);
	return mask;
}

char *xp_op_event_combine(const struct xp_op_cpu *cpu, const struct xp_op_event *event,
			  uint64_t number)
{
	g_autoptr(GString) code = g_string_new(event->code);
	struct xp_event encoded;
	uint64_t left = number;

	for (guint i = 0; i < event->masks->len; i++) {
		const struct xp_op_mask *mask = event->masks->pdata[i];

		if (mask->name && !mask->extra && __builtin_popcount(mask->number) == 1 &&
		    (left & mask->number)) {
			g_string_append_printf(code, ".%s", mask->name);
			left &= ~(uint64_t)mask->number;
		}
	}
	if (left || xp_op_cpu_encode(cpu, code->str, &encoded, NULL) ||
	    xp_field_get(xp_op_cpu_field(cpu, "umask"), &encoded) != number)
		return NULL;
	return g_strdup(code->str);
}

static bool is_bitmask(const struct xp_op_cpu *cpu, const struct xp_op_event *event)
{
	g_autofree char *code = NULL;
	uint32_t all = 0;

	for (guint i = 0; i < event->masks->len; i++) {
		const struct xp_op_mask *mask = event->masks->pdata[i];

		if (mask->shared || mask->extra)
			return false;
		all |= mask->number;
	}
	code = __builtin_popcount(all) > 1 ? xp_op_event_combine(cpu, event, all) : NULL;
	return code;
}

static bool is_better_default(const struct xp_op_mask *mask, const struct xp_op_mask *so_far,
			      const struct xp_event *bare)
{
	/* The first mask of an Ice Lake's CPU_CLK_UNHALTED counts only a share of the cycles. */
	static char *const whole[] = { "THREAD_P", "CORE_P", "ANY_P", "ANY", "ALL", NULL };

	if (bare)
		return !so_far && mask->config == bare->attr.config &&
		       mask->config1 == bare->attr.config1;
	return !so_far || (xp_word_in(whole, mask->name) && !xp_word_in(whole, so_far->name));
}

/* `bare` is the event without a mask, or NULL if it needs one. In OProfile all have a default. */
static void add_masks(const struct xp_op_cpu *cpu, struct xp_op_event *event, const GArray *masks,
		      const struct xp_event *bare)
{
	static const struct xp_unit_mask unnamed = { .description = "The event's default" };

	for (guint i = 0; i < masks->len; i++) {
		const struct xp_unit_mask *named = &g_array_index(masks, struct xp_unit_mask, i);
		/* After a colon, a short name could be taken for a modifier. */
		g_autofree char *code = g_strconcat(event->code, ".", named->name, NULL);
		const struct xp_op_mask *mask;
		struct xp_event encoded;

		if (xp_op_cpu_encode(cpu, code, &encoded, NULL))
			continue;
		mask = add_mask(cpu, event, named, code, &encoded);
		if (is_better_default(mask, event->default_mask, bare))
			event->default_mask = mask;
	}
	if (bare && event->masks->len && !event->default_mask)
		event->default_mask = add_mask(cpu, event, &unnamed, event->code, bare);
	event->is_bitmask = is_bitmask(cpu, event);
}

static uint64_t code_of(const struct xp_op_cpu *cpu, const struct xp_event *encoded)
{
	const struct perf_event_attr *attr = &encoded->attr;

	if (attr->type == PERF_TYPE_RAW && selector(cpu).bits)
		return xp_field_get(selector(cpu), encoded);
	/* On a hybrid CPU, the upper half of a generic code names the PMU. */
	if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
		return (uint32_t)attr->config;
	return attr->config;
}

static void set_figures(const struct xp_op_cpu *cpu, struct xp_op_event *event,
			const struct xp_event *encoded)
{
	const struct perf_event_attr *attr = &encoded->attr;
	bool raw = attr->type == PERF_TYPE_RAW, software = attr->type == PERF_TYPE_SOFTWARE;
	uint64_t pmc = raw ? xp_field_get(xp_op_cpu_field(cpu, "pmc"), encoded) : 0;

	event->number = code_of(cpu, encoded);
	event->counters = software ? XP_OP_NO_COUNTER :
			  pmc	   ? 1U << (pmc - 1) :
				     (1U << cpu->counters) - 1;
	if (xp_event_is_clock(attr) || xp_word_in(cycles_names, event->code) ||
	    (attr->type == PERF_TYPE_HARDWARE && event->number == PERF_COUNT_HW_INSTRUCTIONS))
		event->min_count = MIN_COUNT_FREQUENT;
	else
		event->min_count = software ? MIN_COUNT_SOFTWARE : MIN_COUNT_HARDWARE;
}

/* NULL if it has no encoding. */
static struct xp_op_event *describe(const struct xp_op_cpu *cpu, const struct xp_named_event *named)
{
	g_autoptr(xp_op_event_t) event = g_new0(struct xp_op_event, 1);
	struct xp_event encoded;
	bool needs_mask = xp_op_cpu_encode(cpu, named->name, &encoded, NULL);

	event->name = g_strdup(named->name);
	event->code = g_strdup(named->name);
	event->text = g_strdup(*named->description ? named->description : named->name);
	event->masks = g_ptr_array_new_with_free_func(g_free);
	if (named->masks)
		add_masks(cpu, event, named->masks, needs_mask ? NULL : &encoded);
	if (needs_mask && (!event->default_mask ||
			   xp_op_cpu_encode(cpu, event->default_mask->code, &encoded, NULL)))
		return NULL;
	set_figures(cpu, event, &encoded);
	return g_steal_pointer(&event);
}

struct search {
	const struct xp_op_cpu *cpu;
	const char *name;
	struct xp_op_event *found;
};

static void consider(void *user, enum xp_event_category category,
		     const struct xp_named_event *named)
{
	struct search *search = user;

	if (!search->found && category == XP_CATEGORY_CPU &&
	    (xp_word_is(named->name, search->name) || xp_word_in(named->aliases, search->name)))
		search->found = describe(search->cpu, named);
}

/* NULL if the CPU has no such event. */
static struct xp_op_event *look_up(const struct xp_op_cpu *cpu, const char *name)
{
	const struct xp_named_event *generic = xp_name_generic(cpu->catalog, name);
	struct search search = { cpu, name, NULL };

	/* Written so, LLC_MISSES is first the CPU's own event. */
	if (!generic || (generic->type == PERF_TYPE_HW_CACHE && strchr(name, '_')))
		xp_listing_each(cpu->catalog, false, consider, &search, NULL);
	if (search.found)
		return search.found;
	/* Also a raw code, an alias from sysfs, or NAME.MASK. */
	return describe(cpu,
			generic ? generic : &(struct xp_named_event){ name, "", .masks = NULL });
}

/* Or Linux's generic one. */
static uint64_t own_code_of_cycles(const struct xp_op_cpu *cpu)
{
	struct xp_event event;

	for (char *const *name = cycles_names; *name; name++)
		if (!xp_op_cpu_encode(cpu, *name, &event, NULL) && event.attr.type == PERF_TYPE_RAW)
			return code_of(cpu, &event);
	return PERF_COUNT_HW_CPU_CYCLES;
}

static struct xp_op_event *look_up_cycles(const struct xp_op_cpu *cpu, const char *name)
{
	int fault = xp_op_cpu_admit(cpu, "cycles", NULL);
	bool counted = fault != XP_NO_PMU && fault != XP_NOT_ON_MODEL;
	struct xp_op_event *event = counted && !xp_name_generic(cpu->catalog, name) ?
					    look_up(cpu, name) :
					    NULL;

	if (event)
		return event;
	event = look_up(cpu, counted ? "cycles" : "cpu-clock");
	event->stands_in = true;
	event->replaces_cycles = !counted;
	if (counted)
		event->number = own_code_of_cycles(cpu);
	return event;
}

int xp_op_event_find(const struct xp_op_cpu *cpu, const char *name, struct xp_op_event **result,
		     struct xp_error *err)
{
	g_autofree char *bare = g_strdup(name);
	struct xp_error why = { "'ophelp' lists the events" };
	struct xp_op_event *event = NULL;
	struct xp_event unused;
	/* The rest of libevents' syntax has no place in a name. */
	bool plain = *name && !strpbrk(name, "/{},:= \t");

	xp_name_drop_group(bare);
	if (plain)
		event = xp_word_in(cycles_names, bare) ? look_up_cycles(cpu, bare) :
							 look_up(cpu, bare);
	if (!event) {
		if (plain)
			xp_op_cpu_encode(cpu, name, &unused, &why);
		return xp_refuse(err, XP_UNKNOWN_NAME, "Cannot find event %s\n%s", name,
				 why.message);
	}
	if (!event->replaces_cycles) {
		g_free(event->name);
		event->name = g_strdup(name);
	}
	*result = event;
	return 0;
}

const char *xp_op_event_cycles_name(const struct xp_op_cpu *cpu)
{
	const struct xp_cpu_model *model = xp_catalog_cpu(cpu->catalog);

	if (model && !strcmp(model->family, "p4"))
		return "GLOBAL_POWER_EVENTS";
	if (model && !strcmp(model->family, "power"))
		return "CYCLES";
	return xp_op_cpu_field(cpu, "umask").bits ? "CPU_CLK_UNHALTED" : "CPU_CYCLES";
}

struct menu {
	const struct xp_op_cpu *cpu;
	GPtrArray *events;
	GHashTable *seen; /* folded names */
};

static void offer(const struct menu *menu, struct xp_op_event *event)
{
	const struct xp_op_mask *usual = event ? event->default_mask : NULL;

	if (!event || !g_hash_table_add(menu->seen, xp_word_fold(event->name)) ||
	    xp_op_cpu_admit(menu->cpu, usual ? usual->code : event->code, NULL)) {
		xp_op_event_free(event);
		return;
	}
	for (guint i = event->masks->len; i-- > 0;) {
		const struct xp_op_mask *mask = event->masks->pdata[i];

		if (mask != usual && xp_op_cpu_admit(menu->cpu, mask->code, NULL))
			g_ptr_array_remove_index(event->masks, i);
	}
	g_ptr_array_add(menu->events, event);
}

/* Sysfs may be all that names a CPU's events. `listed` is "PMU/ALIAS/". */
static void offer_alias(const struct menu *menu, const char *listed)
{
	g_auto(GStrv) parts = g_strsplit(listed, "/", -1);

	for (const struct xp_pmu *pmu = xp_catalog_pmus(menu->cpu->catalog); pmu->name; pmu++) {
		if (pmu->core && !strcmp(pmu->name, parts[0]) &&
		    !xp_name_generic(menu->cpu->catalog, parts[1]))
			offer(menu, describe(menu->cpu, &(struct xp_named_event){ parts[1], "",
										  .masks = NULL }));
	}
}

static void offer_listed(void *user, enum xp_event_category category,
			 const struct xp_named_event *named)
{
	const struct menu *menu = user;

	if (category == XP_CATEGORY_PMU)
		offer_alias(menu, named->name);
	else if (category == XP_CATEGORY_CPU ||
		 (menu->cpu->catalog->live && category != XP_CATEGORY_METRIC &&
		  strcmp(named->name, "cycles") != 0))
		offer(menu, describe(menu->cpu, named));
}

int xp_op_event_list(const struct xp_op_cpu *cpu, GPtrArray **result, struct xp_error *err)
{
	g_autoptr(GPtrArray)
		events = g_ptr_array_new_with_free_func((GDestroyNotify)xp_op_event_free);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct menu menu = { cpu, events, seen };
	struct xp_op_event *usual = NULL;
	int status = xp_op_event_find(cpu, xp_op_event_cycles_name(cpu), &usual, err);

	/* Clients propose the first. */
	offer(&menu, usual);
	if (!status)
		status = xp_listing_each(cpu->catalog, false, offer_listed, &menu, err);
	/* Then the kernel refuses everything, and this says why. */
	if (!status && !events->len)
		status = xp_op_cpu_admit(cpu, "cpu-clock", err);
	if (!status)
		*result = g_steal_pointer(&events);
	return status;
}
