#include "daemon/stack/unwind/arch/aarch64_action.h"

#include <endian.h>

enum {
	SP_OR_ZERO = 31
};

#define NOP 0xd503201fU
#define BR_X17 0xd61f0220U

static uint32_t word_at(const uint8_t *at, size_t index)
{
	uint32_t word;

	memcpy(&word, at + 4 * index, sizeof(word));
	return le32toh(word);
}

static unsigned field(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
	int64_t sign = INT64_C(1) << (width - 1);

	return (field(word, low, width) ^ sign) - sign;
}

/* A register in a place where the number 31 does not mean sp. */
static unsigned data_register(uint32_t word, unsigned low)
{
	return field(word, low, 5) == SP_OR_ZERO ? XP_OPERAND_OTHER : field(word, low, 5);
}

/* Moves a whole general register, or else notes what a load changes. */
static void transfer(uint32_t word, unsigned low, bool loads, bool whole, int64_t offset,
		     struct xp_action *to)
{
	bool is_vector = field(word, 26, 1);

	if (!is_vector && whole)
		xp_action_move(to, loads ? XP_MOVE_LOAD : XP_MOVE_STORE, data_register(word, low),
			       field(word, 5, 5), offset);
	else if (!is_vector && loads)
		to->clobbers |= XP_BIT(data_register(word, low));
}

static void take_pair(uint32_t word, struct xp_action *to)
{
	unsigned size = field(word, 30, 2), mode = field(word, 23, 2), base = field(word, 5, 5);
	bool loads = field(word, 22, 1), second_first = loads && field(word, 0, 5) == base;
	int scale = field(word, 26, 1) ? 4 << size : size == 2 ? 8 : size && !loads ? 16 : 4;
	int64_t offset = signed_field(word, 15, 7) * scale, first = mode == 1 ? 0 : offset;

	for (unsigned i = 0; i < 2; i++)
		transfer(word, i == second_first ? 0 : 10, loads, size == 2,
			 first + (i == second_first ? 0 : 8), to);
	if (mode & 1)
		xp_action_move(to, XP_MOVE_COPY, base, base, offset);
}

static void take_single(uint32_t word, struct xp_action *to)
{
	unsigned kind = field(word, 22, 2), mode = field(word, 10, 2), base = field(word, 5, 5);
	bool whole = field(word, 30, 2) == 3, loads = kind && !(whole && kind == 2) /* PRFM */;
	int64_t offset = signed_field(word, 12, 9);

	if (field(word, 24, 1)) {
		transfer(word, 0, loads, whole && kind < 2, (int64_t)field(word, 10, 12) * 8, to);
	} else if (field(word, 21, 1)) { /* indexed by a register, or atomic */
		transfer(word, 0, loads || mode != 2, false, 0, to);
	} else {
		transfer(word, 0, loads, whole && kind < 2, mode == 1 ? 0 : offset, to);
		if (mode & 1)
			xp_action_move(to, XP_MOVE_COPY, base, base, offset);
	}
}

static uint64_t clobbers_of(uint32_t word)
{
	enum {
		DATA = 1,   /* the first register */
		OR_SP = 2,  /* the same, which may be sp */
		SECOND = 4, /* of a pair */
		STATUS = 8,
		BASE = 16
	};
	static const struct {
		uint32_t mask, value;
		unsigned writes;
	} forms[] = {
		{ 0x3f000000, 0x11000000, OR_SP },		    /* add, sub */
		{ 0x7f800000, 0x72000000, DATA },		    /* ands */
		{ 0x1f800000, 0x12000000, OR_SP },		    /* and, orr, eor */
		{ 0x3f200000, 0x0b200000, OR_SP },		    /* add, sub, extended */
		{ 0xffa0f000, 0x04205000, OR_SP },		    /* addvl */
		{ 0x1fe00000, 0x1a400000, 0 },			    /* ccmp */
		{ 0x1c000000, 0x10000000, DATA },		    /* others with an immediate */
		{ 0x0e000000, 0x0a000000, DATA },		    /* and with registers */
		{ 0xff000000, 0xd8000000, 0 },			    /* prfm of a literal */
		{ 0x3f000000, 0x18000000, DATA },		    /* ldr of one */
		{ 0x3f400000, 0x08400000, DATA | SECOND | STATUS }, /* ldxr, ldar, cas */
		{ 0x3f400000, 0x08000000, STATUS },		    /* stxr, cas */
		{ 0xbe800000, 0x0c800000, BASE },		    /* ld1, st1 with an increment */
		{ 0x5f26fc00, 0x1e220000, 0 },			    /* scvtf */
		{ 0x5f27fc00, 0x1e270000, 0 },			    /* fmov to a vector */
		{ 0x5f20fc00, 0x1e200000, DATA },		    /* fmov from one, fcvt */
		{ 0xbfe0ec00, 0x0e002c00, DATA },		    /* umov, smov */
		{ 0xfff00000, 0xd5300000, DATA },		    /* mrs */
	};
	unsigned writes = 0;

	if ((word & 0xffe0001f) == 0xd4000001) /* svc */
		return XP_BIT(0);
	for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++) {
		if ((word & forms[i].mask) == forms[i].value) {
			writes = forms[i].writes;
			break;
		}
	}
	return (writes & DATA ? XP_BIT(data_register(word, 0)) : 0) |
	       (writes & OR_SP ? XP_BIT(field(word, 0, 5)) : 0) |
	       (writes & SECOND ? XP_BIT(data_register(word, 10)) : 0) |
	       (writes & STATUS ? XP_BIT(data_register(word, 16)) : 0) |
	       (writes & BASE ? XP_BIT(field(word, 5, 5)) : 0);
}

