#include "daemon/stack/unwind/rule_cache.h"

#include "daemon/stack/unwind/program.h"
#include "libbase/clock.h"
#include "libbase/io_job.h"

/*
 * Slow questions get about a quarter of the time, and 50 ms at a stretch. Their work is counted and
 * not timed, so that a wait for a disk or a CPU costs no stacks.
 *
 * In some code, such as Haskell's, next to no frame can be derived, and a daemon would try for
 * good. So a binary's failures get 20 ms, a thousandth of the time, and four times what its
 * successes took.
 */
enum {
	STEP_NS = 40,
	TIME_SHARE = 4,
	MAX_ADVANCE_NS = 200 * 1000 * 1000,
	FAILURES_SHARE = 1000,
	FAILURES_PER_SUCCESS = 4,
};

#define MAX_FAILURES_ADVANCE_NS (20 * XP_MS * FAILURES_SHARE)

/* Rules that differ only in unused bytes are merely kept twice. */
static guint hash_rule(const void *rule)
{
	uint64_t words[sizeof(struct xp_rule) / sizeof(uint64_t)], mixed = 0;

	memcpy(words, rule, sizeof(words));
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		mixed = (mixed << 23 | mixed >> 41) + words[i] * 0x9e3779b97f4a7c15ULL;
	return xp_hash(mixed, 0);
}

static gboolean are_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct xp_rule));
}

static void clear_rule(void *data)
{
	const struct xp_rule *rule = data;

	if (rule->kind == XP_RULE_PROGRAM)
		xp_program_free(rule->program);
}

void xp_rule_cache_init(struct xp_rule_cache *cache, xp_rule_table_opener *open_table)
{
	uint8_t *memory = g_malloc0_n(XP_RULE_CACHE_SETS + 1, sizeof(*cache->sets));

	*cache = (struct xp_rule_cache){
		.memory = memory,
		.open_table = open_table,
		.sets = (void *)(memory + -(uintptr_t)memory % sizeof(*cache->sets)),
		.rules = g_new(struct xp_rule, XP_RULE_CACHE_RULES),
		.distinct = g_hash_table_new_full(hash_rule, are_equal, clear_rule, NULL),
		.unmapped = xp_image_placeholder("[unknown]", "no known mapping held the address"),
		.skipped = xp_image_placeholder(
			"[skipped]",
			"a function kept no frame pointer, so its caller may be missing"),
	};
}

void xp_rule_cache_clear(struct xp_rule_cache *cache)
{
	g_clear_pointer(&cache->distinct, g_hash_table_unref);
	g_clear_pointer(&cache->rules, g_free);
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

	clear_rule(&request->rule);
	/* Pairs with the load in find_rule(), and publishes what the code has read. */
	request->image->code_lent = false;
	xp_image_put(request->image);
}

static bool ask_and_wait(struct xp_image *image, uint64_t file_off, enum xp_question question,
			 struct xp_rule *rule)
{
	struct rule_job *request = g_new(struct rule_job, 1);
	bool answered;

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

static bool is_derivation(enum xp_question question)
{
	return question == XP_ASK_EXACT_DERIVED || question == XP_ASK_RETURN_DERIVED;
}

static bool may_afford(struct xp_rule_cache *cache, struct xp_code *code, enum xp_question question)
{
	uint64_t now_ns = xp_now_ns();

	cache->paid_ns = MAX(cache->paid_ns, now_ns);
	code->failures_paid_ns = MAX(code->failures_paid_ns, now_ns);
	return cache->paid_ns <= now_ns + MAX_ADVANCE_NS &&
	       (!is_derivation(question) ||
		code->failures_paid_ns <= now_ns + MAX_FAILURES_ADVANCE_NS);
}

static void charge(struct xp_rule_cache *cache, struct xp_code *code, enum xp_question question,
		   const struct xp_rule *rule)
{
	uint64_t work_ns = code->steps * STEP_NS;

	code->steps = 0;
	cache->paid_ns += work_ns * TIME_SHARE;
	if (rule->kind == XP_RULE_DERIVED)
		code->failures_paid_ns -= MIN(code->failures_paid_ns,
					      work_ns * FAILURES_SHARE * FAILURES_PER_SUCCESS);
	else if (is_derivation(question))
		code->failures_paid_ns += work_ns * FAILURES_SHARE;
}

/* False if there is no answer for now. */
static bool find_rule(struct xp_rule_cache *cache, struct xp_image *image, uint64_t place,
		      struct xp_rule *rule)
{
	uint64_t file_off = place >> XP_QUESTION_BITS, fetched = xp_blocks_fetched();
	enum xp_question question = place % XP_BIT(XP_QUESTION_BITS);
	struct xp_code *code = image->code;
	bool waits;

	if (image->code_lent) {
		cache->stalled = true;
		return false;
	}
	if (cache->is_paced && image->fd >= 0 && xp_question_is_slow(question) &&
	    !may_afford(cache, code, question))
		return false;
	waits = !code->ask(code, file_off, question, false, rule);
	if (waits && !ask_and_wait(image, file_off, question, rule)) {
		cache->stalled = true;
		return false;
	}
	charge(cache, code, question, rule);
	/* A write moves the file's mtime first, so a look after the reading shows any. */
	if (waits || fetched != xp_blocks_fetched() ? xp_image_has_changed(image) :
						      image->has_changed) {
		clear_rule(rule);
		*rule = (struct xp_rule){ .kind = XP_RULE_UNSURE };
	}
	return true;
}

/* Takes over the rule's program. */
static uint32_t number_of(struct xp_rule_cache *cache, const struct xp_rule *rule)
{
	struct xp_rule *kept = g_hash_table_lookup(cache->distinct, rule);

	if (!kept) {
		if (g_hash_table_size(cache->distinct) == XP_RULE_CACHE_RULES) {
			g_hash_table_remove_all(cache->distinct);
			memset(cache->sets, 0, XP_RULE_CACHE_SETS * sizeof(*cache->sets));
		}
		kept = &cache->rules[g_hash_table_size(cache->distinct)];
		g_hash_table_add(cache->distinct, memcpy(kept, rule, sizeof(*rule)));
	}
	return (uint32_t)(kept - cache->rules);
}

const struct xp_rule *xp_rule_cache_refill(struct xp_rule_cache *cache, struct xp_rule_set *set,
					   struct xp_image *image, uint64_t serial, uint64_t place)
{
	static const struct xp_rule no_answer = { .kind = XP_RULE_NONE };
	size_t way = 1;
	uint32_t number;

	while (way < XP_RULE_CACHE_WAYS &&
	       (set->keys[way].a != place || set->keys[way].b != serial))
		way++;
	if (way < XP_RULE_CACHE_WAYS) {
		number = set->numbers[way];
	} else {
		struct xp_rule rule = { 0 };

		if (!image->code) {
			struct xp_binary_origin origin = { image->path,
							   { image->tids[0], image->tids[1] } };

			image->code = xp_file_code_new(image->fd, origin, cache->open_table);
			image->free_code = xp_file_code_free;
		}
		if (!find_rule(cache, image, place, &rule))
			return &no_answer;
		number = number_of(cache, &rule);
		cache->misses++;
		way--;
	}
	for (; way; way--) {
		set->keys[way] = set->keys[way - 1];
		set->numbers[way] = set->numbers[way - 1];
	}
	*set->keys = (struct xp_key){ place, serial };
	*set->numbers = number;
	return &cache->rules[number];
}
