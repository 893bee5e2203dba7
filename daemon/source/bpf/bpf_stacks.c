#include "daemon/source/bpf/bpf_stacks.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "daemon/source/bpf/copy_reader.h"
#include "daemon/source/bpf/loader.h"
#include "daemon/source/bpf/support.h"
#include "libbase/clock.h"
#include "libbase/file.h"

enum {
	HINTS_PER_CPU = 64,
	MOST_PLAIN_BYTES = 64 << 10, /* copying is quicker than finding what has changed */
	PLAIN_STACKS = 16,	     /* that a ring holds at least */
	CACHE_LINE_BYTES = 64,
};

#ifdef __aarch64__
static const struct xp_copy_settings of_machine = { .saved_sp = 416 };
#else
static const struct xp_copy_settings of_machine = { .red_zone = 128, .saved_sp = 144 };
#endif

enum area {
	RINGS,
	HINTS,
	BELL_HEARD,
	BELL_RUNG,
	MIRRORS,
	AREA_COUNT
};

struct xp_bpf_reader {
	struct xp_order_set sets[XP_ORDER_SETS];
};

struct xp_bpf_stacks {
	struct xp_bpf_fds fds;
	struct xp_copy_settings settings;
	struct xp_bpf_reader *runtimes[XP_MAX_READERS]; /* mapped */
	size_t runtime_count;
	void *area[AREA_COUNT];
	size_t area_size[AREA_COUNT];
	uint32_t cpus;
	struct xp_copied_stack taken;
	struct xp_copy_reader readers[];
};

static struct xp_copy_settings settings_for(const struct xp_bpf_setup *setup, uint64_t largest_ring)
{
	struct xp_copy_settings settings = of_machine;
	uint64_t rest = xp_copy_ring_size(&settings) + HINTS_PER_CPU * sizeof(struct xp_copy_hint);

	settings.seed = (uint64_t)g_random_int() << 32 | g_random_int();
	settings.ring_bytes = (uint32_t)MIN(setup->ring_bytes - rest, largest_ring);
	settings.ring_bytes -= xp_copy_ring_size(&settings) % CACHE_LINE_BYTES;
	settings.wake_bytes = settings.ring_bytes / (setup->ample ? 2 : 4);
	settings.most_bytes = (uint32_t)setup->most_bytes;
	settings.plain_bytes = setup->only_changes ?
				       0 :
				       MIN(settings.ring_bytes / PLAIN_STACKS, MOST_PLAIN_BYTES);
	settings.hint_count = HINTS_PER_CPU * setup->cpus;
	settings.only_counted_tasks = setup->only_counted_tasks;
	settings.has_readers = xp_bpf_has_tail_calls();
	return settings;
}

/* All is read and written through mappings, so no capability is needed after the load. */
static int map_areas(struct xp_bpf_stacks *stacks, const struct xp_copy_settings *settings)
{
	const int both = PROT_READ | PROT_WRITE;
	const struct xp_bpf_fds *fds = &stacks->fds;
	size_t page = (size_t)getpagesize();
	const struct {
		size_t size;
		int protection, fd;
		size_t offset;
	} wanted[AREA_COUNT] = {
		[RINGS] = { stacks->cpus * xp_copy_ring_size(settings), both, fds->rings, 0 },
		[HINTS] = { settings->hint_count * sizeof(struct xp_copy_hint), both, fds->hints,
			    0 },
		[BELL_HEARD] = { page, both, fds->bell, 0 },
		[BELL_RUNG] = { page, PROT_READ, fds->bell, page },
		/* A page of these takes memory only once a deep stack or a wait has used it. */
		[MIRRORS] = { (size_t)stacks->cpus * XP_LARGEST_BPF_COPY, both, -1, 0 },
	};

	for (size_t i = 0; i < AREA_COUNT; i++) {
		void *area = mmap(NULL, wanted[i].size, wanted[i].protection,
				  i == MIRRORS ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED,
				  wanted[i].fd, (off_t)wanted[i].offset);

		if (area == MAP_FAILED)
			return -errno;
		stacks->area[i] = area;
		stacks->area_size[i] = wanted[i].size;
		/* The command is forked from here, and must never hold others' stacks. */
		madvise(area, wanted[i].size, MADV_DONTFORK);
		madvise(area, wanted[i].size, MADV_NOHUGEPAGE);
	}
	return 0;
}

int xp_bpf_stacks_open(const struct xp_bpf_setup *setup, struct xp_bpf_stacks **result,
		       struct xp_error *err)
{
	int status = xp_bpf_check(err);
	struct xp_copy_settings settings;
	struct xp_bpf_stacks *stacks;
	struct xp_bpf_fds fds;

	if (status < 0)
		return status;
	settings = settings_for(setup, (uint64_t)status);
	status = xp_bpf_load(&settings, setup->cpus, &fds, err);
	if (status)
		return status;
	stacks = g_malloc0(sizeof(*stacks) + setup->cpus * sizeof(*stacks->readers));
	stacks->fds = fds;
	stacks->settings = settings;
	stacks->cpus = setup->cpus;
	status = map_areas(stacks, &settings);
	if (status) {
		xp_bpf_stacks_close(stacks);
		return xp_fail(err, status, "cannot map the rings of the BPF program");
	}
	for (size_t cpu = 0; cpu < setup->cpus; cpu++)
		stacks->readers[cpu] = (struct xp_copy_reader){
			(void *)((uint8_t *)stacks->area[RINGS] +
				 cpu * xp_copy_ring_size(&settings)),
			(void *)((uint8_t *)stacks->area[MIRRORS] + cpu * XP_LARGEST_BPF_COPY),
			.ring_bytes = settings.ring_bytes
		};
	*result = stacks;
	return 0;
}

