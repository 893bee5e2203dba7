/*
 * A frame that has called a Java method is whole, and has one way to its caller. Any other may be
 * half built, so it has several candidates, the likeliest first. The first one is taken from which
 * the walk goes on for some frames, each of them at a call that the JVM's tables know.
 */
#include "daemon/stack/runtime/hotspot/java_walk.h"

enum {
	WORD = 8,
	PROVING_FRAMES = 3,
	MOST_CANDIDATES = 16,
	MOST_STEPS = 4 * XP_MAX_FRAMES,
	MOST_ARGUMENT_BYTES = 8 << 10, /* with the locals, which the interpreter puts beside them */
	FIXED_BYTES = 9 * WORD,	       /* of an interpreted frame, below its frame pointer */
	CALLING_BYTES = 4 * WORD,      /* that a call may have pushed so far */
	RETURNING_BYTES = 64, /* of code, in which the interpreter takes up its frame again */
};

/* DWARF's numbers. */
enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RDI = 5,
	RBP,
	RSP,
	R11 = 11,
	R13 = 13,
	RIP = 16
};

/* An interpreted frame, in words from its frame pointer. */
enum {
	RETURN_SLOT = 1,
	CALLER_SP_SLOT = -1,
	LAST_SP_SLOT = -2, /* 0 unless it is calling a method */
	METHOD_SLOT = -3,
	POOL_CACHE_SLOT = -6,
	BYTECODE_SLOT = -8,
};

static const char freed[] = "its code had been freed before it could be read";
static const char in_heap[] = "a virtual thread keeps its older frames in the heap";

struct position {
	uint64_t pc, sp, fp;
	bool is_first;	   /* so the other registers are known */
	bool is_return;	   /* its pc is a return address */
	bool after_method; /* which is that of a whole frame of Java */
	bool may_be_native;
	bool is_entering; /* the interpreter is building a frame for the method in rbx */
};

struct candidates {
	struct position of[MOST_CANDIDATES];
	size_t count;
	bool is_cut; /* the copy of the stack lacks the first */
};

/* 0 if it was not copied. */
static uint64_t slot(struct xp_java_walk *walk, uint64_t base, int index)
{
	uint64_t word = 0;

	xp_stack_read(&walk->stack, base + (uint64_t)(int64_t)index * WORD, &word);
	return word;
}

static uint64_t reg(const struct xp_java_walk *walk, const struct position *at, unsigned number)
{
	return at->is_first && xp_regs_has(&walk->regs, number) ? walk->regs.value[number] : 0;
}

static bool is_interpreted(const struct xp_java_walk *walk, const struct position *at)
{
	return xp_jvm_is_in(walk->query.jvm->interpreter, at->pc);
}

static bool is_native(const struct xp_java_walk *walk, const struct position *at)
{
	return !xp_jvm_is_in(walk->query.jvm->code_cache, at->pc);
}

static bool is_copied(struct xp_java_walk *walk, uint64_t address)
{
	uint64_t word;

	return xp_stack_read(&walk->stack, address, &word);
}

static struct position *propose(struct candidates *next, uint64_t pc, uint64_t sp, uint64_t fp)
{
	next->of[next->count] = (struct position){ pc, sp, fp, .is_return = true };
	return &next->of[next->count++];
}

static struct position *propose_way(struct xp_java_walk *walk, const struct position *at,
				    struct xp_jvm_way_out way, struct candidates *next)
{
	uint64_t base = way.base == XP_JVM_BY_FP ? at->fp : at->sp,
		 link = base + (uint64_t)way.return_at;

	if (way.base == XP_JVM_UNTOLD || link < at->sp)
		return NULL;
	next->is_cut |= !next->count && !is_copied(walk, link);
	return propose(next, slot(walk, link, 0), link + WORD,
		       way.fp_at < 0 ? at->fp : slot(walk, base + (uint64_t)way.fp_at, 0));
}

/* While arguments are moved, the return address and the caller's sp may be in registers. */
static void propose_moving(const struct position *at, uint64_t pc, uint64_t sp, bool is_entering,
			   struct candidates *next)
{
	if (sp - at->sp < MOST_ARGUMENT_BYTES || at->sp - sp <= CALLING_BYTES)
		propose(next, pc, sp, at->fp)->is_entering = is_entering;
}

static void propose_entering(struct xp_java_walk *walk, const struct position *at,
			     struct candidates *next)
{
	uint64_t top = slot(walk, at->sp, 0), sp = reg(walk, at, R13);
	/* Compiled code leaves a copy of the address that it has just returned to. */
	bool is_entering = is_interpreted(walk, at) && at->pc - top > RETURNING_BYTES;

