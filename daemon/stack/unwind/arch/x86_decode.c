/* The length and the effect of an x86 instruction, in 32-bit and 64-bit code. */
#include "daemon/stack/unwind/arch/x86.h"
#include "libbinary/x86_parts.h"

/* Of MOV, LEA and arithmetic between two operands. */
static enum xp_effect effect_of_move(const struct xp_x86_parts *parts, int64_t *amount)
{
	bool to_reg = parts->opcode & 2 || parts->opcode == 0x8d, copies = parts->opcode >= 0x89;
	unsigned to = to_reg ? parts->reg : parts->base, from = to_reg ? parts->base : parts->reg;

	if ((parts->is_64_bit && !(parts->rex & REX_W)) || (parts->in_memory && !to_reg))
		return XP_DOES_NOTHING;
	*amount = parts->displacement;
	if (copies && to == BP && from == SP)
		return parts->in_memory && parts->opcode == 0x8b ? XP_POPS_FP : XP_SETS_FP;
	*amount = 0;
	if (to != SP)
		return XP_DOES_NOTHING;
	return copies && from == BP ? XP_RESETS_SP : XP_MOVES_SP;
}

static enum xp_effect effect_of(const struct xp_x86_parts *parts, int64_t *amount)
{
	unsigned op = parts->opcode, extension = parts->reg & 7;
	int word = parts->is_64_bit ? 8 : 4;

	*amount = parts->immediate;
	if ((op == 0x55 || op == 0x5d) && !(parts->rex & REX_B))
		return op == 0x55 ? XP_PUSHES_FP : XP_POPS_FP;
	if ((op & ~15U) == 0x50 || (op | 2) == 0x6a || (op | 1) == 0x9d || op == 0x8f ||
	    (op == 0xff && extension == 6)) {
		*amount = (op & ~7U) == 0x58 || op == 0x9d || op == 0x8f ? -word : word;
		return XP_MOVES_SP;
	}
	if ((op | 2) == 0x83 && !parts->in_memory && parts->base == SP && extension != 7) {
		*amount *= extension == 5 ? 1 : extension ? 0 : -1; /* SUB, others, ADD */
		return XP_MOVES_SP;
	}
	if ((op < 0x38 && (op & 5) == 1 && (op & 7) < 4) || (op | 2) == 0x8b || op == 0x8d)
		return effect_of_move(parts, amount);
	if ((op & ~15U) == 0x70 || (op & ~15U) == ESCAPED + 0x80)
		return XP_BRANCHES;
	if (op == 0xe8 || (op == 0xff && extension == 2))
		return XP_CALLS;
	if ((op | 2) == 0xeb)
		return XP_JUMPS;
	if (op == 0xff && extension == 4)
		return XP_JUMPS_INDIRECTLY;
	if ((op | 1) == 0xc3)
		return XP_RETURNS;
	return op == 0xc9 ? XP_LEAVES : XP_DOES_NOTHING;
}

bool xp_x86_may_save_fp(const uint8_t *at)
{
	/* After that prefix, the byte pushes %r13. */
	return (at[0] == 0x55 && at[-1] != 0x41) || XP_CODE_IS(at, "\x48\x81\xec");
}

struct xp_decoded xp_x86_decode(const struct xp_arch *arch, const uint8_t *at)
{
	struct xp_x86_parts parts;
	struct xp_decoded found = { .effect = XP_STOPS };

	if (xp_x86_parts_read(at, arch->word_size == 8, &parts))
		found.effect = effect_of(&parts, &found.amount);
	found.length = (unsigned)(parts.next - at);
	/* HotSpot may push it in two steps: sub $N, %rsp; mov %rbp, N-8(%rsp) */
	if (XP_CODE_IS(at, "\x48\x81\xec") && XP_CODE_IS(parts.next, "\x48\x89\x6c\x24"))
		return (struct xp_decoded){ .length = found.length + 5, .effect = XP_PUSHES_FP };
	return found;
}
