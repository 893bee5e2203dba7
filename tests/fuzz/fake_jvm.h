/* A JVM whose memory is some bytes, with a thread's registers and stack among them. */
#ifndef XP_TESTS_FUZZ_FAKE_JVM_H
#define XP_TESTS_FUZZ_FAKE_JVM_H

#include "daemon/stack/runtime/hotspot/java_walk.h"
#include "libbase/clock.h"
#include "tests/fuzz/fake_vm.h"

/* Addresses. Much as in a process, nothing is at 0. */
enum {
	FAKE_JVM_REGISTERS = 0x200, /* by DWARF's numbers */
	FAKE_JVM_IS_RETURN = 0x290,
	FAKE_JVM_EXPORTS = 0x2a0,
	FAKE_JVM_STACK = 0x300,
	FAKE_JVM_STACK_END = 0x600,
};

struct fake_jvm {
	struct fake_vm fake;
	struct xp_jvm_layout layout;
	struct xp_jvm_activity activity;
	struct xp_jvm_methods methods;
	struct xp_jvm_sites sites;
	struct xp_java_walk walk;
	enum xp_jvm_fit fit;
	enum xp_walk_end end;
	uint8_t stack[FAKE_JVM_STACK_END - FAKE_JVM_STACK];
};

static inline void fake_jvm_open(struct fake_jvm *jvm)
{
	static const struct xp_vm_facts facts = { .name = "java" };

	memset(jvm, 0, sizeof(*jvm));
	fake_vm_open(&jvm->fake, &xp_runtime_hotspot, &facts);
	jvm->layout.memory.vm = jvm->fake.vm;
	jvm->walk = (struct xp_java_walk){
		{ &jvm->layout, &jvm->activity, &jvm->methods, 0 },
		&jvm->sites,
		.frames = g_array_new(FALSE, FALSE, sizeof(struct xp_java_frame)),
	};
}

static inline void fake_jvm_close(struct fake_jvm *jvm)
{
	xp_jvm_methods_clear(&jvm->methods);
	xp_jvm_sites_clear(&jvm->sites);
	g_array_unref(jvm->walk.frames);
	fake_vm_close(&jvm->fake);
}

static inline void fake_jvm_inspect(struct xp_vm *vm)
{
	struct fake_jvm *jvm = vm->state;
	struct xp_jvm_memory *memory = &jvm->layout.memory;
	uint64_t exports[JVM_EXPORT_COUNT];

	xp_jvm_memory_open(memory);
	for (size_t i = 0; i < JVM_EXPORT_COUNT; i++)
		exports[i] = FAKE_JVM_EXPORTS + i * sizeof(uint64_t);
	if (jvm->fit != XP_JVM_FITS)
		jvm->fit = xp_jvm_layout_read(&jvm->layout, exports);
	/* Once the memory is gone, the sample stays what it was. */
	if (xp_jvm_word(memory, FAKE_JVM_EXPORTS)) {
		xp_jvm_read(memory, FAKE_JVM_STACK, jvm->stack, sizeof(jvm->stack));
		xp_jvm_read(memory, FAKE_JVM_REGISTERS, jvm->walk.regs.value,
			    xp_arch_x86_64.reg_count * sizeof(uint64_t));
		jvm->walk.is_interrupted = !xp_jvm_word(memory, FAKE_JVM_IS_RETURN);
	}
	jvm->walk.regs.known = XP_BIT(xp_arch_x86_64.reg_count) - 1;
	jvm->walk.stack = (struct xp_stack_copy){ { jvm->stack, FAKE_JVM_STACK, sizeof(jvm->stack),
						    XP_WALK_SHORT_COPY },
						  .word_size = sizeof(uint64_t) };
	if (jvm->fit == XP_JVM_FITS) {
		xp_jvm_activity_look(&jvm->activity, &jvm->layout, jvm->walk.query.sample_ns);
		jvm->end = xp_java_walk(&jvm->walk);
	}
	memory->is_open = false;
}

/* The frames of a sample of that time, as fake_vm_describe() has them, each with a ";". Free it. */
static inline char *fake_jvm_walk(struct fake_jvm *jvm, uint64_t sample_ns)
{
	struct xp_vm *vm = jvm->fake.vm;
	GString *text = g_string_new(NULL);

	jvm->walk.query.sample_ns = sample_ns;
	vm->state = jvm;
	xp_vm_inspect(vm, fake_jvm_inspect);
	vm->state = NULL;
	for (guint i = 0; i < jvm->walk.frames->len; i++) {
		struct xp_frame frame = xp_java_frame_of(
			vm, &g_array_index(jvm->walk.frames, struct xp_java_frame, i));
		g_autofree char *described = fake_vm_describe(&frame);

		g_string_append_printf(text, "%s;", described);
	}
	return g_string_free(text, FALSE);
}

#endif
