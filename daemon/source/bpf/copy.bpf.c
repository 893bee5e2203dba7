/*
 * Runs as a counter overflows, just before perf writes the sample, and copies the user stack to
 * the ring of its CPU. The kernel never runs two such programs on one CPU at once.
 *
 * The functions that are not static are verified once each, and not once for every call. They
 * take only numbers, so each finds its ring again.
 */
#include <stdbool.h>

#include "daemon/source/bpf/kernel.h"
#include "daemon/source/bpf/layout.h"

/* The kernel lends its helpers only under its own terms. This file is GPL-2.0-or-later. */
char xprof_license[] SEC("license") = "GPL";

enum {
	KIB = 1024,
	MIB = 1024 * KIB,
	MAIN_STACK_BYTES = 128 * MIB, /* the kernel maps nothing else so near its end */
	ABOVE_MAIN_STACK = 256,	      /* a loader that is run by its name drops some arguments */
	THREAD_STACK_BYTES = 8 * MIB,
	USUAL_REACH = 64 * KIB,
	TAIL_BYTES = 64 * KIB,
	SIGNAL_FRAME_BYTES = 16 * KIB,
	COSTLY_BYTES = 64 * KIB,
	CHEAP_BYTES = 128 * KIB,
	HINT_PAUSE_NS = 20000000,
	CREDIT = 3,		  /* copies that may follow one another at once */
	MOST_CHARGE_NS = 4000000, /* any more is a hypervisor's doing */
	LANES = 4,
};

#define MULTIPLIER 0x9e3779b97f4a7c15ULL

const volatile struct xp_copy_settings settings;

/* The collector sets the sizes that are missing here. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(uint32_t));
} xprof_rings SEC(".maps"), xprof_hints SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} xprof_bell SEC(".maps");

static struct xp_copy_ring *ring_of(uint32_t cpu)
{
	return bpf_map_lookup_elem(&xprof_rings, &cpu);
}

/* Each bound below is for the verifier, which must see the check on the very value that is used. */
static __always_inline uint64_t at_most(uint64_t value, uint64_t most)
{
	barrier_var(value);
	if (value > most)
		value = most;
	barrier_var(value);
	return value;
}

static __always_inline void *next_in(struct xp_copy_ring *ring)
{
	return ring->bytes + at_most(ring->offset, settings.ring_bytes);
}

static __always_inline uint64_t unread(const struct xp_copy_ring *ring)
{
	return ring->written - *(const volatile uint64_t *)&ring->read;
}

static __always_inline void advance(struct xp_copy_ring *ring, uint64_t size)
{
	ring->written += size;
	ring->offset = ring->offset + size < settings.ring_bytes ? ring->offset + size : 0;
}

static __always_inline bool read_user(void *to, uint64_t size, uint64_t address)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return !bpf_probe_read_user(to, size, (const void *)address);
}

static __always_inline uint64_t user_word(uint64_t address)
{
	uint64_t word = 0;

	read_user(&word, sizeof(word), address);
	return word;
}

static __always_inline uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * MULTIPLIER;
	return hash ^ hash >> 32;
}

/* Appends a chunk of the scratch page after `size` bytes, if it has changed. Returns whether. */
__noinline int send_chunk(uint32_t cpu, uint64_t mirror, uint64_t chunk, uint64_t size)
{
	enum {
		WORDS = XP_COPY_CHUNK / sizeof(uint64_t)
	};
	struct xp_copy_ring *ring = ring_of(cpu);
	uint64_t lanes[LANES], hash = settings.seed, *known;
	const uint64_t *words;

	if (!ring)
		return false;
	chunk = at_most(chunk, XP_PAGE_CHUNKS - 1);
	words = ring->scratch + chunk * WORDS;
	known = &ring->hashes[at_most(mirror * XP_PAGE_CHUNKS + chunk,
				      XP_MIRROR_PAGES * XP_PAGE_CHUNKS - 1)];
#pragma unroll
	for (unsigned i = 0; i < WORDS; i++)
		lanes[i % LANES] = mix(i < LANES ? hash : lanes[i % LANES], words[i]);
#pragma unroll
	for (unsigned i = 0; i < LANES; i++)
		hash = mix(hash * MULTIPLIER, lanes[i]);
	if (*known == hash)
		return false;
	*known = hash;
	bpf_probe_read_kernel((uint8_t *)next_in(ring) + sizeof(struct xp_copy_page) +
				      at_most(size, XP_COPY_PAGE - XP_COPY_CHUNK),
			      XP_COPY_CHUNK, words);
	return true;
}

