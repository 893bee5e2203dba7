/* A bounded cache of rules by binary and address. */
#ifndef XP_DAEMON_STACK_UNWIND_RULE_CACHE_H
#define XP_DAEMON_STACK_UNWIND_RULE_CACHE_H

#include <glib.h>

#include "daemon/stack/unwind/code.h"
#include "daemon/system/image.h"
#include "libbase/interner.h"

enum {
	XP_RULE_CACHE_SETS = 1 << 13,
	XP_RULE_CACHE_WAYS = 3,
	XP_RULE_CACHE_RULES = 1 << 13,
	XP_QUESTION_BITS = 4
};

/* One line of the processor's cache. The more recently used ways come first. */
struct xp_rule_set {
	struct xp_key
		keys[XP_RULE_CACHE_WAYS];     /* file offset and question; serial, or 0 if empty */
	uint32_t numbers[XP_RULE_CACHE_WAYS]; /* in `rules` */
} __attribute__((aligned(64)));

/* Most addresses share a few hundred rules, so each of those is kept once. */
struct xp_rule_cache {
	struct xp_rule_set *sets;
	void *memory;
	struct xp_rule *rules; /* when it is full, the whole cache starts again */
	GHashTable *distinct;  /* the set of those in use, which owns their programs */
	xp_rule_table_opener *open_table;
	struct xp_image *skipped;  /* the placeholder for callers that no rule can find */
	struct xp_image *unmapped; /* and that for an address in no mapping */
	uint64_t misses;

	/* For the owner to set if samples are waiting: slow questions may then go unanswered. */
	bool is_paced;
	uint64_t paid_ns; /* the time by which the work on them so far is within its share */

	bool stalled; /* set when a file system does not answer, which gives XP_RULE_NONE */
};

void xp_rule_cache_init(struct xp_rule_cache *cache, xp_rule_table_opener *open_table);
void xp_rule_cache_clear(struct xp_rule_cache *cache);

const struct xp_rule *xp_rule_cache_refill(struct xp_rule_cache *cache, struct xp_rule_set *set,
					   struct xp_image *image, uint64_t serial, uint64_t place);

/* `serial` stands for the image's code, and no other ever. The rule lasts until the next call. */
static inline const struct xp_rule *xp_rule_cache_get(struct xp_rule_cache *cache,
						      struct xp_image *image, uint64_t serial,
						      uint64_t file_off, enum xp_question question)
{
	uint64_t place = file_off << XP_QUESTION_BITS | question;
	struct xp_rule_set *set = &cache->sets[xp_hash(place, serial) % XP_RULE_CACHE_SETS];

	if (set->keys->a == place && set->keys->b == serial)
		return &cache->rules[*set->numbers];
	return xp_rule_cache_refill(cache, set, image, serial, place);
}

#endif
