/* Go: rules from its table of functions, and the way from the runtime's stack to a goroutine's. */
#include "daemon/stack/runtime/runtime.h"

#include <string.h>

#include "libbinary/golang.h"

struct go_rules {
	struct xp_rule_table base;
	struct xp_go_table table;
};

/* The scheduler is entered this way and never returns, so no goroutine is its caller. */
static bool is_scheduler_entry(const struct xp_go_table *table,
			       const struct xp_go_function *function)
{
	g_autofree char *name = xp_go_name(table, function);

	return !strcmp(name, "runtime.mcall");
}

static bool find_rule(const struct xp_rule_table *rules, const struct xp_arch *arch,
		      uint64_t elf_vaddr, struct xp_rule *rule)
{
	const struct xp_go_table *table = &((const struct go_rules *)rules)->table;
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

static struct xp_rule_table *open_rules(const struct xp_binary *binary)
{
	struct go_rules rules = { .base.find = find_rule };

	return xp_go_table_open(&rules.table, binary) ? g_memdup2(&rules, sizeof(rules)) : NULL;
}

/* The first entry of the user's chain that leads beyond the frames so far; 0 if none does. */
static size_t entry_beyond(const struct xp_user_stack *stack)
{
	const struct xp_frames *frames = stack->frames;
	const struct xp_frame *last = &frames->frame[frames->count - 1];
	size_t count = stack->sample->user_chain.count, leaf = stack->leaf, linked = 0;

	for (size_t i = 1; i < count; i++) {
		struct xp_frame frame = xp_chain_frame(stack, i);

		if (frame.image == last->image && frame.offset == last->offset)
			return i + 1;
	}
	/* C code without frame pointers hides the last. Each frame that has one gave an entry. */
	if (frames->count < leaf + 2 ||
	    !xp_walk_hides_caller(stack->rules, last - 1, frames->count == leaf + 2))
		return 0;
	for (size_t i = leaf; i < frames->count - 1; i++)
		linked += !xp_walk_hides_caller(stack->rules, &frames->frame[i], i == leaf);
	return linked + 1 < count ? linked + 1 : 0;
}

/*
 * When the runtime works on its own stack, the goroutine's is not copied. But Go keeps frame
 * pointers across the change, so the kernel's chain of them is taken if it reaches the root.
 */
static enum xp_walk_end cross_stacks(const struct xp_user_stack *stack, enum xp_walk_end end)
{
	size_t walked = stack->frames->count,
	       from = end == XP_WALK_OTHER_STACK ? entry_beyond(stack) : 0;
	enum xp_walk_end followed = from ? xp_chain_follow(stack, from) : end;

	if (followed == XP_WALK_ROOT || followed == XP_WALK_SKIPPED)
		return followed;
	stack->frames->count = walked;
	return end;
}

const struct xp_runtime xp_runtime_go = {
	.detect = xp_go_is_program,
	.open_rules = open_rules,
	.needs_frame_pointers = true,
	.frames = cross_stacks,
};
