/* Chooses what to show of a listing: the hot rows with their context, or all. */
#ifndef XP_REPORT_ANNOTATE_EXCERPT_H
#define XP_REPORT_ANNOTATE_EXCERPT_H

#include "report/annotate/listing.h"

enum xp_excerpt_kind {
	XP_EXCERPT_INSTRUCTION,
	XP_EXCERPT_ORIGIN, /* the source line of the instructions that follow */
	XP_EXCERPT_FILE,   /* heads that file's lines */
	XP_EXCERPT_LINE,
	XP_EXCERPT_GAP, /* stands for the rows that are left out, and has their samples */
};

struct xp_excerpt_row {
	enum xp_excerpt_kind kind;
	const struct xp_listed_instruction *instruction; /* for the first two kinds */
	struct xp_source_position source;
	struct xp_sum *cells; /* the listing's */
};

struct xp_excerpt_options {
	bool all;
	double threshold; /* the share of its function that makes a row hot */
	uint32_t context;
};

/* These give struct xp_excerpt_row. */
GArray *xp_excerpt_assembly(struct xp_listing *listing, const struct xp_excerpt_options *options,
			    bool origins);
GArray *xp_excerpt_source(struct xp_listing *listing, const struct xp_excerpt_options *options);

#endif
