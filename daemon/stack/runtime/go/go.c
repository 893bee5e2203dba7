/* Go: rules from its table of functions. */
#include "daemon/stack/runtime/runtime.h"

#include <string.h>

#include "daemon/stack/runtime/go/crossing.h"
#include "libbinary/golang.h"

struct go_rules {
	struct xp_rule_table base;
	struct xp_go_table table;
	bool exports;
};

static const struct {
	const char *name;
	enum xp_go_role role;
	bool sets_sp; /* which its wrapper for the other calling convention does not */
} roles[] = {
	{ "runtime.systemstack", XP_GO_CALLS_RUNTIME, true },
	{ "runtime.asmcgocall", XP_GO_CALLS_C, true },
	{ "runtime.cgocallback", XP_GO_CALLS_BACK, true },
	{ "runtime.systemstack_switch", XP_GO_MARKS_SWITCH, false },
	{ "runtime.morestack", XP_GO_GROWS_STACK, false },
	{ "runtime.morestack_noctxt", XP_GO_GROWS_STACK, false },
	{ "runtime.goschedImpl", XP_GO_SCHEDULES, false },
	{ "runtime.preemptPark", XP_GO_SCHEDULES, false },
	{ "runtime.sigtramp", XP_GO_HANDLES_SIGNAL, false },
	{ "runtime.asyncPreempt", XP_GO_INTERRUPTS, false },
	{ "runtime.sigpanic", XP_GO_INTERRUPTS, false },
};

static enum xp_go_role role_of(const char *name, const struct xp_go_function *function)
{
	bool sets_sp = function->flags & XP_GO_SETS_SP;

	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
		if (!strcmp(name, roles[i].name) && sets_sp >= roles[i].sets_sp)
			return roles[i].role;
	return sets_sp ? XP_GO_MOVES_SP : XP_GO_ORDINARY;
}

/* How far into a function it calls systemstack or asmcgocall; 0 unless it does so just once. */
static uint32_t find_only_switch(const struct xp_go_table *table, const struct xp_arch *arch,
				 const struct xp_go_function *function)
{
	size_t size = MIN(function->size, XP_MAX_FUNCTION_BYTES);
	g_autofree uint8_t *code = g_malloc(XP_CODE_BEFORE + size);
	uint32_t found = 0, count = 0;

	xp_binary_read(table->binary, function->start, XP_CODE_BEFORE, code, XP_CODE_BEFORE + size);
	for (uint32_t at = 1; at <= size; at++) {
		g_autofree char *name = NULL;
		struct xp_go_function callee;
		int64_t distance;

		if (arch->call_before(code + XP_CODE_BEFORE + at, &distance) != XP_CALL_BARE ||
		    !xp_go_find(table, function->start + at + (uint64_t)distance, &callee))
			continue;
		name = xp_go_name(table, &callee);
		if (role_of(name, &callee) == XP_GO_CALLS_RUNTIME ||
		    role_of(name, &callee) == XP_GO_CALLS_C) {
			found = at - 1;
			count++;
		}
	}
	return count == 1 ? found : 0;
}

/* Where a function that has a frame keeps the return address and its caller's frame pointer. */
static void note_saved(const struct xp_arch *arch, const char *name, int size, struct xp_rule *rule)
{
	int word = (int)arch->word_size;

	if (xp_calls_push(arch)) {
		xp_rule_save(rule, arch->link, -word);
		if (rule->flags & XP_RULE_LINKED)
			xp_rule_save(rule, arch->fp, -2 * word);
	} else if (size && !strcmp(name, "crosscall2")) {
		/* C calls this one, which lays its frame out as C would. */
		xp_rule_save(rule, arch->link, -word);
		xp_rule_save(rule, arch->fp, -2 * word);
	} else if (size) {
		xp_rule_save(rule, arch->link, -size);
	}
}

static bool find_rule(const struct xp_rule_table *rules, const struct xp_arch *arch,
		      uint64_t elf_vaddr, struct xp_rule *rule)
{
	const struct go_rules *go = (const struct go_rules *)rules;
	const struct xp_go_table *table = &go->table;
	bool pushed = xp_calls_push(arch);
	g_autofree char *name = NULL;
	struct xp_go_function function;
	int size, word = (int)arch->word_size;
	enum xp_go_role role;
	uint32_t distance = 0;

	if (!xp_go_find(table, elf_vaddr, &function))
		return false;
	size = (int)function.frame_bytes;
	/* With a link register, a frame keeps the return address at its very bottom. */
	if (!pushed && size > INT16_MAX)
		return false;
	name = xp_go_name(table, &function);
	role = role_of(name, &function);
	if (role == XP_GO_ORDINARY && elf_vaddr == function.start && arch == &xp_arch_x86_64 &&
	    g_str_has_prefix(name, "runtime."))
		distance = find_only_switch(table, arch, &function);
	if (distance)
		role = XP_GO_WILL_SWITCH;
	if (g_str_has_prefix(name, "runtime.sigreturn") && word == 8) {
		*rule = (struct xp_rule){ .kind = XP_RULE_SIGCONTEXT, .flags = XP_RULE_SIGNAL };
		return true;
	}
	/* Only 64-bit Go has frame pointers, and only in a function that has a frame. */
	*rule = (struct xp_rule){ .kind = XP_RULE_OFFSETS,
				  .flags = size && word == 8 ? XP_RULE_LINKED : 0,
				  .cfa_reg = (uint8_t)arch->sp,
				  .cfa_offset = pushed ? size + word : size };
	/* The scheduler is entered by mcall and never returns, so no goroutine is its caller. */
	if (((function.flags & XP_GO_OUTERMOST) && (role != XP_GO_HANDLES_SIGNAL || word != 8)) ||
	    !strcmp(name, "runtime.mcall")) {
		rule->kind = XP_RULE_ROOT;
	} else if (role != XP_GO_ORDINARY) {
		rule->kind = XP_RULE_OTHER_STACK;
		rule->runtime.role = role;
		rule->runtime.distance = distance;
		/* A callback can move the goroutine's stack, and another may then get the old one.
		 */
		rule->runtime.stale_fp = go->exports &&
					 (role == XP_GO_CALLS_C || role == XP_GO_CALLS_BACK ||
					  role == XP_GO_HANDLES_SIGNAL);
	} else {
		note_saved(arch, name, size, rule);
	}
	return true;
}

static struct xp_rule_table *open_rules(const struct xp_binary *binary)
{
	struct go_rules rules = { .base.find = find_rule };

	if (!xp_go_table_open(&rules.table, binary))
		return NULL;
	rules.exports = xp_go_exports(&rules.table);
	return g_memdup2(&rules, sizeof(rules));
}

const struct xp_runtime xp_runtime_go = {
	.detect = xp_go_is_program,
	.open_rules = open_rules,
	.needs_frame_pointers = true,
	.frames = xp_go_cross_stacks,
};
