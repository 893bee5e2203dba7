/* A made-up CPython, whose frames are read as from a stopped thread. */
#ifndef XP_TESTS_FUZZ_FAKE_PYTHON_H
#define XP_TESTS_FUZZ_FAKE_PYTHON_H

#include "daemon/stack/runtime/python/build.h"
#include "tests/fuzz/fake_vm.h"

enum {
	FAKE_INTERPRETERS = 16, /* where the head of their list is */
	FAKE_CODE_TYPE = 0x99,
	FAKE_THREAD_POINTER = 0x70000,
	FAKE_FRAME_BYTES =
		64, /* the stack pointers of the native frames are its multiples, from 1 */
};

struct fake_python {
	struct fake_vm fake;
	struct xp_python_build build;
	GByteArray *reading;
	enum xp_walk_end end;
};

static inline void fake_python_open(struct fake_python *python, unsigned minor)
{
	struct xp_python_build *build = &python->build;

	*build = (struct xp_python_build){ { .name = "python" },
					   { 0, FAKE_INTERPRETERS, FAKE_CODE_TYPE,
					     *xp_python_layout_of(minor) },
					   { .interpreter = { { { 'E', 1 }, { 'e', 1 } } },
					     .collector = { { { 'G', 1 } } },
					     .compilers = { { { { 'C', 1 } } } } } };
	build->order.layout.interpreter = xp_python_layout_of(12)->interpreter;
	fake_vm_open(&python->fake, &xp_runtime_python, &build->base);
	python->fake.vm->has_reader = true;
	python->reading = g_byte_array_new();
	python->end = XP_WALK_ROOT;
}

static inline void fake_python_close(struct fake_python *python)
{
	fake_vm_close(&python->fake);
	g_byte_array_unref(python->reading);
}

static GByteArray *fake_python_reading;

static inline void fake_python_inspect(struct xp_vm *vm)
{
	xp_runtime_python.read_stopped(vm, FAKE_THREAD_POINTER, fake_python_reading);
}

static inline void fake_python_read(struct fake_python *python)
{
	fake_python_reading = g_byte_array_set_size(python->reading, 0);
	xp_vm_inspect(python->fake.vm, fake_python_inspect);
}

/*
 * Merges the reading with native frames, a letter each and innermost first: E is the interpreter, e
 * its cold part, G the collector, C the compiler, T a trampoline and L in greenlet's module.
 * Returns them joined by commas, with - for [skipped].
 */
static inline char *fake_python_merge(struct fake_python *python, const char *natives)
{
	static struct xp_frames frames;
	static struct xp_rule_cache rules;
	struct xp_vm *vm = python->fake.vm;
	struct xp_reading reading = { python->reading->data, .size = python->reading->len };
	GString *text = g_string_new(NULL);
	struct xp_image *greenlet = xp_image_placeholder("/greenlet/_greenlet.so", "");

	rules.skipped = vm->binary;
	frames.count = 0;
	for (const char *at = natives; *at; at++)
		xp_frames_add(&frames,
			      (struct xp_frame){ *at == 'L' ? greenlet : vm->binary, (uint8_t)*at,
						 FAKE_FRAME_BYTES * (frames.count + 1),
						 .kind = *at == 'T' ? XP_FRAME_GENERATED :
								      XP_FRAME_NATIVE });
	python->end = xp_runtime_python.vm_frames(
		vm, &reading, &(struct xp_user_stack){ .rules = &rules, .frames = &frames },
		python->end);
	for (const struct xp_frame *frame = frames.frame; frame < frames.frame + frames.count;
	     frame++) {
		g_autofree char *name =
			frame->kind == XP_FRAME_RUNTIME ?
				fake_vm_describe(frame) :
				g_strnfill(1, (char)(frame->offset ? frame->offset : '-'));

		g_string_append_printf(text, "%s%s", text->len ? "," : "", name);
	}
	xp_image_put(greenlet);
	return g_string_free(text, FALSE);
}

#endif
