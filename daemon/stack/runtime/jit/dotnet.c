#include "daemon/stack/runtime/jit/dotnet.h"

enum {
	LAST_INSTRUCTION = XP_DOTNET_BYTES_AFTER - XP_INSTRUCTION_BYTES,
	PROLOGUE_BYTES = 32,
	MOST_STEPS = 256,
};

bool xp_is_dotnet_assembly(const struct xp_image *image)
{
	return image->fd < 0 && g_str_has_suffix(image->path, ".dll");
}

/*
 * A prologue pushes the frame pointer first, and sets it only once the frame is made. If one starts
 * at `at` and has `pc` between the two, returns the bytes above the return address there; else -1.
 */
static int64_t pushed_in_prologue(const struct xp_arch *arch, const uint8_t *at, const uint8_t *pc)
{
	struct xp_decoded next = arch->decode(arch, at);
	int64_t pushed = 0, at_pc = -1;

	if (next.effect != XP_PUSHES_FP)
		return -1;
	while ((at += next.length) < pc + PROLOGUE_BYTES) {
		at_pc = at == pc ? pushed + arch->word_size : at_pc;
		next = arch->decode(arch, at);
		if (next.effect == XP_MOVES_SP && next.amount > 0)
			pushed += next.amount;
		else if (next.effect != XP_DOES_NOTHING)
			return next.effect == XP_SETS_FP && next.amount == pushed ? at_pc : -1;
	}
	return -1;
}

/*
 * The same for a method that leaves the frame pointer alone, from what one path to its end pops. A
 * callee pops no arguments, and a trap follows a call that does not return.
 */
static int64_t popped_ahead(const struct xp_arch *arch, const uint8_t *pc)
{
	int64_t at = 0, popped = 0;
	bool has_just_popped = false;

	for (int step = 0;
	     step < MOST_STEPS && at >= -XP_DOTNET_BYTES_BEFORE && at < LAST_INSTRUCTION; step++) {
		struct xp_decoded next = arch->decode(arch, pc + at);

		at += next.length;
		if (next.effect == XP_RETURNS ||
		    (next.effect == XP_JUMPS_INDIRECTLY && has_just_popped))
			return popped;
		has_just_popped = next.effect == XP_MOVES_SP && next.amount < 0;
		if (next.effect == XP_MOVES_SP && next.amount)
			popped -= next.amount;
		else if (next.effect == XP_JUMPS)
			at += next.amount;
		else if (next.effect != XP_DOES_NOTHING && next.effect != XP_CALLS &&
			 next.effect != XP_BRANCHES)
			break;
	}
	return -1;
}

void xp_dotnet_recognize(const struct xp_arch *arch, const struct xp_code_site *site,
			 struct xp_rule *rule)
{
	int word = (int)arch->word_size;
	int64_t pushed;

	if (!xp_calls_push(arch))
		return;
	pushed = popped_ahead(arch, site->pc);
	for (int back = 1; back < PROLOGUE_BYTES && pushed < 0 && !site->is_return; back++)
		pushed = pushed_in_prologue(arch, site->pc - back, site->pc);
	if (pushed < 0 || pushed > INT16_MAX)
		return;
	*rule = (struct xp_rule){ .kind = XP_RULE_OFFSETS,
				  .cfa_reg = (uint8_t)arch->sp,
				  .cfa_offset = (int32_t)pushed + word };
	xp_rule_save(rule, arch->link, -word);
}
