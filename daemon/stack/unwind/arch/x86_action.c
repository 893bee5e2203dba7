/* What an x86 instruction does to the general registers, in 32-bit and 64-bit code. */
#include "daemon/stack/unwind/arch/x86.h"
#include "libbinary/x86_parts.h"

enum {
	AX,
	CX,
	DX,
	BX,
	SI = 6,
	DI,
	R11 = 11
};

/*
 * What each opcode writes. r, m: the first or second operand of ModRM. x: both. o: the register in
 * the opcode. In capitals, a byte of it. a: ax. d: dx too. i: also cx, si and di.
 * g: ModRM's first field chooses the operation. s: see writes_of_special().
 */
static const char plain_writes[] = "MmRraa..MmRraa..MmRraa..MmRraa.."
				   "MmRraa.aMmRraa.aMmRraa.a.......a"
				   "oooooooooooooooo................"
				   "...r.....r.riiii................"
				   "gggg..XxMmRrmr.mssssssssad.....a"
				   "aa..iiii..iiiiiiOOOOOOOOoooooooo"
				   "Mm....Mm.....a..MmMmaaaa.......a"
				   "iii.aa......aa........gg......gg";
static const char escaped_writes[] = "mirr.s.........................."
				     "............rr...ddd............"
				     "rrrrrrrrrrrrrrrrr..............."
				     "..............................s."
				     "................MMMMMMMMMMMMMMMM"
				     "..s.mm.....mmmgrssrmrrrrr.gmrrrr"
				     "Xx...r.soooooooo.......r........"
				     "................................";

