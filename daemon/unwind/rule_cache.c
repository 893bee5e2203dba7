#include "daemon/unwind/rule_cache.h"

#include "daemon/unwind/program.h"

void xp_rule_cache_init(struct xp_rule_cache *cache)
{
	uint8_t *memory = g_malloc0_n(XP_RULE_CACHE_SETS + 1, sizeof(*cache->sets));

	*cache = (struct xp_rule_cache){
		.memory = memory,
		/* Aligned, a hit touches one cache line. */
		.sets = (void *)(memory + -(uintptr_t)memory % sizeof(*cache->sets)),
		.programs = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)xp_program_free,
						  NULL),
		.skipped = xp_image_placeholder(
			"[skipped]",
			"a function kept no frame pointer, so its caller may be missing"),
	};
}

static void release(struct xp_rule_cache *cache, const struct xp_rule *rule)
{
	if (rule->kind == XP_RULE_PROGRAM)
		g_hash_table_remove(cache->programs, rule->program);
}

void xp_rule_cache_clear(struct xp_rule_cache *cache)
{
	g_clear_pointer(&cache->programs, g_hash_table_unref);
	g_clear_pointer(&cache->skipped, xp_image_put);
	g_clear_pointer(&cache->memory, g_free);
}

const struct xp_rule *xp_rule_cache_refill(struct xp_rule_cache *cache, struct xp_cached_rule *set,
					   struct xp_code *code, uint64_t serial, uint64_t place)
{
	struct xp_cached_rule entry = set[1];

	if (entry.place != place || entry.serial != serial) {
		release(cache, &entry.rule);
		entry.place = place;
		entry.serial = serial;
		xp_code_ask(code, place >> XP_QUESTION_BITS, place % XP_BIT(XP_QUESTION_BITS),
			    &entry.rule);
		if (entry.rule.kind == XP_RULE_PROGRAM)
			g_hash_table_add(cache->programs, entry.rule.program);
		cache->misses++;
	}
	set[1] = set[0];
	set[0] = entry;
	return &set->rule;
}
