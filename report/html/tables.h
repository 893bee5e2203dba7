/* What a page keeps of one or two profiles: one tree of calls, and the samples that end in it. */
#ifndef XP_REPORT_HTML_TABLES_H
#define XP_REPORT_HTML_TABLES_H

#include "report/html/rows.h"
#include "report/model/code_kind.h"
#include "report/symbols/source_files.h"

/* The profile of a report, or one of the two of a comparison. */
struct xp_page_side {
	const struct xp_selection *selection; /* named, and weighed if there is a metric */
	const uint32_t *measure_of; /* by event: the index of its measure; XP_NONE for none */
	const double *scale_of;	    /* by event: what its weights are multiplied by */
	const uint32_t *match_of;   /* by function: those with one number are one, on either side */
};

struct xp_page_function {
	enum xp_code_kind kind;
	const char *label;		    /* of a group */
	const struct xp_function *function; /* of the others */
	const struct xp_profile_image *image;
	bool listed; /* --image and --symbol let it into the table */
};

struct xp_page_file {
	const char *path;
	uint32_t side, image;
};

/* A line of a function. */
struct xp_page_site {
	uint32_t function, file, line; /* the file is XP_NONE if unknown */
};

/* Borrows from the profiles. Function, site and node 0 are the root, and thread 0 is none. */
struct xp_page_tables {
	const struct xp_page_side *sides;
	uint32_t side_count;
	GArray *functions; /* struct xp_page_function */
	GArray *files;	   /* struct xp_page_file */
	GArray *sites;	   /* struct xp_page_site */
	GArray *nodes;	   /* struct xp_node, in preorder; its `location` is a site */
	struct xp_page_rows rows;
	GPtrArray *threads; /* struct xp_context_info */
	bool has_callers;   /* false if any side was sampled without them */
	struct xp_interner function_keys;
};

/*
 * Once in a process. Borrows the sides; a lone one has no tables that match it with another.
 * `step_ns` is the finest time that the rows are to tell apart, or 0 for all that is known.
 */
const struct xp_page_tables *xp_page_tables_make(const struct xp_page_side *sides, uint32_t count,
						 uint64_t step_ns);

/* From a function's match; for a lone side, its index. XP_NONE if the page does not have it. */
uint32_t xp_page_tables_function(const struct xp_page_tables *tables, uint32_t match);

#endif
