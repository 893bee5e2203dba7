#include "daemon/stack/runtime/python/merge.h"

#include <string.h>

#include "daemon/stack/runtime/python/build.h"

struct merge {
	const struct xp_vm *vm;
	const struct xp_python_landmarks *landmarks;
	const struct xp_python_stack *python;
	const struct xp_frame *natives_end;
	struct xp_frames *out;
	guint run, frame; /* the next of each */
	bool skips_call;  /* the innermost call of the interpreter has no frame */
	bool has_told, has_dropped, is_compiling, is_cut;
};

static void add(struct merge *merge, struct xp_frame frame)
{
	merge->is_cut |= !xp_frames_add(merge->out, frame);
}

static bool is_in(const struct merge *merge, const struct xp_python_landmark *landmark,
		  const struct xp_frame *native)
{
	return xp_vm_owns(merge->vm, native) && xp_python_landmark_has(landmark, native->offset);
}

static bool is_interpreter(const struct merge *merge, const struct xp_frame *native)
{
	return is_in(merge, &merge->landmarks->interpreter, native);
}

static const struct xp_python_run *next_run(const struct merge *merge)
{
	const GArray *runs = merge->python->runs;

	return merge->run < runs->len ? &g_array_index(runs, struct xp_python_run, merge->run) :
					NULL;
}

static void tell_lack(struct merge *merge)
{
	if (merge->python->lacking && !merge->has_told)
		add(merge, xp_vm_unknown_frame(merge->vm, merge->python->lacking));
	merge->has_told = true;
}

static void add_run(struct merge *merge)
{
	for (guint end = next_run(merge)->end; merge->frame < end; merge->frame++)
		add(merge, g_array_index(merge->python->frames, struct xp_frame, merge->frame));
	merge->run++;
	merge->is_compiling = false;
	if (!next_run(merge))
		tell_lack(merge);
}

/*
 * Greenlets take turns on one stack, so what lies beyond the start of one is not its callers. Drops
 * that, and returns whether it is one.
 */
static bool end_at_greenlet(struct merge *merge, const struct xp_frame *native)
{
	guint calls = 0;

	for (; !merge->python->lacking && native < merge->natives_end; native++) {
		calls += is_interpreter(merge, native);
		if (calls >= merge->python->runs->len && !xp_vm_owns(merge->vm, native) &&
		    strstr(native->image->path, "/_greenlet.")) {
			merge->natives_end = native + 1;
			return true;
		}
	}
	return false;
}

/*
 * Without anchors, runs are matched with calls by counting. But a call links its frame only after
 * it has begun, and unlinks it before it ends, when it calls no more than one leaf. Only the totals
 * tell whether the innermost is such a one. Native frames whose place stays in doubt are dropped.
 */
static void count_calls(struct merge *merge, const struct xp_frame *leaf, enum xp_walk_end end)
{
	const struct xp_frame *innermost = NULL, *gap = NULL, *last;
	guint calls = 0, runs = merge->python->runs->len;
	bool has_totals = end == XP_WALK_ROOT && !merge->python->lacking;

	for (const struct xp_frame *native = leaf; native < merge->natives_end; native++)
		if (is_interpreter(merge, native) && !calls++)
			innermost = native;
		else if (!gap && native->kind == XP_FRAME_STAND_IN)
			gap = native;
	merge->skips_call = has_totals && calls == runs + 1 && innermost <= leaf + 1;
	if (!innermost || merge->skips_call || (has_totals && calls == runs))
		return;
	last = has_totals || innermost <= leaf + 1 ? innermost : NULL;
	if (gap && (!last || gap < last))
		last = gap;
	merge->has_dropped = last && last + 1 < merge->natives_end;
	if (merge->has_dropped)
		merge->natives_end = last + 1;
}

/* A frame that stands for a gap has no stack pointer, and so gets the runs within that gap. */
static bool is_due(const struct merge *merge, const struct xp_python_run *run,
		   const struct xp_frame *native)
{
	return native + 1 < merge->natives_end && run->anchor < native[1].sp &&
	       (run->anchor >= native->sp || is_interpreter(merge, native));
}

