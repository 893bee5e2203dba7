#include "daemon/stack/unwind/arch/x86.h"

#include <endian.h>

/* push GOT+8, by its address or through %ebx */
static bool pushes_got(const uint8_t *at)
{
	return XP_CODE_IS(at, "\xff\x35") || XP_CODE_IS(at, "\xff\xb3");
}

/* A stub pushes its index, then the link map, on the way to the lazy binder. */
static int pushed_in_plt(const uint8_t *pc)
{
	const uint8_t *op = *pc == 0xf2 ? pc + 1 : pc; /* bnd */

	if (*op == 0xff && pushes_got(pc - 6))
		return 2;
	return pushes_got(pc) || (*op == 0xe9 && pc[-5] == 0x68);
}

/* The words that lie above the return address, or -1 if the instructions do not tell. */
static int pushed_at(const struct xp_code_site *site)
{
	const uint8_t *pc = site->pc;
	const uint8_t *unprefixed = *pc == 0x48 ? pc + 1 : pc;

	if (site->in_plt)
		return pushed_in_plt(pc);
	if (site->at_entry || (*pc | 1) == 0xc3 /* ret */ ||
	    XP_CODE_IS(pc, "\xf3\x0f\x1e") /* endbr */ || XP_CODE_IS(pc, "\x55\x48\x89\xe5") ||
	    XP_CODE_IS(pc, "\x55\x89\xe5"))
		return 0;
	if (*pc == 0x8b && (pc[1] & 0xc7) == 0x04 &&
	    XP_CODE_IS(pc + 2, "\x24\xc3")) /* get_pc_thunk */
		return 0;
	/* push fp; mov sp, fp, in either encoding */
	if (pc[-1] == 0x55 &&
	    (XP_CODE_IS(unprefixed, "\x89\xe5") || XP_CODE_IS(unprefixed, "\x8b\xec")))
		return 1;
	return -1;
}

bool xp_x86_recognize(const struct xp_arch *arch, const struct xp_code_site *site,
		      struct xp_rule *rule)
{
	int pushed = site->is_return ? -1 : pushed_at(site), word = (int)arch->word_size;

	if (pushed < 0)
		return false;
	*rule = (struct xp_rule){ .kind = XP_RULE_OFFSETS,
				  .cfa_reg = (uint8_t)arch->sp,
				  .cfa_offset = (pushed + 1) * word };
	xp_rule_save(rule, arch->link, -word);
	return true;
}

enum xp_call_kind xp_x86_call_before(const uint8_t *pc, int64_t *distance)
{
	uint32_t operand;

	for (unsigned length = 2; length <= 7; length++) {
		const uint8_t *op = pc - length;

		/* "call *operand" has the same length in 32-bit and 64-bit code. */
		if (op[0] == 0xff && (op[1] & 0x38) == 0x10 &&
		    xp_x86_decode(&xp_arch_x86_64, op).length == length)
			return XP_CALL_UNKNOWN;
	}
	if (pc[-5] != 0xe8)
		return XP_CALL_NONE;
	memcpy(&operand, pc - 4, sizeof(operand));
	*distance = (int32_t)le32toh(operand);
	return XP_CALL_BARE;
}
