/*
 * Takes the function of each JavaScript frame at the sample, since its closure may move at any
 * moment. V8's frames are a chain of frame pointers. C++ need not keep that up, so where the chain
 * breaks, the stack is searched for the next of them. A record of what only looks like a frame does
 * no harm: the collector asks only for the frames that it has unwound.
 */
#include "daemon/source/bpf/reader.bpf.h"
#include "daemon/stack/runtime/v8/reading.h"

enum {
	STEPS = 32, /* and so many times as many, for one sample */
	SEARCH_WORDS = 32,
	WINDOW_WORDS = 256,
	MOST_SEARCHES = 256,
	LARGEST_FRAME = 64 * KIB,
	LARGEST_EXIT_FRAME = 512,

	ENTRY_MARKER = 2,
	CONSTRUCT_ENTRY_MARKER = 4,
	SEEN_PLACES = 64 * KIB,
	SEEN_PERIOD_SHIFT = 38, /* some five minutes */
	PAUSES_PER_AGE = 16,
};

struct pt_regs___v8 {
	unsigned long ip; /* x86-64 */
	unsigned long pc; /* aarch64 */
} __attribute__((preserve_access_index));

struct task_struct___v8 {
	uint64_t start_time;
} __attribute__((preserve_access_index));

struct frame {
	struct xp_v8_slots slots;
	uint64_t caller_fp, return_address;
};

struct walk {
	uint64_t fp; /* 0 while it searches */
	uint64_t pc;
	uint64_t floor, end; /* of what is left of the stack */
	uint32_t searches;
	uint16_t is_in_v8, has_news;
	uint64_t period; /* the current one, or 0 if the collector is not to be woken yet */
	uint64_t words[SEARCH_WORDS + sizeof(struct frame) / 8];

	/* Reads are most of the cost, so what the last one gave serves the next frames too. */
	uint64_t closure, script, script_id, marked_pc;
	struct xp_v8_record record;
	uint64_t window_at;
	uint64_t window[WINDOW_WORDS + sizeof(struct frame) / 8];
};

/* When the collector was last woken to name a function. */
struct asked {
	uint64_t last_ns;
	uint8_t period[SEEN_PLACES]; /* by a hash of each */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct asked));
} xprof_v8_seen SEC(".maps");

__noinline uint64_t mark_at(uint64_t pc)
{
	uint64_t words[XP_V8_MARK_BYTES / 8] = { 0 };

	read_user(words, sizeof(words), pc - XP_V8_MARK_BYTES / 2);
	return xp_v8_mark(pc, words);
}

static __always_inline struct asked *asked_so_far(void)
{
	return bpf_map_lookup_elem(&xprof_v8_seen, &(uint32_t){ 0 });
}

/*
 * The process may end, or a function move, before the next drain is due. But a large program meets
 * new functions for good, and a wake-up costs many samples' worth. So they grow rarer as a thread
 * ages, and an end can take the names of only a small part of its life.
 */
static __always_inline bool may_wake(const struct xp_copy_ring *ring, const struct asked *asked,
				     uint64_t now_ns)
{
	const struct task_struct___v8 *task = (const void *)bpf_get_current_task_btf();

	return now_ns > ring->next_hint_ns &&
	       now_ns > asked->last_ns + (now_ns - task->start_time) / PAUSES_PER_AGE;
}

static __always_inline void ask_for_name(struct walk *walk, uint64_t hash)
{
	struct asked *asked = walk->period ? asked_so_far() : 0;

	if (!asked || asked->period[hash % SEEN_PLACES] == walk->period)
		return;
	asked->period[hash % SEEN_PLACES] = walk->period;
	walk->has_news = true;
}

static __always_inline void read_function(struct xp_copy_ring *ring, struct walk *walk)
{
	const struct xp_v8_order *order = (const void *)ring->order;
	uint64_t shared = user_word(walk->closure - 1 + order->closure_shared);
	struct {
		uint64_t script, counts;
		uint32_t flags, literal;
	} fields = { 0 };

	walk->record.shared = xp_v8_is_object(shared) ? shared : 0;
	if (!walk->record.shared)
		return;
	read_user(&fields, sizeof(fields), shared - 1 + order->shared_script);
	if (fields.script != walk->script)
		walk->script_id = user_word(fields.script - 1 + XP_V8_SCRIPT_ID);
	walk->script = fields.script;
	walk->record.stamp = xp_v8_stamp(walk->script_id, fields.literal);
	ask_for_name(walk, xp_v8_mix(walk->record.stamp, shared));
}

__noinline int add_record(uint32_t cpu, uint64_t closure)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	struct xp_v8_record *record = ring ? reading_room(ring) : 0;
	struct walk *walk;

	if (!record)
		return false;
	walk = (void *)ring->scratch;
	if (closure != walk->closure) {
		walk->closure = closure;
		read_function(ring, walk);
	}
	if (walk->pc != walk->marked_pc)
		walk->record.mark = mark_at(walk->marked_pc = walk->pc);
	walk->record.fp = walk->fp;
	*record = walk->record;
	reading_add(ring, sizeof(*record));
	return true;
}

