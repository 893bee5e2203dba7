#include "daemon/stack/joins.h"

#include <errno.h>

#include "daemon/stack/slowdown.h"
#include "libbase/clock.h"

#define IDLE_NS XP_SECOND
/*
 * Until a truncated sample is drained, none after it can be joined. So a drain waits only for this
 * share of the time since the last such sample, or since the start, which bounds the share lost.
 */
#define WAIT_SHARE 32

/*
 * Work is limited by a debt in time, which passing time pays off. A thread's is for its
 * breakpoints, and joins pay it off too. That of all threads together is for the time that those
 * have taken from the drain, which beside a crowd of threads is mostly spent waiting for a CPU.
 */
#define WATCH_COST_NS (8 * XP_MS)
#define FAILURE_COST_NS (8 * XP_MS) /* for each excerpt that was read in vain */
#define JOIN_GAIN_NS (8 * XP_MS)
#define THREAD_CREDIT_NS (400 * XP_MS)
#define STALL_PAUSE_NS (50 * XP_MS)
#define TOTAL_COST_FACTOR 8
#define TOTAL_CREDIT_NS (800 * XP_MS)

enum {
	WATCHES_PER_THREAD = 2, /* of four debug registers; a debugger may want the others */
	MAX_WATCHES = 128,
	MAX_STALLS = 4,	   /* of a thread's readings; each may hold a thread of ours for good */
	MAX_EXCERPTS = 8,  /* of a watch */
	SAVED_BYTES = 256, /* a frame's saved registers lie so near one another */
	ENTRY_FRAME_BYTES = 128,
	CLONE_CODE_BYTES = 32, /* from clone's system call to the call that it makes */
};

struct anchor {
	uint64_t word;
	uint64_t return_slot; /* of its call: the same, or above it */
};

struct watch {
	GList link;
	struct watched_thread *owner;
	struct xp_breakpoint *breakpoint; /* NULL if the watch is not in use */
	struct anchor anchor;
	GPtrArray *excerpts; /* owns their bytes */
	GArray *pieces;	     /* struct xp_stack_piece: a place for a sample's copy, then those */
	uint64_t root_sp;
	uint64_t read_ns, used_ns;
	uint64_t began_ns, generation; /* of the process */
};

struct watched_thread {
	struct xp_joins *joins;
	struct watch watches[WATCHES_PER_THREAD];
	uint64_t paid_ns;   /* when its debt is paid off */
	uint64_t served_ns; /* of its last join, or else of its first truncated sample */
	struct xp_slowdown slowdown;
	uint32_t tid, stalls;
	bool refused;
};

struct xp_joins {
	const struct xp_stack_watcher *watcher;
	GQueue watches;
	uint64_t paid_ns;
	uint64_t missed_ns; /* of the last sample that a quicker drain might have saved */
};

/* One sample whose walk has run out of its copy. */
struct attempt {
	struct xp_joins *joins;
	const struct xp_thread *thread;
	struct xp_user_stack *stack;
	const struct xp_arch *arch;
	struct xp_regs regs;
	struct xp_stack_piece copied;
	uint64_t time_ns;
};

struct xp_joins *xp_joins_new(const struct xp_stack_watcher *watcher)
{
	return g_memdup2(&(struct xp_joins){ .watcher = watcher }, sizeof(struct xp_joins));
}

void xp_joins_free(struct xp_joins *joins)
{
	g_free(joins);
}

bool xp_joins_are_possible(const struct xp_arch *arch)
{
	return arch && xp_calls_push(arch);
}

static void end_watch(struct xp_joins *joins, struct watch *watch)
{
	if (!watch->breakpoint)
		return;
	g_clear_pointer(&watch->breakpoint, joins->watcher->disarm);
	g_ptr_array_unref(watch->excerpts);
	g_array_unref(watch->pieces);
	g_queue_unlink(&joins->watches, &watch->link);
}

static void free_watched(void *data)
{
	struct watched_thread *watched = data;

	for (size_t i = 0; i < WATCHES_PER_THREAD; i++)
		end_watch(watched->joins, &watched->watches[i]);
	g_free(watched);
}

/* The proof has no need of this. But each write of the kernel's to a stale anchor would trap. */
static bool shows_call_is_over(const struct xp_user_stack *stack, const struct watch *watch)
{
	for (size_t i = stack->leaf; i < stack->frames->count; i++) {
		uint64_t sp = stack->frames->frame[i].sp;

		if (sp > watch->anchor.return_slot && sp <= watch->root_sp)
			return sp - watch->anchor.return_slot > stack->copy.word_size;
	}
	return false;
}

