#ifndef XP_TESTS_UNIT_SUITES_H
#define XP_TESTS_UNIT_SUITES_H

#include <check.h>

/* One for each file of tests. */
void add_format_tests(TCase *tests);
void add_rollup_tests(TCase *tests);
void add_property_tests(TCase *tests);
void add_ring_tests(TCase *tests);
void add_cfi_tests(TCase *tests);
void add_unwind_tests(TCase *tests);
void add_derive_tests(TCase *tests);
void add_bpf_tests(TCase *tests);
void add_collector_tests(TCase *tests);
void add_pipeline_tests(TCase *tests);
void add_join_tests(TCase *tests);
void add_hotspot_tests(TCase *tests);
void add_python_tests(TCase *tests);
void add_v8_tests(TCase *tests);
void add_vms_tests(TCase *tests);
void add_flusher_tests(TCase *tests);
void add_option_tests(TCase *tests);
void add_view_tests(TCase *tests);
void add_diff_tests(TCase *tests);
void add_event_tests(TCase *tests);
void add_metric_tests(TCase *tests);
void add_stat_tests(TCase *tests);
void add_scope_tests(TCase *tests);
void add_import_tests(TCase *tests);
void add_heap_tests(TCase *tests);

#endif
