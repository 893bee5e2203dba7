/* Finds the sampled thread's state, and makes a reading of its frames. See walk.h for its style. */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_WALKER_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_WALKER_H

#include "daemon/stack/runtime/python/code_objects.h"

/* What the layouts leave out. */
enum {
	THREAD_NEXT = 8,
	CFRAME_CURRENT = 8, /* these two, in 3.11 */
	CFRAME_PREVIOUS = 16,
	FRAME_STACK_TOP = 72, /* these two, in 3.9; the first is 0 while the frame runs */
	FRAME_GENERATOR = 96,
	OWNED_BY_C_STACK = 3,
};

enum {
	THREAD_BYTES = 184,
	FRAME_OBJECT_BYTES = 112,
	FRAME_BYTES = 80,
	/* A pthread_t is the thread pointer on x86-64, and a struct's size below it on aarch64. */
	MOST_PTHREAD_BYTES = 4096,
	THREADS_PER_SAMPLE = 16,
	EAGER_SEARCHES = 8, /* a new thread runs a little before its state has its id */
	STEPS_PER_ROUND = 64,
	ROUNDS = 128,
};

/* In bytes; negative before the first instruction. */
PART int32_t instruction_offset(handle_t handle, const struct walk *walk, uint64_t code)
{
	const struct xp_python_layout *layout = &walk->order.layout;
	uint64_t at = word_in(&walk->of_frame, layout->frame.instruction), copy = 0;
	uint64_t bytecode = code + layout->extra_head + layout->code.size;

	if (layout->minor < 11)
		return (int32_t)(layout->minor == 9 ? at : 2 * at);
	if (layout->frame.copy)
		copy = (uint32_t)field_in(&walk->of_frame, layout->frame.copy);
	/* The last field leads to a count, and then to the copies. */
	if (copy)
		bytecode = word_at(handle, word_at(handle, bytecode - 8) + 8 + 8 * copy);
	return (int32_t)(at - bytecode);
}

/* A caller's code may have lain idle until its page was taken away. Its own callers still count. */
PART bool send_frame(handle_t handle, struct walk *walk)
{
	/* From 3.14 it has a tag. */
	uint64_t code = word_in(&walk->of_frame, walk->order.layout.frame.code) & ~7ULL;
	struct memo *memo = memo_of(walk, code);

	if (!code || memo->address != code) {
		if (identify(handle, walk, code))
			describe_once(handle, walk);
		else if (code && walk->frames && !fetch(handle, &walk->of_code, CODE_BYTES, code))
			walk->fingerprint = 0;
		else
			return false;
		*memo = (struct memo){ code, walk->fingerprint };
	}
	walk->fingerprint = memo->hash;
	walk->frames++;
	return send(handle, walk, XP_PYTHON_FRAME, instruction_offset(handle, walk, code), code);
}

/*
 * A throw() through a delegating generator links its frame, though no call runs that. In 3.9 it
 * leads to no caller, and in 3.11 it still has the mark of a run's last.
 */
PART bool has_lost_caller(const struct walk *walk)
{
	return walk->order.layout.minor == 9 && !walk->frame &&
	       word_in(&walk->of_frame, FRAME_GENERATOR) &&
	       word_in(&walk->of_frame, FRAME_STACK_TOP);
}

PART void end_marked_run(handle_t handle, struct walk *walk)
{
	uint64_t outer = word_at(handle, walk->cframe + CFRAME_PREVIOUS);

	if (word_at(handle, outer + CFRAME_CURRENT) != walk->frame)
		return;
	send(handle, walk, XP_PYTHON_RUN, 0, walk->cframe);
	walk->cframe = outer;
}

/* Up to 3.10 each frame has a call of its own. 3.11 marks a run's last, and 3.12 adds a shim. */
PART bool take_frame(handle_t handle, struct walk *walk)
{
	const struct xp_python_layout *layout = &walk->order.layout;
	uint64_t frame = walk->frame;
	uint8_t owner;

	if (!fetch(handle, &walk->of_frame, layout->minor < 11 ? FRAME_OBJECT_BYTES : FRAME_BYTES,
		   frame))
		return false;
	walk->frame = word_in(&walk->of_frame, layout->frame.previous);
	owner = (uint8_t)field_in(&walk->of_frame, layout->frame.owner);
	if (layout->minor > 11 && owner >= OWNED_BY_C_STACK)
		return send(handle, walk, XP_PYTHON_RUN, 0, frame);
	if (!send_frame(handle, walk))
		return false;
	if (layout->minor < 11)
		return send(handle, walk, XP_PYTHON_RUN, 0, 0) && !has_lost_caller(walk);
	if (layout->minor == 11 && owner)
		end_marked_run(handle, walk);
	return true;
}

