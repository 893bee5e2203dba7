/* Metrics: their syntax, and the intervals of their values. */
#include <math.h>
#include <stdio.h>

#include "libevents/event_selection.h"
#include "report/model/sum.h"
#include "tests/unit/suites.h"

/* "NAME: EXPRESSION", or the error. */
static void expect_metric(const char *text, const char *expected)
{
	g_autoptr(xp_catalog_t) catalog = NULL;
	g_autoptr(xp_metric_t) metric = NULL;
	g_autofree char *got = NULL;
	struct xp_event_selection selection;
	struct xp_error err;

	ck_assert_int_eq(xp_catalog_open("power8", 0, &catalog, NULL), 0);
	xp_event_selection_init(&selection, catalog, false);
	if (xp_event_selection_parse_metric(&selection, text, &metric, &err)) {
		ck_assert_msg(strstr(err.message, expected) && *expected != '[', "%s", err.message);
	} else {
		got = g_strdup_printf("[%s] %s",
				      strcmp(metric->name, metric->expression) ? metric->name : "",
				      metric->expression);
		ck_assert_str_eq(got, expected);
	}
	xp_event_selection_clear(&selection);
}

START_TEST(expressions_reduce_to_sums_and_ratios)
{
	expect_metric("hits = faults - 2*major-faults", "[hits] page-faults - 2 * major-faults");
	expect_metric("page-faults-major-faults", "[] page-faults - major-faults");
	expect_metric("faults \u2212 cs\u00d72", "[] page-faults - 2 * context-switches");
	expect_metric("-(r1 - r2) / 4 + r1", "[] 0.75 * r1 + 0.25 * r2");
	expect_metric("100*r1/r2", "[] 100 * r1 / r2");
	expect_metric("1 - r1/r2", "[] (-r1 + r2) / r2");
	expect_metric("r1/r3 + r2/r3", "[] (r1 + r2) / r3");
	expect_metric("r1 / (2*r2)", "[] r1 / (2 * r2)");
	expect_metric("r1 - r1", "[] 0 * r1");
	expect_metric("cpu/pmc=1,unit=2/u/cycles:u", "[] cpu/pmc=1,unit=2/u / cycles:u");
	expect_metric("overall(r1/r2)*-R3/ipc:u*0", "cannot be multiplied");
	expect_metric("overall(ipc)*-R3/4", "[] overall((instructions / cycles)) * -r3 / 4");
	expect_metric("IPC", "[ipc] instructions / cycles");
	expect_metric("l1_dcache_load_hits:u",
		      "[L1-dcache-load-hits:u] L1-dcache-loads:u - L1-dcache-load-misses:u");
	expect_metric("cache-hits / cache-references",
		      "[] (cache-references - cache-misses) / cache-references");
}
END_TEST

START_TEST(overall_follows_each_set_of_counts)
{
	g_autoptr(xp_catalog_t) catalog = NULL;
	g_autoptr(xp_metric_t) metric = NULL;
	struct xp_event_selection selection;

	ck_assert_int_eq(xp_catalog_open("power8", 0, &catalog, NULL), 0);
	xp_event_selection_init(&selection, catalog, true);
	ck_assert_int_eq(xp_event_selection_parse_metric(&selection, "overall(r1 / r2) * r3 / r2",
							 &metric, NULL),
			 0);
	ck_assert_double_eq(xp_metric_value(metric, (double[]){ 1, 4, 8 }), 0.5);
	ck_assert(isnan(xp_metric_value(metric, (double[]){ 1, 0, 8 })));
	ck_assert_double_eq(xp_metric_value(metric, (double[]){ 6, 2, 3 }), 4.5);
	xp_event_selection_clear(&selection);
}
END_TEST

START_TEST(what_is_no_metric_is_refused_with_its_cause)
{
	g_autofree char *deep = g_strnfill(100000, '(');

	expect_metric("r1 * r2", "cannot be multiplied");
	expect_metric("r1 / r2 / r3", "divided twice");
	expect_metric("r1/r2 + r1/r3", "one denominator");
	expect_metric("r1 + 5", "a plain number");
	expect_metric("r1 / 0", "divides by zero");
	expect_metric("r1 / (r2 - r2)", "divides by zero");
	expect_metric("2 * 3", "no event");
	expect_metric("r1 -", "expected an event or a number at its end");
	expect_metric("(r1 - r2", "expected an operator or ')'");
	expect_metric("r1 r2", "expected an operator at 'r2'");
	expect_metric("= r1", "no name");
	expect_metric("1e300 * r1", "beyond 1e15");
	expect_metric("cycles - cycels", "did you mean 'cycles'");
	expect_metric(deep, "metric '(((");
}
END_TEST

/* How an event is sampled, and how many samples of it a row should get. */
struct source {
	double samples;
	int period;
	bool changing; /* each period is drawn anew, as at a fixed frequency */
	double share;  /* of the time that it has a counter */
	double above, below;
};

/* Each of the row's occurrences starts a sample with a chance of one in the period. */
static struct xp_sum draw(GRand *random, const struct source *source)
{
	double occurrences = source->samples * source->period / source->share;
	struct xp_sum sum = { 0 };

