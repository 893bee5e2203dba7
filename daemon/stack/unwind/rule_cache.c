#include "daemon/stack/unwind/rule_cache.h"

#include "daemon/stack/unwind/program.h"
#include "libbase/io_job.h"

void xp_rule_cache_init(struct xp_rule_cache *cache, xp_rule_table_opener *open_table)
{
	uint8_t *memory = g_malloc0_n(XP_RULE_CACHE_SETS + 1, sizeof(*cache->sets));

	*cache = (struct xp_rule_cache){
		.memory = memory,
		.open_table = open_table,
		/* Aligned, a hit touches one cache line. */
		.sets = (void *)(memory + -(uintptr_t)memory % sizeof(*cache->sets)),
		.programs = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)xp_program_free,
						  NULL),
		.unmapped = xp_image_placeholder("[unknown]", "no known mapping held the address"),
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
	g_clear_pointer(&cache->unmapped, xp_image_put);
	g_clear_pointer(&cache->memory, g_free);
}

struct rule_job {
	struct xp_io_job job;
	struct xp_image *image;
	uint64_t file_off;
	enum xp_question question;
	struct xp_rule rule;
};

static void ask_file(void *job)
{
	struct rule_job *request = job;

	request->image->code->ask(request->image->code, request->file_off, request->question, true,
				  &request->rule);
}

static void clear_job(void *job)
{
	struct rule_job *request = job;

	if (request->rule.kind == XP_RULE_PROGRAM)
		xp_program_free(request->rule.program);
	/* Pairs with the load in find_rule(), and publishes what the code has read. */
	request->image->code_lent = false;
	xp_image_put(request->image);
}

static bool find_rule(struct xp_image *image, uint64_t place, struct xp_rule *rule)
{
	uint64_t file_off = place >> XP_QUESTION_BITS;
	enum xp_question question = place % XP_BIT(XP_QUESTION_BITS);
	struct rule_job *request;
	bool answered;

	if (image->code_lent)
		return false;
	if (image->code->ask(image->code, file_off, question, false, rule))
		return true;
	request = g_new(struct rule_job, 1);
	*request = (struct rule_job){ .job = { .work = ask_file, .clear = clear_job },
				      .image = xp_image_get(image),
				      .file_off = file_off,
				      .question = question };
	image->code_lent = true;
	answered = xp_io_job_run(&request->job);
	if (answered) {
		*rule = request->rule;
		request->rule.kind = XP_RULE_NONE;
	}
	xp_io_job_free(&request->job);
	return answered;
}

const struct xp_rule *xp_rule_cache_refill(struct xp_rule_cache *cache, struct xp_cached_rule *set,
					   struct xp_image *image, uint64_t serial, uint64_t place)
{
	static const struct xp_rule no_answer = { .kind = XP_RULE_NONE };
	struct xp_cached_rule entry = set[1];

	if (entry.place != place || entry.serial != serial) {
		if (!image->code) {
			image->code = xp_file_code_new(image->fd, cache->open_table);
			image->free_code = xp_file_code_free;
		}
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
