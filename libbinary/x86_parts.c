#include "libbinary/x86_parts.h"

#include <glib.h>
#include <string.h>

enum {
	MAX_PREFIXES = 14
};

/*
 * What follows each opcode. m: ModRM. b, w, z: an immediate of a byte, a word, or the operand size
 * up to 32 bits; in capitals, after ModRM. v: one of the whole operand size. a: an address.
 * t: ModRM, and for TEST an immediate. x: not used by compilers.
 */
static const char plain_forms[] = "mmmmbz..mmmmbz..mmmmbz..mmmmbz.."
				  "mmmmbz..mmmmbz..mmmmbz..mmmmbz.."
				  "................................"
				  "xxmm....zZbB....bbbbbbbbbbbbbbbb"
				  "BZBBmmmmmmmmmmmm..........x....."
				  "aaaa....bz......bbbbbbbbvvvvvvvv"
				  "BBw.mmBZx.xxxbxxmmmmbb..mmmmmmmm"
				  "bbbbbbbbzzxb........x.tt......mm";
static const char escaped_forms[] = "mmmmx.....xxxm.Bmmmmmmmmmmmmmmmm"
				    "mmmmxxxxmmmmmmmm........xxxxxxxx"
				    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
				    "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmm"
				    "...mBmxx...mBmmmmmmmmmmmmmBmmmmm"
				    "mmBmBBBm........mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";

static int64_t take_signed(struct xp_x86_parts *parts, unsigned size)
{
	uint64_t value = 0, sign = size ? 1ULL << (8 * size - 1) : 0;

	for (unsigned i = 0; i < size; i++)
		value |= (uint64_t)*parts->next++ << 8 * i;
	return (int64_t)((value ^ sign) - sign);
}

static void take_opcode(struct xp_x86_parts *parts)
{
	static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
	const uint8_t *at = parts->next;
	unsigned map = 0;

	for (; at < parts->next + MAX_PREFIXES && *at && strchr(prefixes, *at); at++) {
		parts->short_operand |= *at == 0x66;
		parts->short_address |= *at == 0x67;
		parts->repeats |= *at == 0xf3;
		parts->indexed |= (*at | 1) == 0x65;
	}
	if (parts->is_64_bit && (*at & 0xf0) == 0x40)
		parts->rex = *at++;
	if (*at == 0x0f) {
		map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1;
		at += map == 1 ? 1 : 2;
	} else if (((*at | 1) == 0xc5 || *at == 0x62) && (parts->is_64_bit || at[1] >= 0xc0)) {
		/* VEX and EVEX */
		unsigned last = at[*at == 0xc5 ? 1 : 2];

		map = *at == 0xc5 ? 1 : at[1] & 7;
		parts->has_vex = true;
		parts->repeats = (last & 3) == 2;
		parts->third = (~last >> 3) & (parts->is_64_bit ? 15 : 7);
		if (parts->is_64_bit)
			parts->rex = (at[1] >> 5 ^ 7) & (*at == 0xc5 ? REX_R : 7);
		at += *at == 0xc5 ? 2 : *at == 0xc4 ? 3 : 4;
	}
	parts->opcode = map * ESCAPED + *at;
	parts->next = at + 1;
}

static void take_modrm(struct xp_x86_parts *parts)
{
	unsigned modrm = *parts->next++, mod = modrm >> 6, base = modrm & 7;
	bool absolute;

	parts->in_memory = mod != 3;
	if (parts->in_memory && base == SP) {
		parts->indexed |= (*parts->next >> 3 & 7) != SP || (parts->rex & REX_X);
		base = *parts->next++ & 7;
	}
	absolute = !mod && base == BP;
	parts->reg = (modrm >> 3 & 7) + (parts->rex & REX_R ? 8 : 0);
	parts->base = absolute ? NO_REGISTER : base + (parts->rex & REX_B ? 8 : 0);
	parts->displacement = take_signed(parts, mod == 2 || absolute ? 4 : mod == 1);
}

static char form_of(unsigned opcode)
{
	if (opcode < 2 * ESCAPED)
		return (opcode < ESCAPED ? plain_forms : escaped_forms)[opcode % ESCAPED];
	return opcode / ESCAPED == 3 ? 'B' : 'm';
}

static unsigned immediate_size(const struct xp_x86_parts *parts, char form)
{
	unsigned operand = parts->short_operand && !(parts->rex & REX_W) ? 2 : 4;

	switch (g_ascii_tolower(form)) {
	case 'b':
		return 1;
	case 'w':
		return 2;
	case 'z':
		return operand;
	case 'v':
		return parts->rex & REX_W ? 8 : operand;
	case 'a':
		return (parts->is_64_bit ? 8 : 4) >> parts->short_address;
	case 't':
		return (parts->reg & 7) > 1 ? 0 : parts->opcode & 1 ? operand : 1;
	default:
		return 0;
	}
}

bool xp_x86_parts_read(const uint8_t *at, bool is_64_bit, struct xp_x86_parts *parts)
{
	char form;

	*parts = (struct xp_x86_parts){ .next = at, .is_64_bit = is_64_bit };
	take_opcode(parts);
	form = form_of(parts->opcode);
	if (form == 'm' || form == 't' || form == 'B' || form == 'Z')
		take_modrm(parts);
	parts->immediate = take_signed(parts, immediate_size(parts, form));
	/* Zeros are what lies beyond the code. */
	return form != 'x' && (at[0] || at[1]);
}
