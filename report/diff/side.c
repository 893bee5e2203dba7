#include "report/diff/side.h"
#include <string.h>

enum {
	LEAST_FAILURE = 125 /* xprof's own, a command that did not start, or a signal */
};

#define RESULT(profile, index) XP_AT((profile)->run_results, xp_run_result, index)

/*
 * Sets each repetition's number among those that count, or XP_NONE, and returns how many do.
 * A command may always exit with 1, as grep does, so the first whole run sets the standard.
 */
static uint32_t number_sound_runs(const struct xp_profile *profile, uint32_t *numbers)
{
	uint64_t usual = 0;
	uint32_t count = 0;

	for (guint i = 0; i < profile->runs->len; i++) {
		const struct xp_run_result *result = RESULT(profile, i);

		if (!usual && !result->clipped && result->ending <= LEAST_FAILURE)
			usual = result->ending;
		numbers[i] = usual && result->ending == usual && !result->clipped ? count++ :
										    XP_NONE;
	}
	return count;
}

static void renumber(struct xp_profile *profile, const uint32_t *numbers, uint32_t count)
{
	g_autofree struct xp_run_result *run_results = g_new0(struct xp_run_result, count);
	guint kept = 0;

	for (guint i = 0; i < profile->stacks->len; i++) {
		struct xp_stack stack = *XP_STACK(profile, i);

		stack.period = numbers[stack.period];
		if (stack.period != XP_NONE)
			*XP_STACK(profile, kept++) = stack;
	}
	g_array_set_size(profile->stacks, kept);
	for (guint i = 0; i < profile->run_results->len; i++) {
		if (numbers[i] == XP_NONE)
			continue;
		run_results[numbers[i]].elapsed_ns += RESULT(profile, i)->elapsed_ns;
		run_results[numbers[i]].clipped |= RESULT(profile, i)->clipped;
		run_results[numbers[i]].ending = RESULT(profile, i)->ending;
	}
	g_array_append_vals(g_array_set_size(profile->run_results, 0), run_results, count);
}

void xp_side_settle(struct xp_side *side)
{
	struct xp_profile *profile = side->profile;
	const struct xp_run_info *runs = (const void *)profile->runs->data;
	guint count = profile->runs->len;
	g_autofree uint32_t *numbers = g_new0(uint32_t, count + 1);
	bool repeated = true;

	g_array_set_size(profile->run_results, MAX(count, 1));
	side->is_command = count > 0;
	for (guint i = 0; i < count; i++) {
		repeated &= runs[i].repeat && runs[i].description == runs[0].description;
		side->is_command &= runs[i].target == XP_TARGET_COMMAND;
	}
	side->runs = repeated ? number_sound_runs(profile, numbers) : 0;
	side->dropped = side->runs ? count - side->runs : 0;
	if (!side->runs) {
		memset(numbers, 0, count * sizeof(*numbers));
		side->runs = 1;
	}
	renumber(profile, numbers, side->runs);
	side->is_command &= !RESULT(profile, 0)->clipped;
	side->status = side->is_command ? (int)RESULT(profile, 0)->ending - 1 : -1;
}

uint64_t xp_side_run_ns(const struct xp_side *side, uint32_t run)
{
	return RESULT(side->profile, run)->elapsed_ns;
}
