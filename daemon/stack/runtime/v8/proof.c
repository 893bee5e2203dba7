#include "daemon/stack/runtime/v8/proof.h"

#include "libbase/clock.h"

/* How long after its last read a process may have ended, for that read to count. */
#define LAST_READ_NS (50 * XP_MS)
#define FIRST_RETRY_NS (50 * XP_MS)

enum {
	RETRY_GROWTH = 4,
	LAST_READ_SHARE = 5,
	INTERPRETER_REACH = 128, /* its entry has at least so many bytes on both sides of a call */
};

struct bytecode {
	uint64_t pointer;
	struct xp_v8_tenure tenure;
};

void xp_v8_knowledge_init(struct xp_v8_knowledge *known, struct xp_vm *vm)
{
	*known = (struct xp_v8_knowledge){
		{ vm, (const struct xp_v8_layout *)vm->facts,
		  .scripts = g_hash_table_new_full(g_int64_hash, g_int64_equal, xp_v8_script_free,
						   NULL),
		  .functions = g_hash_table_new_full(g_int64_hash, g_int64_equal,
						     xp_v8_function_free, NULL) },
		.bytecodes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
	};
	xp_v8_codes_init(&known->codes);
}

void xp_v8_knowledge_clear(struct xp_v8_knowledge *known)
{
	xp_v8_codes_clear(&known->codes);
	g_hash_table_unref(known->bytecodes);
	g_hash_table_unref(known->heap.functions);
	g_hash_table_unref(known->heap.scripts);
}

static bool has_reuse(const struct xp_v8_heap *heap)
{
	return heap->time_ns < heap->reuse_ns;
}

/* Whether two witnesses are enough for a function; see the header. */
static bool is_lasting(const struct xp_v8_heap *heap, const struct xp_v8_function *function)
{
	const struct xp_v8_script *script = function->script;

	if (!xp_v8_is_uncollected(heap, heap->time_ns))
		return !has_reuse(heap) && g_str_has_prefix(script->file, "node:");
	return script->since_ns <= heap->time_ns || g_str_has_prefix(script->file, "node:") ||
	       (!has_reuse(heap) && *script->file == '/');
}

static bool holds(const struct xp_v8_heap *heap, const struct xp_v8_tenure *tenure,
		  const struct xp_v8_site *site)
{
	if (heap->time_ns < tenure->since_ns)
		return false;
	if (heap->time_ns <= tenure->until_ns)
		return true;
	/*
	 * No read can follow a process's last samples. There, the closure is the second witness,
	 * for a small part of the time that the function has lasted.
	 */
	return heap->is_unread && !has_reuse(heap) && tenure->closure == site->closure &&
	       heap->time_ns < tenure->until_ns + LAST_READ_NS &&
	       LAST_READ_SHARE * (heap->time_ns - tenure->until_ns) <
		       heap->time_ns - tenure->since_ns;
}

static bool is_marked(const struct xp_v8_code *code, const struct xp_v8_site *site)
{
	uint64_t mark;

	if (!site->marks.leaf_mark)
		return false;
	mark = xp_v8_code_mark(code, site->address + (!site->is_leaf || site->is_guess));
	return mark == site->record.mark || mark == site->marks.leaf_mark ||
	       mark == site->marks.caller_mark;
}

/* Whether BPF has found the frame to be another function's. */
static bool is_refuted(const struct xp_v8_function *function, const struct xp_v8_site *site)
{
	return function && site->record.shared && site->record.stamp != function->stamp;
}

/* Two functions may have the same instructions at one address in turn, as in their prologues. */
static bool may_go_by_mark_alone(const struct xp_v8_heap *heap, const struct xp_v8_code *code,
				 const struct xp_v8_site *site)
{
	return !has_reuse(heap) && !is_refuted(code->tenure.function, site) &&
	       (heap->time_ns <= code->tenure.until_ns || heap->is_unread);
}

/* Whether the frame is that code's own. `exact` is the frame's function, if BPF has told that. */
static bool owns_frame(const struct xp_v8_code *code, const struct xp_v8_site *site,
		       const struct xp_v8_function *exact)
{
	if (!code->tenure.function || site->kind != XP_V8_FUNCTION)
		return false;
	if (exact)
		return exact->number == code->tenure.function->number;
	if (site->record.shared)
		return !is_refuted(code->tenure.function, site);
	return code->is_baseline ? code->data == site->bytecode :
				   code->tenure.closure == site->closure;
}