/* Sends the chunks of a page that have changed. Returns their bytes, or -1 if it is missing. */
static __always_inline int64_t send_changes(uint32_t cpu, struct xp_copy_ring *ring,
					    struct xp_copy_page *page)
{
	uint64_t start = page->address % XP_COPY_PAGE, size = 0;
	uint64_t first = start / XP_COPY_CHUNK;
	uint64_t count = (start + page->size - 1) / XP_COPY_CHUNK + 1 - first;

	/* The verifier sees the scratch page and the bytes after it as one. */
	if (!read_user((uint8_t *)ring->scratch + first * XP_COPY_CHUNK,
		       at_most(count * XP_COPY_CHUNK, XP_COPY_PAGE),
		       page->address - start % XP_COPY_CHUNK))
		return -1;
	for (uint64_t i = 0; i < XP_PAGE_CHUNKS && i < count; i++) {
		uint64_t changed = send_chunk(cpu, page->mirror, first + i, size) & 1;

		barrier_var(changed);
		page->changed |= changed << (first + i);
		size += changed * XP_COPY_CHUNK;
	}
	return (int64_t)size;
}

/* No two pages of one sample may take the same place in the mirror. */
static __always_inline uint16_t place_in_mirror(struct xp_copy_progress *progress, uint64_t address)
{
	uint64_t number = address / XP_COPY_PAGE;

	if (progress->plain_bytes)
		return XP_NOT_MIRRORED;
	if (!progress->first_mirrored)
		progress->first_mirrored = number;
	return number - progress->first_mirrored < XP_MIRROR_PAGES ?
		       (number + progress->salt) % XP_MIRROR_PAGES :
		       XP_NOT_MIRRORED;
}

/* Sends bytes that lie within one page. Returns whether the copy may go on. */
__noinline int send_page(uint32_t cpu, uint64_t address, uint64_t size)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	struct xp_copy_progress *progress;
	struct xp_copy_page *page;
	int64_t sent;

	if (!ring)
		return false;
	progress = &ring->progress;
	if (unread(ring) + XP_COPY_SLACK > settings.ring_bytes) {
		progress->gap = XP_GAP_NO_ROOM;
		return false;
	}
	page = next_in(ring);
	*page = (struct xp_copy_page){ address, size, place_in_mirror(progress, address), 0,
				       progress->gap };
	if (page->mirror != XP_NOT_MIRRORED)
		sent = send_changes(cpu, ring, page);
	else
		sent = read_user(page + 1, at_most(size, XP_COPY_PAGE), address) ? (int64_t)size :
										   -1;
	if (sent < 0) {
		progress->gap = XP_GAP_MISSING;
		return !progress->stops_at_gap || address + size <= progress->sp;
	}
	advance(ring, sizeof(*page) + sent);
	progress->plain_bytes -= at_most(size, progress->plain_bytes);
	progress->gap = XP_GAP_LIMIT;
	progress->pages++;
	return true;
}

