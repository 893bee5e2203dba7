#include "tests/fuzz/fake_v8.h"

enum {
	STACK = 0x7000000,
	INTERPRETER_CALL = 0x500,
};

const struct xp_v8_layout fake_v8_layouts[] = {
	{ { .name = "javascript" },
	  { 131, 262, 167, 153, 261, 191, 159, 245, 252 },
	  .closure_shared = 24,
	  .shared_script = 32,
	  .shared_flags = 48,
	  .scope_variables = 3,
	  .bytecode_positions = 32,
	  .bytecode_start = 54,
	  .code_data = 16,
	  .code_start = 40,
	  .code_flags = 48,
	  .code_size = 56,
	  .instructions_start = 16,
	  .baseline_kind = 11,
	  .deopt_literals = 2,
	  .deopt_shared = 6,
	  .deopt_inlinings = 7,
	  .bytecode_sizes = { { 1, 1, 2, 3 }, { 1, 1, 3, 5 }, { 1, 1, 5, 9 } } },
	{ { .name = "javascript" },
	  { 131, 282, 167, 154, 280, 186, 188, 187, 192 },
	  .closure_shared = 32,
	  .shared_script = 40,
	  .shared_flags = 56,
	  .scope_variables = 5,
	  .bytecode_positions = 24,
	  .bytecode_start = 64,
	  .code_data = 8,
	  .code_start = 40,
	  .code_flags = 52,
	  .code_size = 56,
	  .instructions_start = 32,
	  .baseline_kind = 10,
	  .deopt_literals = 3,
	  .deopt_shared = 7,
	  .deopt_inlinings = 8 },
};

struct stack_frame {
	uint64_t bytecode_offset, bytecode;
	struct xp_v8_slots slots;
	uint64_t caller_fp, return_address;
};

char *fake_v8_sample(struct fake_vm *fake, const struct fake_v8_frame frames[FAKE_V8_FRAMES],
		     uint64_t time_ns)
{
	static struct xp_frames found;
	static const struct xp_maps maps;
	const struct xp_v8_layout *layout = (const struct xp_v8_layout *)fake->vm->facts;
	struct xp_image *generated = xp_image_anonymous("[anon]");
	struct stack_frame words[FAKE_V8_FRAMES] = { 0 };
	struct {
		struct xp_v8_reading_head head;
		struct xp_v8_record records[FAKE_V8_FRAMES];
	} read = { 0 };
	uint64_t regs[64] = { 0 }, sp = STACK;
	struct xp_sample sample = { .time_ns = time_ns,
				    .regs = regs,
				    .regs_mask = xp_arch_x86_64.perf_regs,
				    .machine = EM_X86_64 };
	struct xp_rule_cache rules = { 0 };
	struct xp_user_stack stack = { &sample, &rules, &maps, &found,
				       .copy = { { (void *)words, STACK, sizeof(words), 0 },
						 .word_size = 8 } };
	GString *text = g_string_new("");

	found.count = 0;
	for (size_t i = 0; i < FAKE_V8_FRAMES && frames[i].closure; i++, sp += sizeof(*words)) {
		const struct fake_v8_frame *frame = &frames[i];

		words[i] = (struct stack_frame){
			(frame->bytecode_offset + layout->bytecode_start - 1) << 32,
			frame->bytecode, .slots = { 1, frame->closure, FAKE_V8_HEAP + 1 }
		};
		read.records[i] =
			(struct xp_v8_record){ sp + offsetof(struct stack_frame, caller_fp),
					       frame->shared, .stamp = frame->stamp };
		if (!i && frame->shared)
			read.head.leaf_mark = xp_v8_mark(frame->pc,
							 (uint64_t[XP_V8_MARK_BYTES / 8]){ 0 });
		xp_frames_add(&found,
			      (struct xp_frame){ frame->pc ? generated : fake->vm->binary,
						 frame->pc ? frame->pc : INTERPRETER_CALL, sp,
						 .kind = frame->pc ? XP_FRAME_GENERATED :
								     XP_FRAME_NATIVE });
	}
	xp_frames_add(&found, (struct xp_frame){ fake->vm->binary, .sp = sp });
	xp_runtime_v8.vm_frames(fake->vm, &(struct xp_reading){ (void *)&read, sizeof(read), 1 },
				&stack, XP_WALK_ROOT);
	for (size_t i = 0; i < found.count; i++) {
		g_autofree char *name = fake_vm_describe(&found.frame[i]);

		if (found.frame[i].kind == XP_FRAME_RUNTIME)
			g_string_append_printf(text, "%s;", name);
	}
	xp_image_put(generated);
	return g_string_free(text, FALSE);
}