static const struct xp_v8_function *exact_function(const struct xp_v8_heap *heap,
						   const struct xp_v8_site *site)
{
	return site->record.shared ?
		       xp_v8_function_find(heap, site->record.shared, site->record.stamp) :
		       NULL;
}

static bool is_in_interpreter(const struct xp_v8_knowledge *known, const struct xp_v8_site *site)
{
	uint64_t reach = site->is_leaf && !site->is_guess ? INTERPRETER_REACH : 0;

	/* A builtin's own frame may hold what an interpreted one has left there. */
	if (!site->builtin || site->is_built_in || (site->is_guess && !site->is_learnt))
		return false;
	for (size_t i = 0; i < XP_V8_INTERPRETER_CALLS; i++)
		if (known->interpreter_calls[i] - site->builtin + reach <= 2 * reach)
			return true;
	return false;
}

static void judge_code(const struct xp_v8_knowledge *known, const struct xp_v8_site *site,
		       struct xp_v8_verdict *verdict)
{
	const struct xp_v8_heap *heap = &known->heap;
	const struct xp_v8_code *code = xp_v8_code_find(&known->codes, site->address);
	bool is_own = code && owns_frame(code, site, verdict->function);

	if (code && (is_own || !site->is_guess) &&
	    (((is_own || may_go_by_mark_alone(heap, code, site)) && is_marked(code, site)) ||
	     holds(heap, &code->tenure, site)))
		verdict->code = code;
	if (verdict->code && is_own)
		verdict->function = code->tenure.function;
	if (!verdict->code)
		verdict->wants_look |= !xp_v8_code_is_absent(&known->codes, site->address,
							     heap->time_ns);
	else if (code->is_baseline && !code->tenure.function)
		verdict->wants_look |= code->data == site->bytecode || site->kind == XP_V8_BARE;
	else /* A flag gives each function a copy of the interpreter's entry. */
		verdict->is_interpreted = !code->tenure.function && !code->is_regexp;
}

/* Only in an unoptimized frame is the bytecode's slot sure to be that. */
static void judge_bytecode(const struct xp_v8_knowledge *known, const struct xp_v8_site *site,
			   struct xp_v8_verdict *verdict)
{
	const struct bytecode *bytecode = g_hash_table_lookup(known->bytecodes, &site->bytecode);
	bool is_sure = verdict->is_interpreted || (verdict->code && verdict->code->is_baseline);

	if (bytecode && (is_sure || bytecode->tenure.closure == site->closure) &&
	    !is_refuted(bytecode->tenure.function, site) &&
	    holds(&known->heap, &bytecode->tenure, site))
		verdict->function = bytecode->tenure.function;
	else
		verdict->wants_look |= is_sure || site->is_leaf || site->bytecode_offset >= 0;
}

/* V8 may have made a function's positions since, or moved its bytecode. */
static bool is_due(const struct xp_v8_heap *heap, const struct xp_v8_function *function,
		   const struct xp_v8_site *site)
{
	uint64_t age_ns = function->last_read_ns - function->first_read_ns;

	return function->script && site->bytecode_offset >= 0 &&
	       (!function->positions || function->bytecode != site->bytecode) &&
	       heap->time_ns > function->last_read_ns + FIRST_RETRY_NS + RETRY_GROWTH * age_ns;
}

struct xp_v8_verdict xp_v8_judge(const struct xp_v8_knowledge *known, const struct xp_v8_site *site)
{
	struct xp_v8_verdict verdict = { .function = exact_function(&known->heap, site),
					 .is_interpreted = is_in_interpreter(known, site) };

