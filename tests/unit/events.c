/* libevents: the forms of an event's text, PMUs in sysfs, and the CPUs' rules. */
#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "libevents/catalog.h"
#include "libevents/cpu_id.h"
#include "libevents/word.h"
#include "tests/unit/sessions.h"
#include "tests/unit/suites.h"

struct parsed {
	struct xp_event *events;
	size_t count;
	int fault; /* of parsing, or for another CPU of its rules */
	struct xp_error err;
};

static void parsed_clear(struct parsed *parsed)
{
	free(parsed->events);
}

#define PARSED __attribute__((cleanup(parsed_clear))) struct parsed

static struct parsed parse(const char *cpu, const char *text)
{
	g_autoptr(xp_catalog_t) catalog = NULL;
	struct parsed parsed = { 0 };

	ck_assert_msg(!xp_catalog_open(cpu, 0, &catalog, &parsed.err), "%s", parsed.err.message);
	parsed.fault = xp_events_parse(catalog, text, &parsed.events, &parsed.count, &parsed.err);
	if (!parsed.fault && cpu)
		parsed.fault = xp_events_check(catalog, parsed.events, parsed.count, &parsed.err);
	return parsed;
}

/* "NAME TYPE CONFIG [PMU@CPUS] [gGROUP]; ..." */
static void expect_counters(const char *cpu, const char *text, const char *expected)
{
	PARSED parsed = parse(cpu, text);
	g_autoptr(GString) got = g_string_new(NULL);

	ck_assert_msg(!parsed.fault, "%s: %s", text, parsed.err.message);
	for (const struct xp_event *event = parsed.events; event < parsed.events + parsed.count;
	     event++) {
		g_string_append_printf(got, "%s%s %u %" PRIx64, got->len ? "; " : "",
				       event->part ? "+" : event->name, event->attr.type,
				       (uint64_t)event->attr.config);
		if (*event->cpus)
			g_string_append_printf(got, " %s@%s", event->pmu, event->cpus);
		if (event->group)
			g_string_append_printf(got, " g%u", event->group);
	}
	ck_assert_str_eq(got->str, expected);
}

static void expect_fault(const char *cpu, const char *text, int fault, const char *words)
{
	PARSED parsed = parse(cpu, text);

	ck_assert_msg(parsed.fault == fault && (!fault || strstr(parsed.err.message, words)),
		      "%s: %d, %s", text, parsed.fault, parsed.fault ? parsed.err.message : "");
}

START_TEST(events_are_encoded_as_the_kernel_numbers_them)
{
	struct xp_event event;

	ck_assert_int_eq(xp_event_parse(" CPU_Cycles:u ", &event, NULL), 0);
	ck_assert_str_eq(event.name, "cycles:u");
	ck_assert(event.attr.type == 0 && (uint32_t)event.attr.config == 0);
	ck_assert(event.attr.exclude_kernel && !event.attr.exclude_user);
	ck_assert_int_eq(xp_event_parse("major-faults", &event, NULL), 0);
	ck_assert(event.attr.type == 1 && event.attr.config == 6 && !event.modes_chosen);
	ck_assert_int_eq(xp_event_parse("r5A00020000000000:k", &event, NULL), 0);
	ck_assert(event.attr.config == 0x5a00020000000000);
	ck_assert(event.attr.exclude_user && !event.attr.exclude_kernel);
	ck_assert_int_eq(xp_event_parse("r10000000000000000", &event, NULL), -ENOENT);
	ck_assert_int_eq(xp_event_parse("", &event, NULL), -ENOENT);
	ck_assert_int_eq(xp_event_parse("cycles:", &event, NULL), -EINVAL);
	ck_assert_int_eq(xp_event_parse("cs,faults", &event, NULL), -EINVAL);
}
END_TEST

