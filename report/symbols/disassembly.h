/* A binary's instructions as text, through libopcodes. */
#ifndef XP_REPORT_SYMBOLS_DISASSEMBLY_H
#define XP_REPORT_SYMBOLS_DISASSEMBLY_H

#include "libbase/error.h"
#include "libbinary/binary.h"

struct xp_instruction {
	uint64_t address;
	uint64_t target; /* the last address in its operands, or 0 */
	const char *text;
};

/* Appends those from `start` up to `end`, with their text in `strings`. */
int xp_disassemble(const struct xp_binary *binary, uint64_t start, uint64_t end, bool intel,
		   GStringChunk *strings, GArray *instructions, struct xp_error *err);

/* The index of the last at or before an address, else 0. An element starts with its address. */
guint xp_instruction_at(const GArray *instructions, uint64_t address);

/* BFD's name for the binary's format, such as "elf64-x86-64". It lives as long as the process. */
const char *xp_disassembly_format(const struct xp_binary *binary);

#endif