/* Copies or skips from `progress.at`, up to the next boundary. Returns whether there is more. */
__noinline int step(uint32_t cpu, uint64_t end)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	struct xp_copy_progress *progress;
	uint64_t at, size;

	if (!ring)
		return false;
	progress = &ring->progress;
	at = progress->at;
	if (at >= end || !progress->left_bytes || progress->pages >= XP_COPY_MAX_PAGES)
		return false;
	size = at_most(at_most(XP_COPY_PAGE - at % XP_COPY_PAGE, end - at), progress->left_bytes);
	for (unsigned i = 0; i < XP_HINT_FRAMES; i++) {
		if (at - progress->skip_from[i] < progress->skip_bytes[i]) {
			progress->at = progress->skip_from[i] + progress->skip_bytes[i];
			return true;
		}
		size = at_most(size - 1, progress->skip_from[i] - at - 1) + 1;
	}
	progress->at += size;
	progress->left_bytes -= size;
	progress->tried_bytes += size;
	return send_page(cpu, at, size);
}

__noinline int steps(uint32_t cpu, uint64_t end)
{
	for (unsigned i = 0; i < 18; i++)
		if (!step(cpu, end))
			return false;
	return true;
}

/* Two short loops are verified sooner than one long one. */
__noinline int copy_range(uint32_t cpu, uint64_t start, uint64_t end)
{
	struct xp_copy_ring *ring = ring_of(cpu);

	if (!ring)
		return 0;
	ring->progress.at = start & ~7ULL;
	for (unsigned i = 0; i < 18 && steps(cpu, (end + 7) & ~7ULL); i++)
		;
	return 0;
}

/* Leaves out a frame of the hint, if the return addresses on both sides of it are as they were. */
__noinline int take_frame(uint32_t cpu, uint32_t hint_index, uint64_t index)
{
	const struct xp_copy_hint *hint = bpf_map_lookup_elem(&xprof_hints, &hint_index);
	struct xp_copy_ring *ring = ring_of(cpu);
	const struct xp_large_frame *frame;
	uint64_t sp, start, end;

	if (!ring || !hint)
		return 0;
	index = at_most(index, XP_HINT_FRAMES - 1);
	frame = &hint->frames[index];
	sp = ring->progress.sp;
	start = (frame->start + XP_FRAME_MARGIN) & ~7ULL;
	end = (frame->end - XP_FRAME_MARGIN) & ~7ULL;
	if (!frame->end || start >= end || sp < frame->lowest_sp ||
	    (sp != frame->start &&
	     (sp > frame->inner_slot || user_word(frame->inner_slot) - frame->least_inner >
						frame->most_inner - frame->least_inner)) ||
	    (frame->outer_slot && user_word(frame->outer_slot) != frame->outer))
		return 0;
	ring->progress.skip_from[index] = start;
	/* Above the root nothing is needed at all. */
	ring->progress.skip_bytes[index] = end - start + (frame->outer_slot ? 0 : XP_FRAME_MARGIN);
	return 0;
}

/* The distance from `at` to a uc_stack in the next chunk that has these values; -1 if none does. */
__noinline int find_uc_stack(uint32_t cpu, uint64_t at, uint64_t start, uint64_t size)
{
	struct xp_copy_ring *ring = ring_of(cpu);

	if (!ring || !read_user(ring->scratch, XP_COPY_CHUNK + 16, at))
		return -1;
	for (int i = XP_COPY_CHUNK / 8 - 2; i >= 0; i -= 2)
		if (!((ring->scratch[i] ^ start) | (ring->scratch[i + 2] ^ size)))
			return 8 * i;
	return -1;
}

/*
 * The signal that changed to an alternate stack has its frame at the top of that, below the vector
 * registers, whose size varies. The frame shows itself by its description of that same stack.
 * Sets `progress.at` to the stack pointer that it has saved, or to 0.
 */
__noinline int find_interrupted_sp(uint32_t cpu, uint64_t start, uint64_t size)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	uint64_t at = (start + size - 16) & ~15ULL;

	if (!ring)
		return 0;
	ring->progress.at = 0;
	for (unsigned i = 0; i < SIGNAL_FRAME_BYTES / XP_COPY_CHUNK; i++) {
		int found = find_uc_stack(cpu, at -= XP_COPY_CHUNK, start, size);

		if (found >= 0) {
			ring->progress.at = user_word(at + found + settings.saved_sp);
			break;
		}
	}
	return 0;
}

