#include "daemon/stack/runtime/v8/sites.h"

#include "daemon/stack/runtime/v8/chain.h"
#include "daemon/stack/unwind/frame_rules.h"
#include "libbase/cursor.h"

/* Distances below the frame pointer. */
enum {
	CONTEXT = 8,
	CLOSURE = 16,
	ARGUMENT_COUNT = 24,
	BYTECODE = 32,
	BYTECODE_OFFSET = 40,
};

enum {
	LONGEST_BYTECODE = 1 << 24,
	MOST_PUSHED_BYTES = 256, /* by a builtin that has no frame */
};

struct finder {
	const struct xp_vm *vm;
	const struct xp_v8_layout *layout;
	struct xp_user_stack *stack;
	const struct xp_arch *arch;
	struct xp_regs regs; /* as sampled */
	struct xp_cursor records;
	struct xp_v8_record record; /* the next that may be wanted */
};

/* It is 0 unless it has been pushed, and copied. */
static uint64_t slot(struct finder *finder, const struct xp_frame *frame, uint64_t fp,
		     uint64_t depth)
{
	uint64_t word = 0;

	if (fp >= frame->sp + depth)
		xp_stack_read(&finder->stack->copy, fp - depth, &word);
	return word;
}

/* If it has a frame of V8's kind, that ends where its caller's begins. */
static uint64_t frame_pointer(const struct xp_frames *frames, size_t index)
{
	while (++index < frames->count)
		if (frames->frame[index].kind != XP_FRAME_STAND_IN)
			return MAX(frames->frame[index].sp, XP_V8_LINK_BYTES) - XP_V8_LINK_BYTES;
	return 0;
}

/* The interpreter counts from the array's pointer, and from one less on a function's entry. */
static int64_t bytecode_offset(const struct xp_v8_layout *layout, uint64_t raw)
{
	uint64_t offset = raw - (layout->bytecode_start - 2);

	return offset < LONGEST_BYTECODE ? MAX((int64_t)offset - 1, 0) : -1;
}

static bool take_caller(struct finder *finder, uint64_t word, struct xp_v8_site *site)
{
	const struct xp_mapping *mapping = xp_v8_chain_mapping(finder->vm, finder->stack, word);

	if (!mapping)
		return false;
	site->address = mapping->image->generated ? word - 1 : 0;
	site->builtin = site->address ? 0 : xp_mapping_offset(mapping, word - 1);
	site->is_guess = true;
	return true;
}

/* Many builtins and handlers of bytecodes run in the frame of their caller. */
static void guess_caller(struct finder *finder, const struct xp_frame *frame, uint64_t fp,
			 struct xp_v8_site *site)
{
	const struct xp_arch *arch = finder->arch;
	uint64_t word;

	if (!xp_calls_push(arch) && site->is_leaf &&
	    take_caller(finder, finder->regs.value[arch->link] & arch->address_mask, site))
		return;
	for (uint64_t at = frame->sp; at < MIN(fp - ARGUMENT_COUNT, frame->sp + MOST_PUSHED_BYTES);
	     at += 8)
		if (xp_stack_read(&finder->stack->copy, at, &word) &&
		    take_caller(finder, word, site))
			return;
}

/* The interpreter saves its offset in the frame only before a call. */
static void take_registers(struct finder *finder, uint64_t fp, struct xp_v8_site *site)
{
	const struct xp_v8_layout *layout = finder->layout;
	const uint64_t *value = finder->regs.value;
	int64_t offset = bytecode_offset(layout, value[layout->offset_register]);

	if (value[finder->arch->fp] != fp)
		return;
	if (value[layout->bytecode_register] == site->bytecode && offset >= 0 &&
	    site->bytecode_offset >= 0)
		site->bytecode_offset = offset;
}

/* A prologue still has it where the caller has put it. */
static uint64_t closure_in_register(const struct finder *finder)
{
	return finder->regs.value[finder->layout->closure_register];
}