	propose_moving(at, top, sp, is_entering, next);
	propose_moving(at, reg(walk, at, RAX), sp, is_entering, next);
	if (top == at->fp)
		propose_moving(at, slot(walk, at->sp, 1), sp, is_entering, next);
}

/* From a method, from a native one, and into the code that replaces a running loop. */
static void propose_leaving(struct xp_java_walk *walk, const struct position *at,
			    struct candidates *next)
{
	static const unsigned registers[][2] = { { R13, RBX }, { RDI, R11 }, { RCX, RDX } };

	for (size_t i = 0; i < G_N_ELEMENTS(registers); i++) {
		uint64_t sp = reg(walk, at, registers[i][1]);

		propose_moving(at, slot(walk, at->sp, 0), sp, false, next);
		propose_moving(at, reg(walk, at, registers[i][0]), sp, false, next);
	}
}

static const struct xp_jvm_method *method_of(struct xp_java_walk *walk, uint64_t fp)
{
	uint64_t cache = slot(walk, fp, POOL_CACHE_SLOT);

	return cache ? xp_jvm_method_at(&walk->query, slot(walk, fp, METHOD_SLOT), cache) : NULL;
}

static bool has_fixed_part(const struct position *at)
{
	return at->fp >= at->sp + FIXED_BYTES && at->fp % WORD == 0;
}

/* Whether the frame pointer is that of a whole interpreted frame. */
static bool is_whole(struct xp_java_walk *walk, const struct position *at)
{
	return has_fixed_part(at) && method_of(walk, at->fp);
}

/* From Java 22 that slot counts words from the frame pointer. */
static uint64_t last_sp(struct xp_java_walk *walk, uint64_t fp)
{
	uint64_t word = slot(walk, fp, LAST_SP_SLOT);

	return (int64_t)word < 0 ? fp + word * WORD : word;
}

static void leave_interpreted(struct xp_java_walk *walk, const struct position *at,
			      struct candidates *next)
{
	next->is_cut = at->fp >= at->sp && !is_copied(walk, at->fp + WORD);
	propose(next, slot(walk, at->fp, RETURN_SLOT), slot(walk, at->fp, CALLER_SP_SLOT),
		slot(walk, at->fp, 0))
		->after_method = true;
}

/* The interpreter is between two frames, so the frame pointer may be any older frame's. */
static void leave_transition(struct xp_java_walk *walk, const struct position *at,
			     struct candidates *next)
{
	if (at->fp >= at->sp && !has_fixed_part(at))
		propose(next, slot(walk, at->fp, RETURN_SLOT),
			at->fp == at->sp ? reg(walk, at, R13) : slot(walk, at->fp, CALLER_SP_SLOT),
			slot(walk, at->fp, 0))
			->is_entering = true;
	/* An exception has taken a frame down, and its return address lies below the exception. */
	for (int i = 0; at->is_return && i < 2; i++)
		propose(next, slot(walk, at->sp, i), at->sp + (uint64_t)(i + 2) * WORD, at->fp);
	propose_entering(walk, at, next);
	propose_leaving(walk, at, next);
	/* Some methods, such as Math.sin(), are run without a frame. */
	propose_moving(at, slot(walk, at->sp, 2), reg(walk, at, R13), false, next);
}

static void leave_blob(struct xp_java_walk *walk, const struct position *at,
		       const struct xp_jvm_site *site, struct candidates *next)
{
	const struct xp_jvm_blob *blob = site->blob;
	const struct xp_jvm_way_out by_fp = { WORD, 0, XP_JVM_BY_FP };
	struct position *first;

	if (at->pc == walk->query.jvm->call_stub_return) {
		if ((first = propose_way(walk, at, by_fp, next)))
			first->may_be_native = true;
		return;
	}
	if (blob->compile_id && at->after_method) {
		if ((first = propose_way(walk, at, xp_jvm_usual_way_out(blob), next)))
			first->after_method = true;
		return;
	}
	if (blob->kind == XP_JVM_ADAPTERS) {
		propose_entering(walk, at, next);
		propose_moving(at, slot(walk, reg(walk, at, R13), 0), reg(walk, at, R13) + WORD,
			       false, next);
		propose(next, slot(walk, at->sp, 0), at->sp + WORD, at->fp);
		propose(next, reg(walk, at, RAX), at->sp, at->fp);
		return;
	}
	first = propose_way(walk, at, site->way_out, next);
	if (first)
		first->may_be_native = !blob->compile_id && !blob->frame_bytes;
	/* A stub that passes an exception on pops the return address, and jumps to a handler. */
	if (first && !blob->compile_id)
		propose(next, slot(walk, first->sp, -2), first->sp - WORD, first->fp);
	propose_way(walk, at, xp_jvm_usual_way_out(blob), next);
	if (!at->is_return)
		propose(next, slot(walk, at->sp, 0), at->sp + WORD, at->fp);
	/* The stub that receives an exception gets it in a register. */
	if (!at->is_return && !blob->compile_id && blob->frame_bytes)
		propose(next, reg(walk, at, RDX), at->sp, at->fp);
	if (blob->kind != XP_JVM_COMPILED && !is_whole(walk, at))
		propose_way(walk, at, by_fp, next);
	for (size_t i = 0; i < next->count; i++)
		next->of[i].after_method = blob->compile_id;
}