	if (site->kind == XP_V8_WASM || site->kind == XP_V8_REGEXP)
		return verdict;
	verdict.wants_look = site->record.shared && !verdict.function;
	if (site->address)
		judge_code(known, site, &verdict);
	if (verdict.code && verdict.code->tenure.function && !verdict.code->is_baseline)
		return verdict;
	if (!verdict.function && site->bytecode)
		judge_bytecode(known, site, &verdict);
	if (verdict.function && !site->address) {
		verdict.is_interpreted |= verdict.function->bytecode == site->bytecode &&
					  site->bytecode_offset >= 0;
		verdict.wants_look |= is_due(&known->heap, verdict.function, site);
	}
	return verdict;
}

/* The frame's closure leads to the function of `tenure`. */
static void witness(struct xp_v8_heap *heap, struct xp_v8_tenure *tenure,
		    const struct xp_v8_site *site)
{
	tenure->closure = site->closure;
	if (tenure->since_ns <= heap->time_ns)
		return;
	if (exact_function(heap, site) != tenure->function) {
		xp_v8_watch_collections(heap, site->closure);
		if (!is_lasting(heap, tenure->function))
			return;
	}
	tenure->since_ns = heap->time_ns;
}

static void note_interpreter(struct xp_v8_knowledge *known, const struct xp_v8_site *site)
{
	uint64_t *calls = known->interpreter_calls;

	if (!site->builtin || site->is_guess || site->is_leaf || site->bytecode_offset < 0 ||
	    is_in_interpreter(known, site))
		return;
	memmove(calls + 1, calls, sizeof(known->interpreter_calls) - sizeof(*calls));
	*calls = site->builtin;
}

/* `led_to` is where the closure leads, or NULL. Returns the function that has the bytecode now. */
static const struct xp_v8_function *learn_bytecode(struct xp_v8_knowledge *known,
						   const struct xp_v8_site *site,
						   struct xp_v8_function *led_to)
{
	struct bytecode *bytecode = g_hash_table_lookup(known->bytecodes, &site->bytecode);
	bool is_witnessed = led_to && led_to->bytecode == site->bytecode;
	struct xp_v8_function *owner = is_witnessed ? led_to : NULL;
	struct xp_v8_heap *heap = &known->heap;

	if (!owner && bytecode && xp_v8_function_is_alive(heap, bytecode->tenure.function))
		owner = xp_v8_function_read(heap, bytecode->tenure.function->shared);
	if (!owner || owner->bytecode != site->bytecode)
		return NULL;
	if (!bytecode) {
		bytecode = g_new0(struct bytecode, 1);
		bytecode->pointer = site->bytecode;
		g_hash_table_add(known->bytecodes, bytecode);
		heap->vm->bytes += 2 * sizeof(*bytecode);
	}
	xp_v8_note_successor(heap, bytecode->tenure.function, owner);
	if (bytecode->tenure.function != owner)
		bytecode->tenure = (struct xp_v8_tenure){ owner, .since_ns = xp_now_ns() };
	bytecode->tenure.until_ns = heap->now_ns;
	if (is_witnessed) {
		witness(heap, &bytecode->tenure, site);
		note_interpreter(known, site);
	}
	return owner;
}

void xp_v8_learn(struct xp_v8_knowledge *known, struct xp_v8_site *site)
{
	struct xp_v8_heap *heap = &known->heap;
	uint64_t shared = site->record.shared;
	const struct xp_v8_function *owner = NULL;
	struct xp_v8_function *led_to = xp_v8_function_read(heap, shared);
	struct xp_v8_code *code = NULL;

	/* After a scavenge, a closure's old place has lost its map, but for a while nothing else.
	 */
	if (!led_to || led_to != exact_function(heap, site)) {
		shared = xp_v8_word(heap, site->closure, heap->layout->closure_shared);
		led_to = xp_v8_function_read(heap, shared);
	}
	if (is_refuted(led_to, site))
		led_to = NULL;
	if (led_to)
		led_to->alive_ns = heap->time_ns;
	if (site->bytecode)
		owner = learn_bytecode(known, site, led_to);
	if (site->address)
		code = xp_v8_code_read(heap, &known->codes, site->address,
				       owner ? owner->shared : shared);
	if (code && led_to && code->tenure.function == led_to)
		witness(heap, &code->tenure, site);
	if (code && site->record.mark && !is_marked(code, site))
		xp_v8_code_refresh(heap, code);
	site->is_learnt = !heap->vm->failure;
	site->is_built_in = led_to && !led_to->script;
}