static __always_inline uint64_t thread_pointer(const struct task_struct *task)
{
	return bpf_core_field_exists(task->thread.fsbase) ? task->thread.fsbase :
							    task->thread.uw.tp_value;
}

/*
 * The kernel knows where the main stack ends. The C library keeps any other thread's pointer just
 * above its stack. Returns whether `progress.sp` is on one of those two.
 */
static __always_inline bool find_own_end(const struct task_struct *task, uint64_t sp,
					 struct xp_copy_head *head)
{
	uint64_t main_end = task->mm->start_stack + ABOVE_MAIN_STACK;
	uint64_t thread_end = thread_pointer(task);
	bool on_main = main_end - sp < MAIN_STACK_BYTES;
	bool on_thread = thread_end - sp < THREAD_STACK_BYTES;

	/* A forked child has the same stack as its parent, and so the same hint. */
	head->key = mix(main_end * MULTIPLIER, thread_end);
	head->hint = (uint32_t)head->key % settings.hint_count;
	head->own_end = on_main || (!on_thread && task->pid == task->tgid) ? main_end : thread_end;
	head->own_end &= ~7ULL;
	return on_main || on_thread;
}

/* Copies from `progress.sp`, which is on no signal stack, outwards. */
__noinline int copy_stack(uint32_t cpu, uint64_t head_offset)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	const struct xp_copy_hint *hint;
	struct xp_copy_progress *progress;
	struct xp_copy_head *head;
	uint64_t sp, reach = 0, end;
	uint32_t hint_index;
	bool own, hinted;

	if (!ring)
		return 0;
	progress = &ring->progress;
	head = (void *)ring->bytes + at_most(head_offset, settings.ring_bytes);
	sp = progress->sp;
	own = find_own_end(bpf_get_current_task_btf(), sp, head);
	hint_index = head->hint;
	hint = bpf_map_lookup_elem(&xprof_hints, &hint_index);
	hinted = hint && hint->key == head->key;
	if (hinted) {
		own &= sp >= hint->own_from;
		reach = hint->reach;
		for (unsigned i = 0; i < XP_HINT_FRAMES; i++)
			take_frame(cpu, hint_index, i);
	}
	end = own ? head->own_end : sp + at_most(head->own_end - sp, reach ? reach : USUAL_REACH);
	progress->stops_at_gap = !own && !reach;
	copy_range(cpu, sp - settings.red_zone, end);
	head->wants_hint = !hinted && progress->pages && (!own || end - sp > COSTLY_BYTES);

	/* What lies between may be one huge frame, or another stack that leads to this one. */
	if (progress->has_tail && !progress->stops_at_gap && progress->gap != XP_GAP_NO_ROOM) {
		progress->left_bytes = TAIL_BYTES;
		copy_range(cpu, head->own_end - at_most(head->own_end - progress->at, TAIL_BYTES),
			   head->own_end);
	}
	return 0;
}

/*
 * Go has a record `g` for each stack and a record `m` for each thread. These fields are where they
 * were in every version from 1.18 to 1.26. The m's current goroutine has moved, so it is sought.
 */
enum {
	G_LOW = 0,
	G_HIGH = 8,
	G_M = 48,
	G_SP = 56,
	G_PC = 64,
	G_SELF = 72,
	G_LINK = 88, /* or the next word, where this one is 0 */
	M_SYSTEM_G = 0,
	M_GOROUTINE_FROM = 176,
	M_GOROUTINE_TO = 232,

