/*
 * HotSpot keeps Java's frames on the thread's stack, and what they point to does not move. So the
 * copy of the stack and later reads of the JVM name them. The native walk stops at the code cache,
 * java_walk.c crosses that, and the native walk goes on.
 */
#include <elf.h>
#include <errno.h>

#include "daemon/stack/runtime/hotspot/java_walk.h"
#include "daemon/stack/runtime/runtime.h"
#include "libbase/clock.h"

/* A JVM that is starting is asked no more often than this. */
#define RETRY_NS (2 * XP_MS)

struct facts {
	struct xp_vm_facts base;
	uint64_t exports[JVM_EXPORT_COUNT];
};

enum work {
	NO_WORK,
	COLLECTING,
	COMPILING,
	ANY_OPERATION, /* for which the JVM stops its threads */
};

struct jvm {
	struct xp_jvm_layout layout;
	enum xp_jvm_fit fit;
	uint64_t tried_ns;
	uint32_t work_functions[COMPILING + 1];

	struct xp_jvm_activity activity;
	struct xp_jvm_methods methods;
	struct xp_jvm_sites sites;

	struct xp_java_walk walk;
	enum xp_walk_end end;
	GByteArray *stack_bytes; /* an inspection may outlast the sample, so it gets a copy */
	GArray *stack_pieces;
};

static struct xp_vm_facts *examine(const struct xp_exports *exports)
{
	struct facts facts = { .base.name = "java" };
	struct xp_export found;

	for (size_t i = 0; i < JVM_EXPORT_COUNT; i++) {
		if (!xp_exports_find(exports, xp_jvm_exports[i], &found))
			return NULL;
		facts.exports[i] = found.elf_vaddr;
	}
	if (!xp_exports_find(exports, "JVM_DefineModule", NULL))
		facts.base.missing =
			"This JVM is of Java 8 or older, and xprof reads those of 11 to 25; its methods have names only with -XX:+PreserveFramePointer and a perf map.";
	else if (exports->binary->header.e_machine != EM_X86_64)
		facts.base.missing =
			"xprof reads a JVM's frames only on x86-64; here its methods have names only with -XX:+PreserveFramePointer and a perf map (jcmd PID Compiler.perfmap).";
	return g_memdup2(&facts, sizeof(facts));
}

static struct jvm *jvm_of(struct xp_vm *vm)
{
	struct jvm *jvm = vm->state;

	if (jvm)
		return jvm;
	jvm = vm->state = g_new0(struct jvm, 1);
	jvm->layout.memory.vm = vm;
	jvm->walk = (struct xp_java_walk){
		{ &jvm->layout, &jvm->activity, &jvm->methods, 0 },
		&jvm->sites,
		.frames = g_array_new(FALSE, FALSE, sizeof(struct xp_java_frame)),
	};
	jvm->stack_bytes = g_byte_array_new();
	jvm->stack_pieces = g_array_new(FALSE, FALSE, sizeof(struct xp_stack_piece));
	jvm->work_functions[COLLECTING] = xp_vm_function(vm, "[garbage collection]", "", 0);
	jvm->work_functions[COMPILING] = xp_vm_function(vm, "[compilation]", "", 0);
	return jvm;
}

static void forget(struct xp_vm *vm)
{
	struct jvm *jvm = vm->state;

	xp_jvm_methods_clear(&jvm->methods);
	xp_jvm_sites_clear(&jvm->sites);
	g_array_unref(jvm->walk.frames);
	g_byte_array_unref(jvm->stack_bytes);
	g_array_unref(jvm->stack_pieces);
	g_free(jvm);
}

static void inspect_layout(struct xp_vm *vm)
{
	struct jvm *jvm = vm->state;

	xp_jvm_memory_open(&jvm->layout.memory);
	jvm->fit = xp_jvm_layout_read(&jvm->layout, ((const struct facts *)vm->facts)->exports);
	jvm->layout.memory.is_open = false;
}

static void inspect_activity(struct xp_vm *vm)
{
	struct jvm *jvm = vm->state;

	xp_jvm_memory_open(&jvm->layout.memory);
	xp_jvm_activity_look(&jvm->activity, &jvm->layout, jvm->walk.query.sample_ns);
	jvm->layout.memory.is_open = false;
}

static void walk_reading(struct jvm *jvm)
{
	xp_jvm_memory_open(&jvm->layout.memory);
	if (!jvm->methods.addresses.count)
		xp_jvm_layout_find_interpreter(&jvm->layout);
	jvm->end = xp_java_walk(&jvm->walk);
	jvm->layout.memory.is_open = false;
}

