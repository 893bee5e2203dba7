/*
 * Knows the code in which libraries start a thread or a coroutine. It has no caller, but no CFI
 * that says so, and in a stripped library no name.
 */
#ifndef XP_BINARY_START_ROUTINE_H
#define XP_BINARY_START_ROUTINE_H

#include "libbinary/binary.h"

struct xp_start_routine {
	const char *name;
	uint64_t elf_vaddr, size;
	uint64_t shared_size; /* so much of its beginning also runs in the thread that makes it */
};

/* False unless one holds the address. */
bool xp_start_routine_at(const struct xp_binary *binary, uint64_t elf_vaddr,
			 struct xp_start_routine *routine);

#endif
