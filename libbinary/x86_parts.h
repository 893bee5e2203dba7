/* The fields of an x86 instruction. Registers go by the numbers that encode them. */
#ifndef XP_BINARY_X86_PARTS_H
#define XP_BINARY_X86_PARTS_H

#include <stdbool.h>
#include <stdint.h>

enum {
	SP = 4,
	BP = 5,
	NO_REGISTER = 16,
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
	ESCAPED = 0x100, /* times the number of its map, is added to an opcode */
};

struct xp_x86_parts {
	const uint8_t *next; /* the first byte that is not read yet */
	bool is_64_bit, short_operand, short_address, repeats, has_vex;
	unsigned rex, opcode;
	unsigned reg, base; /* the operands that ModRM names */
	unsigned third;	    /* and the one that VEX does */
	bool in_memory;	    /* the second is at `base` plus `displacement` */
	bool indexed;	    /* plus an index or a segment */
	int64_t displacement, immediate;
};

/* It may read 32 bytes. False for what compilers do not emit, which still gets a length. */
bool xp_x86_parts_read(const uint8_t *at, bool is_64_bit, struct xp_x86_parts *parts);

#endif