	GO_SIGNAL_STACK_BYTES = 32 * KIB,
	GO_PAGE = 8 * KIB,
	GO_OWN_STACK_BYTES = 32 * KIB, /* a system stack that the C library made is larger */
	GO_SEARCHED_BYTES = 256 * KIB,
	GO_SEARCHED_WORDS = 32, /* and that many times over for one sample */
	FRAMES_OFF_GOROUTINE = 12,
};

/* A read that faults costs as much as fifty that do not. */
__noinline uint64_t field_of(uint64_t record, uint64_t offset)
{
	return record % 8 || record < 64ULL * KIB || record >> 48 ? 0 : user_word(record + offset);
}

/* Whether this is a g that runs on a thread, by the way round through the m's system stack. */
__noinline int is_running_g(uint64_t g)
{
	uint64_t m = field_of(g, G_M);

	return m && field_of(field_of(m, M_SYSTEM_G), G_M) == m;
}

/* Thread-local storage lies below the thread pointer on x86-64, and above it on aarch64. */
static __always_inline uint64_t thread_local_at(uint64_t distance)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	return bpf_core_field_exists(task->thread.fsbase) ? thread_pointer(task) - 8 - distance :
							    thread_pointer(task) + distance;
}

/* Returns how many words from there on hold no g. Beyond the end of the storage, none does. */
__noinline int search_for_g(uint64_t distance)
{
	uint64_t word;

	for (int i = 0; i < GO_SEARCHED_WORDS; i++, distance += 8) {
		if (!read_user(&word, sizeof(word), thread_local_at(distance)))
			return GO_SEARCHED_BYTES / 8;
		if (is_running_g(word))
			return i;
	}
	return GO_SEARCHED_WORDS;
}

/* The linker puts the word among C's thread-local variables. Its place is kept for each process. */
__noinline uint64_t thread_local_g(uint32_t cpu)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	uint64_t process = mix(task->mm->start_stack * MULTIPLIER, task->tgid);
	struct xp_copy_ring *ring = ring_of(cpu);
	struct xp_go_search *search;

	if (!ring)
		return 0;
	search = &ring->searches[at_most(process % XP_GO_SEARCHES, XP_GO_SEARCHES - 1)];
	if (search->process != process)
		*search = (struct xp_go_search){ .process = process };
	for (unsigned i = 0;
	     i < GO_SEARCHED_WORDS && !search->found && search->distance < GO_SEARCHED_BYTES; i++) {
		uint32_t passed = search_for_g(search->distance);

		search->distance += 8 * passed;
		search->found = passed < GO_SEARCHED_WORDS;
	}
	return search->found ? field_of(thread_local_at(search->distance), 0) : 0;
}

static __always_inline struct xp_go_stack stack_of(uint64_t g)
{
	return (struct xp_go_stack){ field_of(g, G_LOW), field_of(g, G_HIGH), field_of(g, G_SP) };
}

static __always_inline bool is_on(const struct xp_go_stack *stack, uint64_t address)
{
	return address - stack->low < stack->high - stack->low;
}

static __always_inline uint64_t goroutine_of(uint64_t m)
{
#pragma nounroll
	for (uint64_t at = M_GOROUTINE_FROM; at < M_GOROUTINE_TO; at += 8) {
		uint64_t g = field_of(m, at);

		if (g && field_of(g, G_SELF) == g && field_of(g, G_M) == m)
			return g;
	}
	return 0;
}

/*
 * Sends a struct xp_go_thread, if the thread is Go's. On aarch64 a program without C has its `g`
 * only in a register. Returns whether it is.
 */
__noinline int send_go_thread(uint32_t cpu, uint64_t g, uint64_t fp)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	uint64_t m, system, goroutine, link;

	if (!ring || (!is_running_g(g) && !is_running_g(g = thread_local_g(cpu))))
		return false;
	m = field_of(g, G_M);
	system = field_of(m, M_SYSTEM_G);
	goroutine = goroutine_of(m);
	link = field_of(goroutine, G_LINK);
	ring->go = (struct xp_go_thread){ stack_of(system), stack_of(goroutine),
					  field_of(goroutine, G_PC),
					  link ? link : field_of(goroutine, G_LINK + 8) };
	*(struct xp_go_thread *)next_in(ring) = ring->go;
	advance(ring, sizeof(ring->go));
	ring->go_fp = g == system ? 0 : fp;
	return true;
}

