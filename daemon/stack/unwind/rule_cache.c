#include "daemon/stack/unwind/rule_cache.h"

#include "daemon/stack/unwind/program.h"
#include "libbase/io_job.h"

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

struct asking {
	struct xp_io_job job;
	struct xp_image *image;
	uint64_t file_off;
	enum xp_question question;
	struct xp_rule rule;
};

static void ask_file(void *job)
{
	struct asking *asking = job;

	xp_code_ask(asking->image->code, asking->file_off, asking->question, &asking->rule);
}

static void asking_clear(void *job)
{
	struct asking *asking = job;

	if (asking->rule.kind == XP_RULE_PROGRAM)
		xp_program_free(asking->rule.program);
	/* Pairs with the load in find_rule(), and publishes what the code has read. */
	asking->image->code_lent = false;
	xp_image_put(asking->image);
}

static bool find_rule(struct xp_image *image, uint64_t place, struct xp_rule *rule)
{
	uint64_t file_off = place >> XP_QUESTION_BITS;
	enum xp_question question = place % XP_BIT(XP_QUESTION_BITS);
	struct asking *asking;
	bool answered;

	if (image->code_lent)
		return false;
	if (xp_code_ask_at_once(image->code, file_off, question, rule))
		return true;
	asking = g_new(struct asking, 1);
	*asking = (struct asking){ .job = { .work = ask_file, .clear = asking_clear },
				   .image = xp_image_get(image),
				   .file_off = file_off,
				   .question = question };
	image->code_lent = true;
	answered = xp_io_job_run(&asking->job);
	if (answered) {
		*rule = asking->rule;
		asking->rule.kind = XP_RULE_NONE;
	}
	xp_io_job_free(&asking->job);
	return answered;
}

const struct xp_rule *xp_rule_cache_refill(struct xp_rule_cache *cache, struct xp_cached_rule *set,
					   struct xp_image *image, uint64_t serial, uint64_t place)
{
	static const struct xp_rule no_answer = { .kind = XP_RULE_NONE };
	struct xp_cached_rule entry = set[1];

	if (entry.place != place || entry.serial != serial) {
		entry = (struct xp_cached_rule){ .place = place, .serial = serial };
		if (!find_rule(image, place, &entry.rule)) {
			cache->stalled = true;
			return &no_answer;
		}
		release(cache, &set[1].rule);
		if (entry.rule.kind == XP_RULE_PROGRAM)
			g_hash_table_add(cache->programs, entry.rule.program);
		cache->misses++;
	}
	set[1] = set[0];
	set[0] = entry;
	return &set->rule;
}
