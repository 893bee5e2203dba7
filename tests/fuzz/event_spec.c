/* The input is a byte that chooses a CPU, and a list of events in our syntax or in OProfile's. */
#include <fcntl.h>

#include "compat/events/spec.h"
#include "libbase/file.h"
#include "libevents/event_selection.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/target.h"

#define PMUS "sys/bus/event_source/devices/"

/* A hybrid CPU with a PMU for its package, and two tracepoints. */
static struct xp_catalog *open_machine(void)
{
	static const char *const files[][2] = {
		{ PMUS "cpu_core/type", "4" },
		{ PMUS "cpu_core/cpus", "0-1" },
		{ PMUS "cpu_core/format/event", "config:0-7,32-35" },
		{ PMUS "cpu_core/format/ldlat", "config1:0-15" },
		{ PMUS "cpu_core/events/mem-loads", "event=0xcd,ldlat=3" },
		{ PMUS "cpu_atom/type", "8" },
		{ PMUS "cpu_atom/cpus", "2-3" },
		{ PMUS "cpu_atom/format/event", "config:0-7" },
		{ PMUS "cpu_atom/events/mem-loads", "event=0xd0" },
		{ PMUS "power/type", "9" },
		{ PMUS "power/cpumask", "0" },
		{ PMUS "power/format/event", "config:0-7" },
		{ PMUS "power/events/energy", "event=2" },
		{ PMUS "power/events/energy.scale", "2.3e-10" },
		{ PMUS "power/events/energy.unit", "Joules" },
		{ "tracing/events/sched/wake/id", "1" },
		{ "tracing/events/sched/switch/id", "2" },
	};
	g_autofree char *sysfs = fuzz_path("sys"), *tracefs = fuzz_path("tracing");
	struct xp_catalog *catalog;

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		fuzz_write(files[i][0], files[i][1], strlen(files[i][1]));
	g_setenv("XPROF_SYSFS", sysfs, TRUE);
	g_assert_cmpint(xp_catalog_open(NULL, 0, &catalog, NULL), ==, 0);
	catalog->tracefs_fd = xp_file_open_dir(AT_FDCWD, tracefs);
	catalog->tracefs_tried = true;
	return catalog;
}

static bool select_events(struct xp_catalog *catalog, const char *text, bool counting,
			  struct xp_error *err)
{
	struct xp_event_selection selection;
	const struct xp_event *events;
	int result;

	xp_event_selection_init(&selection, catalog, counting);
	result = xp_event_selection_add(&selection, text, err);
	events = (const struct xp_event *)selection.events->data;
	for (guint i = 0; i < selection.events->len; i++)
		g_assert_true(memchr(events[i].name, 0, sizeof(events->name)) && events[i].pmu &&
			      events[i].cpus && events[i].unit && events[i].part <= i);
	if (!result && selection.events->len && !catalog->live)
		result = xp_events_check(catalog, events, selection.events->len, err);
	g_assert_true(!result || !err || *err->message);
	xp_event_selection_clear(&selection);
	return !result;
}

static bool read_oprofile(const struct xp_op_cpu *cpu, char *text, unsigned flags,
			  struct xp_error *err)
{
	g_autoptr(GPtrArray) specs = NULL;
	int result = xp_op_specs_parse(cpu, (char *[]){ text, NULL }, flags, &specs, err);

	g_assert_true(!result || !err || *err->message);
	for (guint i = 0; !result && i < specs->len; i++)
		g_assert_true(*xp_op_spec_mask_text(specs->pdata[i]));
	return !result;
}

bool fuzz_event_spec(const uint8_t *data, size_t size)
{
	static const char *const types[] = { "k8", "p4-model2", "power8", NULL };
	static struct xp_op_cpu cpus[G_N_ELEMENTS(types)];
	g_autofree char *text = NULL;
	struct xp_error err = { "" };
	/* For a message, an unknown name is sought in the tables of every CPU, which is slow. */
	struct xp_error *why = size % 32 ? NULL : &err;
	size_t which;

	if (!size)
		return false;
	which = data[0] & 3;
	text = fuzz_text(data + 1, size - 1);
	if (!cpus[which].catalog && !types[which])
		cpus[which].catalog = open_machine();
	if (!cpus[which].catalog &&
	    xp_op_cpu_open(&cpus[which], types[which], XP_OP_SAMPLING, &err))
		g_error("%s", err.message);
	if (data[0] & 8)
		return types[which] &&
		       read_oprofile(&cpus[which], text, data[0] & 4 ? XP_OP_NO_COUNT : 0, why);
	return select_events(cpus[which].catalog, text, data[0] & 4, why);
}