static void take_data(uint32_t word, struct xp_action *to)
{
	unsigned reg = field(word, 0, 5), base = field(word, 5, 5);
	bool subtracts = field(word, 30, 1);

	if ((word & 0xbf800000) == 0x91000000) /* add, sub */
		xp_action_move(to, XP_MOVE_COPY, reg, base,
			       (subtracts ? -1 : 1) *
				       ((int64_t)field(word, 10, 12) << 12 * field(word, 22, 1)));
	else if ((word & 0xbfe0fc00) == 0x8b206000) /* the same with a register */
		xp_action_move(to, subtracts ? XP_MOVE_SUBTRACT : XP_MOVE_ADD, reg, base,
			       data_register(word, 16));
	else if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		xp_action_move(to, XP_MOVE_COPY, data_register(word, 0), data_register(word, 16),
			       0);
	else if ((word & 0x7fe00000) == 0x52800000) /* movz */
		xp_action_move(to, XP_MOVE_COPY, data_register(word, 0), XP_OPERAND_ZERO,
			       field(word, 5, 16));
	else if ((word & 0x3a000000) == 0x28000000)
		take_pair(word, to);
	else if ((word & 0x3a000000) == 0x38000000)
		take_single(word, to);
	else
		to->clobbers = clobbers_of(word);
}

/* adrp x16; ldr x17, [x16]; add x16; br x17 */
static bool is_plt_stub(const uint8_t *at)
{
	return (word_at(at, 0) & 0x9f00001f) == 0x90000010 &&
	       (word_at(at, 1) & 0xffc003ff) == 0xf9400211 && word_at(at, 3) == BR_X17;
}

void xp_aarch64_action(const struct xp_arch *arch, const uint8_t *at, struct xp_action *action)
{
	uint32_t word = word_at(at, 0);
	/* Of the kinds that change the flow, all are in this class but for udf. */
	bool is_plain = (word & 0x1c000000) != 0x14000000 && word >> 16;
	struct xp_decoded decoded = { 0 };

	if (!is_plain)
		decoded = arch->decode(arch, at);
	action->length = (uint8_t)arch->code_alignment;
	action->pads = word == NOP || !word;
	action->distance = decoded.amount;
	action->via = (uint8_t)data_register(word, 5);
	switch (decoded.effect) {
	case XP_BRANCHES:
		action->flow = XP_FLOW_BRANCH;
		break;
	case XP_CALLS:
		action->flow = XP_FLOW_CALL;
		if (arch->call_before(at + 4, &action->distance) != XP_CALL_BARE)
			action->destination = XP_TO_COMPUTED;
		break;
	case XP_JUMPS:
	case XP_JUMPS_INDIRECTLY:
		action->flow = XP_FLOW_JUMP;
		if (decoded.effect != XP_JUMPS)
			action->destination = XP_TO_COMPUTED;
		break;
	case XP_RETURNS:
		action->flow = XP_FLOW_RETURN;
		if (action->via == XP_OPERAND_OTHER) /* retaa */
			action->via = (uint8_t)arch->link;
		break;
	case XP_STOPS:
		action->flow = XP_FLOW_STOP;
		break;
	default:
		take_data(word, action);
		if (is_plt_stub(at)) {
			action->flow = XP_FLOW_JUMP;
			action->destination = XP_TO_IMPORTED;
			action->from_page = true;
			action->distance = (signed_field(word, 5, 19) * 4 + field(word, 29, 2)) *
						   4096 +
					   (int64_t)field(word_at(at, 1), 10, 12) * 8;
		}
	}
}
