/* The name, the file and the lines of a JVM's `Method`. */
#ifndef XP_DAEMON_STACK_RUNTIME_HOTSPOT_METHODS_H
#define XP_DAEMON_STACK_RUNTIME_HOTSPOT_METHODS_H

#include "daemon/stack/runtime/hotspot/activity.h"
#include "libbase/interner.h"

struct xp_jvm_method {
	uint32_t function;
	uint32_t first_row, row_count; /* of its lines */
	uint32_t only_line;	       /* 0 if it has several */
	struct xp_jvm_range bytecodes;
	uint64_t pool_cache; /* which each interpreted frame of it holds; or 0 */
	uint64_t since_ns;   /* for an earlier sample, another may have had its address */
	uint64_t checked_ns; /* when it was last read */
	uint64_t seen_ns;    /* when it was last found to be there */
	uint64_t used_ns;    /* the time of the sample that it was read for */
};

/* A zeroed one is empty. */
struct xp_jvm_methods {
	struct xp_interner addresses;
	GArray *known; /* struct xp_jvm_method, by the number of the address */
	GArray *rows;
};

void xp_jvm_methods_clear(struct xp_jvm_methods *methods);
size_t xp_jvm_methods_bytes(const struct xp_jvm_methods *methods);

/* What a lookup is for. */
struct xp_jvm_query {
	struct xp_jvm_layout *jvm;
	struct xp_jvm_activity *activity;
	struct xp_jvm_methods *methods;
	uint64_t sample_ns;
};

/*
 * NULL if no method is there, or that cannot be told. It lasts until the next lookup. A redefined
 * class gets a new `pool_cache`, so a caller that has one is spared a check, and else passes 0.
 */
const struct xp_jvm_method *xp_jvm_method_at(const struct xp_jvm_query *query, uint64_t address,
					     uint64_t pool_cache);

/* The same for a method that live code has kept at that address since `since_ns`. */
const struct xp_jvm_method *xp_jvm_method_kept_at(const struct xp_jvm_query *query,
						  uint64_t address, uint64_t since_ns);

/* The line of the bytecode at that index; 0 if the class has no lines. */
uint32_t xp_jvm_method_line(const struct xp_jvm_methods *methods,
			    const struct xp_jvm_method *method, uint32_t index);

#endif