static bool is_void(const struct xp_joins *joins, const struct watch *watch,
		    const struct xp_process *process, const struct xp_user_stack *stack)
{
	uint64_t time_ns = stack->sample->time_ns;

	return watch->began_ns != process->began_ns || watch->generation != process->generation ||
	       joins->watcher->written_ns(watch->breakpoint) <= time_ns ||
	       (time_ns > watch->read_ns && shows_call_is_over(stack, watch));
}

/* Walks the sample again, with what a watch has read, if there is one. */
static enum xp_walk_end walk(const struct attempt *attempt, struct xp_stack_piece copied,
			     const struct watch *watch)
{
	struct xp_user_stack *stack = attempt->stack;
	struct xp_regs regs = attempt->regs;

	stack->copy = (struct xp_stack_copy){ copied, .word_size = attempt->arch->word_size };
	if (watch) {
		g_array_index(watch->pieces, struct xp_stack_piece, 0) = copied;
		stack->copy.pieces = &g_array_index(watch->pieces, struct xp_stack_piece, 0);
		stack->copy.count = watch->pieces->len;
	}
	stack->frames->count = stack->leaf;
	return xp_walk(stack->rules, attempt->arch, stack->maps, &regs, &stack->copy,
		       stack->frames);
}

static const struct xp_frame *frame_at(const struct attempt *attempt, size_t index)
{
	return &attempt->stack->frames->frame[index];
}

/* A trampoline's frame has the very address that is returned to. */
static bool is_trampoline(const struct attempt *attempt, size_t index)
{
	struct xp_frame frame = *frame_at(attempt, index);

	frame.offset--;
	return xp_frame_rule(attempt->stack->rules, &frame, false)->flags & XP_RULE_SIGNAL;
}

/* Where a frame has its return address; 0 if no rule has told. */
static uint64_t return_slot(const struct attempt *attempt, size_t index)
{
	const struct xp_frame *caller = frame_at(attempt, index + 1);

	if (index + 1 == attempt->stack->frames->count)
		return attempt->stack->copy.missed;
	return caller->pc_depth ? caller->sp - caller->pc_depth : 0;
}

/* Where a frame has saved the frame pointer, which callers may need, or another register; or 0. */
static uint64_t saved_slot(const struct attempt *attempt, size_t index)
{
	const struct xp_frame *frame = frame_at(attempt, index);
	bool interrupted = index == attempt->stack->leaf || is_trampoline(attempt, index - 1);
	const struct xp_rule *rule = xp_frame_rule(attempt->stack->rules, frame, interrupted);
	uint64_t above = return_slot(attempt, index), slot;
	int link_offset = 0, offset = 0;

	for (unsigned i = 0; rule->kind == XP_RULE_OFFSETS && i < rule->saved_count; i++) {
		if (rule->saved.reg[i] == attempt->arch->link)
			link_offset = rule->saved.offset[i];
		else if (!offset || rule->saved.reg[i] == attempt->arch->fp)
			offset = rule->saved.offset[i];
	}
	slot = offset && link_offset ? above + (uint64_t)(int64_t)(offset - link_offset) : 0;
	return slot >= frame->sp && slot < above && above - slot < SAVED_BYTES ? slot : 0;
}

/* Whether the thread has written that word in making the call that led to a frame. */
static bool is_anchor(const struct attempt *attempt, size_t index, struct anchor anchor)
{
	if (!anchor.word || return_slot(attempt, index) != anchor.return_slot)
		return false;
	/* A PMU can interrupt the breakpoint's handler before that has noted the write. */
	if (index == attempt->stack->leaf && attempt->stack->sample->mode == XP_MODE_KERNEL)
		return false;
	if (anchor.word != anchor.return_slot)
		return saved_slot(attempt, index) == anchor.word;
	return index + 1 < attempt->stack->frames->count && !is_trampoline(attempt, index + 1);
}

/*
 * Whether the frames from one on stay as they are while it lasts. A step that no offset gave may
 * lead to another stack, unless it is as small as one through a frame that was realigned.
 */
static bool stay_still(const struct attempt *attempt, size_t from)
{
	for (size_t i = from; i < attempt->stack->frames->count; i++) {
		const struct xp_frame *frame = frame_at(attempt, i);

		if (frame->kind != XP_FRAME_NATIVE)
			return false;
		if (i > from && !frame->pc_depth &&
		    frame->sp - frame[-1].sp >= XP_EXCERPT_PAGE_BYTES &&
		    !is_trampoline(attempt, i - 1))
			return false;
	}
	return true;
}