START_TEST(lists_groups_and_modifiers)
{
	PARSED precise = parse("k8", "cycles:ppu,cycles:P,{cs,faults}:D");

	expect_counters(
		"k8", " CS , { Cycles:K, r1C2 }:p,, {faults} ",
		"context-switches 1 3; cycles:kp 0 0 g1; r1c2:p 4 1c2 g1; page-faults 1 2 g2");
	expect_counters("k8", "cycles:uk,cycles:U,cycles:u:p",
			"cycles 0 0; cycles:u 0 0; cycles:up 0 0");
	ck_assert(precise.events[0].attr.precise_ip == 2 && !precise.events[0].most_precise);
	ck_assert(precise.events[1].most_precise);
	ck_assert(precise.events[2].attr.pinned && !precise.events[3].attr.pinned);
	expect_fault("k8", "cycles:pppp", XP_BAD_SYNTAX, "highest precision");
	expect_fault("k8", "{cycles", XP_BAD_SYNTAX, "not of the form");
	expect_fault("k8", "{a,{b}}", XP_UNKNOWN_NAME, "'a'");
	expect_fault("k8", "{cs,{faults}}", XP_BAD_SYNTAX, "stray brace");
	expect_fault("k8", "{}", XP_BAD_SYNTAX, "not of the form");
	expect_fault("k8", "instrucions", XP_UNKNOWN_NAME, "did you mean 'instructions'");
	expect_fault("power8", "PM_L2_STT", XP_UNKNOWN_NAME, "did you mean 'PM_L2_ST'");
}
END_TEST

START_TEST(commas_between_slashes_belong_to_the_terms)
{
	static const char *const cases[][2] = {
		{ "cpu/a=1, b=2/u, cs", "cpu/a=1, b=2/u|cs" },
		{ "x=a/b,y=c/d", "x=a/b|y=c/d" },
		{ "x = a / b, y = c / d", "x = a / b|y = c / d" },
		{ "a/b, y = c / d", "a/b|y = c / d" },
		{ "a/b,cpu/edge,f/", "a/b|cpu/edge,f/" },
		{ "mem:0x10/8:w,mem:0x20/4,cs", "mem:0x10/8:w|mem:0x20/4|cs" },
		{ "x = cpu/a,b/ - cpu/c,d/,cs", "x = cpu/a,b/ - cpu/c,d/|cs" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_auto(GStrv) items = xp_word_split(cases[i][0]);
		g_autofree char *joined = g_strjoinv("|", items);

		ck_assert_str_eq(joined, cases[i][1]);
	}
}
END_TEST

START_TEST(all_42_cache_events_have_their_codes)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const names[3][2] = { { "loads", "load-misses" },
						 { "stores", "store-misses" },
						 { "prefetches", "prefetch-misses" } };

	for (uint64_t cell = 0; cell < 42; cell++) {
		uint64_t cache = cell / 6, operation = cell / 2 % 3, result = cell % 2;
		g_autofree char *name = g_strconcat(caches[cache], "-", names[operation][result],
						    NULL);
		PARSED parsed = parse("power8", name);

		ck_assert_uint_eq(parsed.events->attr.type, PERF_TYPE_HW_CACHE);
		ck_assert_uint_eq(parsed.events->attr.config,
				  cache | operation << 8 | result << 16);
	}
	expect_counters("power6", "l1d-read-miss,BPU_READ_ACCESS,branch-misses",
			"L1-dcache-load-misses 3 10000; branch-loads 3 5; branch-misses 0 5");
	expect_fault("power6", "L1-icache-loads", XP_NOT_ON_MODEL, "cannot count it");
	expect_fault("power6", "branch-prefetch-misses", XP_NO_SENSE, "makes no sense");
}
END_TEST