void xp_bpf_stacks_close(struct xp_bpf_stacks *stacks)
{
	if (!stacks)
		return;
	for (size_t i = 0; i < AREA_COUNT && stacks->area[i]; i++)
		munmap(stacks->area[i], stacks->area_size[i]);
	for (size_t i = 0; i < stacks->runtime_count; i++)
		munmap(stacks->runtimes[i], sizeof(struct xp_bpf_reader));
	xp_close(&stacks->fds.readers);
	xp_close(&stacks->fds.program);
	xp_close(&stacks->fds.rings);
	xp_close(&stacks->fds.hints);
	xp_close(&stacks->fds.bell);
	g_free(stacks);
}

uint64_t xp_bpf_stacks_bytes(const struct xp_bpf_stacks *stacks)
{
	uint64_t bytes = (uint64_t)getpagesize(); /* the bell's records, which are not mapped */

	for (size_t i = 0; i < MIRRORS; i++)
		bytes += stacks->area_size[i];
	return bytes;
}

bool xp_bpf_stacks_cover(const struct xp_bpf_stacks *stacks, int cpu)
{
	return stacks && (uint32_t)cpu < stacks->cpus;
}

int xp_bpf_stacks_attach(const struct xp_bpf_stacks *stacks, int counter_fd)
{
	return ioctl(counter_fd, PERF_EVENT_IOC_SET_BPF, stacks->fds.program) ? -errno : 0;
}

int xp_bpf_stacks_bell(const struct xp_bpf_stacks *stacks)
{
	return stacks->fds.bell;
}

/* The bell is one of BPF's ring buffers, whose records say nothing. These are its two positions. */
void xp_bpf_stacks_hush(struct xp_bpf_stacks *stacks)
{
	*(volatile uint64_t *)stacks->area[BELL_HEARD] =
		*(const volatile uint64_t *)stacks->area[BELL_RUNG];
}

void xp_bpf_stacks_take(struct xp_bpf_stacks *stacks, uint64_t position, struct xp_sample *sample)
{
	struct xp_copied_stack *taken = &stacks->taken;
	const struct xp_copy_head *head = &taken->head;

	sample->callers = XP_CALLERS_STACK_COPY;
	sample->stack_end = XP_WALK_REDUCED_COPY;
	if (!xp_copy_reader_take(&stacks->readers[sample->cpu], position, taken))
		return;
	sample->stack_end = xp_copy_gap_end(head->gap);
	sample->pieces = taken->pieces;
	sample->piece_count = taken->count;
	sample->go = taken->go;
	sample->in_exec = head->in_exec;
	sample->reading = (struct xp_reading){ (const uint8_t *)taken->reading, head->reading_bytes,
					       head->reading_tag };
	if (head->key)
		sample->hinting = (struct xp_hinting){ (struct xp_copy_hint *)stacks->area[HINTS] +
							       head->hint,
						       head->key, head->own_end, head->wants_hint };
}

void xp_bpf_stacks_release(struct xp_bpf_stacks *stacks, uint32_t cpu)
{
	xp_copy_reader_release(&stacks->readers[cpu]);
}

struct xp_bpf_reader *xp_bpf_stacks_add_reader(struct xp_bpf_stacks *stacks,
					       const struct xp_bpf_object *object, uint8_t tag)
{
	struct xp_copy_settings settings = stacks->settings;
	struct xp_bpf_reader *reader;
	XP_AUTO_FD fd = -1;

	if (!settings.has_readers || stacks->runtime_count == XP_MAX_READERS)
		return NULL;
	settings.next_reader = (uint16_t)(stacks->runtime_count + 1);
	settings.tag = tag;
	fd = xp_bpf_load_reader(object, &settings, &stacks->fds);
	reader = mmap(NULL, sizeof(*reader), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (reader == MAP_FAILED)
		return NULL;
	madvise(reader, sizeof(*reader), MADV_DONTFORK);
	return stacks->runtimes[stacks->runtime_count++] = reader;
}

void xp_bpf_reader_order(struct xp_bpf_reader *reader, const struct xp_order *order)
{
	struct xp_order *ways = reader->sets[xp_order_set_of(order->key)].ways, *place = ways;

	for (size_t i = 1; i < XP_ORDER_WAYS && place->key != order->key; i++)
		if (ways[i].key == order->key || ways[i].used_ns < place->used_ns)
			place = &ways[i];
	place->used_ns = xp_now_ns();
	if (place->key == order->key && !memcmp(place->words, order->words, sizeof(order->words)))
		return;
	/* The program compares the key first, and so follows no order that is half written. */
	__atomic_store_n(&place->key, 0, __ATOMIC_SEQ_CST);
	memcpy(place->words, order->words, sizeof(order->words));
	__atomic_store_n(&place->key, order->key, __ATOMIC_RELEASE);
}