PART uint64_t hint_key(const struct walk *walk)
{
	return stir(walk->salt, walk->thread_pointer);
}

PART struct thread_hint *hint_of(handle_t handle, const struct walk *walk)
{
	return &tables_of(handle)->hints[hint_key(walk) % HINTED_THREADS];
}

/* Looks at one thread's state. If it is the sampled thread's, its frames come next. */
STEP int take_thread(handle_t handle, uint64_t thread)
{
	struct walk *walk = walk_of(handle);
	const struct xp_python_layout *layout;

	if (!walk)
		return false;
	layout = &walk->order.layout;
	fetch(handle, &walk->of_other, THREAD_BYTES, thread);
	walk->thread = word_in(&walk->of_other, THREAD_NEXT);
	if (walk->thread_pointer - word_in(&walk->of_other, layout->thread.id) >=
	    MOST_PTHREAD_BYTES)
		return false;
	hint_of(handle, walk)->thread = thread;
	walk->frame = walk->cframe = word_in(&walk->of_other, layout->thread.frame);
	if (layout->minor == 11 || layout->minor == 12)
		walk->frame = word_at(handle,
				      walk->cframe + (layout->minor == 11 ? CFRAME_CURRENT : 0));
	if (walk->frame)
		walk->thread = hint_of(handle, walk)->searches = 0;
	return walk->frame != 0;
}

/* A thread may have frames in several interpreters. The newest comes first, as the callee. */
STEP int take_interpreter(handle_t handle)
{
	struct walk *walk = walk_of(handle);
	const struct xp_python_layout *layout;

	if (!walk)
		return false;
	layout = &walk->order.layout;
	if ((uint32_t)word_at(handle, walk->interpreter + layout->interpreter.collecting))
		send(handle, walk, XP_PYTHON_COLLECTING, 0, 0);
	walk->thread = word_at(handle, walk->interpreter + layout->interpreter.threads);
	walk->interpreter = word_at(handle, walk->interpreter + layout->interpreter.next);
	return true;
}

/* Returns whether there is more to do. */
STEP int step(handle_t handle)
{
	struct walk *walk = walk_of(handle);

	if (!walk)
		return false;
	if (walk->frame && walk->frames == XP_PYTHON_MOST_FRAMES)
		return false;
	if (walk->frame) {
		if (take_frame(handle, walk))
			return true;
		walk->end = XP_PYTHON_BROKEN;
		return false;
	}
	if (walk->thread) {
		hint_of(handle, walk)->rest = ++walk->searched / THREADS_PER_SAMPLE;
		take_thread(handle, walk->thread);
		return true;
	}
	if (walk->interpreter)
		return take_interpreter(handle);
	walk->end = XP_PYTHON_WHOLE;
	return false;
}

STEP int take_steps(handle_t handle)
{
	for (unsigned i = 0; i < STEPS_PER_ROUND; i++)
		if (!step(handle))
			return false;
	return true;
}

/*
 * There may be hundreds of threads, so the search is spared where the last one's result holds. One
 * that found no frames, as for a native library's thread, is repeated the less often the longer it
 * was.
 */
STEP int follow_hint(handle_t handle)
{
	struct walk *walk = walk_of(handle);
	struct thread_hint *hint;
	uint64_t newest;

	if (!walk)
		return false;
	hint = hint_of(handle, walk);
	newest = walk->thread;
	if (hint->key != hint_key(walk))
		*hint = (struct thread_hint){ .key = hint_key(walk) };
	if (hint->thread && take_thread(handle, hint->thread))
		return true;
	walk->thread = newest;
	if (hint->searches >= EAGER_SEARCHES && hint->newest == newest && hint->rest) {
		hint->rest--;
		walk->thread = 0;
	}
	hint->searches++;
	hint->newest = newest;
	return true;
}

/* The walk is zero but for its first group of fields. */
PART void walk_thread(handle_t handle, struct walk *walk)
{
	walk->end = XP_PYTHON_TOO_DEEP;
	walk->interpreter = word_at(handle, walk->order.interpreters);
	if (walk->interpreter && take_interpreter(handle) && !walk->interpreter)
		follow_hint(handle);
	for (unsigned i = 0; i < ROUNDS && take_steps(handle); i++)
		;
	/* The state may have been freed, and partly overwritten. */
	if (walk->end == XP_PYTHON_BROKEN)
		hint_of(handle, walk)->key = 0;
	send(handle, walk, walk->end, 0, 0);
}

#endif