static void inspect_stack(struct xp_vm *vm)
{
	struct jvm *jvm = vm->state;
	uint64_t since_ns;

	inspect_activity(vm);
	walk_reading(jvm);
	since_ns = jvm->activity.code_since_ns;
	/* This thread may have lost its CPU meanwhile, for so long that code was replaced. */
	inspect_activity(vm);
	if (jvm->activity.code_since_ns == since_ns)
		return;
	xp_jvm_methods_clear(&jvm->methods);
	xp_jvm_sites_clear(&jvm->sites);
	walk_reading(jvm);
}

/* False unless its frames can be walked. */
static bool learn_layout(struct xp_vm *vm, uint64_t sample_ns)
{
	struct jvm *jvm = vm->state;
	g_autofree char *sentence = NULL;

	if (jvm->fit != XP_JVM_STARTING || (jvm->tried_ns && sample_ns < jvm->tried_ns + RETRY_NS))
		return jvm->fit == XP_JVM_FITS;
	jvm->tried_ns = xp_now_ns();
	if (!xp_vm_inspect(vm, inspect_layout))
		return false;
	vm->missing = NULL;
	if (vm->failure == xp_vm_forbidden)
		vm->missing =
			"Java's methods have no names, since xprof may not read the JVM's memory; record as root, or have xprof start the program.";
	if (jvm->fit == XP_JVM_UNKNOWN_VERSION) {
		sentence = g_strdup_printf(
			"This JVM is of Java %u, and xprof reads those of 11 to 25; its methods have names only with -XX:+PreserveFramePointer and a perf map.",
			jvm->layout.version);
		vm->missing = g_intern_string(sentence);
	}
	return jvm->fit == XP_JVM_FITS;
}

static void keep_stack(struct jvm *jvm, const struct xp_stack_copy *copy)
{
	GArray *pieces = g_array_set_size(jvm->stack_pieces, 0);
	struct xp_stack_piece *first;
	size_t at = 0;

	g_array_append_vals(pieces, copy->count ? copy->pieces : &copy->current,
			    (guint)MAX(copy->count, 1));
	first = &g_array_index(pieces, struct xp_stack_piece, 0);
	g_byte_array_set_size(jvm->stack_bytes, 0);
	for (const struct xp_stack_piece *piece = first; piece < first + pieces->len; piece++)
		g_byte_array_append(jvm->stack_bytes, piece->bytes, (guint)piece->size);
	for (struct xp_stack_piece *piece = first; piece < first + pieces->len; piece++) {
		piece->bytes = piece->size ? jvm->stack_bytes->data + at : NULL;
		at += piece->size;
	}
	jvm->walk.stack = (struct xp_stack_copy){ *first, first, pieces->len, copy->word_size, 0 };
}

/* Puts Java's frames in the place of the last. XP_WALK_NONE if native ones follow. */
static enum xp_walk_end cross_code_cache(struct xp_vm *vm, struct xp_user_stack *stack)
{
	struct jvm *jvm = vm->state;
	struct xp_java_walk *walk = &jvm->walk;
	struct xp_frames *frames = stack->frames;

	walk->stack = stack->copy;
	walk->regs = *stack->regs;
	walk->is_interrupted = frames->frame[frames->count - 1].offset ==
			       stack->regs->value[xp_arch_x86_64.pc];
	jvm->layout.memory.missed = false;
	jvm->end = xp_java_walk(walk);
	if (jvm->layout.memory.missed) {
		keep_stack(jvm, &stack->copy);
		if (!xp_vm_inspect(vm, inspect_stack))
			return XP_WALK_STALLED;
	}
	stack->copy.missed = walk->stack.missed;
	/* A stub is no function, but where the walk ends in one it shows how far that got. */
	frames->count -= walk->frames->len || jvm->end == XP_WALK_NONE;
	for (guint i = 0; i < walk->frames->len; i++)
		if (!xp_frames_add(frames,
				   xp_java_frame_of(vm, &g_array_index(walk->frames,
								       struct xp_java_frame, i))))
			return XP_WALK_TOO_DEEP;
	return jvm->end;
}

static enum work work_of(const char *thread)
{
	static const struct {
		const char *prefix;
		enum work work;
	} names[] = {
		{ "C1 Compiler", COMPILING }, { "C2 Compiler", COMPILING },
		{ "JVMCI", COMPILING },	      { "Sweeper thread", COMPILING },
		{ "GC Thread#", COLLECTING }, { "ParGC Thread#", COLLECTING },
		{ "G1 ", COLLECTING },	      { "CMS ", COLLECTING },
		{ "Shenandoah", COLLECTING }, { "ZWorker", COLLECTING },
		{ "ZDriver", COLLECTING },    { "ZDirector", COLLECTING },
		{ "XWorker", COLLECTING },    { "XDriver", COLLECTING },
		{ "XDirector", COLLECTING },  { "VM Thread", ANY_OPERATION },
	};