/*
 * The outermost call lasts longest, but a sample that is deeper than this one must still reach it.
 * Returns its frame, or SIZE_MAX.
 */
static size_t choose_anchor(const struct attempt *attempt, struct anchor *anchor)
{
	const struct xp_stack_piece *copied = &attempt->copied;
	uint64_t reach = copied->end == XP_WALK_STACK_GAP ? UINT64_MAX :
							    copied->address + copied->size / 4 * 3;
	size_t count = attempt->stack->frames->count;

	for (size_t i = count; i-- > attempt->stack->leaf;) {
		if (frame_at(attempt, i)->sp > reach)
			continue;
		anchor->return_slot = return_slot(attempt, i);
		anchor->word = i + 1 == count ? saved_slot(attempt, i) : anchor->return_slot;
		if (is_anchor(attempt, i, *anchor))
			return stay_still(attempt, i) ? i : SIZE_MAX;
	}
	return SIZE_MAX;
}

static uint64_t page_of(uint64_t address)
{
	return address - address % XP_EXCERPT_PAGE_BYTES;
}

/* The callee may change all below its return address but the anchor, so that is left out. */
static void add_pieces(struct watch *watch, struct xp_stack_piece run, unsigned word_size)
{
	struct anchor anchor = watch->anchor;
	uint64_t below = anchor.return_slot - run.address;

	if (xp_stack_piece_has(&run, anchor.word, word_size))
		g_array_append_vals(
			watch->pieces,
			&(struct xp_stack_piece){ run.bytes + (anchor.word - run.address),
						  anchor.word, word_size, run.end },
			1);
	if (below < run.size)
		run = (struct xp_stack_piece){ run.bytes + below, anchor.return_slot,
					       run.size - below, run.end };
	else if (below < run.size + SAVED_BYTES)
		return;
	g_array_append_val(watch->pieces, run);
}

static int add_excerpt(const struct attempt *attempt, struct watch *watch, uint64_t address)
{
	struct xp_excerpt excerpt;
	int result = attempt->joins->watcher->read(attempt->thread->tid, address, XP_EXCERPT_PAGES,
						   &excerpt);

	if (result)
		return result;
	g_ptr_array_add(watch->excerpts, excerpt.bytes);
	watch->read_ns = watch->used_ns = attempt->joins->watcher->now_ns();
	for (size_t first = 0, end; first < XP_EXCERPT_PAGES; first = end + 1) {
		size_t offset = first * XP_EXCERPT_PAGE_BYTES;

		for (end = first; excerpt.present >> end & 1;)
			end++;
		if (end > first)
			add_pieces(watch,
				   (struct xp_stack_piece){ excerpt.bytes + offset,
							    address + offset,
							    (end - first) * XP_EXCERPT_PAGE_BYTES,
							    XP_WALK_STACK_GAP },
				   attempt->arch->word_size);
	}
	return 0;
}

/* A new thread begins in clone(): a system call, and soon after it a call through a register. */
static bool returns_to_clone(const struct attempt *attempt, uint64_t pc)
{
	uint64_t start = page_of(pc - CLONE_CODE_BYTES - XP_CODE_BEFORE);
	unsigned pages = 1 + (page_of(pc - 1) != start);
	struct xp_excerpt code = { 0 };
	bool found = false;
	int64_t distance;

	if (!attempt->joins->watcher->read(attempt->thread->tid, start, pages, &code) &&
	    code.present == (1U << pages) - 1 &&
	    attempt->arch->call_before(code.bytes + (pc - start), &distance) == XP_CALL_UNKNOWN)
		for (unsigned back = 0; back <= CLONE_CODE_BYTES; back++)
			found |= attempt->arch->after_syscall(code.bytes + (pc - start - back));
	g_free(code.bytes);
	return found;
}

static uint64_t root_sp(const struct attempt *attempt)
{
	return frame_at(attempt, attempt->stack->frames->count - 1)->sp;
}

static bool began_the_thread(const struct attempt *attempt)
{
	const struct xp_thread *thread = attempt->thread;
	uint64_t sp = root_sp(attempt), pc;

	if (thread->tid == thread->process->pid &&
	    attempt->joins->watcher->first_sp(thread->tid, thread->tid) - sp <= ENTRY_FRAME_BYTES)
		return true;
	return xp_stack_read(&attempt->stack->copy, sp - attempt->arch->word_size, &pc) &&
	       returns_to_clone(attempt, pc);
}

