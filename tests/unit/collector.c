/* The collector's bookkeeping: maps, ring sizes, kernel symbols and refusals. */
#include <sys/mman.h>

#include "daemon/source/perf/budget.h"
#include "daemon/system/maps.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/io_job.h"
#include "libbinary/kallsyms.h"
#include "libperf/host.h"
#include "libperf/refusal.h"
#include "tests/unit/suites.h"

enum {
	MIB = 1 << 20
};

START_TEST(a_new_mapping_cuts_what_it_overlaps)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	struct xp_image *image = xp_image_new(XP_IMAGE_ANONYMOUS, "[anon]");
	uint64_t bias_at[64] = { 0 }; /* the model; 0 where nothing is mapped */
	struct xp_maps maps = { 0 };

	for (uint64_t bias = 1; bias < 2000; bias++) {
		uint64_t start = (uint64_t)g_rand_int_range(random, 0, 52);
		uint64_t end = start + (uint64_t)g_rand_int_range(random, 0, 12);

		xp_maps_add(&maps, (struct xp_mapping){ start, end, bias, image });
		for (uint64_t at = 0; at < G_N_ELEMENTS(bias_at); at++) {
			const struct xp_mapping *found = xp_maps_find(&maps, at);

			if (at >= start && at < end)
				bias_at[at] = bias;
			ck_assert((found ? found->bias : 0) == bias_at[at]);
		}
	}
	xp_maps_clear(&maps);
	ck_assert_int_eq(image->references, 1);
	xp_image_put(image);
}
END_TEST

START_TEST(rings_follow_the_rate_within_a_total_budget)
{
	struct xp_demand demand = { &xp_record_settings, .rate_hz = 999, .stack_copy = 65528,
				    .cpus = 2, .memory_bytes = 256ULL << 30 };

	ck_assert_uint_eq(xp_budget_rings(&demand).samples, (uint64_t)8 * MIB);
	demand.rate_hz = 3999;
	ck_assert_uint_eq(xp_budget_rings(&demand).samples, (uint64_t)16 * MIB);
	demand.rate_hz = 9999;
	ck_assert_uint_eq(xp_budget_rings(&demand).samples, (uint64_t)64 * MIB);
	demand.rate_hz = 999;
	demand.bursty = true;
	ck_assert_uint_eq(xp_budget_rings(&demand).samples, (uint64_t)64 * MIB);
	demand.bursty = false;
	demand.cpus = 256;
	ck_assert_uint_eq(xp_budget_rings(&demand).samples, (uint64_t)4 * MIB);
	ck_assert_uint_eq(xp_budget_stack_copy(&demand, (uint64_t)4 * MIB), 65528);
	ck_assert_uint_eq(xp_budget_stack_copy(&demand, MIB / 2), (uint64_t)21 * 1024);
	ck_assert_uint_eq(xp_budget_stack_copy(&demand, MIB / 16), 8192);
	demand.stack_copy = 0;
	ck_assert_uint_eq(xp_budget_rings(&demand).samples, MIB / 4);
}
END_TEST

