/* The pairing of entries and returns, and the statistics of repeated runs. */
#include <math.h>

#include "commands/stat/calls.h"
#include "commands/stat/table.h"
#include "tests/unit/suites.h"

/*
 * A script is words such as "f9" (entry of f with the stack pointer at 9), "F9" (its return) and
 * "!" (a loss). One event happens before each word. The result is for f.
 */
static void expect_calls(const char *script, bool has_sp, const char *expected)
{
	g_auto(GStrv) words = g_strsplit(script, " ", -1);
	g_autofree char *got = NULL;
	const struct xp_subject *f;
	struct xp_count_set count_set;
	struct xp_calls *calls;

	xp_count_set_init(&count_set, 1);
	f = xp_count_set_add(&count_set, -1, 0);
	xp_count_set_add(&count_set, -1, 1);
	calls = xp_calls_new((struct xp_subject *const *)count_set.subjects->pdata, 2, 1);
	for (char **word = words; *word; word++) {
		xp_calls_advance(calls, &(uint64_t){ 1 });
		if (**word == '!')
			xp_calls_forget(calls);
		else
			xp_calls_hit(calls, (struct xp_hit){ g_ascii_tolower(**word) == 'g', 0,
							     g_ascii_isupper(**word), has_sp,
							     (uint64_t)((*word)[1] - '0') });
	}
	xp_calls_finish(calls);
	got = g_strdup_printf("%d events, %d measured, %d unfinished, %d abandoned, %d nested",
			      (int)f->counts[0].raw, (int)f->calls.measured,
			      (int)f->calls.unfinished, (int)f->calls.abandoned,
			      (int)f->calls.nested_hits[0]);
	ck_assert_msg(!strcmp(got, expected), "%s: %s", script, got);
	xp_calls_free(calls);
	xp_count_set_clear(&count_set);
}

START_TEST(a_function_is_credited_once_however_it_recurs_or_ends)
{
	expect_calls("f9 F9 g9 G9 f9 F9", true,
		     "2 events, 2 measured, 0 unfinished, 0 abandoned, 0 nested");
	expect_calls("f9 f8 g7 G7 F8 F9", true,
		     "5 events, 1 measured, 0 unfinished, 0 abandoned, 4 nested");
	expect_calls("f0 f0 F0 F0 g0 G0", false,
		     "3 events, 1 measured, 0 unfinished, 0 abandoned, 2 nested");
	/* The innermost gets no return. */
	expect_calls("f9 f8 f7 F8 F9 g9", true,
		     "4 events, 1 measured, 0 unfinished, 0 abandoned, 3 nested");
	/* Tail calls. */
	expect_calls("f9 f9 f9 F9 F9 F9", true,
		     "3 events, 1 measured, 0 unfinished, 0 abandoned, 2 nested");
	/* longjmp */
	expect_calls("f8 f8 F8 f8 F8", true,
		     "2 events, 2 measured, 0 unfinished, 1 abandoned, 0 nested");
	expect_calls("f8 g9 G9", true, "0 events, 0 measured, 0 unfinished, 1 abandoned, 0 nested");
	expect_calls("f8 f8 f8", true, "0 events, 0 measured, 0 unfinished, 3 abandoned, 0 nested");
	/* exit(), and a call that began before the run. */
	expect_calls("F9 f9 g8 G8", true,
		     "2 events, 1 measured, 1 unfinished, 0 abandoned, 2 nested");
	expect_calls("f9 ! F9 f9 F9", true,
		     "1 events, 1 measured, 0 unfinished, 0 abandoned, 0 nested");
}
END_TEST

START_TEST(the_spread_of_runs_follows_student)
{
	struct xp_series series = { 0 };

	xp_series_add(&series, NAN);
	xp_series_add(&series, 1);
	ck_assert(xp_series_mean(&series) == 1 && isnan(xp_series_error(&series)));
	for (int value = 2; value <= 10; value++)
		xp_series_add(&series, value);
	ck_assert(series.least == 1 && series.most == 10 && xp_series_mean(&series) == 5.5);
	ck_assert_double_eq_tol(xp_series_deviation(&series), 3.02765, 1e-5);
	/* t is 2.262 for 9 degrees of freedom. */
	ck_assert_double_eq_tol(xp_series_error(&series), 2.262 * 3.02765 / sqrt(10), 0.002);
}
END_TEST

void add_stat_tests(TCase *tests)
{
	tcase_add_test(tests, a_function_is_credited_once_however_it_recurs_or_ends);
	tcase_add_test(tests, the_spread_of_runs_follows_student);
}
