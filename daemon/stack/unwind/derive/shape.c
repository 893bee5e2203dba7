#include "daemon/stack/unwind/derive/shape.h"

#include <glib.h>

enum {
	USUAL_FUNCTION_BYTES = 1 << 11,
	BYTES_AHEAD = 1 << 11,
	MAX_PROLOGUE_STEPS = 16,
	MAX_STEPS_AHEAD = 256,
	BYTES_FOR_A_STEP = 16, /* to read and search them takes as long */
};

/* Some code. Positions in it count from the address that was asked for. */
struct window {
	const struct xp_arch *arch;
	const uint8_t *origin;
	int64_t first;
	bool is_return; /* a call ends at the origin, and perhaps its function too */
	int *steps;
};

/* Decodes the instruction at *at, and moves that to its end. */
static struct xp_decoded take(const struct window *window, int64_t *at)
{
	struct xp_decoded found = { .length = 1, .effect = XP_STOPS };

	if (*at >= window->first && *at < BYTES_AHEAD)
		found = window->arch->decode(window->arch, window->origin + *at);
	*at += found.length;
	++*window->steps;
	return found;
}

/*
 * Whether a prologue starts at *at, and links its frame: it saves the frame pointer, then points
 * that at the saved one. Moves *at past it.
 */
static enum xp_answer read_prologue(const struct window *window, int64_t *at)
{
	struct xp_decoded save = take(window, at);
	int64_t after_save = *at, slot = save.effect == XP_STORES_FP ? save.amount : 0;
	/* A one-byte push may be part of another instruction, unless a frame follows. */
	bool certain = save.length > 1;

	if (save.effect != XP_PUSHES_FP && save.effect != XP_STORES_FP)
		return XP_MAYBE;
	for (int step = 0; step < MAX_PROLOGUE_STEPS; step++) {
		struct xp_decoded next = take(window, at);

		if (next.effect == XP_SETS_FP && next.amount == slot)
			return XP_YES;
		if (next.effect == XP_MOVES_SP) {
			slot += next.amount;
			certain |= !step && next.amount > window->arch->word_size;
		} else if (next.effect != XP_DOES_NOTHING) {
			break;
		}
	}
	*at = after_save;
	return certain ? XP_NO : XP_MAYBE;
}

/*
 * Whether the frame that a prologue made before `at` is still there at the origin. The function
 * ends where control cannot run on, and no earlier branch leads further.
 */
static enum xp_answer frame_lasts(const struct window *window, int64_t at)
{
	int64_t reach = at;
	bool popped = false;

	if (at > 0)
		return XP_NO;
	for (;;) {
		struct xp_decoded next = take(window, &at);

		if (at > 0)
			return popped ? XP_NO : XP_YES;
		if (next.effect == XP_PUSHES_FP)
			return XP_MAYBE;
		popped |= next.effect == XP_POPS_FP || next.effect == XP_LEAVES;
		/* Once the frame is gone, a jump is a tail call. Before, it may be a switch. */
		if (!popped && next.effect == XP_JUMPS_INDIRECTLY)
			reach = XP_MAX_FUNCTION_BYTES;
		else if (!popped && (next.effect == XP_BRANCHES || next.effect == XP_JUMPS) &&
			 next.amount < XP_MAX_FUNCTION_BYTES)
			reach = MAX(reach, at + next.amount);
		if (next.effect >= XP_JUMPS && reach < at)
			return XP_MAYBE;
		popped &= next.effect < XP_JUMPS;
	}
}

/* Sets *linked from the nearest prologue. False if the window has none. */
static bool look_back(const struct window *window, enum xp_answer *linked)
{
	int64_t unit = window->arch->code_alignment;

	for (int64_t start = -unit; start > window->first; start -= unit) {
		int64_t at = start;
		enum xp_answer links = XP_MAYBE, lasts;

		if (window->arch->may_save_fp(window->origin + start))
			links = read_prologue(window, &at);
		if (links == XP_MAYBE)
			continue;
		lasts = frame_lasts(window, at);
		*linked = lasts == XP_YES ? links : lasts;
		return true;
	}
	return false;
}

/* Follows one path to the function's end, whose epilogue shows what there was to take down. */
static struct xp_shape look_ahead(const struct window *window)
{
	struct xp_shape shape = { .linked = XP_MAYBE,
				  .empty = window->is_return ? XP_NO : XP_MAYBE };
	bool looped = false;
	int64_t at = 0;

	for (int step = 0; step < MAX_STEPS_AHEAD; step++) {
		struct xp_decoded next = take(window, &at);

		switch (next.effect) {
		case XP_DOES_NOTHING:
			break;
		case XP_BRANCHES:
			at += looped && next.amount > 0 ? next.amount : 0;
			break;
		case XP_JUMPS:
			looped |= next.amount < 0;
			at += next.amount;
			break;
		case XP_MOVES_SP:
		case XP_CALLS:
			shape.empty = XP_NO;
			break;
		case XP_RESETS_SP:
		case XP_LEAVES:
			return (struct xp_shape){ .linked = XP_YES, .empty = XP_NO };
		case XP_RETURNS:
			return (struct xp_shape){ .linked = XP_NO,
						  .empty = shape.empty == XP_NO ? XP_NO : XP_YES };
		case XP_PUSHES_FP:
			/* After a call that never returns, this is the next function. */
			at -= next.length;
			if (shape.empty != XP_NO && read_prologue(window, &at) != XP_MAYBE)
				return (struct xp_shape){ .linked = XP_NO, .empty = XP_YES };
			return shape;
		case XP_JUMPS_INDIRECTLY:
			shape.dispatches = shape.empty != XP_NO;
			return shape;
		case XP_STOPS:
			return shape;
		default:
			return (struct xp_shape){ .linked = XP_MAYBE, .empty = XP_NO };
		}
	}
	return shape;
}

int xp_shape_rule(const struct xp_arch *arch, xp_code_reader *read, const void *source,
		  uint64_t address, bool is_return, struct xp_rule *rule)
{
	struct xp_shape shape = { .linked = XP_MAYBE };
	enum xp_answer linked = XP_MAYBE;
	int steps = 0;

	for (size_t back = USUAL_FUNCTION_BYTES; back <= XP_MAX_FUNCTION_BYTES; back *= 32) {
		size_t size = back + BYTES_AHEAD + XP_INSTRUCTION_BYTES;
		g_autofree uint8_t *bytes = g_malloc(size);
		const struct window window = { arch, bytes + back, -(int64_t)back, is_return,
					       &steps };

		steps += (int)(size / BYTES_FOR_A_STEP);
		read(source, address, back, bytes, size);
		shape = look_ahead(&window);
		if (shape.empty == XP_YES || look_back(&window, &linked))
			break;
	}
	/* The two may disagree: a function that ends in a call runs on into its neighbour. */
	if (linked != XP_MAYBE)
		shape.linked = linked == XP_YES && shape.linked == XP_NO ? XP_MAYBE : linked;
	*rule = (struct xp_rule){ .kind = XP_RULE_SHAPE, .shape = shape };
	return steps;
}