static void take_record(struct finder *finder, uint64_t fp, struct xp_v8_site *site)
{
	const void *bytes;

	while (finder->record.fp < fp &&
	       (bytes = xp_cursor_take(&finder->records, sizeof(finder->record))))
		memcpy(&finder->record, bytes, sizeof(finder->record));
	if (finder->record.fp == fp)
		site->record = finder->record;
}

/* False unless the frame is a function's. */
static bool take_function(struct finder *finder, const struct xp_frame *frame, uint64_t fp,
			  struct xp_v8_site *site)
{
	struct xp_v8_slots slots = { .context = slot(finder, frame, fp, CONTEXT) };
	uint64_t bytecode, offset;

	if (!xp_v8_is_object(slots.context))
		return false;
	slots.closure = slot(finder, frame, fp, CLOSURE);
	slots.argument_count = slot(finder, frame, fp, ARGUMENT_COUNT);
	/* C++ may have saved registers that look the same. Unlike a builtin, it has unwind tables.
	 */
	if (!xp_v8_is_function_frame(&slots) ||
	    (!site->address &&
	     xp_frame_rule(finder->stack->rules, frame, site->is_leaf)->kind != XP_RULE_NONE))
		return false;
	bytecode = slot(finder, frame, fp, BYTECODE);
	offset = slot(finder, frame, fp, BYTECODE_OFFSET);
	site->kind = XP_V8_FUNCTION;
	site->closure = slots.closure;
	site->bytecode = xp_v8_is_object(bytecode) ? bytecode : 0;
	if (site->bytecode && !(uint32_t)offset)
		site->bytecode_offset = bytecode_offset(finder->layout, offset >> 32);
	take_record(finder, fp, site);
	return true;
}

static enum xp_v8_site_kind kind_of_marker(const struct xp_v8_layout *layout, uint64_t marker)
{
	if (xp_v8_is_marker(marker) && marker / 2 >= layout->first_wasm_frame &&
	    marker / 2 <= layout->last_wasm_frame)
		return XP_V8_WASM;
	return marker == 2ULL * layout->regexp_frame ? XP_V8_REGEXP : XP_V8_BARE;
}

void xp_v8_sites_find(const struct xp_vm *vm, const struct xp_reading *reading,
		      struct xp_user_stack *stack, GArray *sites)
{
	struct finder finder = { vm, (const struct xp_v8_layout *)vm->facts, stack,
				 xp_arch_of_machine(stack->sample->machine),
				 .records = xp_cursor_over(reading ? reading->bytes : NULL,
							   reading ? reading->size : 0) };
	const struct xp_frames *frames = stack->frames;
	struct xp_v8_reading_head marks = { xp_cursor_u64(&finder.records), 0 };

	marks.caller_mark = xp_cursor_u64(&finder.records);
	g_array_set_size(sites, 0);
	if (!finder.arch ||
	    !xp_regs_pick(&finder.regs, finder.arch, stack->sample->regs, stack->sample->regs_mask))
		return;
	for (size_t i = stack->leaf; i < frames->count; i++) {
		const struct xp_frame *frame = &frames->frame[i];
		bool is_generated = frame->kind == XP_FRAME_GENERATED;
		struct xp_v8_site site;
		uint64_t fp;

		if (!is_generated && !xp_vm_owns(vm, frame))
			continue;
		fp = frame_pointer(frames, i);
		site = (struct xp_v8_site){ .frame = (uint32_t)i,
					    .is_leaf = i == stack->leaf,
					    .address = is_generated ? frame->offset : 0,
					    .builtin = is_generated ? 0 : frame->offset,
					    .bytecode_offset = -1,
					    .marks = marks };
		if (take_function(&finder, frame, fp, &site)) {
			if (!sites->len)
				take_registers(&finder, fp, &site);
			if (!sites->len && !is_generated)
				guess_caller(&finder, frame, fp, &site);
		} else if (is_generated) {
			site.kind = kind_of_marker(finder.layout,
						   slot(&finder, frame, fp, CONTEXT));
			if (!sites->len)
				site.closure = closure_in_register(&finder);
		} else {
			continue;
		}
		g_array_append_val(sites, site);
	}
}
