#include "report/load/stack_sums.h"

static struct xp_key key_of(struct xp_stack_sums *sums, const struct xp_stack *stack)
{
	uint64_t moment = stack->period || stack->detail ?
				  1U << 31 |
					  xp_intern(&sums->moments, stack->context,
						    (uint64_t)stack->detail << 32 | stack->period) :
				  stack->context;

	return (struct xp_key){ (uint64_t)stack->caller << 32 | stack->place,
				moment << 32 | stack->event << 21 | stack->cpu << 8 |
					stack->cancels << 7 | stack->end };
}

/* Where the search for a key begins. */
static const struct xp_interner_slot *first_slot(const struct xp_interner *table, struct xp_key key)
{
	return &table->slots[xp_hash(key.a, key.b) & (table->capacity * 2 - 1)];
}

static void add_waiting(struct xp_stack_sums *sums, struct xp_profile *profile)
{
	const struct xp_stack *stacks = sums->waiting;
	size_t count = sums->count;
	struct xp_key keys[XP_STACKS_AT_ONCE];
	uint32_t indexes[XP_STACKS_AT_ONCE];

	xp_interner_reserve(&sums->keys, (uint32_t)count);
	for (size_t i = 0; i < count; i++) {
		keys[i] = key_of(sums, &stacks[i]);
		__builtin_prefetch(first_slot(&sums->keys, keys[i]));
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t likely = first_slot(&sums->keys, keys[i])->number_plus_1;

		if (likely)
			__builtin_prefetch(&sums->keys.keys[likely - 1]);
	}
	for (size_t i = 0; i < count; i++) {
		indexes[i] = xp_intern(&sums->keys, keys[i].a, keys[i].b);
		if (indexes[i] == profile->stacks->len) {
			g_array_append_val(profile->stacks, stacks[i]);
			XP_AT(profile->stacks, xp_stack, indexes[i])->sum = (struct xp_sum){ 0 };
			XP_AT(profile->stacks, xp_stack, indexes[i])->origin = indexes[i];
		}
		__builtin_prefetch(&XP_STACK(profile, indexes[i])->sum);
		__builtin_prefetch(&XP_STACK(profile, indexes[i])->sum.below);
	}
	for (size_t i = 0; i < count; i++)
		xp_sum_add(&XP_AT(profile->stacks, xp_stack, indexes[i])->sum, &stacks[i].sum);
	for (size_t i = 0; i < count && profile->needs.trace; i++) {
		struct xp_occurrence occurrence = { sums->times[i], indexes[i],
						    (uint32_t)stacks[i].sum.count,
						    (double)stacks[i].sum.weight };

		g_array_append_val(profile->trace, occurrence);
	}
	sums->count = 0;
}

void xp_stack_sums_add(struct xp_stack_sums *sums, struct xp_profile *profile,
		       const struct xp_stack *stack, struct xp_window time)
{
	sums->waiting[sums->count] = *stack;
	sums->times[sums->count++] = time;
	if (sums->count == XP_STACKS_AT_ONCE)
		add_waiting(sums, profile);
}

void xp_stack_sums_finish(struct xp_stack_sums *sums, struct xp_profile *profile)
{
	add_waiting(sums, profile);
	xp_interner_clear(&sums->keys);
	xp_interner_clear(&sums->moments);
}
