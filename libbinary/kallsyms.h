/* The kernel's symbols, as /proc/kallsyms lists them, and a table to look addresses up in. */
#ifndef XP_BINARY_KALLSYMS_H
#define XP_BINARY_KALLSYMS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define XP_KALLSYMS "/proc/kallsyms"

struct xp_kernel_symbol {
	uint64_t address; /* 0 if it is hidden */
	uint64_t size;	  /* only a table tells */
	const char *name;
	const char *module; /* "[name]", or "" for the core */
	char type;
};

/* The symbol is borrowed for the call. Returns true to stop. */
typedef bool xp_kallsyms_visitor(void *user, const struct xp_kernel_symbol *symbol);

/* Shows it the symbols of a file, in their order. Returns whether it stopped. */
bool xp_kallsyms_each(const char *path, xp_kallsyms_visitor *visit, void *user);

/* Whether a file has this symbol of the core. *address is 0 if not. */
bool xp_kallsyms_lookup(const char *path, const char *name, uint64_t *address);

struct xp_kallsyms;

enum xp_kallsyms_part {
	XP_KALLSYMS_CORE,
	XP_KALLSYMS_MODULES,
};

/* NULL if the file shows no addresses. */
struct xp_kallsyms *xp_kallsyms_read(const char *path, enum xp_kallsyms_part part);

/* A table is one block, which can be stored. The first takes it over; NULL if it is malformed. */
struct xp_kallsyms *xp_kallsyms_from_block(GBytes *block);
GBytes *xp_kallsyms_block(const struct xp_kallsyms *table);

/* Of the running kernel, or of its module `name`, in hex; NULL if it is unknown. */
char *xp_kallsyms_build_id(const char *name);

void xp_kallsyms_free(struct xp_kallsyms *table);

void xp_kallsyms_bounds(const struct xp_kallsyms *table, uint64_t *start, uint64_t *end);

/* The address, size and name (borrowed) of the function at `address`, if it is of `module`. */
bool xp_kallsyms_find(const struct xp_kallsyms *table, uint64_t address, const char *module,
		      struct xp_kernel_symbol *symbol);

#endif
