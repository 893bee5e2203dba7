/* Predicts and explains the kernel's answer, from a CPU's tables. */
#include <inttypes.h>

#include "libevents/counters.h"
#include "libevents/schedule.h"

static bool is_core(struct xp_catalog *catalog, const struct xp_event *event)
{
	uint32_t type = event->attr.type;
	const struct xp_pmu *pmu = xp_catalog_pmu(catalog, type);

	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW ||
	       (pmu && pmu->core);
}

static bool holds(const struct xp_code_test *test, const struct xp_event *event)
{
	uint64_t value = xp_field_get(test->field, event) & test->mask;
	const uint64_t *range = (const void *)test->ranges->data;

	for (guint i = 0; i < test->ranges->len; i += 2)
		if (value >= range[i] && value <= range[i + 1])
			return !test->negated;
	return test->negated;
}

/* How many of the rule's tests hold, from the first on. */
static guint tests_passed(const struct xp_code_rule *rule, const struct xp_event *event)
{
	guint count = 0;

	while (rule->type == event->attr.type && count < rule->tests->len &&
	       holds(&g_array_index(rule->tests, struct xp_code_test, count), event))
		count++;
	return count;
}

/* `first` is the start of the event's list. */
static bool applies(const struct xp_code_rule *rule, const struct xp_event *first,
		    const struct xp_event *event)
{
	for (; rule->alone && event->group && first < event; first++)
		if (first->group == event->group &&
		    tests_passed(rule, first) + 1 == rule->tests->len)
			return false;
	return tests_passed(rule, event) == rule->tests->len;
}

/* "unit (bits 12-15) is 7"; for a test of a whole word, the bits that are set or nothing. */
static void describe_test(const struct xp_code_test *test, const struct xp_event *event,
			  GString *text)
{
	uint64_t value = xp_field_get(test->field, event) & test->mask;
	bool whole_word = test->field.bits == UINT64_MAX;
	bool any_bit = test->negated && test->ranges->len == 2 &&
		       !g_array_index(test->ranges, uint64_t, 1);

	if (whole_word && !any_bit)
		return;
	g_string_append(text, text->len ? " and " : "");
	if (whole_word) {
		xp_field_describe(xp_field_part(test->field, value), text);
		g_string_append(text, value & (value - 1) ? " are set" : " is set");
		return;
	}
	g_string_append_printf(text, "%s (", test->name);
	/* The value counts from the field's first bit. */
	xp_field_describe(test->mask & 1 ? xp_field_part(test->field, test->mask) : test->field,
			  text);
	value = test->mask & 1 ? value : xp_field_get(test->field, event);
	g_string_append_printf(text, value > 63 ? ") is 0x%" PRIx64 : ") is %" PRIu64, value);
}

static int refuse_code(struct xp_catalog *catalog, const struct xp_code_rule *rule,
		       const struct xp_event *event, struct xp_error *err)
{
	g_autoptr(GString) facts = g_string_new(NULL);

	if (rule->fault == XP_NOT_ON_MODEL)
		return xp_refuse(err, rule->fault,
				 "%s is not on this model: %s cannot count it; %s", event->name,
				 xp_catalog_subject(catalog), rule->reason);
	for (guint i = 0; i < rule->tests->len; i++)
		describe_test(&g_array_index(rule->tests, struct xp_code_test, i), event, facts);
	return xp_refuse(err, rule->fault, "the kernel refuses %s (0x%" PRIx64 ") on %s: %s%s%s",
			 event->name, (uint64_t)event->attr.config, xp_catalog_subject(catalog),
			 facts->str, facts->len ? "; " : "", rule->reason);
}

static int refuse_cell(struct xp_catalog *catalog, const struct xp_event *event,
		       enum xp_cache_cell cell, struct xp_error *err)
{
	if (cell == XP_CELL_NEVER)
		return xp_refuse(err, XP_NO_SENSE,
				 "%s makes no sense: on %s, that cache has no such operation",
				 event->name, xp_catalog_subject(catalog));
	return xp_refuse(err, XP_NOT_ON_MODEL, "%s is not on this model: %s cannot count it",
			 event->name, xp_catalog_subject(catalog));
}

