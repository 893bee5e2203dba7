/*
 * Flows by the lines of the source, as clang and GCC look them up: by a function's name, and a
 * line's distance from the one that declares it. An inlined call is a function within its caller.
 */
#ifndef XP_REPORT_EXPORT_SOURCE_COUNTS_H
#define XP_REPORT_EXPORT_SOURCE_COUNTS_H

#include "report/export/flow.h"

enum xp_compiler {
	XP_CLANG,
	XP_GCC,
};

/* A function, a line of one, or a target that a line calls. */
struct xp_counted {
	uint32_t offset, discriminator; /* of a line, or of an inlined call */
	const char *name;		/* of a function or a target; else "" */
	uint64_t count;			/* of a function: the total of all its code */
	uint64_t entries; /* into a function that is not inlined, or a line's targets */

	/* Each has keys of this type, in the order of the first three fields, and may be NULL. */
	GTree *lines;
	GTree *callees; /* of a function, the inlined ones; of a line, its targets */
};

/* It lasts until the exit. */
struct xp_source_counts {
	struct xp_flow *flows; /* of the program and its libraries, which own the names */
	GTree *functions;
	unsigned gcc_release; /* that compiled the hottest code; 0 for another compiler */
};

int xp_source_counts_init(struct xp_source_counts *counts, struct xp_export_data *data,
			  enum xp_compiler reader, struct xp_error *err);

/* The keys of a tree, which may be NULL, in order. Free the array with g_ptr_array_unref(). */
GPtrArray *xp_counted_list(GTree *tree);

#endif
