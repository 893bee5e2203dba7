/* One function's instructions and source lines, with their samples. */
#ifndef XP_REPORT_ANNOTATE_LISTING_H
#define XP_REPORT_ANNOTATE_LISTING_H

#include "report/annotate/branch_counts.h"
#include "report/annotate/hot_functions.h"
#include "report/symbols/binary/object.h"
#include "report/symbols/source_files.h"

struct xp_listed_instruction {
	uint64_t address;
	uint64_t target;  /* as in struct xp_instruction */
	const char *text; /* NULL if only the sampled addresses are known */
	struct xp_source_position source;
	uint32_t call;	/* in the listing's, plus 1 */
	bool is_target; /* of a jump within the function */
	struct xp_sum *cells;
};

struct xp_listed_line {
	struct xp_source_position source;
	bool is_own;	      /* of the function itself, and not of one that it has inlined */
	struct xp_sum *cells; /* its callees include the inlined ones */
};

struct xp_listing {
	const struct xp_selection *selection;
	const struct xp_columns *columns;
	const struct xp_hot_function *hot;
	GArray *instructions;		   /* by address */
	struct xp_branch_counts *branches; /* for each of those; NULL if the profile has none */
	GArray *lines; /* that have code: the function's own file first, then by file and line */
	GArray *calls; /* struct xp_inlined_call */
	GPtrArray *warnings;
	bool has_assembly, has_source;

	/* Private. */
	const struct xp_source_options *source_options;
	struct xp_object *object;
	GHashTable *files;
	GPtrArray *cells;
};

struct xp_listing_options {
	bool source, assembly, intel;
	struct xp_source_options files;
};

/* Set the first three fields, and zero the rest. It must be cleared even if this fails. */
int xp_listing_build(struct xp_listing *listing, const struct xp_listing_options *options,
		     struct xp_error *err);
void xp_listing_clear(struct xp_listing *listing);

/* Zeroed cells for a row, which are freed with the listing. */
struct xp_sum *xp_listing_cells(const struct xp_listing *listing);

/* NULL unless the instruction was seen to branch, or is a jump that was seen to run. */
const struct xp_branch_counts *xp_listing_branch(const struct xp_listing *listing,
						 const struct xp_listed_instruction *instruction);

/* The lines of a source file, or NULL. The first call for a file may add warnings. */
const GPtrArray *xp_listing_file(struct xp_listing *listing, const char *path);

/* The printable text of a line; NULL if that cannot be had. */
const char *xp_listing_text(struct xp_listing *listing, struct xp_source_position source);

#endif
