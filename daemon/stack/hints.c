#include "daemon/stack/hints.h"

enum {
	LARGE_FRAME_BYTES = 8 << 10,
	/* Thread-local storage lies above the root. A root further down is another stack's. */
	MOST_ABOVE_ROOT = 256 << 10,
	LEAST_REACH = 64 << 10,
	SIGNAL_FRAME_BYTES = 16 << 10, /* with the vector registers */
	MOST_TO_SAVED_SP = 576,	       /* from the start of a signal's frame */
};

/* Threads may share a place, so one takes it only if it has something to keep there. */
static struct xp_copy_hint *own_hint(const struct xp_hinting *hinting)
{
	if (hinting->hint->key != hinting->key)
		*hinting->hint = (struct xp_copy_hint){ hinting->key, .own_lowest = UINT64_MAX };
	return hinting->hint;
}

/* The address from which the walk read a frame's pc, and the word there. 0 if it did not. */
static uint64_t return_slot(struct xp_user_stack *stack, const struct xp_frame *frame,
			    uint64_t *word)
{
	uint64_t slot = frame->sp - frame->pc_depth;

	return frame->pc_depth && stack->copy.word_size == sizeof(*word) &&
			       xp_stack_read(&stack->copy, slot, word) ?
		       slot :
		       0;
}

static void add_frame(struct xp_copy_hint *hint, struct xp_large_frame seen)
{
	for (struct xp_large_frame *frame = hint->frames; frame < hint->frames + XP_HINT_FRAMES;
	     frame++) {
		if (frame->start != seen.start || frame->end != seen.end ||
		    frame->outer != seen.outer)
			continue;
		seen.lowest_sp = MIN(seen.lowest_sp, frame->lowest_sp);
		if (!seen.inner_slot)
			return;
		if (seen.inner_slot == frame->inner_slot) {
			seen.least_inner = MIN(seen.least_inner, frame->least_inner);
			seen.most_inner = MAX(seen.most_inner, frame->most_inner);
		}
		/* Other CPUs read it, so it is written only when it changes. */
		if (memcmp(frame, &seen, sizeof(seen)) != 0)
			*frame = seen;
		return;
	}
	hint->frames[hint->next++ % XP_HINT_FRAMES] = seen;
}

/* `caller` is NULL for what lies above the root. */
static void note_large(struct xp_user_stack *stack, const struct xp_frame *frame,
		       const struct xp_frame *caller)
{
	const struct xp_hinting *hinting = &stack->sample->hinting;
	const struct xp_frame *leaf = stack->frames->frame + stack->leaf;
	struct xp_large_frame seen = { frame->sp, caller ? caller->sp : hinting->own_end,
				       .lowest_sp = leaf->sp };

	seen.inner_slot = return_slot(stack, frame, &seen.least_inner);
	seen.most_inner = seen.least_inner;
	if (caller)
		seen.outer_slot = return_slot(stack, caller, &seen.outer);
	if ((seen.inner_slot || frame == leaf) && (seen.outer_slot || !caller) &&
	    !own_hint(hinting)->misled)
		add_frame(hinting->hint, seen);
}

static bool has_misled(const struct xp_copy_hint *hint, uint64_t missed)
{
	for (size_t i = 0; i < XP_HINT_FRAMES; i++)
		if (missed >= hint->frames[i].start && missed < hint->frames[i].end)
			return true;
	return false;
}

/* Other registers may hold the same value, but a signal's frame has them first. 0 if not found. */
static uint64_t find_saved_sp(struct xp_stack_copy copy, const struct xp_frame *signal)
{
	uint64_t word;

	for (uint64_t at = signal->sp + MOST_TO_SAVED_SP; at > signal->sp; at -= copy.word_size)
		if (xp_stack_read(&copy, at, &word) && word == signal[1].sp)
			return at;
	return 0;
}