/* A walk from the anchor on tells what to read next. It only guides: its frames are not kept. */
static int read_outer_stack(const struct attempt *attempt, struct watch *watch, size_t index)
{
	struct xp_stack_copy *copy = &attempt->stack->copy;
	struct xp_stack_piece inner = attempt->copied;
	uint64_t wanted = watch->anchor.word;
	enum xp_walk_end end;

	inner.size = MIN(inner.size, wanted - inner.address);
	do {
		int result = add_excerpt(attempt, watch, page_of(wanted - SAVED_BYTES));

		if (result)
			return result;
		end = walk(attempt, inner, watch);
		if (copy->missed == wanted)
			break;
		wanted = copy->missed;
	} while (end == XP_WALK_SHORT_COPY && watch->excerpts->len < MAX_EXCERPTS);
	if (end != XP_WALK_ROOT || !stay_still(attempt, index) || !began_the_thread(attempt))
		return -ESTALE;
	watch->root_sp = root_sp(attempt);
	return 0;
}

static int set_watch(const struct attempt *attempt, struct watch *watch, struct anchor anchor,
		     size_t index)
{
	const struct xp_process *process = attempt->thread->process;
	int result;

	*watch = (struct watch){ .link.data = watch,
				 .owner = attempt->thread->watched,
				 .anchor = anchor,
				 .began_ns = process->began_ns,
				 .generation = process->generation };
	result = attempt->joins->watcher->arm(attempt->thread->tid, anchor.word,
					      attempt->arch->word_size, &watch->breakpoint);
	if (result)
		return result;
	watch->excerpts = g_ptr_array_new_with_free_func(g_free);
	watch->pieces = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(attempt->copied)), 1);
	g_queue_push_tail_link(&attempt->joins->watches, &watch->link);
	return read_outer_stack(attempt, watch, index);
}

/* One that is free, or else the innermost. NULL while samples may follow that one was set for. */
static struct watch *spare_watch(struct watched_thread *watched, uint64_t time_ns)
{
	struct watch *spare = watched->watches;

	for (struct watch *watch = spare; watch < watched->watches + WATCHES_PER_THREAD; watch++) {
		if (watch->breakpoint && time_ns <= watch->read_ns)
			return NULL;
		if (spare->breakpoint &&
		    (!watch->breakpoint || watch->anchor.word < spare->anchor.word))
			spare = watch;
	}
	return spare;
}

static bool is_slowed(struct watched_thread *watched, uint64_t now_ns)
{
	return xp_slowdown_is_too_great(&watched->slowdown, watched->joins->watcher, watched->tid,
					now_ns);
}

/*
 * Beside a watch that is `serving`, it takes only a free place, and only once the stack has grown
 * or shrunk so far that this one may soon fail. Returns whether the frames may have changed.
 */
static bool start_watch(const struct attempt *attempt, struct watched_thread *watched,
			const struct watch *serving)
{
	struct xp_joins *joins = attempt->joins;
	struct watch *watch = spare_watch(watched, attempt->time_ns);
	struct anchor anchor;
	uint64_t began_ns;
	size_t index;
	int result;

	if (!watch || watched->refused || watched->paid_ns > attempt->time_ns + THREAD_CREDIT_NS ||
	    joins->paid_ns > attempt->time_ns + TOTAL_CREDIT_NS ||
	    (watch->breakpoint ? serving != NULL : joins->watches.length == MAX_WATCHES))
		return false;
	index = choose_anchor(attempt, &anchor);
	if (index == SIZE_MAX ||
	    (serving && (uint64_t)ABS((int64_t)(anchor.word - serving->anchor.word)) <=
				attempt->copied.size / 6))
		return false;
	began_ns = joins->watcher->now_ns();
	if (is_slowed(watched, began_ns))
		return false;
	watched->paid_ns = MAX(watched->paid_ns, attempt->time_ns) + WATCH_COST_NS;
	end_watch(joins, watch);
	result = set_watch(attempt, watch, anchor, index);
	if (result && watch->breakpoint) {
		watched->paid_ns += watch->excerpts->len * FAILURE_COST_NS;
		end_watch(joins, watch);
	}
	if (result == -ETIMEDOUT)
		watched->paid_ns = joins->watcher->now_ns() + THREAD_CREDIT_NS +
				   (STALL_PAUSE_NS << watched->stalls++);
	watched->refused = result == -EACCES || watched->stalls == MAX_STALLS;
	/* One stall of the collector says nothing of the next reading, and must not forbid it. */
	joins->paid_ns = MAX(joins->paid_ns, began_ns) +
			 MIN((joins->watcher->now_ns() - began_ns) * TOTAL_COST_FACTOR,
			     TOTAL_CREDIT_NS);
	return true;
}

