/* Selections and views of a profile, the report's arithmetic, and the fitting of names. */
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "libbase/text.h"
#include "report/cmd/memory_limit.h"
#include "report/model/weigh.h"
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

enum {
	ON_CPU,
	OFF_CPU
};

/* One image, with a function and a place for each name, on lines 1, 2... */
static struct xp_profile *profile_of(const char *const *names, uint32_t count, uint64_t image_kind)
{
	const struct xp_image_info info = { 0, image_kind, 0, "[code]", "", "", "", "", 0, "" };
	struct xp_profile *profile = xp_profile_new();
	struct xp_profile_index index = { 0 };

	xp_profile_event(
		profile, ON_CPU,
		&(struct xp_event_info){ .name = "cpu-clock",
					 .flags = xp_event_kinds[XP_KIND_CPU_TIME].flags });
	xp_profile_event(profile, OFF_CPU,
			 &(struct xp_event_info){ .name = "off-cpu",
						  .flags = xp_event_kinds[XP_KIND_OFF_CPU].flags });
	g_array_append_vals(profile->contexts,
			    &(struct xp_context_info){
				    .command = "app", .cgroup = "", .missing = "", .host = "h" },
			    1);
	xp_profile_image(profile, &index, (struct xp_key){ 0 }, &info);
	for (uint32_t i = 0; i < count; i++) {
		uint64_t start = (uint64_t)(i + 1) * XP_FUNCTION_LINES;

		xp_image_add_symbol(XP_AT(profile->images, xp_profile_image, 0),
				    &(struct xp_symbol_info){ 0, start, XP_FUNCTION_LINES, names[i],
							      "app.py", i + 1 });
		xp_profile_place(profile, &index, 0, start + i + 1);
	}
	profile->has_callers = true;
	xp_profile_index_clear(&index);
	xp_symbolize(profile);
	return profile;
}

/* One sample. `places` has a digit for each frame, from the outermost. */
static void add_sample(struct xp_profile *profile, uint32_t event, int64_t weight,
		       const char *places)
{
	struct xp_stack stack = { .event = event,
				  .end = XP_WALK_ROOT,
				  .sum = xp_sum_of(1, weight, true) };

	for (; places[1]; places++)
		stack.caller = g_array_append_vals(profile->nodes,
						   &(struct xp_node){ stack.caller, *places - '0' },
						   1)
				       ->len -
			       1;
	stack.place = *places - '0';
	xp_sum_add(&XP_AT(profile->events, xp_profile_event, event)->grand_total.all, &stack.sum);
	profile->coverage.ends[stack.end]++;
	g_array_append_val(profile->stacks, stack);
}

/* "DEPTH LABEL SELF/TOTAL, ...", of the lines that have at least `least` in all. */
static char *lines_of(const struct xp_selection *selection, struct xp_view_options options,
		      int64_t least, uint64_t *all)
{
	GString *text = g_string_new(NULL);
	struct xp_view view;

	xp_view_build(&view, selection, &options);
	for (guint i = 0; i < view.lines->len; i++) {
		const struct xp_line *line = XP_AT(view.lines, xp_line, i);
		g_autofree char *label = xp_label_brief(&view, line);

		if (line->total.gross >= (double)least)
			g_string_append_printf(text, "%s%u %s%s %ld/%ld", text->len ? ", " : "",
					       line->depth, label, line->recursive ? "*" : "",
					       (long)line->self.weight, (long)line->total.weight);
	}
	if (all)
		*all = view.lines->len + view.hidden;
	xp_view_clear(&view);
	return g_string_free(text, FALSE);
}

static void expect_tree(const struct xp_selection *selection, const char *expected)
{
	const struct xp_view_options tree = { XP_VIEW_TREE, .keys = XP_KEY(XP_BY_SYMBOL) };

	expect_text(lines_of(selection, tree, 0, NULL), expected);
}

