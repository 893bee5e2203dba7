/*
 * The table of functions that Go's linker puts in every program, and stripping leaves. Go 1.18 and
 * later. Nothing is kept in memory: each question reads the file.
 */
#ifndef XP_BINARY_GOLANG_H
#define XP_BINARY_GOLANG_H

#include "libbinary/binary.h"

/* All but `binary` are addresses in it. */
struct xp_go_table {
	const struct xp_binary *binary;
	uint64_t text, names, units, files, programs, functions;
	uint32_t count;
	unsigned quantum, flags_at;
};

enum xp_go_flag {
	XP_GO_OUTERMOST = 1,
	XP_GO_SETS_SP = 2, /* it may be running on another stack than its caller */
};

struct xp_go_function {
	uint64_t start, size;
	uint32_t frame_bytes; /* at the address asked for, less a pushed return address */
	unsigned flags;

	/* Places in the table, for xp_go_name() and xp_go_source(). */
	uint32_t name, file_program, line_program, unit;
};

bool xp_go_is_program(const struct xp_binary *binary);

/* Borrows `binary`. False if it has no such table. */
bool xp_go_table_open(struct xp_go_table *table, const struct xp_binary *binary);

bool xp_go_find(const struct xp_go_table *table, uint64_t elf_vaddr,
		struct xp_go_function *function);

/* Whether it has a function for C to call. This reads all names. */
bool xp_go_exports(const struct xp_go_table *table);

/* Free each result with g_free(). */
char *xp_go_name(const struct xp_go_table *table, const struct xp_go_function *function);

/* The file of the innermost inlined call, or NULL. */
char *xp_go_source(const struct xp_go_table *table, const struct xp_go_function *function,
		   uint64_t elf_vaddr, uint32_t *line);

#endif