/* The frame whose call a watch has seen to last, or SIZE_MAX. */
static size_t anchored_frame(const struct attempt *attempt, const struct watch *watch)
{
	if (!watch->breakpoint || attempt->time_ns <= watch->read_ns)
		return SIZE_MAX;
	for (size_t i = attempt->stack->frames->count; i-- > attempt->stack->leaf;)
		if (is_anchor(attempt, i, watch->anchor))
			return i;
	return SIZE_MAX;
}

static enum xp_walk_end join(const struct attempt *attempt, struct watched_thread *watched)
{
	for (size_t i = 0; i < WATCHES_PER_THREAD; i++) {
		struct watch *watch = &watched->watches[i];
		size_t index = anchored_frame(attempt, watch);

		if (index == SIZE_MAX)
			continue;
		start_watch(attempt, watched, watch);
		if (walk(attempt, attempt->copied, watch) == XP_WALK_ROOT &&
		    root_sp(attempt) == watch->root_sp && stay_still(attempt, index)) {
			watch->used_ns = watched->served_ns = attempt->time_ns;
			watched->paid_ns -= MIN(watched->paid_ns, JOIN_GAIN_NS);
			return XP_WALK_ROOT;
		}
		end_watch(attempt->joins, watch);
		return walk(attempt, attempt->copied, NULL);
	}
	return start_watch(attempt, watched, NULL) ? walk(attempt, attempt->copied, NULL) :
						     XP_WALK_SHORT_COPY;
}

static enum xp_walk_end try_to_join(struct xp_joins *joins, struct xp_thread *thread,
				    struct xp_user_stack *stack)
{
	const struct xp_sample *sample = stack->sample;
	struct attempt attempt = { joins,
				   thread,
				   stack,
				   xp_arch_of_machine(sample->machine),
				   .copied = stack->copy.current,
				   .time_ns = sample->time_ns };
	struct watched_thread *watched = thread->watched;
	enum xp_walk_end end;

	if (!xp_joins_are_possible(attempt.arch) || sample->piece_count || !sample->stack ||
	    thread->tid >= XP_FOREIGN_ID ||
	    !xp_regs_pick(&attempt.regs, attempt.arch, sample->regs, sample->regs_mask))
		return XP_WALK_SHORT_COPY;
	if (!watched) {
		thread->watched = watched = g_new0(struct watched_thread, 1);
		thread->free_watched = free_watched;
		watched->joins = joins;
		watched->tid = thread->tid;
		watched->served_ns = sample->time_ns;
	}
	end = join(&attempt, watched);
	if (end != XP_WALK_ROOT && !watched->refused &&
	    sample->time_ns < watched->served_ns + IDLE_NS)
		joins->missed_ns = sample->time_ns;
	return end;
}

enum xp_walk_end xp_joins_complete(struct xp_joins *joins, struct xp_thread *thread,
				   struct xp_user_stack *stack, enum xp_walk_end end)
{
	struct watched_thread *watched = thread->watched;
	bool has_breakpoint = false;

	for (size_t i = 0; watched && i < WATCHES_PER_THREAD; i++) {
		struct watch *watch = &watched->watches[i];

		if (watch->breakpoint && is_void(joins, watch, thread->process, stack))
			end_watch(joins, watch);
		has_breakpoint |= watch->breakpoint != NULL;
	}
	if (has_breakpoint)
		xp_slowdown_note(&watched->slowdown, stack);
	return end == XP_WALK_SHORT_COPY ? try_to_join(joins, thread, stack) : end;
}

uint64_t xp_joins_update(struct xp_joins *joins, uint64_t now_ns)
{
	for (GList *item = joins->watches.head, *next; item; item = next) {
		struct watch *watch = item->data;

		next = item->next;
		if (now_ns > watch->used_ns + IDLE_NS || is_slowed(watch->owner, now_ns))
			end_watch(joins, watch);
	}
	if (!joins->missed_ns)
		joins->missed_ns = now_ns;
	return now_ns + MAX((now_ns - MIN(now_ns, joins->missed_ns)) / WAIT_SHARE, XP_MS);
}