START_TEST(oprofile_specs_give_the_period_the_mask_and_the_modes)
{
	PARSED parsed = parse("k8", "DATA_CACHE_REFILLS:0x1000:0x06:0:1,CYCLES:100000:0:1:1");

	ck_assert(parsed.events[0].attr.config == 0x642 &&
		  parsed.events[0].attr.sample_period == 4096);
	ck_assert(parsed.events[0].attr.exclude_kernel && !parsed.events[0].attr.exclude_user);
	ck_assert(parsed.events[1].attr.sample_period == 100000 && !parsed.events[1].modes_chosen);
	expect_counters("k8", "data_cache_refills:500:l2_shared:1:0,DATA_CACHE_REFILLS:500:0",
			"DATA_CACHE_REFILLS:L2_SHARED:k 4 242; DATA_CACHE_REFILLS 4 1f42");
	expect_counters("ppc64/power6", "PM_RUN_CYC_GRP1:10000", "PM_RUN_CYC 4 10000a");
	expect_fault("k8", "CYCLES:1000:0:0:0", XP_BAD_SYNTAX, "neither in kernel mode nor");
	expect_fault("k8", "CYCLES:1000:0:2:1", XP_BAD_SYNTAX, "NAME:COUNT");
	expect_fault("k8", "DATA_CACHE_REFILLS:1000:0x100", XP_BAD_SYNTAX, "too large");
	expect_fault("k8", "DATA_CACHE_REFILLS:NOPE", XP_BAD_SYNTAX, "its masks are SYSTEM, ");
}
END_TEST

START_TEST(breakpoints)
{
	PARSED parsed = parse("k8", "mem:0x1000:rw,mem:4096/8:W:u,mem:0x1000:x,mem:0x1000");

	ck_assert(parsed.events[0].attr.type == PERF_TYPE_BREAKPOINT);
	ck_assert(parsed.events[0].attr.bp_addr == 0x1000 && parsed.events[0].attr.bp_len == 4);
	ck_assert_uint_eq(parsed.events[0].attr.bp_type, HW_BREAKPOINT_RW);
	ck_assert_str_eq(parsed.events[1].name, "mem:0x1000/8:w:u");
	ck_assert(parsed.events[1].attr.bp_len == 8 && parsed.events[1].attr.exclude_kernel);
	ck_assert_uint_eq(parsed.events[2].attr.bp_len, sizeof(long));
	ck_assert_uint_eq(parsed.events[3].attr.bp_type, HW_BREAKPOINT_RW);
	expect_fault("k8", "mem:here", XP_BAD_SYNTAX, "mem:ADDRESS");
	expect_fault("k8", "mem:0x10:rx", XP_BAD_SYNTAX, "mem:ADDRESS");
}
END_TEST

/* Lines of "PATH CONTENT", below bus/event_source/devices. */
static char *make_sysfs(const char *files)
{
	char *root = g_dir_make_tmp("xprof-sysfs.XXXXXX", NULL);
	g_auto(GStrv) lines = g_strsplit(files, "\n", -1);

	for (char **line = lines; **line; line++) {
		g_auto(GStrv) parts = g_strsplit(*line, " ", 2);
		g_autofree char *path = g_build_filename(root, "bus/event_source/devices", *parts,
							 NULL);
		g_autofree char *dir = g_path_get_dirname(path);
		g_autofree char *content = g_strconcat(parts[1], "\n", NULL);

		g_mkdir_with_parents(dir, 0700);
		ck_assert(g_file_set_contents(path, content, -1, NULL));
	}
	g_setenv("XPROF_SYSFS", root, TRUE);
	return root;
}

