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
	uint64_t start, function_data; /* the second is 0 until xp_go_open_inlines() */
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
	uint32_t first_line; /* 0 before Go 1.20 */

	/* Places in the table, for the questions below. */
	uint64_t record;
	uint32_t name, file_program, line_program, unit;
};

/* A call that the compiler has replaced by the callee's code. */
struct xp_go_inlined_call {
	uint32_t number;	   /* within the function; that of a call which holds it is lower */
	uint32_t name, first_line; /* of the callee */
	uint64_t site; /* an address that has the line of the call, and the calls around it */
};

bool xp_go_is_program(const struct xp_binary *binary);

/* Borrows `binary`. False if it has no such table. */
bool xp_go_table_open(struct xp_go_table *table, const struct xp_binary *binary);

bool xp_go_find(const struct xp_go_table *table, uint64_t elf_vaddr,
		struct xp_go_function *function);

/* Whether it has a function for C to call. This reads all names. */
bool xp_go_exports(const struct xp_go_table *table);

/* Finds the tables of inlined calls, which may take a search. False before Go 1.20. */
bool xp_go_open_inlines(struct xp_go_table *table);

/* Returns 1 and the innermost one at an address, 0 for none, or -1 if its entry makes no sense. */
int xp_go_inlined_call(const struct xp_go_table *table, const struct xp_go_function *function,
		       uint64_t elf_vaddr, struct xp_go_inlined_call *call);

/* Free each result with g_free(). */
char *xp_go_name(const struct xp_go_table *table, const struct xp_go_function *function);
char *xp_go_callee_name(const struct xp_go_table *table, const struct xp_go_inlined_call *call);

/* The file of the innermost inlined call, or NULL. */
char *xp_go_source(const struct xp_go_table *table, const struct xp_go_function *function,
		   uint64_t elf_vaddr, uint32_t *line);

#endif