/* Returns whether it has added any. */
static bool add_runs_of(struct merge *merge, const struct xp_frame *native)
{
	const struct xp_python_run *run;
	guint first = merge->run;

	while ((run = next_run(merge)) && run->anchor && is_due(merge, run, native))
		add_run(merge);
	if (merge->run == first && is_interpreter(merge, native)) {
		if (!run)
			tell_lack(merge);
		else if (!run->anchor && !merge->skips_call)
			add_run(merge);
		merge->skips_call = false;
	}
	return merge->run > first;
}

static void add_activity_of(struct merge *merge, const struct xp_frame *native)
{
	const struct xp_python_landmarks *landmarks = merge->landmarks;
	const struct xp_python_stack *python = merge->python;

	if (python->is_collecting && is_in(merge, &landmarks->collector, native))
		add(merge, xp_vm_frame(merge->vm, python->collection, 0));
	if (!merge->is_compiling && (is_in(merge, &landmarks->compilers[0], native) ||
				     is_in(merge, &landmarks->compilers[1], native))) {
		add(merge, xp_vm_frame(merge->vm, python->compilation, 0));
		merge->is_compiling = true;
	}
}

enum xp_walk_end xp_python_merge(const struct xp_vm *vm, const struct xp_python_stack *python,
				 struct xp_user_stack *stack, enum xp_walk_end end)
{
	struct xp_frames *frames = stack->frames;
	struct merge merge = { vm, &xp_python_build_of(vm)->landmarks, python, .out = frames };
	guint count = (guint)(frames->count - stack->leaf);
	const struct xp_frame *native;

	g_array_set_size(python->natives, 0);
	g_array_append_vals(python->natives, frames->frame + stack->leaf, count);
	native = (const void *)python->natives->data;
	merge.natives_end = native + count;
	if (end_at_greenlet(&merge, native))
		end = XP_WALK_ROOT;
	if (next_run(&merge) && xp_python_build_of(vm)->order.layout.minor < 11)
		count_calls(&merge, native, end);
	for (frames->count = stack->leaf; native < merge.natives_end; native++) {
		add(&merge, *native);
		add_activity_of(&merge, native);
		/* With -X perf, a trampoline stands for the function that has just been added. */
		if (add_runs_of(&merge, native) && native + 1 < merge.natives_end &&
		    native[1].kind == XP_FRAME_GENERATED)
			native++;
	}
	/* The native frames may have ended early. Whole ones that run none are another thread's. */
	while (next_run(&merge) && (merge.run || end != XP_WALK_ROOT))
		add_run(&merge);
	if (merge.has_dropped && (end == XP_WALK_ROOT || end == XP_WALK_SKIPPED)) {
		add(&merge, xp_frame_stand_in(stack->rules->skipped));
		end = XP_WALK_SKIPPED;
	}
	return merge.is_cut ? XP_WALK_TOO_DEEP : end;
}

bool xp_python_has_trampoline(const struct xp_vm *vm, const struct xp_user_stack *stack)
{
	const struct merge merge = { vm, .landmarks = &xp_python_build_of(vm)->landmarks };
	const struct xp_frame *frames = stack->frames->frame;

	for (size_t i = stack->leaf + 1; i < stack->frames->count; i++)
		if (frames[i].kind == XP_FRAME_GENERATED && is_interpreter(&merge, &frames[i - 1]))
			return true;
	return false;
}

bool xp_python_runs_program(const struct xp_vm *vm, const struct xp_user_stack *stack)
{
	const struct merge merge = { vm, .landmarks = &xp_python_build_of(vm)->landmarks };
	const struct xp_frame *frames = stack->frames->frame;
	bool has_call = false;

	for (size_t i = stack->leaf; i < stack->frames->count; i++) {
		if (is_in(&merge, &merge.landmarks->start_up, &frames[i]))
			return false;
		has_call |= is_interpreter(&merge, &frames[i]);
	}
	return has_call;
}
