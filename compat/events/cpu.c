#include "compat/events/cpu.h"

#include <sys/utsname.h>

#include "libbase/file.h"
#include "libevents/cpu_id.h"
#include "libevents/pfm.h"
#include "libevents/word.h"
#include "libperf/pulse.h"
#include "libperf/trial.h"

enum {
	TRIAL_PERIOD = 1000000
};

/* Scripts compare the output of `ophelp -r` with these titles. */
static const struct alias {
	const char *type, *model, *title;
} aliases[] = {
	{ "ppc64/power6", "power6", "ppc64 POWER6" },
	{ "ppc64/power8", "power8", "ppc64 POWER8" },
	{ "ppc64/power9", "power9", "ppc64 POWER9" },
	{ "ppc64/power10", "power10", "ppc64 POWER10" },
	{ "i386/p4", "p4-model2", "P4 / Xeon" },
	{ "i386/p4-ht", "p4-model2", "P4 / Xeon with 2 hyper-threads" },
	{ "i386/athlon", "k7", "Athlon" },
	{ "x86-64/hammer", "k8", "AMD64 processors" },
	{ "x86-64/family10", "amd64_fam10h_barcelona", "AMD64 family10" },
	{ "x86-64/family11h", "amd64_fam11h_turion", "AMD64 family11h" },
	{ "x86-64/family12h", "amd64_fam12h_llano", "AMD64 family12h" },
	{ "x86-64/family14h", "amd64_fam14h_bobcat", "AMD64 family14h" },
	{ "x86-64/family15h", "amd64_fam15h_interlagos", "AMD64 family15h" },
	{ "i386/core_2", "core", "Core 2" },
	{ "i386/atom", "atom", "Intel Atom" },
	{ "i386/nehalem", "nhm", "Intel Nehalem microarchitecture" },
	{ "i386/core_i7", "nhm", "Intel Core/i7" },
	{ "i386/westmere", "wsm", "Intel Westmere microarchitecture" },
	{ "i386/sandybridge", "snb", "Intel Sandy Bridge microarchitecture" },
	{ "i386/ivybridge", "ivb", "Intel Ivy Bridge microarchitecture" },
	{ "i386/haswell", "hsw", "Intel Haswell microarchitecture" },
	{ "i386/broadwell", "bdw", "Intel Broadwell microarchitecture" },
	{ "i386/skylake", "skl", "Intel Skylake microarchitecture" },
	{ "i386/silvermont", "slm", "Intel Silvermont microarchitecture" },
	{ "i386/goldmont", "glm", "Intel Goldmont microarchitecture" },
	{ "i386/knightslanding", "knl", "Intel Knights Landing" },
	{ "arm/armv8-ca53", "arm_ac53", "ARM Cortex-A53" },
	{ "arm/armv8-ca57", "arm_ac57", "ARM Cortex-A57" },
};

static const struct alias *find_alias(const char *name)
{
	for (size_t i = 0; name && i < G_N_ELEMENTS(aliases); i++)
		if (xp_word_is(aliases[i].type, name) || xp_word_is(aliases[i].model, name))
			return &aliases[i];
	return NULL;
}

static void identify(struct xp_op_cpu *cpu, const struct alias *alias)
{
	const struct xp_cpu_model *model = xp_catalog_cpu(cpu->catalog);
	struct xp_pfm_core core = model ? (struct xp_pfm_core){ model->name, model->title,
								cpu->model->counters } :
					  xp_pfm_core(cpu->catalog->pfm_pmu);
	const char *name = core.name, *title = core.title;
	g_autofree char *brand = cpu->catalog->live ? xp_cpuinfo_value("model_name") : NULL;
	struct utsname host;

	uname(&host);
	cpu->counters = core.counters;
	if (!cpu->counters || cpu->counters > XP_OP_MAX_EVENTS)
		cpu->counters = XP_OP_MAX_EVENTS;
	alias = alias ? alias : find_alias(name);
	title = alias ? alias->title : brand && *brand ? brand : title;
	name = alias ? alias->type : name;
	cpu->title = g_strdup(title ? title : host.machine);
	cpu->type = g_strdup(name ? name : host.machine);
}