static __always_inline struct frame read_frame(struct walk *walk)
{
	uint64_t at = walk->fp - sizeof(struct xp_v8_slots);
	struct frame frame = { 0 };

	if (at - walk->window_at >= 8ULL * WINDOW_WORDS)
		walk->window_at = read_user(walk->window, sizeof(walk->window), at) ? at : 0;
	if (walk->window_at)
		return *(struct frame *)(walk->window +
					 at_most((at - walk->window_at) / 8, WINDOW_WORDS));
	read_user(&frame, sizeof(frame), at);
	return frame;
}

static __always_inline bool is_link(uint64_t fp, uint64_t caller_fp)
{
	return caller_fp - fp - 1 < LARGEST_FRAME;
}

/* V8 leaves for C++ through a frame that has its own stack pointer in the closure's place. */
__noinline int is_v8_frame(uint32_t cpu, uint64_t index, uint64_t fp)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	const struct frame *frame;

	if (!ring)
		return false;
	frame = (const void *)(((struct walk *)ring->scratch)->words + index % SEARCH_WORDS);
	return xp_v8_is_function_frame(&frame->slots) ||
	       (xp_v8_is_marker(frame->slots.context) &&
		fp - frame->slots.closure < LARGEST_EXIT_FRAME);
}

/* Looks at the next few words. Returns whether to go on. */
__noinline int search(uint32_t cpu)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	struct walk *walk = ring ? (void *)ring->scratch : 0;

	if (!walk || walk->floor >= walk->end || walk->searches++ == MOST_SEARCHES ||
	    !read_user(walk->words, sizeof(walk->words), walk->floor - sizeof(struct xp_v8_slots)))
		return false;
	for (unsigned i = 0; i < SEARCH_WORDS; i++) {
		uint64_t fp = walk->floor;

		walk->floor += 8;
		if (is_link(fp, ((const struct frame *)(walk->words + i))->caller_fp) &&
		    is_v8_frame(cpu, i, fp)) {
			walk->fp = fp;
			break;
		}
	}
	return true;
}

/* Goes on to the next frame. Returns whether there may be more. */
__noinline int step(uint32_t cpu)
{
	/* Where an entry from C++ keeps the frame through which V8 had left, or 0. */
	uint64_t exit_depth = bpf_core_field_exists(((struct pt_regs *)0)->bp) ? 64 : 24;
	struct xp_copy_ring *ring = ring_of(cpu);
	struct walk *walk = ring ? (void *)ring->scratch : 0;
	struct frame frame;

	if (!walk)
		return false;
	if (!walk->fp)
		return search(cpu);
	frame = read_frame(walk);
	if (xp_v8_is_function_frame(&frame.slots)) {
		walk->floor = walk->fp + 8;
		walk->is_in_v8 = true;
		if (!add_record(cpu, frame.slots.closure))
			return false;
	} else if (walk->is_in_v8 && (frame.slots.context == ENTRY_MARKER ||
				      frame.slots.context == CONSTRUCT_ENTRY_MARKER)) {
		uint64_t exit_fp = user_word(walk->fp - exit_depth);

		walk->is_in_v8 = false;
		walk->fp = exit_fp > walk->fp ? exit_fp : 0;
		return exit_fp != 0;
	}
	walk->fp = is_link(walk->fp, frame.caller_fp) ? frame.caller_fp : 0;
	walk->pc = frame.return_address;
	return true;
}

__noinline int steps(uint32_t cpu)
{
	for (unsigned i = 0; i < STEPS; i++)
		if (!step(cpu))
			return false;
	return true;
}

static __always_inline void read_runtime(void *context, uint32_t cpu, struct xp_copy_ring *ring)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct pt_regs *regs = (void *)bpf_task_pt_regs(bpf_get_current_task_btf()),
			     *sampled = 0;
	struct xp_v8_reading_head *head = reading_room(ring);
	struct walk *walk = (void *)ring->scratch;
	struct asked *asked = asked_so_far();
	uint64_t now_ns = bpf_ktime_get_ns(), sp, link;

	if (!head || !asked)
		return;
	bpf_probe_read_kernel(&sampled, sizeof(void *), &((struct sample_context *)context)->regs);
	if ((int64_t)BPF_CORE_READ(sampled, sp) >= 0)
		regs = sampled;
	sp = BPF_CORE_READ(regs, sp);
	if (bpf_core_field_exists(regs->bp)) {
		walk->fp = BPF_CORE_READ(regs, bp);
		walk->pc = BPF_CORE_READ((const struct pt_regs___v8 *)regs, ip);
		link = user_word(sp);
	} else {
		walk->fp = BPF_CORE_READ(regs, regs[29]);
		walk->pc = BPF_CORE_READ((const struct pt_regs___v8 *)regs, pc);
		link = BPF_CORE_READ(regs, regs[30]);
	}
	if (!is_link(sp - 1, walk->fp))
		walk->fp = 0;
	walk->floor = sp;
	walk->end = head_of(ring)->own_end;
	walk->period = may_wake(ring, asked, now_ns) ?
			       (uint8_t)(now_ns >> SEEN_PERIOD_SHIFT | 0x80) :
			       0;
	walk->searches = walk->is_in_v8 = walk->has_news = 0;
	walk->closure = walk->script = walk->window_at = 0;
	head->leaf_mark = walk->record.mark = mark_at(walk->marked_pc = walk->pc);
	head->caller_mark = mark_at(link);
	reading_add(ring, sizeof(*head));
	for (unsigned i = 0; i < STEPS && steps(cpu); i++)
		;
	if (walk->has_news) {
		asked->last_ns = now_ns;
		wake_collector(ring);
	}
}
