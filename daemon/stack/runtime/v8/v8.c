/*
 * V8, as in node. Its frames are on the native stack. chain.c walks them, sites.c picks them out,
 * proof.c says whose they are, and this puts the names in.
 */
#include "daemon/stack/runtime/runtime.h"
#include "daemon/stack/runtime/v8/chain.h"
#include "daemon/stack/runtime/v8/proof.h"
#include "libbase/clock.h"

XP_BPF_OBJECT(xp_v8_reader, "daemon/stack/runtime/v8/reader.bpf.o");

static const char unproven[] = "V8 may have moved or freed the function before it could be read";
static const char forbidden[] =
	"JavaScript functions have no names, since the collector may not read the process's memory; run xprof as root, or " XP_V8_FLAGS;

struct state {
	struct xp_v8_knowledge known;
	bool is_deep;	       /* see chain.h */
	uint32_t wasm, regexp; /* the numbers of the functions that stand for those */

	/* Of the current sample. */
	GArray *sites;	  /* struct xp_v8_site */
	GArray *verdicts; /* struct xp_v8_verdict, one for each of those */
	GArray *natives;  /* struct xp_frame */
};

static struct state *new_state(struct xp_vm *vm)
{
	struct state *state = g_new(struct state, 1);

	*state =
		(struct state){ .wasm = xp_vm_function(vm, "[WebAssembly]", "", 0),
				.regexp = xp_vm_function(vm, "[regular expression]", "", 0),
				.sites = g_array_new(FALSE, FALSE, sizeof(struct xp_v8_site)),
				.verdicts = g_array_new(FALSE, FALSE, sizeof(struct xp_v8_verdict)),
				.natives = g_array_new(FALSE, FALSE, sizeof(struct xp_frame)) };
	xp_v8_knowledge_init(&state->known, vm);
	vm->bytes = sizeof(*state);
	return state;
}

static void forget(struct xp_vm *vm)
{
	struct state *state = vm->state;

	xp_v8_knowledge_clear(&state->known);
	g_array_unref(state->sites);
	g_array_unref(state->verdicts);
	g_array_unref(state->natives);
	g_free(state);
}

static void order(struct xp_vm *vm, uint64_t words[XP_ORDER_WORDS])
{
	const struct xp_v8_layout *layout = (const struct xp_v8_layout *)vm->facts;
	struct xp_v8_order offsets = { layout->closure_shared, layout->shared_script };

	memcpy(words, &offsets, sizeof(offsets));
}

static struct xp_v8_site *site_at(const struct state *state, guint index)
{
	return &g_array_index(state->sites, struct xp_v8_site, index);
}

/* Returns whether a look at the process may tell more. */
static bool judge_all(struct state *state)
{
	bool wants_look = false;

	g_array_set_size(state->verdicts, state->sites->len);
	for (guint i = 0; i < state->sites->len; i++) {
		struct xp_v8_verdict verdict = xp_v8_judge(&state->known, site_at(state, i));

		g_array_index(state->verdicts, struct xp_v8_verdict, i) = verdict;
		wants_look |= verdict.wants_look;
	}
	return wants_look;
}

static void look(struct xp_vm *vm)
{
	struct state *state = vm->state;

	state->known.heap.now_ns = xp_now_ns();
	for (guint i = 0; i < state->sites->len && !vm->failure; i++) {
		struct xp_v8_site *site = site_at(state, i);

		if (xp_v8_judge(&state->known, site).wants_look)
			xp_v8_learn(&state->known, site);
	}
}

static struct xp_frame frame_of(const struct xp_vm *vm, const struct xp_v8_function *function,
				struct xp_v8_position position)
{
	return xp_vm_frame(vm, function->number,
			   xp_v8_script_line(function->script, position.source));
}

/* Adds the code's function, after those that are inlined at an address. */
static void add_code(const struct xp_vm *vm, const struct xp_v8_code *code, uint64_t address,
		     struct xp_frames *frames)
{
	struct xp_v8_position position = xp_v8_position_at(code->positions, address - code->start);

	while (position.inlining && position.inlining <= code->inlinings->len) {
		const struct xp_v8_inlining *inlining = &g_array_index(
			code->inlinings, struct xp_v8_inlining, position.inlining - 1);

		if (inlining->function->script)
			xp_frames_add(frames, frame_of(vm, inlining->function, position));
		position = inlining->call;
	}
	if (position.inlining)
		position.source = -1;
	xp_frames_add(frames, frame_of(vm, code->tenure.function, position));
}

/* A perf map or a jitdump may name what we cannot, and says more of what is no function. */
static void add_nameless(const struct xp_vm *vm, const struct xp_v8_site *site,
			 const struct xp_v8_verdict *verdict, const struct xp_frame *native,
			 struct xp_frames *frames)
{
	const struct state *state = vm->state;

