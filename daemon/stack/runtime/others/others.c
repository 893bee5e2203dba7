/* Runtimes whose functions are not read: each is recognized, to say what would give them names. */

#include "daemon/stack/runtime/runtime.h"

enum {
	MOST_ENTRIES = 4,

	/*
	 * A sample in the runtime adds to a score, and any other takes 1 from it. So a process
	 * counts from about 5% of its samples, and does not come and go with each.
	 */
	SCORE_INSIDE = 20,
	SCORE_TO_COUNT = 2 * SCORE_INSIDE,
	MOST_SCORE = 1000,
};

#define NO_SETTING ", and no setting gives them any; only the interpreter's own functions show."

struct other {
	const char *name, *export;
	enum {
		NEVER,
		AT_TIMES,
		ALWAYS
	} compiles; /* into code that it can be made to announce */

	/* If it is often linked into a program's own binary: the functions that enter it. */
	const char *entries[MOST_ENTRIES];
	const char *missing;
};

/* clang-format off */
static const struct other others[] = {
	{ "dotnet", "coreclr_initialize", ALWAYS,
	  .missing = ".NET methods have no names; start the program with DOTNET_PerfMapEnabled=1 in its environment." },
	{ "erlang", "beamasm_init", ALWAYS,
	  .missing = "Erlang and Elixir functions have no names; from OTP 25, start the program with ERL_FLAGS='+JPperf true' in its environment." },
	{ "erlang", "erl_start",
	  .missing = "Erlang and Elixir functions have no names; that takes a build of OTP 25 or later with its JIT compiler, and ERL_FLAGS='+JPperf true'." },
	{ "ruby", "ruby_run_node", AT_TIMES,
	  .missing = "Ruby methods have no names; from Ruby 3.3, 'ruby --yjit --yjit-perf' names those that YJIT compiles." },
	{ "php", "zend_execute", AT_TIMES,
	  .missing = "PHP functions have no names; from PHP 8.0, 'php -d opcache.enable_cli=1 -d opcache.jit=function -d opcache.jit_buffer_size=64M -d opcache.jit_debug=16' compiles and names them." },
	{ "perl", "perl_run", .missing = "Perl subroutines have no names" NO_SETTING },
	{ "pypy", "rpython_startup_code",
	  .missing = "Functions that PyPy runs have no names; only CPython's can be read." },
	{ "luajit", "luaJIT_setmode", AT_TIMES, { "lua_call", "lua_pcall", "lua_cpcall", "lua_resume" },
	  "Lua functions have no names; a LuaJIT that is built with XCFLAGS=-DLUAJIT_USE_PERFTOOLS names the traces that it compiles." },
	{ "lua", "lua_pcallk", NEVER, { "lua_callk", "lua_pcallk", "lua_resume" },
	  "Lua functions have no names" NO_SETTING },
	{ "lua", "lua_cpcall", NEVER, { "lua_call", "lua_pcall", "lua_cpcall", "lua_resume" },
	  "Lua functions have no names" NO_SETTING },
};
/* clang-format on */

struct facts {
	struct xp_vm_facts base;
	const struct other *other;
	struct {
		uint64_t file_off, size;
	} entries[MOST_ENTRIES];
};

struct state {
	int score;
	bool counts;
	uint64_t generated_ns; /* of the first sample with generated code, or 0 */
	bool lacks_names;
};

static struct xp_vm_facts *examine(const struct xp_exports *exports)
{
	const struct other *other = others;
	struct facts facts;
	struct xp_export entry;

	while (!xp_exports_find(exports, other->export, NULL))
		if (++other == others + G_N_ELEMENTS(others))
			return NULL;
	facts = (struct facts){ .base.name = other->name, .other = other };
	for (size_t i = 0; i < MOST_ENTRIES && other->entries[i]; i++)
		if (xp_exports_find(exports, other->entries[i], &entry) &&
		    xp_binary_file_off(exports->binary, entry.elf_vaddr,
				       &facts.entries[i].file_off))
			facts.entries[i].size = entry.size;
	return g_memdup2(&facts, sizeof(facts));
}

static bool is_inside(const struct xp_vm *vm, const struct xp_frame *frame)
{
	const struct facts *facts = (const struct facts *)vm->facts;

	if (!xp_vm_owns(vm, frame))
		return false;
	for (size_t i = 0; i < MOST_ENTRIES; i++)
		if (frame->offset - facts->entries[i].file_off < facts->entries[i].size)
			return true;
	return !*facts->other->entries;
}

/* Code is announced before it runs, so a look at the files after that shows whether it is. */
static void note_generated(struct state *state, const struct xp_image *image, uint64_t time_ns)
{
	if (!state->generated_ns)
		state->generated_ns = time_ns;
	state->lacks_names = image->looked_ns > state->generated_ns;
	for (; image; image = image->origin.parent)
		state->lacks_names &= !image->is_announced;
}

static const char *advise(struct xp_vm *vm, const struct xp_user_stack *stack, enum xp_walk_end end)
{
	const struct other *other = ((const struct facts *)vm->facts)->other;
	const struct xp_frames *frames = stack->frames;
	const struct xp_image *generated = NULL;
	struct state *state = vm->state;
	bool inside = false;

	if (!state) {
		vm->state = state = g_new0(struct state, 1);
		state->lacks_names = other->compiles != ALWAYS;
	}
	for (size_t i = stack->leaf; i < frames->count; i++) {
		inside |= is_inside(vm, &frames->frame[i]);
		if (frames->frame[i].kind == XP_FRAME_GENERATED)
			generated = frames->frame[i].image;
	}
	if (generated && other->compiles) {
		note_generated(state, generated, stack->sample->time_ns);
		/* A stack that ends early may not show who has generated the code. */
		inside |= end != XP_WALK_ROOT;
	}
	state->score = inside ? MIN(state->score + SCORE_INSIDE, MOST_SCORE) :
				MAX(state->score - 1, 0);
	state->counts = state->score >= (state->counts ? 1 : SCORE_TO_COUNT);
	return state->counts && state->lacks_names ? other->missing : NULL;
}

static void forget(struct xp_vm *vm)
{
	g_free(vm->state);
}

const struct xp_runtime xp_runtime_others = { .examine = examine,
					      .advise = advise,
					      .forget = forget };
