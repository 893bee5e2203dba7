#include "libevents/events.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct generic {
	const char *name;
	const char *alias;
	uint32_t type;
	uint64_t config;
};

#define HW(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SW(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

static const struct generic generics[] = {
	{ "cycles", "cpu-cycles", HW(CPU_CYCLES) },
	{ "instructions", "", HW(INSTRUCTIONS) },
	{ "cache-references", "", HW(CACHE_REFERENCES) },
	{ "cache-misses", "", HW(CACHE_MISSES) },
	{ "branches", "branch-instructions", HW(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", "", HW(BRANCH_MISSES) },
	{ "bus-cycles", "", HW(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HW(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HW(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", "", HW(REF_CPU_CYCLES) },
	{ "cpu-clock", "", SW(CPU_CLOCK) },
	{ "task-clock", "", SW(TASK_CLOCK) },
	{ "page-faults", "faults", SW(PAGE_FAULTS) },
	{ "minor-faults", "", SW(PAGE_FAULTS_MIN) },
	{ "major-faults", "", SW(PAGE_FAULTS_MAJ) },
	{ "context-switches", "cs", SW(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SW(CPU_MIGRATIONS) },
	{ "alignment-faults", "", SW(ALIGNMENT_FAULTS) },
	{ "emulation-faults", "", SW(EMULATION_FAULTS) },
};

static size_t edit_distance(const char *typed, const char *name)
{
	size_t row[32], length = strlen(name);

	for (size_t j = 0; j < G_N_ELEMENTS(row); j++)
		row[j] = j;
	for (; *typed; typed++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replace = diagonal + (*typed != name[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

static int refuse_unknown(const char *typed, const char *folded, struct xp_error *err)
{
	g_autoptr(GString) all = g_string_new(NULL);
	const char *nearest = NULL;
	size_t best = strlen(folded) / 3 + 2;

	for (size_t i = 0; i < G_N_ELEMENTS(generics); i++) {
		size_t distance = edit_distance(folded, generics[i].name);

		g_string_append_printf(all, "%s, ", generics[i].name);
		if (distance < best) {
			best = distance;
			nearest = generics[i].name;
		}
	}
	if (nearest)
		return xp_refuse(err, -ENOENT, "unknown event '%s'; did you mean '%s'?", typed,
				 nearest);
	return xp_refuse(err, -ENOENT,
			 "unknown event '%s'; the events are %sand rNNN for a raw code in hex",
			 typed, all->str);
}

static bool encode_name(const char *name, struct xp_event *event)
{
	guint64 code;

	for (const struct generic *g = generics; g < generics + G_N_ELEMENTS(generics); g++) {
		if (*name && (!strcmp(name, g->name) || !strcmp(name, g->alias))) {
			event->attr.type = g->type;
			event->attr.config = g->config;
			g_strlcpy(event->name, g->name, sizeof(event->name));
			return true;
		}
	}
	if (*name != 'r' ||
	    !g_ascii_string_to_unsigned(name + (g_str_has_prefix(name, "r0x") ? 3 : 1), 16, 0,
					UINT64_MAX, &code, NULL))
		return false;
	event->attr.type = PERF_TYPE_RAW;
	event->attr.config = code;
	snprintf(event->name, sizeof(event->name), "r%" PRIx64, (uint64_t)code);
	return true;
}

int xp_event_parse(const char *text, struct xp_event *result, struct xp_error *err)
{
	g_autofree char *name = g_strdelimit(g_strstrip(g_ascii_strdown(text, -1)), "_", '-');
	struct xp_event event = { .attr.size = sizeof(event.attr) };
	char *modifiers = strchr(name, ':');

	if (modifiers)
		*modifiers++ = '\0';
	if (!encode_name(name, &event))
		return refuse_unknown(text, name, err);
	if (modifiers) {
		bool user = strchr(modifiers, 'u'), kernel = strchr(modifiers, 'k');

		if (!*modifiers || modifiers[strspn(modifiers, "uk")])
			return xp_refuse(
				err, -EINVAL,
				"event '%s': the modifiers are :u (user mode) and :k (kernel mode)",
				text);
		event.modes_chosen = true;
		event.attr.exclude_user = !user;
		event.attr.exclude_kernel = !kernel;
		event.attr.exclude_hv = user != kernel;
		if (user != kernel)
			g_strlcat(event.name, user ? ":u" : ":k", sizeof(event.name));
	}
	*result = event;
	return 0;
}

bool xp_event_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool xp_event_is_cycles(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES;
}