START_TEST(terms_follow_the_formats_and_aliases_of_sysfs)
{
	struct test_session tree = {
		.dir = make_sysfs("cpu/type 4\ncpu/format/event config:0-7,32-35\n"
				  "cpu/format/umask config:8-15\ncpu/format/inv config:23\n"
				  "cpu/format/ldlat config1:0-15\ncpu/format/far config2:8-11\n"
				  "cpu/events/mem-loads event=0xcd,umask=0x1,ldlat=3\n"
				  "cpu/events/open event=1,umask=?\n"
				  "uncore_imc_0/type 20\nuncore_imc_0/cpumask 0,8\n"
				  "uncore_imc_0/events/reads config=0x304\n"
				  "uncore_imc_0/events/reads.scale 6.103515625e-5\n"
				  "uncore_imc_0/events/reads.unit MiB\n"
				  "uncore_imc_1/type 21\nuncore_imc_1/cpumask 0,8\n"
				  "uncore_imc_1/events/reads config=0x304\n")
	};
	PARSED words = parse(NULL, "cpu/mem-loads,ldlat=30,far=5,period=7/pp,imc/reads/,"
				   "cpu/config=1,config1=2,config2=3,name=mine/u,faults/freq=50/");

	expect_counters(NULL,
			"cpu/event=0x3c, umask=1/,CPU/Event=0x1d0,inv/k,cpu/r1a8/,Mem_Loads:u",
			"cpu/event=0x3c,umask=1/ 4 13c; cpu/Event=0x1d0,inv/k 4 1008000d0; "
			"cpu/r1a8/ 4 1a8; mem-loads:u 4 1cd");
	expect_counters(NULL, "imc/reads/,cpu/open,umask=2/,cpu/cycles/",
			"imc/reads/ 20 304 uncore_imc_0@0,8; + 21 304 uncore_imc_1@0,8; "
			"cpu/open,umask=2/ 4 201; cpu/cycles/ 0 0");
	ck_assert(words.events[0].attr.config1 == 30 && words.events[0].attr.config2 == 0x500);
	ck_assert(words.events[0].attr.sample_period == 7 && words.events[0].attr.precise_ip == 2);
	ck_assert(words.events[1].system_only && words.events[1].scale == 1.0 / 16384);
	ck_assert_str_eq(words.events[1].unit, "MiB");
	ck_assert_str_eq(words.events[3].name, "mine");
	ck_assert(words.events[3].attr.config1 == 2 && words.events[3].attr.config2 == 3);
	ck_assert(words.events[4].attr.freq && words.events[4].attr.sample_freq == 50);
	expect_counters(NULL, "cpu/inv,r1a8/,cpu/umask=010,open/",
			"cpu/inv,r1a8/ 4 8001a8; cpu/umask=010,open/ 4 a01");
	expect_fault(NULL, "cpu/umask=256/", XP_BAD_SYNTAX,
		     "too large for umask, which has 8 bits");
	expect_fault(NULL, "cpu/umsk=1/", XP_UNKNOWN_NAME, "did you mean 'umask'");
	expect_fault(NULL, "cpu/open/", XP_BAD_SYNTAX, "needs a value for umask");
	expect_fault(NULL, "cpu/event=1", XP_BAD_SYNTAX, "not of the form");
	expect_fault(NULL, "gpu/event=1/", XP_UNKNOWN_NAME, "the PMUs are cpu, uncore_imc_0");
	session_delete(&tree);
}
END_TEST

START_TEST(a_hybrid_cpu_gets_a_counter_on_each_core_pmu)
{
	struct test_session tree = {
		.dir = make_sysfs(
			"cpu_core/type 4\ncpu_core/cpus 0-7\ncpu_core/format/event config:0-7\n"
			"cpu_core/events/slots event=4\n"
			"cpu_atom/type 10\ncpu_atom/cpus 8-15\ncpu_atom/format/event config:0-7\n")
	};

	expect_counters(NULL, "instructions:u,faults",
			"instructions:u 0 a00000001 cpu_atom@8-15; + 0 400000001 cpu_core@0-7; "
			"page-faults 1 2");
	expect_counters(NULL, "{LLC-loads,r3c}",
			"LLC-loads 3 a00000002 cpu_atom@8-15 g1; + 3 400000002 cpu_core@0-7 g1; "
			"r3c 10 3c cpu_atom@8-15 g1; + 4 3c cpu_core@0-7 g1");
	expect_counters(NULL, "cpu_atom/cycles/,cpu/slots/,cpu/event=1/",
			"cpu_atom/cycles/ 0 a00000000 cpu_atom@8-15; cpu/slots/ 4 4 cpu_core@0-7; "
			"cpu/event=1/ 10 1 cpu_atom@8-15; + 4 1 cpu_core@0-7");
	session_delete(&tree);
}
END_TEST