	if (native->kind == XP_FRAME_GENERATED && (vm->missing || native->image->is_announced))
		xp_frames_add(frames, *native);
	else if (site->kind == XP_V8_WASM)
		xp_frames_add(frames, xp_vm_frame(vm, state->wasm, 0));
	else if (site->kind == XP_V8_REGEXP || (verdict->code && verdict->code->is_regexp))
		xp_frames_add(frames, xp_vm_frame(vm, state->regexp, 0));
	else if (!vm->missing)
		xp_frames_add(frames,
			      xp_vm_unknown_frame(vm, vm->failure ? vm->failure : unproven));
}

/*
 * Adds what a site's native frame stands for. `is_doubtful` is if the unwinder could not tell
 * whether its code has a frame of its own. Returns whether that no longer matters.
 */
static bool add_site(const struct xp_vm *vm, const struct xp_v8_site *site,
		     const struct xp_v8_verdict *verdict, const struct xp_frame *native,
		     bool is_doubtful, struct xp_frames *frames)
{
	const struct xp_v8_function *running = verdict->code ? verdict->code->tenure.function :
							       NULL;
	const struct xp_v8_function *owner = verdict->function;
	bool is_generated = native->kind == XP_FRAME_GENERATED;
	bool is_other = is_doubtful || (verdict->code && !verdict->is_interpreted);

	if (!is_generated)
		xp_frames_add(frames, *native);
	if (running)
		add_code(vm, verdict->code, site->address, frames);
	else if (is_generated ? !owner || !owner->script || is_other :
				!owner && (verdict->is_interpreted ||
					   (verdict->wants_look && !site->is_built_in)))
		add_nameless(vm, site, verdict, native, frames);
	if (owner && owner->script && (!running || running->number != owner->number))
		xp_frames_add(frames, frame_of(vm, owner,
					       xp_v8_position_at(
						       verdict->is_interpreted &&
								       site->bytecode_offset >= 0 ?
							       owner->positions :
							       NULL,
						       (uint64_t)site->bytecode_offset)));
	/* Optimized code has its frame whenever it calls. */
	return owner || site->kind == XP_V8_WASM || site->kind == XP_V8_REGEXP ||
	       (running && !site->is_leaf && !verdict->code->is_baseline);
}

/* Whatever calls JavaScript has a frame, so from a function outwards V8's chain skips nobody. */
static enum xp_walk_end add_sites(const struct xp_vm *vm, struct xp_user_stack *stack,
				  enum xp_walk_end end)
{
	const struct state *state = vm->state;
	struct xp_frames *frames = stack->frames;
	const struct xp_image *gap = stack->rules->skipped;
	size_t count = frames->count;
	const struct xp_frame *natives;
	bool has_gap = false, is_chained = false;

	g_array_set_size(state->natives, 0);
	natives = (void *)g_array_append_vals(state->natives, frames->frame, (guint)count)->data;
	frames->count = 0;
	for (guint i = 0, next = 0; i < count; i++) {
		const struct xp_frame *native = &natives[i];
		bool is_doubtful = i + 1 < count && natives[i + 1].image == gap;
		bool is_sure = is_chained &&
			       (native->kind == XP_FRAME_GENERATED || xp_vm_owns(vm, native));

		if (next < state->sites->len && site_at(state, next)->frame == i) {
			is_sure |= add_site(
				vm, site_at(state, next),
				&g_array_index(state->verdicts, struct xp_v8_verdict, next), native,
				is_doubtful && !is_sure, frames);
			is_chained |= site_at(state, next++)->kind == XP_V8_FUNCTION;
		} else {
			xp_frames_add(frames, *native);
			has_gap |= native->image == gap;
		}
		i += is_doubtful && is_sure;
	}
	/* The hints for later copies go by that. */
	frames->frame[stack->leaf].sp = natives[stack->leaf].sp;
	if (frames->count == XP_MAX_FRAMES)
		return XP_WALK_TOO_DEEP;
	if (end != XP_WALK_ROOT && end != XP_WALK_SKIPPED)
		return end;
	return has_gap ? XP_WALK_SKIPPED : XP_WALK_ROOT;
}

static enum xp_walk_end vm_frames(struct xp_vm *vm, const struct xp_reading *reading,
				  struct xp_user_stack *stack, enum xp_walk_end end)
{
	struct state *state = vm->state ? vm->state : (vm->state = new_state(vm));
	struct xp_v8_heap *heap = &state->known.heap;

	end = xp_v8_chain_follow(vm, stack, end, &state->is_deep);
	xp_v8_sites_find(vm, reading, stack, state->sites);

	heap->tid = stack->sample->tid;
	heap->time_ns = stack->sample->time_ns;
	heap->is_unread = false;
	if (judge_all(state) && !vm->missing) {
		if (!xp_vm_inspect(vm, look))
			return end == XP_WALK_ROOT ? XP_WALK_STALLED : end;
		heap->is_unread = vm->failure;
		if (vm->failure == xp_vm_forbidden)
			vm->missing = forbidden;
		judge_all(state);
	}
	return add_sites(vm, stack, end);
}

const struct xp_runtime xp_runtime_v8 = {
	.examine = xp_v8_examine,
	.vm_frames = vm_frames,
	.forget = forget,
	.reader = &xp_v8_reader,
	.order = order,
};
