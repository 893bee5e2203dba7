/* The start of a recording; and in the file form, the sections that it points to. */
#ifndef XP_PERF_DATA_HEADER_H
#define XP_PERF_DATA_HEADER_H

#include "libbase/error.h"
#include "libperf/data/bytes.h"
#include "libperf/data/manifest.h"

struct xp_data_header {
	uint64_t start, end; /* of the records; the end may be XP_NO_END */
	bool unfinished;     /* perf never came to write their size, or the features */
	bool lacks_features; /* some that it promises are cut off or damaged */
};

/* From the first XP_PIPE_HEADER_BYTES: whether it is a recording that cannot be read in order. */
bool xp_data_needs_seeking(const void *lead);

/* Fills in the manifest, which is new. */
int xp_data_header_read(const struct xp_bytes *bytes, struct xp_manifest *manifest,
			struct xp_data_header *header, struct xp_error *err);

#endif
