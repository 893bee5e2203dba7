/*
 * The source that reads what the preloaded library samples. perf still tells of tasks and mappings,
 * and an allocation must be unwound with those of its own time. So perf's source passes all through
 * this one, which puts its own in between.
 */
#ifndef XP_DAEMON_SOURCE_HEAP_HEAP_SOURCE_H
#define XP_DAEMON_SOURCE_HEAP_HEAP_SOURCE_H

#include "daemon/source/source.h"

struct xp_heap_source {
	struct xp_source source;     /* frees all of it */
	struct xp_sample_sink inlet; /* for perf's source */
	struct xp_source *perf;	     /* for the owner to set before the first drain */
	char **environment;	     /* for the command */
};

struct xp_heap_source_setup {
	struct xp_sample_sink *sink;
	uint32_t event;	      /* of allocations; that of frees is the next */
	uint64_t mean;	      /* bytes between two samples */
	uint64_t stack_bytes; /* the most to copy; 0 for no stacks */
	uint16_t machine;
};

int xp_heap_source_open(struct xp_heap_source_setup setup, struct xp_heap_source **result,
			struct xp_error *err);

#endif