static int refuse_type(const char *type, struct xp_error *err)
{
	g_autoptr(GString) all = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
		g_autoptr(xp_catalog_t) catalog = NULL;

		if (!xp_catalog_open(aliases[i].model, 0, &catalog, NULL))
			g_string_append_printf(all, "%s, ", aliases[i].type);
	}
	return xp_refuse(err, XP_UNKNOWN_NAME,
			 "no table for the CPU type '%s'; there are %sand those of "
			 "'xprof list --cpu'",
			 type, all->str);
}

int xp_op_cpu_open(struct xp_op_cpu *cpu, const char *type, enum xp_op_use use,
		   struct xp_error *err)
{
	const struct alias *alias = find_alias(type);
	int result = xp_catalog_open(alias ? alias->model : type, XP_PREFER_PFM, &cpu->catalog,
				     err);

	if (result == XP_UNKNOWN_NAME && type)
		return refuse_type(type, err);
	if (!result)
		result = xp_catalog_model(cpu->catalog, &cpu->model, err);
	if (result)
		return result;
	cpu->use = use;
	identify(cpu, alias);
#if defined(__x86_64__) || defined(__i386__)
	/* For this machine a catalog takes the fields from sysfs, which has none without a PMU. */
	if (!xp_catalog_cpu(cpu->catalog)) {
		cpu->x86 = xp_table_new(cpu->catalog->generic);
		return xp_table_load(cpu->x86, "x86", err);
	}
#endif
	return 0;
}

struct xp_field xp_op_cpu_field(const struct xp_op_cpu *cpu, const char *name)
{
	const struct xp_named_field *named = xp_table_field(cpu->x86 ? cpu->x86 : cpu->model, name);

	return named ? named->field : (struct xp_field){ 0 };
}

int xp_op_cpu_encode(const struct xp_op_cpu *cpu, const char *code, struct xp_event *event,
		     struct xp_error *err)
{
	g_autofree struct xp_event *events = NULL;
	size_t count;
	int result = xp_events_parse(cpu->catalog, code, &events, &count, err);

	if (!result)
		*event = *events;
	return result;
}

static int ask_kernel(const struct xp_op_cpu *cpu, struct xp_event *event, struct xp_error *err)
{
	struct xp_trial trial = { .catalog = cpu->catalog };
	int result = xp_trial_count(&trial, event, err);

	event->attr.sample_period = TRIAL_PERIOD;
	if (!result && cpu->use == XP_OP_SAMPLING)
		result = xp_trial_sample(&trial, event, err);
	xp_trial_clear(&trial);
	return result;
}

int xp_op_cpu_admit(const struct xp_op_cpu *cpu, const char *code, struct xp_error *err)
{
	struct xp_event event;
	int result = xp_op_cpu_encode(cpu, code, &event, err);

	if (result)
		return result;
	if (event.off_cpu)
		return xp_refuse(err, XP_REFUSED,
				 "%s is a time, which OProfile's reports cannot show; use "
				 "'xprof record'",
				 event.name);
	return cpu->catalog->live ? ask_kernel(cpu, &event, err) :
				    xp_events_check(cpu->catalog, &event, 1, err);
}

const char *xp_op_cpu_why_no_cycles(const struct xp_op_cpu *cpu)
{
	g_autofree struct xp_event *parts = NULL;
	size_t count = 0;
	int fault = cpu->catalog->live ?
			    xp_events_parse(cpu->catalog, "cycles", &parts, &count, NULL) :
			    0;

	for (size_t i = 0; i < count && !fault; i++) {
		fault = ask_kernel(cpu, &parts[i], NULL);
		if (!fault)
			fault = xp_pulse_cycles(&parts[i], cpu->use == XP_OP_SAMPLING);
	}
	return xp_pulse_fault_text(fault);
}

uint64_t xp_op_cpu_mhz(void)
{
	int64_t khz = xp_file_number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", 0);
	g_autofree char *text = NULL;

	if (khz > 0)
		return (uint64_t)khz / 1000;
	text = xp_cpuinfo_value("cpu_MHz");
	if (!text)
		text = xp_cpuinfo_value("clock");
	return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}