/* The JVM sends a frame that it has deoptimized to a handler, and keeps its pc in the frame. */
static struct xp_jvm_site site_of(struct xp_java_walk *walk, const struct position *at)
{
	struct xp_jvm_site site = xp_jvm_site_at(walk->sites, &walk->query, at->pc, at->is_return);
	struct xp_jvm_site original;
	uint64_t pc;

	if (site.kind != XP_JVM_DEOPT_HANDLER)
		return site;
	pc = slot(walk, at->sp + site.original_pc_at, 0);
	if (!xp_jvm_is_in(site.blob->whole, pc))
		return site;
	original = xp_jvm_site_at(walk->sites, &walk->query, pc, true);
	return original.kind == XP_JVM_DESCRIBED_CALL ? original : site;
}

static bool is_barrier(const struct position *at, const struct xp_jvm_site *site)
{
	return at->after_method && site->blob && site->blob->kind == XP_JVM_CONTINUATION_STUBS;
}

static bool can_be_at(const struct position *at, const struct xp_jvm_site *site)
{
	if (!site->blob || !at->is_return)
		return site->blob;
	if (at->after_method && site->blob->kind == XP_JVM_COMPILED)
		return site->kind >= XP_JVM_DESCRIBED_CALL;
	return site->kind != XP_JVM_NO_CALL;
}

static bool is_above(const struct position *caller, const struct position *at)
{
	return caller->sp + (at->is_first ? CALLING_BYTES : 0) >= at->sp && caller->sp % WORD == 0;
}

/* Whether the walk can go on from a return address for so many frames, or as far as it goes. */
static bool leads_on(struct xp_java_walk *walk, const struct position *at, int frames)
{
	struct candidates next;
	struct xp_jvm_site site;

	if (++walk->steps > MOST_STEPS || walk->query.jvm->memory.missed)
		return false;
	if (is_native(walk, at))
		return at->may_be_native && at->pc;
	next.count = 0;
	next.is_cut = false;
	if (is_interpreted(walk, at)) {
		if (!has_fixed_part(at))
			return false;
		leave_interpreted(walk, at, &next);
		if (next.is_cut ? at->fp - at->sp > MOST_ARGUMENT_BYTES : !method_of(walk, at->fp))
			return false;
	} else {
		site = site_of(walk, at);
		if (is_barrier(at, &site))
			return true;
		if (!can_be_at(at, &site))
			return false;
		leave_blob(walk, at, &site, &next);
	}
	if (frames == 1 || next.is_cut)
		return true;
	for (size_t i = 0; i < next.count; i++)
		if (is_above(&next.of[i], at) && leads_on(walk, &next.of[i], frames - 1))
			return true;
	return false;
}

/* NULL if none will do. */
static const struct position *choose(struct xp_java_walk *walk, const struct position *at,
				     const struct candidates *next)
{
	const struct position *native = NULL;

	for (const struct position *caller = next->of; caller < next->of + next->count; caller++) {
		if (!is_above(caller, at))
			continue;
		/* Nothing here can check a native caller. */
		if (is_native(walk, caller) && caller->may_be_native && caller->pc)
			native = caller;
		else if (leads_on(walk, caller, PROVING_FRAMES))
			return caller;
	}
	return native;
}

static const char *why_unread(const struct xp_java_walk *walk, const char *otherwise)
{
	const char *failure = walk->query.jvm->memory.vm->failure;

	return failure ? failure : otherwise;
}