static GBytes *bytes_of(const struct xp_profile *profile)
{
	GArray *arrays[] = { profile->events, profile->images, profile->contexts,  profile->places,
			     profile->nodes,  profile->stacks, profile->functions, profile->calls };
	GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (const guint8 *)profile,
						sizeof(*profile));

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_byte_array_append(bytes, (const guint8 *)arrays[i]->data,
				    arrays[i]->len * g_array_get_element_size(arrays[i]));
	return g_byte_array_free_to_bytes(bytes);
}

START_TEST(selections_of_one_profile_are_independent_and_leave_it_unchanged)
{
	static const char *const names[] = { "main", "work", "nap", "schedule" };
	static const char as_loaded[] =
		"0 main 0/30, 1 work 30/30, 0 main 0/7, 1 nap 0/7, 2 schedule 7/7";
	struct xp_profile *profile = profile_of(names, G_N_ELEMENTS(names), XP_IMAGE_KERNEL);
	struct xp_selection *plain, *weighed, *inlined;
	g_autoptr(xp_metric_t) metric = NULL;
	g_autoptr(GBytes) before = NULL, after = NULL;

	add_sample(profile, ON_CPU, 30, "01");
	add_sample(profile, OFF_CPU, 7, "023");
	g_array_append_vals(profile->calls, &(struct xp_inlined_call){ .symbol = "helper" }, 1);
	XP_AT(profile->places, xp_place, 1)->call = 1;
	ck_assert_int_eq(xp_weigh_parse(profile, "cpu-clock - 2 * off-cpu", &metric, NULL), 0);
	/* A function keeps its name once that is spelt. */
	plain = xp_select(profile, &(struct xp_selection_options){ 0 });
	expect_tree(plain, as_loaded);
	before = bytes_of(profile);

	weighed = xp_select(profile, &(struct xp_selection_options){ .metric = metric,
								     .trim_waits = true,
								     .host_titles = true });
	inlined = xp_select(profile, &(struct xp_selection_options){
					     .inlines = true,
					     .patterns.symbols = (char *[]){ "helper", NULL } });
	expect_tree(weighed, "0 main 0/16, 1 work 30/30, 1 nap -14/-14");
	ck_assert_str_eq(XP_CONTEXT(weighed, 0)->command, "h: app");
	xp_selection_free(weighed);
	expect_tree(inlined, "0 main 0/30, 1 work 0/30, 2 helper [inlined] 30/30");
	expect_tree(plain, as_loaded);
	after = bytes_of(profile);
	ck_assert(g_bytes_equal(before, after));
	xp_selection_free(plain);
	xp_selection_free(inlined);
	xp_profile_free(profile);
}
END_TEST

/* Seeded. The weights add up to 4,096, so that a line can lie exactly at the threshold. */
START_TEST(a_tree_with_a_threshold_has_just_the_large_lines_of_the_full_one)
{
	static const char *const names[] = { "a", "b", "c", "d" };
	struct xp_profile *profile = profile_of(names, G_N_ELEMENTS(names), XP_IMAGE_KERNEL);
	struct xp_view_options options = { _i ? XP_VIEW_CALLERS : XP_VIEW_TREE,
					   .keys = XP_KEY(XP_BY_SYMBOL), .function = "b" };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct xp_selection *selection;

	for (int i = 0; i < 2048; i++) {
		char places[10] = "";

		for (int k = g_rand_int_range(random, 1, sizeof(places)); k-- > 0;)
			places[k] = (char)('0' + g_rand_int_range(random, 0, G_N_ELEMENTS(names)));
		add_sample(profile, ON_CPU, i % 2 ? 3 : -1, places);
	}
	selection = xp_select(profile, &(struct xp_selection_options){ 0 });
	for (int64_t least = 1; least <= 40; least++) {
		uint64_t all, counted;
		g_autofree char *expected = NULL;

		options.threshold = 0;
		expected = lines_of(selection, options, least, &all);
		options.threshold = (double)least / 4096;
		ck_assert_str_ne(expected, "");
		expect_text(lines_of(selection, options, 0, &counted), expected);
		ck_assert_uint_eq(counted, all);
	}
	xp_selection_free(selection);
	xp_profile_free(profile);
}
END_TEST

