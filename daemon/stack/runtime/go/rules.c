#include "daemon/stack/runtime/go/rules.h"

#include <string.h>

/* The scheduler is entered this way and never returns, so no goroutine is its caller. */
static bool is_scheduler_entry(const struct xp_go_table *table,
			       const struct xp_go_function *function)
{
	g_autofree char *name = xp_go_name(table, function);

	return !strcmp(name, "runtime.mcall");
}

bool xp_go_rule(const struct xp_go_table *table, const struct xp_arch *arch, uint64_t elf_vaddr,
		struct xp_rule *rule)
{
	bool pushed = arch->link == arch->pc;
	struct xp_go_function function;
	int size, word = (int)arch->word_size;
	uint8_t flags;

	if (!xp_go_find(table, elf_vaddr, &function))
		return false;
	size = (int)function.frame_bytes;
	/* Only 64-bit Go has frame pointers, and only in a function that has a frame. */
	flags = size && word == 8 ? XP_RULE_LINKED : 0;
	if (function.flags & (XP_GO_OUTERMOST | XP_GO_SETS_SP)) {
		rule->kind = (function.flags & XP_GO_OUTERMOST) ||
					     is_scheduler_entry(table, &function) ?
				     XP_RULE_ROOT :
				     XP_RULE_OTHER_STACK;
		rule->flags = flags;
		return true;
	}
	/* With a link register, a frame keeps the return address at its very bottom. */
	if (!pushed && size > INT16_MAX)
		return false;
	*rule = (struct xp_rule){ .kind = XP_RULE_OFFSETS,
				  .flags = flags,
				  .cfa_reg = (uint8_t)arch->sp,
				  .cfa_offset = pushed ? size + word : size };
	if (pushed || size)
		xp_rule_save(rule, arch->link, pushed ? -word : -size);
	return true;
}
