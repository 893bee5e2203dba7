/*
 * How often the code of one binary ran, by its addresses: what every profile for a compiler is
 * made from. Branch stacks tell that. Without them, it is estimated from the samples.
 */
#ifndef XP_REPORT_EXPORT_FLOW_H
#define XP_REPORT_EXPORT_FLOW_H

#include "report/export/data.h"
#include "report/symbols/extents.h"

/* An address in another binary. */
#define XP_ELSEWHERE UINT64_MAX

/* Code that ran without a taken branch; or the one address of some samples. */
struct xp_flow_run {
	uint64_t first, last;
	uint64_t count;
};

/* A taken branch; or from the caller of some samples to the start of their function. */
struct xp_flow_jump {
	uint64_t from, to;
	const char *callee; /* the symbol that starts at `to`, in any binary; or NULL */
	uint64_t count, mispredicted;
};

/* A symbol's code. Its runs and jumps are those of the flow that start in it. */
struct xp_flow_function {
	uint64_t start, size;
	const char *symbol; /* may be NULL */
	const struct xp_flow_run *runs;
	const struct xp_flow_jump *jumps;
	size_t run_count, jump_count;
};

/* All arrays are sorted by address. It lasts until the exit. */
struct xp_flow {
	struct xp_export_data *data;
	uint32_t image;
	struct xp_object *object;
	GStringChunk *strings;
	bool of_branches;
	bool is_further; /* set by a writer whose file has another flow already */
	GArray *functions, *runs, *jumps;
	uint64_t total; /* of the runs' counts */
};

/* The data has one quantity. The image is from one_binary.h, and XP_NONE is refused. */
int xp_flow_init(struct xp_flow *flow, struct xp_export_data *data, uint32_t image,
		 bool needs_dwarf, struct xp_error *err);

/* NULL if none holds the address. */
const struct xp_flow_function *xp_flow_function_at(const struct xp_flow *flow, uint64_t elf_vaddr);

/* For each byte, the count of the runs that hold it, or with `skip` 1 that ran into it. */
uint64_t *xp_flow_counts(const struct xp_flow_function *function, unsigned skip);

/*
 * A writer has `kept` so much of the total. Notes what the profile is of, and `why` the rest was
 * left out; or fails with that reason if nothing was kept.
 */
int xp_flow_account(const struct xp_flow *flow, uint64_t kept, const char *why,
		    struct xp_error *err);

#endif