static struct xp_kallsyms *kernel_table(const char *text, enum xp_kallsyms_part part)
{
	XP_AUTO_FD fd = memfd_create("kallsyms", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	ck_assert_int_eq(xp_file_write_at(fd, text, strlen(text), 0), 0);
	return xp_kallsyms_read(path, part);
}

static const char *kernel_name(enum xp_kallsyms_part part, uint64_t address, const char *module)
{
	char text[] = "0000000000001000 T _stext\n"
		      "0000000000001000 T first\n"
		      "00000000000010f0 t __pfx_second\n"
		      "0000000000001100 t second\n"
		      "0000000000001200 T _etext\n"
		      "0000000000002000 T late\n"
		      "0000000000009100 t helper\t[ext4]\n"
		      "0000000000009000 t work\t[ext4]\n"
		      "0000000000009200 d table\t[ext4]\n"
		      "0000000000009300 t bpf_prog_1\t[bpf]\n";
	struct xp_kallsyms *table = kernel_table(text, part);
	struct xp_kernel_symbol symbol = { .name = "" };
	const char *name;

	xp_kallsyms_find(table, address, module, &symbol);
	name = g_intern_string(symbol.name);
	xp_kallsyms_free(table);
	return name;
}

START_TEST(kernel_symbols_name_only_what_they_cover)
{
	char hidden[] = "0000000000000000 T first\n0000000000000000 T second\n";

	ck_assert_str_eq(kernel_name(XP_KALLSYMS_CORE, 0xfff, ""), "");
	ck_assert_str_eq(kernel_name(XP_KALLSYMS_CORE, 0x1000, ""), "first");
	ck_assert_str_eq(kernel_name(XP_KALLSYMS_CORE, 0x10ff, ""), "second");
	ck_assert_str_eq(kernel_name(XP_KALLSYMS_CORE, 0x1200, ""), "");
	ck_assert_str_eq(kernel_name(XP_KALLSYMS_CORE, 0x9000, ""), "");
	ck_assert_str_eq(kernel_name(XP_KALLSYMS_MODULES, 0x90ff, "[ext4]"), "work");
	ck_assert_str_eq(kernel_name(XP_KALLSYMS_MODULES, 0x90ff, "[xfs]"), "");
	ck_assert_str_eq(kernel_name(XP_KALLSYMS_MODULES, 0x9200, "[ext4]"), "");
	ck_assert_str_eq(kernel_name(XP_KALLSYMS_MODULES, 0x9300, "[ext4]"), "");
	ck_assert_ptr_null(kernel_table(hidden, XP_KALLSYMS_CORE));
}
END_TEST

static const struct {
	struct xp_refusal_facts facts;
	int code, pid;
	const char *cure;
} refusals[] = {
	{ { .paranoid = 3 }, EACCES, 0, "perf_event_paranoid=2" },
	{ { .paranoid = 1 }, EACCES, -1, "perf_event_paranoid=0" },
	{ { .paranoid = 2 }, EACCES, 77, "task 77: it is another user's" },
	{ { .seccomp = true }, EPERM, 0, "--cap-add PERFMON" },
	{ { .privileged = true }, EACCES, 0, "SELinux" },
	{ { .max_sample_rate = 500 }, EINVAL, 0, "perf_event_max_sample_rate=999" },
	{ { .perf_missing = true }, ENOSYS, 0, "CONFIG_PERF_EVENTS" },
	{ { .max_descriptors = 64 }, EMFILE, 0, "ulimit -Hn" },
	{ { 0 }, EBUSY, 0, "another program holds" },
};

START_TEST(every_refusal_names_its_cure)
{
	const struct perf_event_attr attr = { .exclude_kernel = 1, .freq = 1, .sample_freq = 999 };
	struct xp_error err;

	for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
		xp_refusal_explain(&refusals[i].facts, -refusals[i].code, "cycles", &attr,
				   (struct xp_counter_scope){ .pid = refusals[i].pid }, &err);
		ck_assert_msg(strstr(err.message, refusals[i].cure), "%s", err.message);
	}
}
END_TEST

START_TEST(cpu_lists_may_have_holes)
{
	g_autoptr(GArray) cpus = xp_cpu_list_parse("0-1,4,6-7\n");
	static const int expected[] = { 0, 1, 4, 6, 7 };

	ck_assert_uint_eq(cpus->len, G_N_ELEMENTS(expected));
	ck_assert_mem_eq(cpus->data, expected, sizeof(expected));
	ck_assert_ptr_null(xp_cpu_list_parse("3-1"));
	ck_assert_ptr_null(xp_cpu_list_parse(""));
}
END_TEST

static void compute_and_nap(void *job G_GNUC_UNUSED)
{
	for (uint64_t until_ns = xp_now_ns() + 450 * XP_MS; xp_now_ns() < until_ns;)
		continue;
	g_usleep(G_USEC_PER_SEC / 10);
}

START_TEST(a_long_job_that_sleeps_briefly_is_not_taken_to_be_stalled)
{
	struct xp_io_job *job = g_new0(struct xp_io_job, 1);

	job->work = compute_and_nap;
	ck_assert(xp_io_job_run_for(job, 500 * XP_MS));
	xp_io_job_free(job);
	xp_io_set_patience(0);
}
END_TEST

void add_collector_tests(TCase *tests)
{
	tcase_add_test(tests, a_new_mapping_cuts_what_it_overlaps);
	tcase_add_test(tests, rings_follow_the_rate_within_a_total_budget);
	tcase_add_test(tests, kernel_symbols_name_only_what_they_cover);
	tcase_add_test(tests, every_refusal_names_its_cure);
	tcase_add_test(tests, cpu_lists_may_have_holes);
	tcase_add_test(tests, a_long_job_that_sleeps_briefly_is_not_taken_to_be_stalled);
}