	for (int phase = 0; phase < 4; phase++) {
		int period = source->changing ? source->period / 2 << phase % 3 : source->period;
		double mean = occurrences / 4 * source->share / period;
		double time = 0;

		while ((time -= log(g_rand_double(random))) < mean) {
			struct xp_sum sample = xp_sum_of(1, (int64_t)round(period / source->share),
							 false);

			xp_sum_add(&sum, &sample);
		}
	}
	return sum;
}

static double coverage(GRand *random, const struct source sources[2], bool is_metric)
{
	enum {
		TRIALS = 20000
	};
	double above = 0, below = 0;
	int covered = 0;

	for (const struct source *source = sources; source < sources + 2; source++) {
		above += source->above * source->samples * source->period / source->share;
		below += source->below * source->samples * source->period / source->share;
	}
	for (int trial = 0; trial < TRIALS; trial++) {
		struct xp_grand_total grand_total = { .is_metric = is_metric,
						      .is_ratio = below != 0 };
		struct xp_estimate estimate;

		for (const struct source *source = sources; source < sources + 2; source++) {
			struct xp_sum sum = draw(random, source);

			xp_grand_total_add_term(&grand_total, &sum, (uint64_t)source->period,
						source->above, source->below);
		}
		estimate = xp_estimate(&grand_total, &grand_total.all);
		covered += fabs(estimate.value - (below != 0 ? above / below : above)) <=
			   estimate.error;
	}
	return (double)covered / TRIALS;
}

/* Seeded. With 20,000 trials a coverage has a deviation of 0.15 points. */
START_TEST(intervals_cover_the_truth_93_to_97_percent_of_the_time)
{
	static const struct {
		const char *name;
		struct source sources[2];
	} cases[] = {
		{ "one event", { { 200, 1000, false, 1, 1, 0 }, { 0, 1, false, 1, 0, 0 } } },
		{ "one event, 8 samples",
		  { { 8, 1000, false, 1, 1, 0 }, { 0, 1, false, 1, 0, 0 } } },
		{ "a - b", { { 200, 1000, false, 1, 1, 0 }, { 50, 1000, false, 1, -1, 0 } } },
		{ "a - b, zero",
		  { { 100, 1000, false, 1, 1, 0 }, { 100, 1000, false, 1, -1, 0 } } },
		{ "a - b, few samples",
		  { { 15, 1000, false, 1, 1, 0 }, { 5, 1000, false, 1, -1, 0 } } },
		{ "a - 2b, unlike periods",
		  { { 50, 10000, false, 1, 1, 0 }, { 300, 1000, false, 1, -2, 0 } } },
		{ "a - b, changing periods",
		  { { 100, 4000, true, 1, 1, 0 }, { 100, 1000, true, 1, -1, 0 } } },
		{ "a - b/2, multiplexed",
		  { { 100, 1000, false, 0.5, 1, 0 }, { 100, 1000, false, 0.25, -0.5, 0 } } },
		{ "b / a", { { 200, 10000, false, 1, 0, 1 }, { 40, 1000, false, 1, 1, 0 } } },
		{ "(a - b) / a", { { 100, 1000, true, 1, 1, 1 }, { 100, 400, false, 1, -1, 0 } } },
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(7);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		double share = coverage(random, cases[i].sources, cases[i].sources[1].samples > 0);

		printf("# coverage %.1f%%: %s\n", share * 100, cases[i].name);
		ck_assert_msg(share >= 0.93 && share <= 0.97, "%s: %.3f", cases[i].name, share);
	}
	fflush(stdout);
}
END_TEST

START_TEST(an_event_that_a_row_never_saw_is_not_known_to_be_zero)
{
	struct xp_sum accesses = xp_sum_of(100, 100000, false), none = { 0 };
	struct xp_grand_total grand_total = { .is_metric = true, .is_ratio = true };
	struct xp_estimate estimate;

	xp_grand_total_add_term(&grand_total, &accesses, 1000, 0, 1);
	xp_grand_total_add_term(&grand_total, &none, 1000, 1, 0);
	estimate = xp_estimate(&grand_total, &grand_total.all);
	ck_assert(estimate.value == 0 && estimate.like_zero);
	ck_assert_double_eq_tol(estimate.error, 0.0196, 0.0001);
	ck_assert(isnan(xp_estimate(&grand_total, &none).value));
	xp_grand_total_add_loss(&grand_total, 5000, 1, 0);
	ck_assert_double_eq_tol(xp_estimate(&grand_total, &grand_total.all).error, 0.0696, 0.0001);
}
END_TEST

void add_metric_tests(TCase *tests)
{
	tcase_add_test(tests, expressions_reduce_to_sums_and_ratios);
	tcase_add_test(tests, overall_follows_each_set_of_counts);
	tcase_add_test(tests, what_is_no_metric_is_refused_with_its_cause);
	tcase_add_test(tests, intervals_cover_the_truth_93_to_97_percent_of_the_time);
	tcase_add_test(tests, an_event_that_a_row_never_saw_is_not_known_to_be_zero);
}
