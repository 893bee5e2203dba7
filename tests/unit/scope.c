/* Times as people type them, and cgroups' paths. */
#include <glib.h>
#include <time.h>

#include "libbase/clock.h"
#include "libbase/text.h"
#include "libbase/window.h"
#include "libsession/cgroup_path.h"
#include "tests/unit/suites.h"

/* 2026-01-05 09:30:00 at UTC+1 */
#define NOW (1767601800 * XP_SECOND)

static void live_in_berlin(void)
{
	g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", TRUE);
	tzset();
}

START_TEST(times_are_read_as_people_type_them)
{
	static const char *const cases[][2] = {
		{ "03:10", "2026-01-05 03:10:00" },
		{ " 3:10:07 ", "2026-01-05 03:10:07" },
		{ "23:10", "2026-01-04 23:10:00" },
		{ "3:10 PM", "2026-01-04 15:10:00" },
		{ "12:05am", "2026-01-05 00:05:00" },
		{ "2025-07-01 03:10", "2025-07-01 03:10:00" },
		{ "2026-01-04", "2026-01-04 00:00:00" },
		{ "2026-01-05T03:10Z", "2026-01-05 04:10:00" },
		{ "2026-01-05T03:10:00.5-05:00", "2026-01-05 09:10:00" },
		{ "2025-07-01T03:10:00+0000", "2025-07-01 05:10:00" },
		{ "20260105T031000Z", "2026-01-05 04:10:00" },
		{ "03:10 UTC", "2026-01-05 04:10:00" },
		{ "Yesterday 03:10", "2026-01-04 03:10:00" },
		{ "today", "2026-01-05 00:00:00" },
		{ "15 minutes ago", "2026-01-05 09:15:00" },
		{ "-15m", "2026-01-05 09:15:00" },
		{ "1h30m ago", "2026-01-05 08:00:00" },
		{ "now", "2026-01-05 09:30:00" },
		{ "@1767601860", "2026-01-05 09:31:00" },
	};
	struct xp_window window;

	live_in_berlin();
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		ck_assert_msg(!xp_window_parse(cases[i][0], NULL, 0, NOW, &window, NULL), "%s",
			      cases[i][0]);
		struct xp_figure read = xp_text_moment(window.since);

		ck_assert_msg(!strcmp(read.text, cases[i][1]), "%s is %s", cases[i][0], read.text);
	}
}
END_TEST

START_TEST(an_end_follows_its_start_and_nonsense_is_refused)
{
	static const char *const bad[] = { "",	    "3",	  "-15",	"25:10 am", "25:00",
					   "03:61", "2026-02-30", "05/01/2026", "-",	    "-x",
					   "@",	    "soon",	  "\xff" };
	struct xp_window window;

	live_in_berlin();
	ck_assert_int_eq(xp_window_parse("2025-12-24 23:50", "00:10", 0, NOW, &window, NULL), 0);
	ck_assert_uint_eq(window.until - window.since, 1200 * XP_SECOND);
	ck_assert_int_eq(xp_window_parse("09:00", "10:00", 0, NOW, &window, NULL), 0);
	ck_assert_uint_eq(window.until - window.since, 3600 * XP_SECOND);
	ck_assert_int_eq(xp_window_parse("-5m", "-10m", 0, NOW, &window, NULL), -EINVAL);
	ck_assert_int_eq(xp_window_parse("09:10", "09:05", 0, NOW, &window, NULL), -EINVAL);
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		ck_assert_msg(xp_window_parse(bad[i], NULL, 0, NOW, &window, NULL), "'%s'", bad[i]);
}
END_TEST

START_TEST(a_cgroup_shows_its_unit_and_its_container)
{
	g_autofree char *id = g_strnfill(64, 'a');
	g_autofree char *path = g_strconcat("/kubepods.slice/my\\x2dpod.slice/cri-containerd-", id,
					    ".scope/init", NULL);
	g_autofree char *label = xp_cgroup_label(path), *container = xp_cgroup_container(path);
	g_autofree char *unit = xp_cgroup_unit("/user.slice/user@1.service/app.slice/db.service/x");

	ck_assert_str_eq(label,
			 "/kubepods.slice/my-pod.slice/cri-containerd-aaaaaaaaaaaa.scope/init");
	ck_assert_str_eq(container, id);
	ck_assert_str_eq(unit, "db.service");
	ck_assert_ptr_null(xp_cgroup_container("/docker/abc"));
	ck_assert_ptr_null(xp_cgroup_unit("/system.slice"));
}
END_TEST

void add_scope_tests(TCase *tests)
{
	tcase_add_test(tests, times_are_read_as_people_type_them);
	tcase_add_test(tests, an_end_follows_its_start_and_nonsense_is_refused);
	tcase_add_test(tests, a_cgroup_shows_its_unit_and_its_container);
}