	for (size_t i = 0; thread && i < G_N_ELEMENTS(names); i++)
		if (g_str_has_prefix(thread, names[i].prefix))
			return names[i].work;
	return NO_WORK;
}

/* That is where a thread waits for work. The kernel keeps this error in the result meanwhile. */
static bool may_be_in_system_call(const struct xp_sample *sample)
{
	const struct xp_arch *arch = &xp_arch_x86_64;
	struct xp_regs regs;

	return !xp_regs_pick(&regs, arch, sample->regs, sample->regs_mask) ||
	       !xp_regs_has(&regs, arch->result) || regs.value[arch->result] == (uint64_t)-ENOSYS;
}

/* The JVM names its own threads, which tells their work even if it has no symbols. */
static void add_work(struct xp_vm *vm, struct xp_user_stack *stack)
{
	struct jvm *jvm = vm->state;
	struct xp_frames *frames = stack->frames;
	uint64_t sample_ns = stack->sample->time_ns;
	enum work work = work_of(stack->thread_name);
	size_t at = frames->count;

	while (work && at > stack->leaf && !xp_vm_owns(vm, &frames->frame[at - 1]))
		at--;
	if (!work || at == stack->leaf || frames->count == XP_MAX_FRAMES ||
	    may_be_in_system_call(stack->sample))
		return;
	if (work == ANY_OPERATION) {
		if (!learn_layout(vm, sample_ns) ||
		    (sample_ns > jvm->activity.looked_ns && !xp_vm_inspect(vm, inspect_activity)) ||
		    !xp_jvm_is_in(jvm->activity.collecting_ns, sample_ns))
			return;
		work = COLLECTING;
	}
	memmove(&frames->frame[at + 1], &frames->frame[at],
		(frames->count++ - at) * sizeof(*frames->frame));
	frames->frame[at] = xp_vm_frame(vm, jvm->work_functions[work], 0);
}

static struct xp_image *generated_code(const struct xp_user_stack *stack)
{
	for (size_t i = stack->leaf; i < stack->frames->count; i++)
		if (stack->frames->frame[i].kind == XP_FRAME_GENERATED)
			return stack->frames->frame[i].image;
	return NULL;
}

static enum xp_walk_end add_frames(struct xp_vm *vm, const struct xp_reading *reading G_GNUC_UNUSED,
				   struct xp_user_stack *stack, enum xp_walk_end end)
{
	struct xp_image *generated = generated_code(stack);
	struct jvm *jvm = jvm_of(vm);

	jvm->walk.query.sample_ns = stack->sample->time_ns;
	if (!generated)
		add_work(vm, stack);
	if (!generated || stack->sample->machine != EM_X86_64 ||
	    !learn_layout(vm, stack->sample->time_ns))
		return xp_user_stack_is_handed_over(stack, end) ? XP_WALK_NO_RULE : end;
	if (!generated->walked_size) {
		generated->walked_start = jvm->layout.code_cache.start;
		generated->walked_size = jvm->layout.code_cache.size;
		end = xp_user_stack_unwind(stack);
	}
	while (xp_user_stack_is_handed_over(stack, end)) {
		end = cross_code_cache(vm, stack);
		if (end != XP_WALK_NONE)
			break;
		*stack->regs = jvm->walk.caller;
		end = xp_walk_from(stack->rules, &xp_arch_x86_64, stack->maps, stack->regs,
				   &stack->copy, stack->frames, false);
		/* A join may take up this part again. */
		if (end == XP_WALK_SHORT_COPY)
			*stack->regs = jvm->walk.caller;
	}
	if (end == XP_WALK_STALLED && xp_vm_is_lent(vm))
		return end;
	vm->bytes = sizeof(*jvm) + jvm->stack_bytes->len + xp_jvm_methods_bytes(&jvm->methods) +
		    xp_jvm_sites_bytes(&jvm->sites);
	for (size_t i = stack->leaf; end == XP_WALK_ROOT && i < stack->frames->count; i++)
		if (stack->frames->frame[i].image == stack->rules->skipped)
			end = XP_WALK_SKIPPED;
	return end;
}

const struct xp_runtime xp_runtime_hotspot = {
	.examine = examine,
	.vm_frames = add_frames,
	.forget = forget,
};