/*
 * Copies what a goroutine uses of its stack, and the system stack if Go made that. Otherwise leaves
 * `progress.sp` on the system stack, where C's frames are if it has called back into Go.
 * To read the clock Go changes stacks and notes nothing in the g, but the frame pointer leads back.
 */
__noinline int copy_go_stacks(uint32_t cpu)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	const struct xp_go_stack *system, *goroutine;
	uint64_t sp, fp, from;

	if (!ring)
		return 0;
	system = &ring->go.system;
	goroutine = &ring->go.goroutine;
	from = sp = ring->progress.sp;
	fp = ring->go_fp;
	if (is_on(goroutine, sp)) {
		ring->progress.sp = system->sp;
	} else {
#pragma nounroll
		for (unsigned i = 0; i < FRAMES_OFF_GOROUTINE && fp && !is_on(goroutine, fp); i++)
			fp = field_of(fp, 0);
		from = at_most(goroutine->sp - goroutine->low, fp - goroutine->low) +
		       goroutine->low;
	}
	if (system->high - system->low <= GO_OWN_STACK_BYTES && is_on(system, ring->progress.sp)) {
		if (is_on(system, sp))
			copy_range(cpu, sp - settings.red_zone, system->high);
		ring->progress.sp = 0;
	}
	if (is_on(goroutine, from))
		copy_range(cpu, from, goroutine->high);
	ring->progress.left_bytes = settings.most_bytes + settings.red_zone;
	return 0;
}

/* Go gives each thread a signal stack of its own size, which tells most other programs apart. */
static __always_inline bool may_be_go(uint64_t signal_start, uint64_t signal_size)
{
	return signal_size == GO_SIGNAL_STACK_BYTES && signal_start % GO_PAGE == 0;
}

static __always_inline bool start_go(uint32_t cpu, const struct sample_context *context,
				     struct task_struct *task)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct pt_regs *regs = (const void *)bpf_task_pt_regs(task), *sampled = 0;

	bpf_probe_read_kernel(&sampled, sizeof(void *), &context->regs);
	if ((int64_t)BPF_CORE_READ(sampled, sp) >= 0)
		regs = sampled;
	if (bpf_core_field_exists(regs->bp))
		return send_go_thread(cpu, 0, BPF_CORE_READ(regs, bp));
	return send_go_thread(cpu, BPF_CORE_READ(regs, regs[28]), BPF_CORE_READ(regs, regs[29]));
}

/* An exiting task gives up its counters while it still runs, so it may be the target's. */
static __always_inline bool is_stranger(const struct task_struct *task)
{
	const struct task_struct___old *old = (const void *)task;

	if (!settings.only_counted_tasks || (task->flags & PF_EXITING))
		return false;
	if (bpf_core_field_exists(task->perf_event_ctxp))
		return !task->perf_event_ctxp;
	return !old->perf_event_ctxp[0] && !old->perf_event_ctxp[1];
}

/* Nothing is written to perf's ring between this program and its sample, unless that is lost. */
static __always_inline uint64_t sample_position(const struct sample_context *context)
{
	const struct perf_event *event = 0, *parent;
	const struct perf_buffer *buffer;
	uint64_t head = 0;

	bpf_probe_read_kernel(&event, sizeof(void *), &context->event);
	parent = BPF_CORE_READ(event, parent);
	buffer = BPF_CORE_READ(parent ? parent : event, rb);
	bpf_core_read(&head, sizeof(head), &buffer->head);
	return head;
}

