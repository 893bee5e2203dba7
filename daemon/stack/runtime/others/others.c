/* Runtimes whose functions are not read: each is recognized, to say what would give them names. */

#include "daemon/stack/runtime/runtime.h"

enum {
	MOST_FUNCTIONS = 4,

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

	/* Those functions that all of the language's code runs below, if it exports them. */
	const char *entries[MOST_FUNCTIONS];
	const char *missing;

	/* Otherwise, those that run before it can have announced any code. */
	const char *starts[MOST_FUNCTIONS];
};

/* clang-format off */
static const struct other others[] = {
	{ "dotnet", "coreclr_initialize", ALWAYS,
	  .missing = ".NET methods have no names; start the program with DOTNET_PerfMapEnabled=1 in its environment, and from .NET 10 also DOTNET_PerfMapStubGranularity=2." },
	{ "erlang", "beamasm_init", ALWAYS,
	  .missing = "Erlang and Elixir functions have no names; from OTP 25, start the program with ERL_FLAGS='+JPperf true' in its environment." },
	{ "erlang", "erl_start",
	  .missing = "Erlang and Elixir functions have no names; that takes a build of OTP 25 or later with its JIT compiler, and ERL_FLAGS='+JPperf true'." },
	{ "ruby", "ruby_run_node", AT_TIMES,
	  .missing = "Ruby methods have no names; from Ruby 3.3, 'ruby --yjit --yjit-perf' names those that YJIT compiles.",
	  .starts = { "ruby_init", "ruby_options" } },
	{ "php", "zend_execute", AT_TIMES, { "zend_execute", "execute_ex", "zend_call_function" },
	  .missing = "PHP functions have no names; from PHP 8.0, 'php -d opcache.enable_cli=1 -d opcache.jit=function -d opcache.jit_buffer_size=64M -d opcache.jit_debug=16' compiles and names them." },
	{ "perl", "perl_run", .missing = "Perl subroutines have no names" NO_SETTING },
	{ "pypy", "rpython_startup_code",
	  .missing = "Functions that PyPy runs have no names; only CPython's can be read." },
	{ "luajit", "luaJIT_setmode", AT_TIMES, { "lua_call", "lua_pcall", "lua_cpcall", "lua_resume" },
	  .missing = "Lua functions have no names; a LuaJIT that is built with XCFLAGS=-DLUAJIT_USE_PERFTOOLS names the traces that it compiles." },
	{ "lua", "lua_pcallk", NEVER, { "lua_callk", "lua_pcallk", "lua_resume" },
	  .missing = "Lua functions have no names" NO_SETTING },
	{ "lua", "lua_cpcall", NEVER, { "lua_call", "lua_pcall", "lua_cpcall", "lua_resume" },
	  .missing = "Lua functions have no names" NO_SETTING },
};
/* clang-format on */

struct function {
	uint64_t file_off, size;
};

struct facts {
	struct xp_vm_facts base;
	const struct other *other;
	struct function entries[MOST_FUNCTIONS], starts[MOST_FUNCTIONS];
};

struct state {
	int score;
	bool counts, has_looked, lacks_names;
};

static void find_functions(const struct xp_exports *exports, const char *const *names,
			   struct function *functions)
{
	struct xp_export found;

	for (size_t i = 0; i < MOST_FUNCTIONS && names[i]; i++)
		if (xp_exports_find(exports, names[i], &found) &&
		    xp_binary_file_off(exports->binary, found.elf_vaddr, &functions[i].file_off))
			functions[i].size = found.size;
}

static struct xp_vm_facts *examine(const struct xp_exports *exports)
{
	const struct other *other = others;
	struct facts facts;

	while (!xp_exports_find(exports, other->export, NULL))
		if (++other == others + G_N_ELEMENTS(others))
			return NULL;
	facts = (struct facts){ .base.name = other->name, .other = other };
	find_functions(exports, other->entries, facts.entries);
	find_functions(exports, other->starts, facts.starts);
	return g_memdup2(&facts, sizeof(facts));
}

static bool is_among(const struct xp_frame *frame, const struct function *functions)
{
	for (size_t i = 0; i < MOST_FUNCTIONS; i++)
		if (frame->offset - functions[i].file_off < functions[i].size)
			return true;
	return false;
}

struct sighting {
	bool is_inside; /* the language's code */
	bool is_starting;
	const struct xp_image *generated; /* if the stack has any such frame */
};

static struct sighting look_at(const struct xp_vm *vm, const struct xp_user_stack *stack)
{
	const struct facts *facts = (const struct facts *)vm->facts;
	struct sighting seen = { 0 };

	for (size_t i = stack->leaf; i < stack->frames->count; i++) {
		const struct xp_frame *frame = &stack->frames->frame[i];

		if (frame->kind == XP_FRAME_GENERATED && facts->other->compiles)
			seen.generated = frame->image;
		if (!xp_vm_owns(vm, frame))
			continue;
		seen.is_inside |= !*facts->other->entries || is_among(frame, facts->entries);
		seen.is_starting |= is_among(frame, facts->starts);
	}
	return seen;
}

static const struct xp_image *generated_in(const struct xp_maps *maps)
{
	for (size_t i = 0; i < maps->count; i++)
		if (maps->sorted[i].image->generated)
			return maps->sorted[i].image;
	return NULL;
}

/* Code is announced before it runs, so one look at the files after that shows whether it is. */
static void note_generated(struct state *state, const struct xp_image *image)
{
	if (!state->has_looked && image->files && image->files->poll)
		image->files->poll(image->files);
	state->has_looked = true;
	state->lacks_names = image->is_watched;
	for (; image; image = image->origin.parent)
		state->lacks_names &= !image->is_announced;
}

static const char *advise(struct xp_vm *vm, const struct xp_user_stack *stack, enum xp_walk_end end)
{
	const struct other *other = ((const struct facts *)vm->facts)->other;
	const struct sighting seen = look_at(vm, stack);
	const struct xp_image *generated = seen.generated;
	struct state *state = vm->state;
	/* A stack that ends early may not show who has generated its code. */
	bool inside = seen.is_inside || (generated && end != XP_WALK_ROOT);

	if (!state) {
		vm->state = state = g_new0(struct state, 1);
		state->lacks_names = other->compiles != ALWAYS;
	}
	state->score = inside ? MIN(state->score + SCORE_INSIDE, MOST_SCORE) :
				MAX(state->score - 1, 0);
	if (seen.is_starting)
		state->score = 0;
	state->counts = state->score >= (state->counts ? 1 : SCORE_TO_COUNT);
	if (!generated && state->counts && state->lacks_names && other->compiles == AT_TIMES)
		generated = generated_in(stack->maps);
	if (generated)
		note_generated(state, generated);
	return state->counts && state->lacks_names ? other->missing : NULL;
}

static void forget(struct xp_vm *vm)
{
	g_free(vm->state);
}

const struct xp_runtime xp_runtime_others = { .examine = examine,
					      .advise = advise,
					      .forget = forget };
