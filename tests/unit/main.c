/* Runs the unit tests, and prints their results as TAP. */
#include "tests/unit/suites.h"

int main(void)
{
	Suite *suite = suite_create("xprof");
	TCase *tests = tcase_create("unit");
	SRunner *runner;

	add_format_tests(tests);
	add_rollup_tests(tests);
	add_property_tests(tests);
	add_ring_tests(tests);
	add_cfi_tests(tests);
	add_unwind_tests(tests);
	add_derive_tests(tests);
	add_bpf_tests(tests);
	add_collector_tests(tests);
	add_pipeline_tests(tests);
	add_join_tests(tests);
	add_hotspot_tests(tests);
	add_python_tests(tests);
	add_v8_tests(tests);
	add_vms_tests(tests);
	add_flusher_tests(tests);
	add_option_tests(tests);
	add_view_tests(tests);
	add_diff_tests(tests);
	add_event_tests(tests);
	add_metric_tests(tests);
	add_stat_tests(tests);
	add_scope_tests(tests);
	add_import_tests(tests);
	add_heap_tests(tests);
	tcase_set_timeout(tests, 120);
	suite_add_tcase(suite, tests);
	runner = srunner_create(suite);
	srunner_set_tap(runner, "-");
	srunner_run_all(runner, CK_SILENT);
	srunner_free(runner);
	return 0;
}