static enum xp_cache_cell cell_of(const struct xp_table *model, const struct xp_event *event)
{
	uint32_t code = (uint32_t)event->attr.config;
	uint32_t cache = code & 0xff, operation = code >> 8 & 0xff, result = code >> 16;

	if (cache >= PERF_COUNT_HW_CACHE_MAX || operation >= PERF_COUNT_HW_CACHE_OP_MAX ||
	    result >= PERF_COUNT_HW_CACHE_RESULT_MAX)
		return XP_CELL_NEVER;
	return model->cache[cache][operation][result];
}

static int check_precision(struct xp_catalog *catalog, const struct xp_table *model,
			   const struct xp_event *event, struct xp_error *err)
{
	const struct xp_named_event *named;

	if (!event->attr.precise_ip || event->most_precise || !model->precise_ip ||
	    !is_core(catalog, event))
		return 0;
	named = xp_table_by_code(model, &event->attr);
	if (model->precise_events && !xp_schedule_is_among(model, model->precise_events, event) &&
	    (!named || !named->precision || named->config != event->attr.config))
		return xp_refuse(err, XP_NOT_ON_MODEL,
				 "%s is not on this model: %s cannot sample that event precisely; "
				 "leave out the :p",
				 event->name, xp_catalog_subject(catalog));
	if (event->attr.precise_ip > model->precise_ip)
		return xp_refuse(
			err, XP_REFUSED,
			"the kernel refuses %s: %s samples with a precision of %u at most; "
			":P takes the best that there is",
			event->name, xp_catalog_subject(catalog), model->precise_ip);
	return 0;
}

/* The events are unbound. */
static int check_event(struct xp_catalog *catalog, const struct xp_table *model,
		       const struct xp_event *first, const struct xp_event *event,
		       struct xp_error *err)
{
	enum xp_cache_cell cell = cell_of(model, event);

	if (event->attr.type == PERF_TYPE_HW_CACHE && cell == XP_CELL_UNKNOWN)
		return xp_refuse(err, XP_NO_TABLE,
				 "no table says whether %s counts %s; only its kernel can tell",
				 xp_catalog_subject(catalog), event->name);
	if (event->attr.type == PERF_TYPE_HW_CACHE && cell != XP_CELL_YES)
		return refuse_cell(catalog, event, cell, err);
	for (guint i = 0; i < model->rules->len; i++) {
		const struct xp_code_rule *rule = &g_array_index(model->rules, struct xp_code_rule,
								 i);

		if (applies(rule, first, event))
			return refuse_code(catalog, rule, event, err);
	}
	return check_precision(catalog, model, event, err);
}

/* `events` are unbound, and start with the first of a group or with one that is alone. */
static int check_group(struct xp_catalog *catalog, const struct xp_table *model,
		       const struct xp_event *events, size_t count, struct xp_error *err)
{
	int result = 0;

	for (const struct xp_table *table = model; table && !result; table = table->next) {
		g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(struct xp_event));

		for (const struct xp_event *event = events;
		     event < events + (events->group ? count : 1); event++)
			if (event->group == events->group && is_core(catalog, event) &&
			    (model->next ? xp_table_of_pmu(model, event->pmu) == table :
					   !event->part))
				g_array_append_vals(members, event, 1);
		result = xp_schedule_check(table, members, xp_catalog_subject(catalog), err);
	}
	return result;
}

static int refuse_no_pmu(const struct xp_event *event, struct xp_error *err)
{
	return xp_refuse(
		err, XP_NO_PMU,
		"cannot use %s: this machine has no hardware counters (no PMU), as is usual "
		"in a virtual machine; use '-e cpu-clock', or enable the virtual PMU in the "
		"hypervisor",
		event->name);
}