static const struct {
	const char *cpu, *text;
	int fault;
	const char *words;
} vectors[] = {
	{ "power8", "r62c046,r17080,r84918f,r600f4,r500fa,r16080,r800000030056", 0, "" },
	{ "power8", "r1041e", XP_REFUSED, "bit 10 is set" },
	{ "power8", "r5001e", XP_REFUSED, "pmc (bits 16-19) is 5" },
	{ "power8", "r7001e", XP_REFUSED, "six counters" },
	{ "power8", "PM_CO_DISP_FAIL", XP_REFUSED, "is 7 and cache_sel (bits 20-22) is 5; for L2" },
	{ "power8", "r80000001001e", XP_REFUSED, "mantissa" },
	{ "power8", "r800000000000001e", XP_REFUSED, "must name its counter" },
	{ "power8", "r400000000001001e", XP_REFUSED, "branch history" },
	{ "power8", "cpu/pmc=2,unit=8,cache_sel=2,pmcxsel=0x86/", XP_REFUSED, "(0x228086)" },
	{ "power8", "{r1,r3,r5,r7,cycles,instructions}", 0, "" },
	{ "power8", "{r1,r3,r5,r7,r9}", XP_GROUP_TOO_LARGE, "needs 5 general counters" },
	{ "power8", "PM_1FLOP_CMPL", XP_NOT_ON_MODEL, "one of power9, power10" },
	{ "power8", "DECODER_EMPTY", XP_FOREIGN_NAME, "one of k7, k8" },
	{ "power9", "r1041e,r80000001001e,r146080,{r46080,r16080}", 0, "" },
	{ "power9", "r16080", XP_REFUSED, "counter 4" },
	{ "power9", "{cycles,r16080}", XP_REFUSED, "counter 4" },
	{ "power8", "power8::PM_RUN_CYC", 0, "" },
	{ "power8", "skl::INST_RETIRED", XP_UNKNOWN_NAME, "unknown" },
	{ "power8", "cpu/cycles,pmc=3/", XP_BAD_SYNTAX, "a generic event has no pmc" },
	{ "power9", "r80002001001e", XP_REFUSED, "mantissa" },
	{ "power9", "rc01001e", XP_REFUSED, "reserved" },
	{ "power10", "r116080,rc01001e,r1021e", 0, "" },
	{ "power10", "r1001001e", XP_REFUSED, "reserved" },
	{ "power10", "rf0001001e", XP_REFUSED, "thresh_stop" },
	{ "p4-model6", "r5a00060000000000,instr_completed:NBOGUS:BOGUS", 0, "" },
	{ "p4-model5", "INSTR_COMPLETED:NBOGUS", XP_NOT_ON_MODEL, "models 3, 4 and 6" },
	{ "p4-model3", "r5a00080000000000", XP_REFUSED, "no such mask" },
	{ "p4-model3", "r5c00000000000000", XP_REFUSED, "index (bits 57-62) is 46" },
	{ "p4-model3", "INSTR_COMPLETED", XP_BAD_SYNTAX,
	  "needs a unit mask after a colon: NBOGUS" },
	{ "p4-model0", "r4c00020000000000,r4c00020f00039000", 0, "" },
	{ "k7", "r2a,rc8,rff,CPU_CLK_UNHALTED", 0, "" },
	{ "k7", "RETIRED_NEAR_RETURNS", XP_UNDOCUMENTED, "--allow-undocumented" },
	{ "k7", "DISPATCHED_FPU", XP_NOT_ON_MODEL, "one of k8" },
	{ "k8", "RETIRED_NEAR_RETURNS,DISPATCH_STALL_FOR_FAR_TRANSFER_OR_RESYNC", 0, "" },
};

START_TEST(the_rules_give_the_known_verdicts)
{
	for (size_t i = 0; i < G_N_ELEMENTS(vectors); i++)
		expect_fault(vectors[i].cpu, vectors[i].text, vectors[i].fault, vectors[i].words);
	expect_counters("p4-model4", "INSTR_COMPLETED:NBOGUS",
			"instr_completed:NBOGUS 4 5a00020000000000");
}
END_TEST

