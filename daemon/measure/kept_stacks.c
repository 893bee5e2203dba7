#include "daemon/measure/kept_stacks.h"

#include <string.h>

#include "libbase/interner.h"

/* Counted by g_rc_box. */
struct likeness {
	struct xp_thread thread;
	struct xp_process process;
};

static void likeness_clear(void *likeness)
{
	g_clear_pointer(&((struct likeness *)likeness)->process.program, g_ref_string_release);
}

static void likeness_put(void *likeness)
{
	g_rc_box_release_full(likeness, likeness_clear);
}

static struct xp_thread *likeness_of(struct xp_thread *thread)
{
	const struct xp_process *process = thread->process;
	struct likeness *like = thread->likeness;

	if (like && !strcmp(like->thread.comm, thread->comm) &&
	    !strcmp(like->process.comm, process->comm) && like->process.program == process->program)
		return &like->thread;
	g_clear_pointer(&thread->likeness, likeness_put);
	thread->likeness = like = g_rc_box_new(struct likeness);
	thread->free_likeness = likeness_put;
	*like = (struct likeness){
		{ .tid = thread->tid, .process = &like->process },
		{ .pid = process->pid,
		  .birth = process->birth,
		  .program = process->program ? g_ref_string_acquire(process->program) : NULL }
	};
	memcpy(like->thread.comm, thread->comm, XP_COMM_BYTES);
	memcpy(like->process.comm, process->comm, XP_COMM_BYTES);
	return &like->thread;
}

static guint hash_of(const void *stack)
{
	return ((const struct xp_kept_stack *)stack)->hash;
}

static gboolean are_equal(const void *left, const void *right)
{
	const struct xp_kept_stack *a = left, *b = right;
	bool equal = a->thread == b->thread && a->end == b->end && a->frame_count == b->frame_count;

	for (size_t i = 0; equal && i < a->frame_count; i++)
		equal = a->frames[i].image == b->frames[i].image &&
			a->frames[i].offset == b->frames[i].offset;
	return equal;
}

GHashTable *xp_kept_stacks_new(void)
{
	return g_hash_table_new(hash_of, are_equal);
}

struct xp_kept_stack *xp_kept_stack_get(GHashTable *all, const struct xp_observation *seen)
{
	struct xp_kept_stack wanted = { likeness_of(seen->thread), seen->frames, seen->frame_count,
					seen->end, .hash = seen->thread->tid };
	size_t bytes = seen->frame_count * sizeof(*seen->frames);
	struct xp_kept_stack *stack;

	for (size_t i = 0; i < seen->frame_count; i++)
		wanted.hash = xp_hash(seen->frames[i].offset, wanted.hash);
	stack = g_hash_table_lookup(all, &wanted);
	if (!stack) {
		stack = g_malloc(sizeof(*stack) + bytes);
		*stack = wanted;
		stack->frames = memcpy(stack + 1, seen->frames, bytes);
		g_rc_box_acquire(stack->thread);
		for (size_t i = 0; i < stack->frame_count; i++)
			xp_image_get(stack->frames[i].image);
		g_hash_table_add(all, stack);
	}
	stack->users++;
	return stack;
}

void xp_kept_stack_put(GHashTable *all, struct xp_kept_stack *stack)
{
	if (--stack->users)
		return;
	g_hash_table_remove(all, stack);
	for (size_t i = 0; i < stack->frame_count; i++)
		xp_image_put(stack->frames[i].image);
	likeness_put(stack->thread);
	g_free(stack);
}