/* The frame has the bytecode's address as of its last call, and r13 has it while it runs. */
static void add_interpreted(struct xp_java_walk *walk, const struct position *at)
{
	const struct xp_jvm_method *method = method_of(walk, at->fp);
	uint64_t running = reg(walk, at, R13);

	if (!method)
		xp_java_frames_add_unknown(walk->frames, at->sp,
					   why_unread(walk, xp_java_unloaded));
	else
		xp_java_frames_add_method(walk->frames, &walk->query, at->sp, method,
					  xp_jvm_is_in(method->bytecodes, running) ?
						  running :
						  slot(walk, at->fp, BYTECODE_SLOT));
}

static void add_entered(struct xp_java_walk *walk, const struct position *at)
{
	const struct xp_jvm_method *method = xp_jvm_method_at(&walk->query, reg(walk, at, RBX), 0);

	if (method && method->pool_cache)
		xp_java_frames_add_method(walk->frames, &walk->query, at->sp, method,
					  method->bytecodes.start);
}

/* These two add a frame's methods and move on to its caller. XP_WALK_NONE if they have. */
static enum xp_walk_end step_interpreted(struct xp_java_walk *walk, struct position *at)
{
	bool is_calling = at->is_first && last_sp(walk, at->fp);
	const struct position *caller;
	struct candidates next;

	next.count = 0;
	if (!at->after_method && (is_calling || !is_whole(walk, at))) {
		leave_transition(walk, at, &next);
		caller = choose(walk, at, &next);
		if (caller && caller->is_entering)
			add_entered(walk, at);
		if (caller) {
			*at = *caller;
			return XP_WALK_NONE;
		}
		if (is_calling && at->sp + CALLING_BYTES < last_sp(walk, at->fp))
			return XP_WALK_NO_RULE;
		next.count = 0;
	}
	if (!has_fixed_part(at))
		return XP_WALK_BAD_FRAME;
	leave_interpreted(walk, at, &next);
	if (next.is_cut)
		return XP_WALK_SHORT_COPY;
	add_interpreted(walk, at);
	if (next.of->sp <= at->fp)
		return XP_WALK_BAD_FRAME;
	*at = *next.of;
	return XP_WALK_NONE;
}

static enum xp_walk_end step_in_blob(struct xp_java_walk *walk, struct position *at)
{
	struct xp_jvm_site site = site_of(walk, at);
	const struct position *caller;
	struct candidates next;

	if (is_barrier(at, &site)) {
		xp_java_frames_add_unknown(walk->frames, at->sp, in_heap);
		return XP_WALK_OTHER_STACK;
	}
	/* The native walk has vouched for the first return address. */
	if (at->is_first ? !site.blob : !can_be_at(at, &site)) {
		xp_java_frames_add_unknown(walk->frames, at->sp, why_unread(walk, freed));
		return XP_WALK_NO_RULE;
	}
	xp_java_frames_add_site(walk->frames, &walk->query, at->sp, walk->sites, &site);
	next.count = 0;
	next.is_cut = false;
	leave_blob(walk, at, &site, &next);
	if (next.is_cut && next.count == 1)
		return XP_WALK_SHORT_COPY;
	caller = at->after_method && next.count == 1 ? next.of : choose(walk, at, &next);
	if (!caller)
		return next.is_cut ? XP_WALK_SHORT_COPY : XP_WALK_NO_RULE;
	*at = *caller;
	return XP_WALK_NONE;
}

enum xp_walk_end xp_java_walk(struct xp_java_walk *walk)
{
	struct position at = { .is_first = true, .is_return = !walk->is_interrupted };
	enum xp_walk_end end = XP_WALK_NONE;

	at.pc = reg(walk, &at, RIP);
	at.sp = reg(walk, &at, RSP);
	at.fp = reg(walk, &at, RBP);
	g_array_set_size(walk->frames, 0);
	for (walk->steps = 0; end == XP_WALK_NONE && !is_native(walk, &at); walk->steps++) {
		if (walk->steps > MOST_STEPS || walk->frames->len > XP_MAX_FRAMES ||
		    walk->query.jvm->memory.missed)
			return XP_WALK_TOO_DEEP;
		end = is_interpreted(walk, &at) ? step_interpreted(walk, &at) :
						  step_in_blob(walk, &at);
	}
	if (end == XP_WALK_NONE && !at.may_be_native)
		return XP_WALK_BAD_FRAME;
	walk->caller.known = 0;
	xp_regs_set(&walk->caller, RIP, at.pc);
	xp_regs_set(&walk->caller, RSP, at.sp);
	xp_regs_set(&walk->caller, RBP, at.fp);
	return end;
}
