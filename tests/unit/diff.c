/* Comparisons: how often they raise a false alarm, and what they catch. All seeded. */
#include <math.h>
#include <stdio.h>

#include "libbase/student.h"
#include "report/diff/comparison.h"
#include "report/diff/stable_name.h"
#include "report/model/weigh.h"
#include "tests/unit/suites.h"

enum {
	TRIALS = 2000, /* a rate of 4% then has a deviation of 0.44 points; one of 92%, of 0.6 */
	PERIOD = 1000000
};

/* A workload, and how its two sides are recorded. Rows are CPUs, which need no symbols. */
struct scene { /* NOLINT(*.Padding): in the order that they are written */
	const char *name;
	int rows;
	double skew;	/* row i has a share of 1 / (i + 1)^skew */
	double samples; /* of the new side, over all its runs */
	int runs[XP_SIDES];
	int coarser;	    /* the old side's period, as a multiple of the new's */
	double jitter;	    /* the deviation of each row's logarithm from run to run; and of the
			       machine's */
	const char *metric; /* in which r2 is a third of r1 */
	enum xp_basis basis;
	int growing; /* the row that gains 5% of the total; it may be a new one */
};

static double normal(GRand *random)
{
	return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
}

static uint64_t poisson(GRand *random, double mean)
{
	uint64_t count = 0;

	if (mean > 200)
		return (uint64_t)round(mean + sqrt(mean) * normal(random));
	for (double left = exp(mean) * g_rand_double(random); left > 1; count++)
		left *= g_rand_double(random);
	return count;
}

static void add_samples(struct xp_profile *profile, struct xp_stack stack, uint64_t count)
{
	struct xp_profile_event *event = XP_AT(profile->events, xp_profile_event, stack.event);

	if (!count)
		return;
	stack.sum = xp_sum_of(count, (int64_t)(count * event->info.period), false);
	xp_sum_add(&event->grand_total.all, &stack.sum);
	g_array_append_val(profile->stacks, stack);
}

static struct xp_profile *simulate(GRand *random, const struct scene *scene, int side,
				   double growth)
{
	struct xp_profile *profile = xp_profile_new();
	int runs = MAX(scene->runs[side], 1), coarser = side == XP_OLD ? MAX(scene->coarser, 1) : 1;
	double per_run = scene->samples / MAX(scene->runs[XP_NEW], 1) / coarser, all = 0;

	for (int i = 0; i <= (scene->metric != NULL); i++)
		g_array_append_vals(profile->events,
				    &(struct xp_profile_event){
					    .info = { .name = i ? "r2" : "r1",
						      .period = (uint64_t)PERIOD * coarser } },
				    1);
	g_array_append_vals(
		profile->contexts,
		&(struct xp_context_info){ .command = "", .cgroup = "", .missing = "", .host = "" },
		1);
	g_array_set_size(profile->places, 1);
	for (int row = 0; row < scene->rows; row++)
		all += pow(row + 1, -scene->skew);
	for (int run = 0; run < runs; run++) {
		double machine = scene->jitter * normal(random);

		g_array_append_vals(profile->runs,
				    &(struct xp_run_info){ .repeat = run + 1, .repeats = runs }, 1);
		g_array_append_vals(profile->run_results, &(struct xp_run_result){ .ending = 1 },
				    1);
		for (int row = 0; row <= scene->rows; row++) {
			double share = (row < scene->rows) * pow(row + 1, -scene->skew) / all +
				       (row == scene->growing) * growth;
			double mean = per_run * share *
				      (scene->jitter > 0 ?
					       exp(machine + scene->jitter * normal(random)) :
					       1);

			for (guint event = 0; event < profile->events->len; event++)
				add_samples(profile,
					    (struct xp_stack){
						    .event = event, .cpu = row, .period = run },
					    poisson(random, event ? mean / 3 : mean));
		}
	}
	return profile;
}

/* Without growth, whether anything is marked; with it, whether that row is, as grown. */
static bool is_marked(GRand *random, const struct scene *scene, double growth,
		      struct xp_metric **metric)
{
	struct xp_comparison comparison = { .options = { .keys = XP_KEY(XP_BY_CPU),
							 .basis = scene->basis } };
	struct xp_profile *profiles[XP_SIDES];
	bool marked;

