/* Values as people type them. */
#include "libbase/clock.h"
#include "libbase/command.h"
#include "tests/unit/suites.h"

static uint64_t duration_ms(const char *text)
{
	uint64_t ns;

	return xp_option_duration("-t", text, &ns, NULL) ? 0 : ns / XP_MS;
}

static uint64_t number(const char *text)
{
	uint64_t value;

	return xp_option_number("-n", text, 1, 1000000000, &value, NULL) ? 0 : value;
}

START_TEST(times_and_numbers_take_units)
{
	ck_assert_uint_eq(duration_ms("2"), 2000);
	ck_assert_uint_eq(duration_ms("1.5s"), 1500);
	ck_assert_uint_eq(duration_ms(" 250 MS "), 250);
	ck_assert_uint_eq(duration_ms("1w"), duration_ms("7d"));
	ck_assert_uint_eq(duration_ms("1mo"), duration_ms("30d 10h 30min"));
	ck_assert_uint_eq(duration_ms("1Y"), duration_ms("12 Months"));
	ck_assert_uint_eq(duration_ms("1m30s"), 90000);
	ck_assert_uint_eq(number("4k"), 4000);
	ck_assert_uint_eq(number("999Hz"), 999);
	ck_assert_uint_eq(number("0x100"), 256);
}
END_TEST

START_TEST(what_is_no_time_or_number_is_refused)
{
	static const char *const bad[] = { "",	       "0",   "-1",   "nan", "inf",
					   "5 apples", "1,5", "1e99", "1 2" };

	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		ck_assert_msg(!duration_ms(bad[i]) && !number(bad[i]), "'%s'", bad[i]);
	ck_assert_uint_eq(number("1.5"), 0);
}
END_TEST

START_TEST(an_ambiguous_time_is_refused)
{
	static const char *const bad[] = { "1M", "1 M", "1.5M ", "1h30M", "1M2d", "0x1d" };

	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		ck_assert_msg(!duration_ms(bad[i]), "'%s'", bad[i]);
	ck_assert_uint_eq(duration_ms("1MIN"), 60000);
}
END_TEST

START_TEST(sizes_reach_terabytes)
{
	uint64_t bytes;

	ck_assert_int_eq(xp_option_size("-s", "1.5T", 1, UINT64_MAX, &bytes, NULL), 0);
	ck_assert_uint_eq(bytes, 3ULL << 39);
	ck_assert_int_eq(xp_option_size("-s", "2Gi", 1, UINT64_MAX, &bytes, NULL), 0);
	ck_assert_uint_eq(bytes, 2ULL << 30);
}
END_TEST

void add_option_tests(TCase *tests)
{
	tcase_add_test(tests, times_and_numbers_take_units);
	tcase_add_test(tests, what_is_no_time_or_number_is_refused);
	tcase_add_test(tests, an_ambiguous_time_is_refused);
	tcase_add_test(tests, sizes_reach_terabytes);
}
