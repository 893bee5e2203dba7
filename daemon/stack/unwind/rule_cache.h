/* A bounded cache of rules by binary and address. */
#ifndef XP_DAEMON_STACK_UNWIND_RULE_CACHE_H
#define XP_DAEMON_STACK_UNWIND_RULE_CACHE_H

#include <glib.h>

#include "daemon/stack/unwind/code.h"
#include "daemon/system/image.h"
#include "libbase/interner.h"

enum {
	XP_RULE_CACHE_SETS = 1 << 14,
	XP_RULE_CACHE_WAYS = 2,
	XP_QUESTION_BITS = 3
};

struct xp_cached_rule {
	uint64_t place;	 /* file offset and question */
	uint64_t serial; /* of the binary; 0 in an empty entry */
	struct xp_rule rule;
};

struct xp_rule_cache {
	struct xp_cached_rule (*sets)[XP_RULE_CACHE_WAYS]; /* the more recently used first */
	void *memory;
	xp_rule_table_opener *open_table;
	GHashTable *programs;	   /* owns those of the cached rules */
	struct xp_image *skipped;  /* the placeholder for callers that no rule can find */
	struct xp_image *unmapped; /* and that for an address in no mapping */
	uint64_t misses;
	bool stalled; /* set when a file system does not answer, which gives XP_RULE_NONE */
};

void xp_rule_cache_init(struct xp_rule_cache *cache, xp_rule_table_opener *open_table);
void xp_rule_cache_clear(struct xp_rule_cache *cache);

const struct xp_rule *xp_rule_cache_refill(struct xp_rule_cache *cache, struct xp_cached_rule *set,
					   struct xp_image *image, uint64_t serial, uint64_t place);

/* `serial` stands for the image's code, and no other ever. The rule lasts until the next call. */
static inline const struct xp_rule *xp_rule_cache_get(struct xp_rule_cache *cache,
						      struct xp_image *image, uint64_t serial,
						      uint64_t file_off, enum xp_question question)
{
	uint64_t place = file_off << XP_QUESTION_BITS | question;
	struct xp_cached_rule *set = cache->sets[xp_hash(place, serial) % XP_RULE_CACHE_SETS];

	if (set->place == place && set->serial == serial)
		return &set->rule;
	return xp_rule_cache_refill(cache, set, image, serial, place);
}

#endif