static unsigned operand(const struct xp_x86_parts *parts, unsigned reg)
{
	static const uint8_t dwarf[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	if (reg == NO_REGISTER)
		return XP_OPERAND_OTHER;
	return parts->is_64_bit && reg < sizeof(dwarf) ? dwarf[reg] : reg;
}

static unsigned in_opcode(const struct xp_x86_parts *parts)
{
	return (parts->opcode & 7) + (parts->rex & REX_B ? 8 : 0);
}

static unsigned address_base(const struct xp_x86_parts *parts)
{
	return operand(parts, parts->indexed || parts->short_address ? NO_REGISTER : parts->base);
}

static unsigned second_operand(const struct xp_x86_parts *parts)
{
	return parts->in_memory ? 0 : 1U << parts->base;
}

static char writes_of_group(const struct xp_x86_parts *parts)
{
	unsigned op = parts->opcode, extension = parts->reg & 7;
	char second = op & 1 || op >= ESCAPED ? 'm' : 'M';
	bool writes;

	if ((op | 1) == 0xf7 && extension >= 4) /* MUL, DIV */
		return 'd';
	if (op <= 0x83)
		writes = extension != 7; /* CMP */
	else if (op <= 0xf7)
		writes = extension >= 2; /* TEST */
	else
		writes = op == ESCAPED + 0xba ? extension > 4 /* BT */ : extension < 2;
	return (char)(writes ? second : '.');
}

static unsigned writes_of_special(const struct xp_x86_parts *parts)
{
	switch (parts->opcode - ESCAPED) {
	case 0x05: /* SYSCALL */
		return 1U << AX | 1U << CX | 1U << R11;
	case 0x7e: /* MOVD, or a move between vectors */
		return parts->repeats ? 0 : second_operand(parts);
	case 0xa2: /* CPUID */
		return 1U << AX | 1U << BX | 1U << CX | 1U << DX;
	case 0xb0:
	case 0xb1:
	case 0xc7: /* CMPXCHG, RDRAND */
		return 1U << AX | 1U << DX | second_operand(parts);
	default: /* XCHG, or NOP */
		return in_opcode(parts) == AX ? 0 : 1U << AX | 1U << in_opcode(parts);
	}
}

/* Beyond the two tables nearly all is vectors. */
static unsigned writes_of_extension(const struct xp_x86_parts *parts)
{
	unsigned map = parts->opcode / ESCAPED, op = parts->opcode % ESCAPED;

	if (map == 2 && op == 0xf3) /* BLSR */
		return 1U << parts->third;
	if (map == 2 && op == 0xf6 && parts->has_vex) /* MULX */
		return 1U << parts->third | 1U << parts->reg;
	if (map <= 3 && op >= 0xf0)
		return 1U << parts->reg;
	if (map == 3 && (op & ~3U) == 0x60) /* PCMPISTRI */
		return 1U << CX;
	return map == 3 && (op & ~3U) == 0x14 ? second_operand(parts) : 0; /* PEXTR */
}

/* A bit for each register, by the number that encodes it. */
static unsigned writes_of(const struct xp_x86_parts *parts)
{
	unsigned op = parts->opcode, written = 0;
	char kind;

	if (op >= 2 * ESCAPED)
		return writes_of_extension(parts);
	/* With VEX, the opcodes of CMOV and SET work on masks. */
	if (parts->has_vex && (op >> 4 == 0x14 || op >> 4 == 0x19))
		return op == ESCAPED + 0x93 ? 1U << parts->reg : 0;
	kind = (op < ESCAPED ? plain_writes : escaped_writes)[op % ESCAPED];
	if (kind == 'g')
		kind = writes_of_group(parts);
	switch (kind | 0x20) {
	case 'r':
		written = 1U << parts->reg;
		break;
	case 'm':
		written = second_operand(parts);
		break;
	case 'x':
		written = 1U << parts->reg | second_operand(parts);
		break;
	case 'o':
		written = 1U << in_opcode(parts);
		break;
	case 'a':
		return 1U << AX;
	case 'd':
		return 1U << AX | 1U << DX;
	case 'i':
		return 1U << AX | 1U << DX | 1U << CX | 1U << SI | 1U << DI;
	case 's':
		return writes_of_special(parts);
	default:
		return 0;
	}
	/* Without REX, the numbers from 4 are the second bytes of the first four. */
	return kind < 'a' && !parts->rex ? (written | written >> 4) & 15 : written;
}

static void pop(const struct xp_arch *arch, unsigned reg, struct xp_action *to)
{
	xp_action_move(to, XP_MOVE_LOAD, reg, arch->sp, 0);
	if (reg != arch->sp)
		xp_action_move(to, XP_MOVE_COPY, arch->sp, arch->sp, arch->word_size);
}

static bool take_push_or_pop(const struct xp_arch *arch, const struct xp_x86_parts *parts,
			     struct xp_action *to)
{
	unsigned op = parts->opcode, reg = XP_OPERAND_OTHER;
	int word = (int)arch->word_size;

	if ((op & ~15U) == 0x50)
		reg = operand(parts, in_opcode(parts));
	else if (!parts->in_memory && (op == 0x8f || op == 0xff))
		reg = operand(parts, parts->base);
	if ((op & ~7U) == 0x50 || (op | 2) == 0x6a || op == 0x9c ||
	    (op == 0xff && (parts->reg & 7) == 6)) {
		xp_action_move(to, XP_MOVE_STORE, reg, arch->sp, -word);
		xp_action_move(to, XP_MOVE_COPY, arch->sp, arch->sp, -word);
	} else if ((op & ~7U) == 0x58 || op == 0x9d || op == 0x8f) {
		pop(arch, reg, to);
	} else if (op == 0xc9) {
		xp_action_move(to, XP_MOVE_COPY, arch->sp, arch->fp, 0);
		pop(arch, arch->fp, to);
	} else {
		return false;
	}
	/* Half a word, AMD's XOP, and segment registers are not followed. */
	if (parts->short_operand || (op == 0x8f && (parts->reg & 7)))
		to->flow = XP_FLOW_STOP;
	return true;
}

static bool take_move(const struct xp_x86_parts *parts, struct xp_action *to)
{
	unsigned op = parts->opcode, extension = parts->reg & 7;
	unsigned reg = operand(parts, parts->reg), base = operand(parts, parts->base);

	if (parts->is_64_bit ? !(parts->rex & REX_W) : parts->short_operand)
		return false;
	if (parts->in_memory && (op == 0x89 || op == 0x8b || op == 0x8d))
		xp_action_move(to,
			       op == 0x89 ? XP_MOVE_STORE :
			       op == 0x8b ? XP_MOVE_LOAD :
					    XP_MOVE_COPY,
			       reg, address_base(parts), parts->displacement);
	else if (op == 0x89 || op == 0x8b)
		xp_action_move(to, XP_MOVE_COPY, op == 0x89 ? base : reg, op == 0x89 ? reg : base,
			       0);
	else if ((op | 2) == 0x83 && !parts->in_memory && (!extension || extension == 5))
		xp_action_move(to, XP_MOVE_COPY, base, base,
			       extension ? -parts->immediate : parts->immediate);
	return to->move_count;
}

static void take_flow(const struct xp_arch *arch, const struct xp_x86_parts *parts,
		      struct xp_action *to)
{
	unsigned op = parts->opcode, extension = parts->reg & 7;

	to->distance = parts->immediate;
	if ((op & ~15U) == 0x70 || (op & ~15U) == ESCAPED + 0x80 || (op & ~3U) == 0xe0) {
		to->flow = XP_FLOW_BRANCH;
	} else if (op == 0xe8 || (op | 2) == 0xeb) {
		to->flow = op == 0xe8 ? XP_FLOW_CALL : XP_FLOW_JUMP;
	} else if (op == 0xff && (extension == 2 || extension == 4)) {
		to->flow = extension == 2 ? XP_FLOW_CALL : XP_FLOW_JUMP;
		to->destination = parts->base == NO_REGISTER && !parts->indexed ? XP_TO_IMPORTED :
										  XP_TO_COMPUTED;
		to->distance = parts->displacement;
		to->via = (uint8_t)operand(parts, parts->in_memory ? NO_REGISTER : parts->base);
	} else if (op == 0xc3) {
		to->flow = XP_FLOW_RETURN;
		to->via = (uint8_t)arch->pc;
		pop(arch, arch->pc, to);
	} else if (op == 0xc2 || (op == 0xff && (extension & 1) && extension > 1) ||
		   (op < 0x20 && (op & 7) >= 6) || (op & ~9U) == ESCAPED + 0xa0 ||
		   op == ESCAPED + 0xb9 || op == ESCAPED + 0xff) {
		/* RET that pops arguments, far calls, segments on the stack, and traps */
		to->flow = XP_FLOW_STOP;
	}
}

void xp_x86_action(const struct xp_arch *arch, const uint8_t *at, struct xp_action *action)
{
	struct xp_x86_parts parts;
	bool known = xp_x86_parts_read(at, arch->word_size == 8, &parts);

	action->length = (uint8_t)(parts.next - at);
	action->pads = (parts.opcode == 0x90 && !parts.rex && !parts.repeats) ||
		       parts.opcode == ESCAPED + 0x1f || parts.opcode == 0xcc;
	/* Zeros would be ADD, but are filling, or bytes that could not be read. */
	if (!known || (!at[0] && !at[1])) {
		action->flow = XP_FLOW_STOP;
	} else if (!take_push_or_pop(arch, &parts, action) && !take_move(&parts, action)) {
		take_flow(arch, &parts, action);
		for (unsigned left = writes_of(&parts); left; left &= left - 1)
			action->clobbers |= XP_BIT(operand(&parts, __builtin_ctz(left)));
	}
}