	for (int side = 0; side < XP_SIDES; side++) {
		struct xp_profile *profile = profiles[side] = simulate(random, scene, side,
								       side == XP_NEW ? growth : 0);

		if (scene->metric && !*metric)
			ck_assert_int_eq(xp_weigh_parse(profile, scene->metric, metric, NULL), 0);
		comparison.sides[side].selection =
			xp_select(profile, &(struct xp_selection_options){ .metric = *metric });
	}
	if (xp_comparison_make(&comparison, NULL))
		ck_abort();
	marked = growth == 0 && XP_MEASURE(&comparison, 0)->total.change.verdict;
	for (guint i = 0; i < comparison.rows->len; i++) {
		const struct xp_diff_row *row = XP_DIFF_ROW(&comparison, i);

		marked |= growth == 0 ? row->change.verdict != 0 :
					row->change.verdict > 0 &&
						(int)row->lines[XP_NEW]->cpu == scene->growing;
	}
	xp_comparison_clear(&comparison);
	for (int side = 0; side < XP_SIDES; side++) {
		xp_selection_free(comparison.sides[side].selection);
		xp_profile_free(profiles[side]);
	}
	return marked;
}

static double rate_of(const struct scene *scene, double growth)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(xp_metric_t) metric = NULL;
	int marked = 0;

	for (int trial = 0; trial < TRIALS; trial++)
		marked += is_marked(random, scene, growth, &metric);
	printf("# %s: %.1f%% %s\n", scene->name, 100.0 * marked / TRIALS,
	       growth > 0 ? "caught" : "false alarms");
	fflush(stdout);
	return (double)marked / TRIALS;
}

/* The scenes of hundreds of rows come last: see scenes_to_run(). */
static const struct scene identical[] = {
	{ "one row", 1, .samples = 10000 },
	{ "10 even rows", 10, .samples = 10000 },
	{ "shares", 100, 1, 10000, .basis = XP_PER_TOTAL },
	{ "a difference", 100, 1, 10000, .metric = "r1 - 3 * r2" },
	{ "shares of a difference", 100, 1, 10000, .metric = "r1 - 2 * r2", .basis = XP_PER_TOTAL },
	{ "a ratio", 100, 1, 10000, .metric = "r2 / r1" },
	{ "2 runs that vary by 10%", 50, 1, 1e6, { 2, 2 }, .jitter = 0.1 },
	{ "5 runs that vary by 10%", 50, 1, 1e6, { 5, 5 }, .jitter = 0.1 },
	{ "10 such runs against 1", 50, 1, 1e5, { 10, 1 }, .jitter = 0.1 },
	{ "500 skewed rows", 500, 1, .samples = 10000 },
	{ "500 rows of 2 samples", 500, .samples = 1000 },
	{ "200 rows of a million samples in all", 200, .samples = 1e6 },
	{ "rates ten times apart", 200, 1, 10000, .coarser = 10 },
};

START_TEST(identical_workloads_raise_a_false_alarm_at_most_5_percent_of_the_time)
{
	ck_assert_double_le(rate_of(&identical[_i], 0), 0.05);
}
END_TEST

static const struct scene growing[] = {
	{ "the only row", 1, .samples = 10000 },
	{ "one of two halves", 2, .samples = 10000 },
	{ "the largest of 50, in 5 runs", 50, 1, 10000, .runs = { 5, 5 } },
	{ "the largest of 500", 500, 1, .samples = 10000 },
	{ "a small one of 500", 500, 1, 10000, .growing = 400 },
	{ "a new one beside 500", 500, 1, 10000, .growing = 500 },
};

START_TEST(growth_by_5_percent_of_10000_samples_is_caught_90_percent_of_the_time)
{
	ck_assert_double_ge(rate_of(&growing[_i], 0.05), 0.9);
}
END_TEST

