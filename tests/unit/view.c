/* The report's arithmetic, and the fitting of names. */
#include <math.h>

#include "libbase/text.h"
#include "report/symbols/binary/match.h"
#include "report/symbols/symbolize.h"
#include "report/views/label.h"
#include "tests/unit/sessions.h"
#include "tests/unit/suites.h"

START_TEST(negative_weights_stay_negative_and_a_total_of_zero_breaks_nothing)
{
	static const struct {
		const char *name;
		int64_t self, total;
		double share;
	} expected[] = { { "c", -30, -30, -0.375 }, { "b", 30, 30, 0.375 }, { "a", 0, 0, 0 } };
	struct test_session session;
	struct xp_profile *profile;
	struct xp_selection *selection;
	struct xp_view view;
	struct xp_error err;
	int result;

	session_begin(&session);
	session_flush(&session, AT_C, -40);
	session_flush(&session, AT_C + 1, 10);
	session_flush(&session, AT_B, 30);
	session_end(&session);
	profile = session_load(&session, &result, &err);
	ck_assert_int_eq(result, 0);
	xp_symbolize(profile);
	selection = xp_select(profile, &(struct xp_selection_options){ 0 });
	xp_view_build(&view, selection, &(struct xp_view_options){ .keys = XP_KEY(XP_BY_SYMBOL) });
	ck_assert_uint_eq(view.lines->len, G_N_ELEMENTS(expected));
	for (guint i = 0; i < G_N_ELEMENTS(expected); i++) {
		const struct xp_line *line = XP_AT(view.lines, xp_line, i);
		g_autofree char *name = xp_label(&view, line, XP_BY_SYMBOL);

		ck_assert_str_eq(name, expected[i].name);
		ck_assert_int_eq(line->self.weight, expected[i].self);
		ck_assert_int_eq(line->total.weight, expected[i].total);
		ck_assert_double_eq_tol(xp_share(&XP_EVENT(profile, 0)->grand_total, &line->self),
					expected[i].share, 1e-9);
	}
	xp_view_clear(&view);
	xp_selection_free(selection);
	xp_profile_free(profile);
	session_delete(&session);
}
END_TEST

/* Seeded. Of 4,000 trials, 95% is expected with a deviation of 0.35 points; 2 are allowed. */
START_TEST(the_interval_of_a_share_covers_the_truth)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(4);
	int covered = 0;

	for (int trial = 0; trial < 4000; trial++) {
		struct xp_grand_total event = { 0 };
		struct xp_sum part = { 0 };

		for (int n = 0; n < 1000; n++) {
			int weight = g_rand_boolean(random) ? 1000 : 5000;
			const struct xp_sum sample = xp_sum_of(1, weight, false);

			xp_sum_add(&event.all, &sample);
			if (g_rand_double(random) < 0.2)
				xp_sum_add(&part, &sample);
		}
		covered += fabs(xp_share(&event, &part) - 0.2) <= xp_share_error(&event, &part);
	}
	ck_assert_double_eq_tol(covered / 4000.0, 0.95, 0.02);
}
END_TEST

START_TEST(an_address_belongs_to_the_innermost_range_that_holds_it)
{
	static const uint64_t addresses[] = { 5, 10, 25, 35, 50 };
	struct xp_matches matches;

	xp_matches_init(&matches, addresses, G_N_ELEMENTS(addresses));
	xp_matches_offer(&matches, (struct xp_range){ .start = 20, .size = 10, .name = "inner" });
	xp_matches_offer(&matches, (struct xp_range){ 10, 40, "__alias", .rank = 2 });
	xp_matches_offer(&matches, (struct xp_range){ 10, 40, "outer", .rank = 1 });
	xp_matches_offer(&matches, (struct xp_range){ .start = 51, .size = 9, .name = "after" });
	xp_matches_settle(&matches);
	ck_assert(!xp_matches_holding(&matches, 0)->found &&
		  !xp_matches_preceding(&matches, 0)->found);
	ck_assert_str_eq(xp_matches_holding(&matches, 1)->name, "outer");
	ck_assert_str_eq(xp_matches_holding(&matches, 2)->name, "inner");
	ck_assert_str_eq(xp_matches_holding(&matches, 3)->name, "outer");
	ck_assert(!xp_matches_holding(&matches, 4)->found);
	ck_assert_str_eq(xp_matches_preceding(&matches, 4)->name, "inner");
	xp_matches_clear(&matches);
}
END_TEST

static void expect_text(char *made, const char *expected)
{
	g_autofree char *text = made;

	ck_assert_str_eq(text, expected);
}

START_TEST(long_names_lose_their_least_telling_parts_first)
{
	static const char name[] = "std::vector<int, std::allocator<int> >::resize(unsigned long)";

	expect_text(xp_label_shorten(name, 80), name);
	expect_text(xp_label_shorten(name, 45), "std::vector<...>::resize(unsigned long)");
	expect_text(xp_label_shorten(name, 30), "std::vector<...>::resize(...)");
	expect_text(xp_label_shorten(name, 25), "std::vector<...>::resize");
	expect_text(xp_label_shorten(name, 15), "std::vec...size");
	expect_text(xp_label_shorten("operator<(long long, long long)", 20), "operator<(...)");
	expect_text(xp_text_elide("日本語の関数の名前", 11), "日本語...前");
	expect_text(xp_text_printable("a\033b\xc2\x9b\xff"), "a\uFFFDb\uFFFD\uFFFD");
	expect_text(xp_text_wrap("one two three", 2, 10), "one two\n  three");
}
END_TEST

void add_view_tests(TCase *tests)
{
	tcase_add_test(tests, negative_weights_stay_negative_and_a_total_of_zero_breaks_nothing);
	tcase_add_test(tests, the_interval_of_a_share_covers_the_truth);
	tcase_add_test(tests, an_address_belongs_to_the_innermost_range_that_holds_it);
	tcase_add_test(tests, long_names_lose_their_least_telling_parts_first);
}
