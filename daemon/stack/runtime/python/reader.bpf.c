/* The walker, as it runs at a sample. */
#include "daemon/source/bpf/reader.bpf.h"

typedef uint32_t handle_t; /* the CPU */
#define STEP __noinline
#define PART_BYTES XP_COPY_PAGE
#define bounded at_most

#include "daemon/stack/runtime/python/walker.h"

enum {
	DESCRIBED_CODES = 1 << 14,
	HINTED_THREADS = 1 << 12,
};

/* All CPUs share these. An entry that is overwritten costs only some work. */
uint64_t described[DESCRIBED_CODES];
struct thread_hint hints[HINTED_THREADS];

_Static_assert(sizeof(struct walk) <= XP_COPY_PAGE, "a walk fits a ring's scratch");

PART struct walk *walk_of(handle_t cpu)
{
	struct xp_copy_ring *ring = ring_of(cpu);

	return ring ? (struct walk *)ring->scratch : 0;
}

PART bool fetch(handle_t cpu __attribute__((unused)), void *to, uint64_t size, uint64_t address)
{
	return read_user(to, size, address);
}

PART void *room_in(handle_t cpu)
{
	struct xp_copy_ring *ring = ring_of(cpu);

	return ring ? reading_room(ring) : 0;
}

PART void append(handle_t cpu, uint64_t size)
{
	struct xp_copy_ring *ring = ring_of(cpu);

	if (ring)
		reading_add(ring, size);
}

PART struct thread_hint *hint_of(handle_t cpu __attribute__((unused)), uint64_t key)
{
	return &hints[key % HINTED_THREADS];
}

PART bool is_described(handle_t cpu __attribute__((unused)), const struct walk *walk)
{
	uint64_t key = walk->salt ^ walk->fingerprint;

	return described[key % DESCRIBED_CODES] == key;
}

PART void set_described(const struct walk *walk)
{
	uint64_t key = walk->salt ^ walk->fingerprint;

	described[key % DESCRIBED_CODES] = key;
}

static __always_inline void read_runtime(void *context __attribute__((unused)), uint32_t cpu,
					 struct xp_copy_ring *ring)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	struct walk *walk = (struct walk *)ring->scratch;

	__builtin_memset(walk, 0, __builtin_offsetof(struct walk, of_frame));
	walk->order = *(const struct xp_python_order *)ring->order;
	walk->thread_pointer = thread_pointer(task);
	walk->salt = stir(stir(stir(0, walk->order.generation), task->tgid), task->mm->start_stack);
	walk_thread(cpu, walk);
}
