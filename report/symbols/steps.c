#include "report/symbols/steps.h"

#include "libbinary/x86_parts.h"

static void read_x86(const uint8_t *code, bool is_64_bit, struct xp_step *step)
{
	struct xp_x86_parts parts;
	unsigned op, extension;

	xp_x86_parts_read(code, is_64_bit, &parts);
	op = parts.has_vex ? 0 : parts.opcode;
	extension = op == 0xff ? parts.reg & 7 : 0;
	step->next = step->address + (uint64_t)(parts.next - code);
	if ((op & ~15U) == 0x70 || (op & ~15U) == ESCAPED + 0x80 || (op & ~3U) == 0xe0)
		step->kind = XP_STEP_BRANCH;
	else if ((op | 2) == 0xeb || extension == 4)
		step->kind = XP_STEP_JUMP;
	else if (op == 0xe8 || extension == 2)
		step->kind = XP_STEP_CALL;
	else if ((op | 1) == 0xc3)
		step->kind = XP_STEP_RETURN;
	if ((step->kind == XP_STEP_BRANCH || step->kind == XP_STEP_JUMP) && !extension)
		step->target = step->next + (uint64_t)parts.immediate;
}

static void read_aarch64(uint32_t word, struct xp_step *step)
{
	static const struct {
		uint32_t mask, value;
		enum xp_step_kind kind;
		unsigned shift, bits; /* of the distance, in instructions */
	} forms[] = {
		{ 0xfc000000, 0x14000000, XP_STEP_JUMP, 0, 26 },   /* B */
		{ 0xff000000, 0x54000000, XP_STEP_BRANCH, 5, 19 }, /* B.cond */
		{ 0x7e000000, 0x34000000, XP_STEP_BRANCH, 5, 19 }, /* CBZ, CBNZ */
		{ 0x7e000000, 0x36000000, XP_STEP_BRANCH, 5, 14 }, /* TBZ, TBNZ */
		{ 0xfc000000, 0x94000000, XP_STEP_CALL, 0, 0 },	   /* BL */
		{ 0xfeff0000, 0xd61f0000, XP_STEP_JUMP, 0, 0 },	   /* BR, also authenticated */
		{ 0xfeff0000, 0xd63f0000, XP_STEP_CALL, 0, 0 },	   /* BLR */
		{ 0xffff0000, 0xd65f0000, XP_STEP_RETURN, 0, 0 },  /* RET */
	};

	step->next = step->address + sizeof(word);
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		uint64_t sign = 1ULL << forms[i].bits >> 1;

		if ((word & forms[i].mask) != forms[i].value)
			continue;
		step->kind = forms[i].kind;
		if (sign)
			step->target = step->address +
				       (((word >> forms[i].shift & (2 * sign - 1)) ^ sign) - sign) *
					       sizeof(word);
	}
}

bool xp_steps_are_known(const struct xp_binary *binary)
{
	uint16_t machine = binary->header.e_machine;

	return (machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64) &&
	       xp_binary_has_code(binary);
}

struct xp_step xp_step_at(const struct xp_binary *binary, uint64_t elf_vaddr)
{
	struct xp_step step = { .address = elf_vaddr, .next = elf_vaddr + 1 };
	uint16_t machine = binary->header.e_machine;
	uint32_t code[8];

	xp_binary_read(binary, elf_vaddr, 0, (uint8_t *)code, sizeof(code));
	if (machine == EM_AARCH64)
		read_aarch64(le32toh(*code), &step);
	else if (machine == EM_X86_64 || machine == EM_386)
		read_x86((const uint8_t *)code, machine == EM_X86_64, &step);
	return step;
}
