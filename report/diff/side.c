#include "report/diff/side.h"

#include <string.h>

enum {
	LEAST_FAILURE = 125 /* xprof's own, a command that did not start, or a signal */
};

static struct xp_run_result result_of(const struct xp_profile *profile, guint run)
{
	return run < profile->run_results->len ?
		       *XP_READ(profile->run_results, xp_run_result, run) :
		       (struct xp_run_result){ 0 };
}

/*
 * Sets each repetition's number among those that count, or XP_NONE, and returns how many do.
 * A command may always exit with 1, as grep does, so the first whole run sets the standard.
 */
static uint32_t number_sound_runs(const struct xp_profile *profile, uint32_t *numbers)
{
	uint64_t usual = 0;
	uint32_t count = 0;

	for (guint i = 0; i < profile->runs->len; i++) {
		struct xp_run_result result = result_of(profile, i);

		if (!usual && !result.partial && result.ending <= LEAST_FAILURE)
			usual = result.ending;
		numbers[i] = usual && result.ending == usual && !result.partial ? count++ : XP_NONE;
	}
	return count;
}

static void renumber_stacks(struct xp_selection *selection, const uint32_t *numbers)
{
	GArray *stacks = xp_selection_unshare(selection, &selection->stacks);
	guint kept = 0;

	for (guint i = 0; i < stacks->len; i++) {
		struct xp_stack stack = *XP_STACK(selection, i);

		stack.period = numbers[stack.period];
		if (stack.period != XP_NONE)
			*XP_AT(stacks, xp_stack, kept++) = stack;
	}
	g_array_set_size(stacks, kept);
}

void xp_side_count_runs(struct xp_side *side)
{
	const struct xp_profile *profile = side->selection->profile;
	const struct xp_run_info *runs = (const void *)profile->runs->data;
	guint count = profile->runs->len;
	g_autofree uint32_t *numbers = g_new0(uint32_t, count + 1);
	uint64_t ending = 0;
	bool repeated = true;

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
	if (count > 1)
		renumber_stacks(side->selection, numbers);
	side->run_ns = g_new0(uint64_t, side->runs);
	for (guint i = 0; i < MAX(count, 1); i++) {
		if (numbers[i] == XP_NONE)
			continue;
		side->run_ns[numbers[i]] += result_of(profile, i).elapsed_ns;
		side->is_command &= !result_of(profile, i).partial;
		ending = result_of(profile, i).ending;
	}
	side->status = side->is_command ? (int)ending - 1 : -1;
}