START_TEST(a_varying_machine_fools_a_single_run)
{
	ck_assert_double_ge(
		rate_of(&(struct scene){ "1 run that varies by 10%", 50, 1, 1e6, .jitter = 0.1 },
			0),
		0.5);
}
END_TEST

START_TEST(a_change_that_lost_samples_could_explain_is_not_marked)
{
	struct xp_side_estimate old = { .value = 1000, .sampling = 100, .runs = 1 }, new = old;

	new.value = 1100;
	ck_assert_int_eq(xp_change_between(&old, &new, 0.01).verdict, 1);
	new.could_gain = 100;
	ck_assert_int_eq(xp_change_between(&old, &new, 0.01).verdict, 1);
	ck_assert_int_eq(xp_change_between(&new, &old, 0.01).verdict, -1);
	old.could_gain = 100;
	ck_assert_int_eq(xp_change_between(&old, &new, 0.01).verdict, 0);
	ck_assert_int_eq(xp_change_between(&new, &old, 0.01).verdict, 0);
}
END_TEST

START_TEST(students_t_agrees_with_the_tables)
{
	static const double table[][3] = { { 0.05, 1, 12.706 },	 { 0.05, 2, 4.303 },
					   { 0.05, 3, 3.182 },	 { 0.001, 4, 8.610 },
					   { 0.01, 9, 3.250 },	 { 0.001, 30, 3.646 },
					   { 0.05, 120, 1.980 }, { 0.001, INFINITY, 3.291 } };

	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		ck_assert_double_eq_tol(xp_student_critical(table[i][0], table[i][1]), table[i][2],
					0.001);
	ck_assert(isnan(xp_student_critical(0.05, 0)));
}
END_TEST

START_TEST(only_a_compilers_numbered_suffixes_are_cut)
{
	static const char *const cases[][2] = { { "parse.isra.0", "parse" },
						{ "parse.constprop.1.isra.0.cold", "parse.cold" },
						{ "_Z1fv.llvm.1234567", "_Z1fv" },
						{ "main.part", "main.part" },
						{ "main.part.2x", "main.part.2x" },
						{ "main.init.0", "main.init.0" } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *stable = xp_stable_symbol(cases[i][0]);

		ck_assert_str_eq(stable, cases[i][1]);
	}
}
END_TEST

START_TEST(a_scripts_function_is_known_without_its_tier_directory_and_line)
{
	static const char *const cases[][2] = { { "JS:*heavy /a b/x.js:1:15", "heavy x.js" },
						{ "JS:~heavy file:///b/x.js:20:1", "heavy x.js" },
						{ "JS:^ node:fs:7:3", " node:fs" },
						{ "py::A.run:/a/p.py", "A.run p.py" },
						{ "py::f:<string>", "f <string>" },
						{ "int A.f(\xff)", "int A.f(\xff)" } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *stable = xp_stable_script_name(cases[i][0]);

		ck_assert_str_eq(stable, cases[i][1]);
	}
}
END_TEST

/* The large ones reach no other code, and with their seed give the plain build's rates again. */
static int scenes_to_run(const struct scene *scenes G_GNUC_UNUSED, int count)
{
#ifdef __SANITIZE_ADDRESS__
	while (scenes[count - 1].rows > 100)
		count--;
#endif
	return count;
}

void add_diff_tests(TCase *tests)
{
	tcase_add_loop_test(tests,
			    identical_workloads_raise_a_false_alarm_at_most_5_percent_of_the_time,
			    0, scenes_to_run(identical, G_N_ELEMENTS(identical)));
	tcase_add_loop_test(tests,
			    growth_by_5_percent_of_10000_samples_is_caught_90_percent_of_the_time,
			    0, scenes_to_run(growing, G_N_ELEMENTS(growing)));
	tcase_add_test(tests, a_varying_machine_fools_a_single_run);
	tcase_add_test(tests, a_change_that_lost_samples_could_explain_is_not_marked);
	tcase_add_test(tests, students_t_agrees_with_the_tables);
	tcase_add_test(tests, only_a_compilers_numbered_suffixes_are_cut);
	tcase_add_test(tests, a_scripts_function_is_known_without_its_tier_directory_and_line);
}
