/* Whether the error of a sampled heap is honest, by simulation from fixed seeds. */
#include <glib.h>
#include <stdio.h>

#include "daemon/source/heap/chance.h"
#include "report/model/sum.h"
#include "tests/unit/suites.h"

enum {
	MEAN = 512 << 10,
	RUNS = 4000
};

/* A function allocates `blocks`, whose sizes repeat, and frees all but one in `kept_one_in`. */
static const struct scene {
	uint64_t blocks, kept_one_in, sizes[3];
} scenes[] = {
	{ 6000, 1, { 4096, 4096, 4096 } },    { 20000, 10, { 10000, 10000, 10000 } },
	{ 20000, 100, { 48, 1000, 200000 } }, { 3000, 2, { 64, 30000, 700000 } },
	{ 400, 4, { MEAN, MEAN, MEAN } },
};

static bool covers(const struct scene *scene, uint64_t *random)
{
	uint64_t used = 0, due = xp_heap_draw(random, MEAN), truth = 0;
	struct xp_grand_total total = { 0 };
	struct xp_estimate live;

	for (uint64_t i = 0; i < scene->blocks; i++) {
		uint64_t size = scene->sizes[i % G_N_ELEMENTS(scene->sizes)];
		bool is_kept = i % scene->kept_one_in == 0;
		struct xp_sum sample;

		truth += is_kept ? size : 0;
		if ((used += size) < due)
			continue;
		due = used + xp_heap_draw(random, MEAN);
		sample = xp_sum_of_blocks(1, xp_heap_weight(size, MEAN), size);
		xp_sum_add(&total.all, &sample);
		sample = xp_sum_undoing(&sample);
		if (!is_kept)
			xp_sum_add(&total.all, &sample);
	}
	live = xp_estimate(&total, &total.all);
	return fabs(live.value - (double)truth) <= live.error;
}

/* By chance alone, a coverage of 95% varies by 0.35 points over these runs. */
START_TEST(intervals_of_the_live_heap_cover_the_truth_93_to_97_times_in_100)
{
	uint64_t random = (uint64_t)_i;
	int covered = 0;

	for (int run = 0; run < RUNS; run++)
		covered += covers(&scenes[_i], &random);
	printf("# coverage %.1f%%: heap %d\n", 100.0 * covered / RUNS, _i);
	ck_assert_double_eq_tol(100.0 * covered / RUNS, 95, 2);
}
END_TEST

START_TEST(a_block_far_above_the_mean_counts_as_itself)
{
	struct xp_sum sum = xp_sum_of_blocks(1, xp_heap_weight(64L * MEAN, MEAN), 64L * MEAN);

	ck_assert_int_eq(sum.weight, 64L * MEAN);
	ck_assert_double_eq(sum.spread.variance, 0);
	ck_assert_double_eq(sum.objects, 1);
}
END_TEST

void add_heap_tests(TCase *tests)
{
	tcase_add_loop_test(tests, intervals_of_the_live_heap_cover_the_truth_93_to_97_times_in_100,
			    0, G_N_ELEMENTS(scenes));
	tcase_add_test(tests, a_block_far_above_the_mean_counts_as_itself);
}
