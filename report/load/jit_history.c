#include "report/load/jit_history.h"

#include <glib.h>

#include "libbase/clock.h"
#include "libbase/interner.h"

/* An agent may hear of new code a moment after it starts to run. */
#define PROMPT_NS (100 * XP_MS)

/* A file's times are coarse, so a line that is dated up to this after a fork is not late. */
#define FORK_SLACK_NS (25 * XP_MS)

/* Added to all times here, since code and forks may be from before the recording. */
#define START_NS (1ULL << 62)

/* The collector follows fewer forks, and a damaged session may have a circle of them. */
enum {
	MOST_FORKS = 32
};

struct entry {
	struct xp_jit_info code;
	uint64_t reach; /* the greatest end of this and those that start before it */
};

/* The code that one file tells of. */
struct space {
	GArray *entries;
	bool sorted;
	uint64_t horizon_ns;
	bool truncated; /* see XP_JIT_CUT */
};

struct process {
	struct space map, dump;
	struct xp_jit_info fork, shared; /* zeroed if it has none */
	bool announces;
};

struct question {
	uint64_t address;
	struct xp_window time;
	bool is_of_fork; /* the time is that of a fork, and the child has what was there then */
	bool announces;	 /* the sampled process has files of its own */
	unsigned forks;	 /* between that process and the one that is asked */
};

static const struct xp_jit_answer no_code = { .verdict = XP_JIT_UNNAMED,
					      .holds = { 0, UINT64_MAX } };

struct xp_jit_history {
	GHashTable *processes; /* by load */
	struct xp_interner known;
	GPtrArray *candidates;
};

static void process_free(void *data)
{
	struct process *process = data;

	g_array_unref(process->map.entries);
	g_array_unref(process->dump.entries);
	g_free(process);
}

struct xp_jit_history *xp_jit_history_new(void)
{
	struct xp_jit_history *history = g_new0(struct xp_jit_history, 1);

	history->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	history->candidates = g_ptr_array_new();
	return history;
}

void xp_jit_history_free(struct xp_jit_history *history)
{
	g_hash_table_unref(history->processes);
	g_ptr_array_unref(history->candidates);
	xp_interner_clear(&history->known);
	g_free(history);
}

static struct space empty_space(void)
{
	return (struct space){ .entries = g_array_new(FALSE, FALSE, sizeof(struct entry)),
			       .horizon_ns = UINT64_MAX };
}

static uint64_t from_stored(uint64_t time_ns, uint64_t early_ns)
{
	return START_NS + MIN(time_ns, UINT64_MAX - START_NS) - MIN(early_ns, START_NS);
}

static uint64_t to_stored(uint64_t time_ns)
{
	return time_ns == UINT64_MAX ? time_ns : time_ns - MIN(time_ns, START_NS);
}

void xp_jit_history_add(struct xp_jit_history *history, const struct xp_jit_info *stored)
{
	struct xp_jit_info moved = *stored, *code = &moved;
	struct process *process = g_hash_table_lookup(history->processes, code->load);
	uint32_t count = history->known.count;
	struct space *space;

	if (xp_intern(&history->known, (uintptr_t)code->load, xp_jit_number(code)) != count)
		return;
	if (!process) {
		process = g_new(struct process, 1);
		*process = (struct process){ .map = empty_space(), .dump = empty_space() };
		g_hash_table_insert(history->processes, (void *)code->load, process);
	}
	space = code->flags & XP_JIT_FROM_DUMP ? &process->dump : &process->map;
	code->after_ns = from_stored(code->after_ns, code->after_early_ns);
	code->by_ns = from_stored(code->by_ns, code->by_early_ns);
	if (code->flags & XP_JIT_FORK) {
		*(code->flags & XP_JIT_SHARES ? &process->shared : &process->fork) = *code;
		process->announces |= !!(code->flags & XP_JIT_ANNOUNCES);
	} else if (code->flags & XP_JIT_HORIZON) {
		space->horizon_ns = code->after_ns;
		space->truncated = code->flags & XP_JIT_CUT;
	} else {
		g_array_append_vals(space->entries, &(struct entry){ .code = *code }, 1);
	}
	space->sorted = false;
}

uint32_t xp_jit_history_version(const struct xp_jit_history *history)
{
	return history->known.count;
}

