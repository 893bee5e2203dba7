/* The walker, as it runs at a sample. */
#include "daemon/stack/runtime/python/precedents.bpf.h"

#define guess_order follow_precedent
#include "daemon/source/bpf/reader.bpf.h"

typedef uint32_t handle_t; /* the CPU */
#define STEP __noinline
#define PART_BYTES XP_COPY_PAGE
#define bounded at_most

#include "daemon/stack/runtime/python/walker.h"

/* All CPUs share them. */
struct tables tables;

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

PART struct tables *tables_of(handle_t cpu __attribute__((unused)))
{
	return &tables;
}

static __always_inline void read_runtime(void *context __attribute__((unused)), uint32_t cpu,
					 struct xp_copy_ring *ring)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	struct walk *walk = (struct walk *)ring->scratch;

	__builtin_memset(walk, 0, __builtin_offsetof(struct walk, of_frame));
	walk->order = *(const struct xp_python_order *)ring->order;
	set_precedent(task, &walk->order);
	walk->thread_pointer = thread_pointer(task);
	/* A server's new worker may get an old one's id, and has the same addresses. */
	walk->salt = stir(stir(stir(0, walk->order.generation), task->tgid),
			  task->group_leader->start_time + task->self_exec_id);
	walk_thread(cpu, walk);
}