START_TEST(a_runtimes_frames_have_the_files_and_lines_that_were_saved)
{
	static const char *const names[] = { "main", "parse" };
	struct xp_profile *profile = profile_of(names, G_N_ELEMENTS(names), XP_IMAGE_RUNTIME);
	const struct xp_view_options by_line = { .keys = XP_KEY(XP_BY_LINE) |
							 XP_KEY(XP_BY_SYMBOL) };
	struct xp_selection *selection;

	add_sample(profile, ON_CPU, 5, "01");
	selection = xp_select(profile, &(struct xp_selection_options){ 0 });
	expect_text(lines_of(selection, by_line, 0, NULL),
		    "0 app.py:2  parse 5/5, 0 app.py:1  main 0/5");
	xp_selection_free(selection);
	xp_profile_free(profile);
}
END_TEST

/* With no text, it removes the file and the directories that only held that. */
static void set_file(const char *root, const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(root, name, NULL), *dir = g_path_get_dirname(path);

	if (text)
		ck_assert(!g_mkdir_with_parents(dir, 0700) &&
			  g_file_set_contents(path, text, -1, NULL));
	while (!text && g_str_has_prefix(path, root) && !remove(path))
		*strrchr(path, '/') = '\0';
}

START_TEST(the_limit_on_memory_is_that_of_the_tightest_cgroup_above)
{
	static const char *const files[][2] = { { "proc/self/cgroup", "0::/a/b\n" },
						{ "sys/fs/cgroup/a/b/memory.max", "max\n" },
						{ "sys/fs/cgroup/a/b/memory.swap.max", "0\n" },
						{ "sys/fs/cgroup/a/memory.max", "2000000\n" },
						{ "sys/fs/cgroup/memory.max", "3000000\n" } };
	g_autofree char *root = g_dir_make_tmp(NULL, NULL);

	ck_assert_uint_gt(xp_memory_limit(root), 3000000);
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		set_file(root, files[i][0], files[i][1]);
	ck_assert_uint_eq(xp_memory_limit(root), 1900000);
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		set_file(root, files[i][0], NULL);
}
END_TEST

/* It spins until the next check, as that goes by CPU time. */
START_TEST(a_reader_past_its_limit_exits_with_1)
{
	char message[256] = "";
	int ends[2], status;
	pid_t child;

	ck_assert_int_eq(pipe(ends), 0);
	child = fork();
	if (!child) {
		dup2(ends[1], STDERR_FILENO);
		xp_memory_limit_enforce(1 << 20, NULL);
		for (volatile char *held = g_strnfill(2 << 20, 'x');
		     *held && clock() < CLOCKS_PER_SEC;)
			;
		_exit(0);
	}
	close(ends[1]);
	ck_assert_int_gt(read(ends[0], message, sizeof(message) - 1), 0);
	close(ends[0]);
	ck_assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
	ck_assert_int_eq(WEXITSTATUS(status), 1);
	ck_assert(g_pattern_match_simple("xprof: out of memory: *more than 1 MiB*--since*--flat*",
					 message));
}
END_TEST

void add_view_tests(TCase *tests)
{
	tcase_add_test(tests, selections_of_one_profile_are_independent_and_leave_it_unchanged);
	tcase_add_loop_test(tests, a_tree_with_a_threshold_has_just_the_large_lines_of_the_full_one,
			    0, 2);
	tcase_add_test(tests, a_runtimes_frames_have_the_files_and_lines_that_were_saved);
	tcase_add_test(tests, the_limit_on_memory_is_that_of_the_tightest_cgroup_above);
	tcase_add_test(tests, a_reader_past_its_limit_exits_with_1);
	tcase_add_test(tests, negative_weights_stay_negative_and_a_total_of_zero_breaks_nothing);
	tcase_add_test(tests, the_interval_of_a_share_covers_the_truth);
	tcase_add_test(tests, an_address_belongs_to_the_innermost_range_that_holds_it);
	tcase_add_test(tests, long_names_lose_their_least_telling_parts_first);
}