START_TEST(a_refusal_by_the_kernel_is_explained_by_its_errno_and_the_rules)
{
	static const struct {
		const char *text;
		int error, fault;
	} cases[] = {
		{ "r517082", EINVAL, XP_REFUSED },
		{ "r1e", EINVAL, XP_REFUSED },
		{ "r1e", EACCES, XP_NO_PERMISSION },
		{ "LLC-loads", ENOENT, XP_NOT_ON_MODEL },
		{ "LLC-loads", EOPNOTSUPP, XP_NOT_ON_MODEL },
		{ "LLC-loads", EINVAL, XP_NO_SENSE },
		{ "{LLC-loads}", EINVAL, XP_GROUP_TOO_LARGE },
		{ "cycles:pp", EOPNOTSUPP, XP_REFUSED },
	};
	g_autoptr(xp_catalog_t) catalog = NULL;
	struct xp_error err;

	ck_assert_int_eq(xp_catalog_open("POWER8", 0, &catalog, NULL), 0);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		PARSED parsed = parse("power8", cases[i].text);

		ck_assert_int_eq(xp_event_explain(catalog, parsed.events, cases[i].error, &err),
				 cases[i].fault);
		ck_assert(!strstr(err.message, "MMCRC") == (i > 0));
	}
}
END_TEST

START_TEST(a_table_cut_at_any_byte_is_read_or_refused_by_its_line)
{
	static const char text[] =
		"field a 0-3\ntype raw\nevent X 0x1 also=Y undocumented : about\n"
		"\tmask M 0x100 default # why\nrefuse alone a&3!=0,2-3 : no\n"
		"cache-words cache 1 c\ncache c yes no never ? yes no\nfixed 0x1\n"
		"counters 2\nmetric m = X / X\ncpu c files=f when=a:b : C\n";

	for (size_t length = 0; length < sizeof(text); length++) {
		g_autofree char *cut = g_strndup(text, length);
		struct xp_table *generic = xp_table_new(NULL), *table = xp_table_new(generic);
		struct xp_error err;

		ck_assert_int_eq(xp_table_read(generic, "g", "cache-words cache 1 c", &err), 0);
		if (xp_table_read(table, "t", cut, &err))
			ck_assert_msg(length < sizeof(text) - 2 &&
					      g_str_has_prefix(err.message, "t:"),
				      "%s", err.message);
		xp_table_free(table);
		xp_table_free(generic);
	}
}
END_TEST

static void expect_id(const char *cpuinfo, const char *expected)
{
	g_auto(GStrv) lines = g_strsplit(cpuinfo, " ", -1);
	g_autoptr(GPtrArray) facts = g_ptr_array_new();
	g_autofree char *id = NULL;

	for (char **line = lines; *line; line++)
		g_ptr_array_add(facts, *line);
	id = xp_cpu_id(facts);
	ck_assert_pstr_eq(id, expected);
}

START_TEST(cpuinfo_gives_the_id_as_perf_writes_it)
{
	expect_id("vendor_id:GenuineIntel cpu_family:6 model_name:Xeon model:85 stepping:11",
		  "GenuineIntel-6-55-B");
	expect_id("vendor_id:AuthenticAMD cpu_family:25 model:17 stepping:1",
		  "AuthenticAMD-25-11-1");
	expect_id(
		"CPU_implementer:0x41 CPU_architecture:8 CPU_variant:0x3 CPU_part:0xd0c CPU_revision:1",
		"0x00000000413fd0c1");
	expect_id("cpu:POWER9", NULL);
}
END_TEST

void add_event_tests(TCase *tests)
{
	tcase_add_test(tests, events_are_encoded_as_the_kernel_numbers_them);
	tcase_add_test(tests, lists_groups_and_modifiers);
	tcase_add_test(tests, commas_between_slashes_belong_to_the_terms);
	tcase_add_test(tests, all_42_cache_events_have_their_codes);
	tcase_add_test(tests, oprofile_specs_give_the_period_the_mask_and_the_modes);
	tcase_add_test(tests, breakpoints);
	tcase_add_test(tests, cpuinfo_gives_the_id_as_perf_writes_it);
	tcase_add_test(tests, terms_follow_the_formats_and_aliases_of_sysfs);
	tcase_add_test(tests, a_hybrid_cpu_gets_a_counter_on_each_core_pmu);
	tcase_add_test(tests, the_rules_give_the_known_verdicts);
	tcase_add_test(tests, a_refusal_by_the_kernel_is_explained_by_its_errno_and_the_rules);
	tcase_add_test(tests, a_table_cut_at_any_byte_is_read_or_refused_by_its_line);
}