static int by_start(const void *left, const void *right)
{
	const struct xp_jit_info *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static int by_order(const void *left, const void *right)
{
	const struct xp_jit_info *const *a = left, *const *b = right;

	return ((*a)->order > (*b)->order) - ((*a)->order < (*b)->order);
}

static void sort(struct space *space)
{
	uint64_t reach = 0;

	g_array_sort(space->entries, by_start);
	for (guint i = 0; i < space->entries->len; i++) {
		struct entry *entry = &g_array_index(space->entries, struct entry, i);

		entry->reach = reach = MAX(reach, entry->code.start + entry->code.size);
	}
	space->sorted = true;
}

/* All the code that has been at an address, oldest first. */
static void gather(struct space *space, uint64_t address, GPtrArray *candidates)
{
	struct entry *entries = (void *)space->entries->data;
	guint low = 0, high = space->entries->len;

	if (!space->sorted)
		sort(space);
	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (entries[middle].code.start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	g_ptr_array_set_size(candidates, 0);
	while (low-- > 0 && entries[low].reach > address)
		if (address - entries[low].code.start < entries[low].code.size)
			g_ptr_array_add(candidates, &entries[low].code);
	g_ptr_array_sort(candidates, by_order);
}

static struct xp_jit_answer judge(const struct xp_jit_info *const *codes, guint count,
				  struct xp_window time)
{
	struct xp_jit_answer answer = { .verdict = XP_JIT_NAMED,
					.code = codes[0],
					.holds = { codes[0]->by_ns, UINT64_MAX } };
	uint64_t settled_ns = time.until; /* whatever may have come before this is a rival */
	guint next = count;

	while (next && codes[next - 1]->by_ns > time.since)
		next--;
	if (next) {
		answer.code = codes[next - 1];
		answer.holds.since = answer.code->by_ns;
	} else {
		/* Nothing had been announced for certain, so only the first will do. */
		settled_ns = MAX(settled_ns, answer.code->by_ns);
		answer.holds = time;
		if (answer.code->flags & XP_JIT_REPLACES)
			answer.verdict = XP_JIT_REUSED;
		else if (answer.code->after_ns > time.until + PROMPT_NS)
			answer.verdict = XP_JIT_NAMED_LATE;
	}
	for (; next < count; next++) {
		if (codes[next]->name == answer.code->name)
			continue;
		if (codes[next]->after_ns < settled_ns)
			return (struct xp_jit_answer){ .verdict = XP_JIT_REUSED, .holds = time };
		answer.holds.until = MIN(answer.holds.until, codes[next]->after_ns);
	}
	if (answer.verdict == XP_JIT_NAMED && (answer.code->flags & XP_JIT_DOUBTFUL))
		answer.verdict = XP_JIT_NAMED_LATE;
	if (!*answer.code->name)
		answer.verdict = XP_JIT_UNNAMED;
	return answer;
}

static struct xp_window overlap(struct xp_window a, struct xp_window b)
{
	return (struct xp_window){ MAX(a.since, b.since), MIN(a.until, b.until) };
}

/*
 * A map may not tell whether code came before a fork or after it. The child runs something at that
 * address, so it came before, unless the child has compiled code of its own there. Only a child
 * with files of its own can rule that out, since they would list that code.
 */
static struct xp_jit_answer judge_at_fork(const struct xp_jit_info *const *codes, guint count,
					  const struct question *question)
{
	struct xp_jit_answer answer = no_code;

	while (count && codes[count - 1]->after_ns > question->time.until)
		count--;
	if (!count) {
		answer.verdict = codes[0]->flags & XP_JIT_REPLACES ? XP_JIT_REUSED : XP_JIT_UNNAMED;
		return answer;
	}
	answer = judge(codes, count, question->time);
	if (!xp_jit_is_named(&answer) || answer.code->by_ns <= question->time.since)
		return answer;
	if (!question->announces)
		answer.verdict = XP_JIT_UNDATED;
	else if (answer.code->by_ns > question->time.until + FORK_SLACK_NS)
		answer.verdict = XP_JIT_NAMED_LATE;
	return answer;
}

/* A file that is only cut, as any buffered one may be, still names the code that it has listed. */
static struct xp_jit_answer ask_file(struct space *space, const struct question *question,
				     GPtrArray *candidates)
{
	struct xp_jit_answer answer = no_code;
	bool beyond = question->time.until > space->horizon_ns;
	const struct xp_jit_info *const *codes;

	gather(space, question->address, candidates);
	codes = (const struct xp_jit_info *const *)candidates->pdata;
	if (candidates->len && (!beyond || space->truncated))
		answer = question->is_of_fork ? judge_at_fork(codes, candidates->len, question) :
						judge(codes, candidates->len, question->time);
	if (beyond && answer.verdict == XP_JIT_UNNAMED)
		answer.verdict = XP_JIT_UNREAD;
	answer.holds = overlap(answer.holds,
			       beyond ? (struct xp_window){ space->horizon_ns, UINT64_MAX } :
					(struct xp_window){ 0, space->horizon_ns });
	return answer;
}

static bool is_well_before(const struct xp_jit_info *a, const struct xp_jit_info *b)
{
	return b->after_ns > a->by_ns && b->after_ns - a->by_ns > PROMPT_NS;
}

/*
 * Two files may list one piece of code under two names, and the jitdump has the better times. But
 * what they announced at clearly different times is different code.
 */
static struct xp_jit_answer choose(struct xp_jit_answer dump, struct xp_jit_answer map,
				   struct xp_window time)
{
	if (dump.verdict == XP_JIT_UNNAMED)
		return map;
	if (!xp_jit_is_named(&dump) || !xp_jit_is_named(&map) || dump.code->name == map.code->name)
		return dump;
	if (is_well_before(dump.code, map.code))
		return judge((const struct xp_jit_info *[]){ dump.code, map.code }, 2, time);
	if (is_well_before(map.code, dump.code))
		return judge((const struct xp_jit_info *[]){ map.code, dump.code }, 2, time);
	return dump;
}

static struct xp_jit_answer ask_files(struct process *process, const struct question *question,
				      GPtrArray *candidates)
{
	struct xp_jit_answer dump = ask_file(&process->dump, question, candidates);
	struct xp_jit_answer map = ask_file(&process->map, question, candidates), answer;
	bool dump_failed = question->time.until > process->dump.horizon_ns;

	answer = dump_failed && map.verdict != XP_JIT_UNNAMED ? map :
								choose(dump, map, question->time);
	answer.holds = overlap(answer.holds, overlap(dump.holds, map.holds));
	answer.dump_failed = dump_failed;
	return answer;
}

/*
 * `own` has code that was not yet announced for certain, and may have replaced what is inherited.
 * The sampled process's own word holds against a parent's that is unsure too.
 */
static struct xp_jit_answer settle(struct xp_jit_answer own, struct xp_jit_answer inherited,
				   struct xp_window time, bool is_sampled)
{
	bool is_rival = inherited.verdict == XP_JIT_REUSED ||
			(xp_jit_is_named(&inherited) && inherited.code->name != own.code->name);

	if (own.code->after_ns >= time.until && (is_rival || xp_jit_is_named(&inherited)))
		return inherited;
	if (!is_rival || (is_sampled && inherited.verdict == XP_JIT_NAMED_LATE))
		return own;
	return (struct xp_jit_answer){ .verdict = XP_JIT_REUSED };
}

static struct xp_jit_answer ask_process(struct xp_jit_history *history, const char *load,
					struct question question)
{
	struct process *process = g_hash_table_lookup(history->processes, load);
	const struct xp_window time = question.time;
	struct xp_jit_answer own, inherited, answer;
	bool is_shared;

	if (!process)
		return no_code;
	if (!question.forks)
		question.announces = process->announces;
	own = ask_files(process, &question, history->candidates);
	is_shared = question.address - process->shared.start < process->shared.size;
	if (!process->fork.name || ++question.forks > MOST_FORKS ||
	    (is_shared && (process->shared.flags & XP_JIT_DOUBTFUL)) ||
	    (own.code ? own.code->by_ns <= time.since || !xp_jit_is_named(&own) :
			own.verdict != XP_JIT_UNNAMED))
		return own;

	/* In shared memory, the child has whatever its parent has now. */
	if (!is_shared) {
		question.time = (struct xp_window){ process->fork.after_ns, process->fork.by_ns };
		question.is_of_fork = true;
	}
	inherited = ask_process(history, process->fork.name, question);
	answer = own.code ? settle(own, inherited, time, question.forks == 1) : inherited;
	answer.holds = is_shared ? overlap(own.holds, inherited.holds) : own.holds;
	answer.dump_failed = own.dump_failed || inherited.dump_failed;
	return answer;
}

struct xp_jit_answer xp_jit_history_ask(struct xp_jit_history *history, const char *load,
					uint64_t address, struct xp_window time)
{
	struct question question = { address, .time = { from_stored(time.since, 0),
							from_stored(time.until, 0) } };
	struct xp_jit_answer answer = ask_process(history, load, question);

	answer.holds = (struct xp_window){ to_stored(answer.holds.since),
					   to_stored(answer.holds.until) };
	return answer;
}