int xp_events_check(struct xp_catalog *catalog, const struct xp_event *events, size_t count,
		    struct xp_error *err)
{
	const struct xp_table *model;
	g_autofree struct xp_event *plain = g_new(struct xp_event, count);
	int result = xp_catalog_model(catalog, &model, err);

	for (size_t i = 0; i < count && !result; i++) {
		if (catalog->live && !xp_catalog_core_pmus(catalog) && is_core(catalog, &events[i]))
			return refuse_no_pmu(&events[i], err);
		plain[i] = xp_event_unbound(catalog, &events[i]);
		result = check_event(catalog, xp_table_of_pmu(model, events[i].pmu), plain,
				     &plain[i], err);
	}
	for (size_t i = 0; i < count && !result; i++)
		if (!events[i].group || !i || events[i - 1].group != events[i].group)
			result = check_group(catalog, model, plain + i, count - i, err);
	return result;
}

static int explain_core(struct xp_catalog *catalog, const struct xp_event *event, int error,
			struct xp_error *err)
{
	const struct xp_event plain = xp_event_unbound(catalog, event);
	const struct xp_table *model;
	int result;

	if (catalog->live && !xp_catalog_core_pmus(catalog))
		return refuse_no_pmu(event, err);
	result = xp_catalog_model(catalog, &model, err);
	if (!result)
		result = check_event(catalog, xp_table_of_pmu(model, event->pmu), &plain, &plain,
				     err);
	if (result && result != XP_NO_TABLE &&
	    (event->attr.type != PERF_TYPE_HW_CACHE || event->group))
		return result;
	if (event->attr.precise_ip && error != ENOENT)
		return xp_refuse(
			err, XP_REFUSED,
			"the kernel refuses %s: %s; this CPU may not sample it so precisely, and "
			"precision needs a period",
			event->name, g_strerror(error));
	if (event->group && (error == EINVAL || error == ENOSPC))
		return xp_refuse(
			err, XP_GROUP_TOO_LARGE,
			"the kernel refuses %s in its group; if it opens alone, the group is too "
			"large for the counters",
			event->name);
	/* "Cannot count it" is ENOENT on x86 and Arm, and EOPNOTSUPP on POWER. */
	if (event->attr.type == PERF_TYPE_HW_CACHE)
		return refuse_cell(catalog, event, error == EINVAL ? XP_CELL_NEVER : XP_CELL_NO,
				   err);
	if (event->attr.type == PERF_TYPE_HARDWARE || error == ENOENT)
		return refuse_cell(catalog, event, XP_CELL_NO, err);
	return xp_refuse(err, XP_REFUSED,
			 "the kernel refuses %s (0x%" PRIx64
			 "): %s. No rule that is known for %s says "
			 "why; check the code in the CPU's manual",
			 event->name, (uint64_t)event->attr.config, g_strerror(error),
			 xp_catalog_subject(catalog));
}

int xp_event_explain(struct xp_catalog *catalog, const struct xp_event *event, int error,
		     struct xp_error *err)
{
	const char *hint = "";

	if (error == EACCES || error == EPERM)
		return xp_refuse(err, XP_NO_PERMISSION,
				 "no permission to use %s; see kernel.perf_event_paranoid",
				 event->name);
	if (is_core(catalog, event) && (error == EINVAL || error == ENOENT || error == EOPNOTSUPP ||
					error == ENODEV || (error == ENOSPC && event->group)))
		return explain_core(catalog, event, error, err);
	if (event->attr.type == PERF_TYPE_BREAKPOINT && error == EINVAL)
		hint = "; a breakpoint must be aligned to its length, and x86 cannot watch reads "
		       "alone (use :rw)";
	else if (event->attr.type == PERF_TYPE_BREAKPOINT && error == ENOSPC)
		hint = "; the CPU's few debug registers are all taken";
	else if (event->attr.type == PERF_TYPE_SOFTWARE && error == ENOENT)
		hint = "; this kernel is too old for it, or a sandbox stands in for the kernel";
	return xp_refuse(err, XP_REFUSED, "the kernel refuses %s: %s%s", event->name,
			 g_strerror(error), hint);
}