/*
 * At a high rate, a deep stack could take longer to copy than the time between two samples. So each
 * costly copy is charged twice its time, and a CPU that is too far in debt makes only cheap ones.
 */
static __always_inline void charge(struct xp_copy_ring *ring, uint64_t began_ns)
{
	uint64_t charge_ns = at_most(2 * (bpf_ktime_get_ns() - began_ns), MOST_CHARGE_NS);

	ring->paid_ns = (ring->paid_ns > began_ns ? ring->paid_ns : began_ns) + charge_ns;
	ring->solvent_ns = ring->paid_ns - CREDIT * charge_ns;
}

static __always_inline void wake_if_due(struct xp_copy_ring *ring, bool wants_hint, uint64_t now_ns)
{
	if (wants_hint && now_ns > ring->next_hint_ns)
		ring->next_hint_ns = now_ns + HINT_PAUSE_NS;
	else if (unread(ring) < settings.wake_bytes || ring->written < ring->next_wake)
		return;
	ring->next_wake = ring->written + settings.wake_bytes / 2;
	bpf_ringbuf_output(&xprof_bell, &now_ns, sizeof(now_ns), BPF_RB_FORCE_WAKEUP);
}

/* Returns whether perf is to write the sample. */
SEC("perf_event")
int xprof_copy(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint32_t cpu = bpf_get_smp_processor_id();
	struct xp_copy_ring *ring = ring_of(cpu);
	uint64_t sp = ((const struct pt_regs *)context)->sp, head_offset, signal_start, signal_size;
	uint64_t now_ns, allowed = settings.most_bytes;
	struct xp_copy_head *head;
	bool go = false;

	if (is_stranger(task))
		return false;
	if (!ring || !task->mm || unread(ring) + XP_COPY_SLACK > settings.ring_bytes)
		return true;
	if ((int64_t)sp < 0) /* in the kernel; NOLINTNEXTLINE(performance-no-int-to-ptr) */
		sp = ((const struct pt_regs *)bpf_task_pt_regs(task))->sp;
	now_ns = bpf_ktime_get_ns();
	if (now_ns < ring->solvent_ns)
		allowed = at_most(allowed, CHEAP_BYTES);
	head_offset = ring->offset;
	head = next_in(ring);
	*head = (struct xp_copy_head){ 0 };
	advance(ring, sizeof(*head));
	/* A ring that is filling up lasts longer on changes alone. */
	ring->progress = (struct xp_copy_progress){
		.sp = sp,
		.left_bytes = allowed + settings.red_zone,
		.has_tail = allowed == XP_LARGEST_BPF_COPY,
		.plain_bytes =
			unread(ring) < settings.wake_bytes * 3ULL / 2 ? settings.plain_bytes : 0,
		.salt = mix(0, task->pid) >> 32,
	};

	signal_start = task->sas_ss_sp;
	signal_size = task->sas_ss_size;
	if (may_be_go(signal_start, signal_size)) {
		go = start_go(cpu, context, task);
		head->of_go = go;
	}
	if (sp - signal_start < signal_size) {
		copy_range(cpu, sp - settings.red_zone, signal_start + signal_size);
		find_interrupted_sp(cpu, signal_start, signal_size);
		ring->progress.sp = ring->progress.at;
	}
	if (ring->progress.sp && go)
		copy_go_stacks(cpu);
	if (ring->progress.sp)
		copy_stack(cpu, head_offset);

	head->pages = ring->progress.pages;
	head->gap = allowed < settings.most_bytes && !ring->progress.left_bytes ?
			    XP_GAP_NO_ROOM :
			    ring->progress.gap;
	if (ring->progress.tried_bytes > CHEAP_BYTES + settings.red_zone)
		charge(ring, now_ns);
	((struct xp_copy_head *)next_in(ring))->position = 0;
	head->position = sample_position(context) + 1;
	wake_if_due(ring, head->wants_hint, now_ns);
	return true;
}