/* Returns the frame that a signal interrupted on another stack, or else the leaf. */
static const struct xp_frame *note_signal_stack(struct xp_copy_hint *hint,
						struct xp_user_stack *stack,
						const struct xp_frame *leaf,
						const struct xp_frame *last)
{
	for (const struct xp_frame *frame = leaf; frame < last; frame++) {
		uint64_t saved_at;

		if (!frame->sp || !frame[1].sp || frame[1].sp - frame->sp < SIGNAL_FRAME_BYTES ||
		    !(xp_frame_rule(stack->rules, frame, frame == leaf)->flags & XP_RULE_SIGNAL))
			continue;
		saved_at = find_saved_sp(stack->copy, frame);
		if (saved_at) {
			/* Later samples may be somewhat deeper. */
			hint->signal_bytes = 2 * (saved_at - leaf->sp) + LARGE_FRAME_BYTES;
			hint->signal_from = saved_at - hint->signal_bytes;
			hint->word_mask = stack->copy.word_size == sizeof(uint64_t) ? UINT64_MAX :
										      UINT32_MAX;
		}
		return frame + 1;
	}
	if (leaf->sp - hint->signal_from < hint->signal_bytes)
		hint->signal_bytes = 0;
	return leaf;
}

static void note_short_copy(struct xp_copy_hint *hint, const struct xp_stack_copy *copy,
			    uint64_t sp)
{
	if (xp_stack_copy_end(copy) == XP_WALK_REDUCED_COPY || copy->missed < sp)
		return;
	if (has_misled(hint, copy->missed)) {
		memset(hint->frames, 0, sizeof(hint->frames));
		hint->misled = true;
		return;
	}
	hint->reach = XP_LARGEST_BPF_COPY;
	if (copy->missed - sp < XP_LARGEST_BPF_COPY)
		hint->deepest = MAX(hint->deepest, (uint32_t)(copy->missed - sp));
}

/* The copy sufficed for a walk from `sp` to `last_sp`, which is far from the thread's root. */
static void note_other_stack(const struct xp_hinting *hinting, uint64_t sp, uint64_t last_sp)
{
	struct xp_copy_hint *hint = own_hint(hinting);

	if (last_sp - sp < XP_LARGEST_BPF_COPY && last_sp - sp > hint->deepest)
		hint->deepest = (uint32_t)(last_sp - sp);
	if (hint->reach || hint->deepest > LEAST_REACH)
		hint->reach = CLAMP(2 * hint->deepest, LEAST_REACH, XP_LARGEST_BPF_COPY);
	if (last_sp < hinting->own_end && last_sp + MOST_ABOVE_ROOT < hint->own_lowest &&
	    last_sp >= hint->own_from)
		hint->own_from = last_sp + 1;
}

static void note_own_stack(struct xp_copy_hint *hint, uint64_t sp)
{
	if (sp < hint->own_lowest)
		hint->own_lowest = sp;
	if (sp < hint->own_from)
		hint->own_from = 0;
}

void xp_hints_learn(struct xp_user_stack *stack, enum xp_walk_end end)
{
	const struct xp_hinting *hinting = &stack->sample->hinting;
	const struct xp_frame *leaf = stack->frames->frame + stack->leaf, *last;

	if (hinting->wanted)
		own_hint(hinting);
	if (!hinting->hint || stack->frames->count == stack->leaf)
		return;
	last = stack->frames->frame + stack->frames->count - 1;
	if (end == XP_WALK_SHORT_COPY) {
		struct xp_copy_hint *hint = own_hint(hinting);

		note_short_copy(hint, &stack->copy, note_signal_stack(hint, stack, leaf, last)->sp);
		return;
	}
	for (const struct xp_frame *frame = leaf; frame < last; frame++)
		if (frame->sp && frame[1].sp > frame->sp + LARGE_FRAME_BYTES)
			note_large(stack, frame, frame + 1);
	if (!last->sp)
		return;
	if (hinting->own_end - last->sp > MOST_ABOVE_ROOT) {
		note_other_stack(hinting, leaf->sp, last->sp);
	} else if (end == XP_WALK_ROOT) {
		if (hinting->own_end - last->sp > LARGE_FRAME_BYTES)
			note_large(stack, last, NULL);
		if (hinting->hint->key == hinting->key)
			note_own_stack(hinting->hint, leaf->sp);
	}
}
