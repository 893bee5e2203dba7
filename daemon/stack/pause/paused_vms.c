#include "daemon/stack/pause/paused_vms.h"

#include <pthread.h>
#include <sys/syscall.h>

#include "daemon/stack/unwind/walk.h"
#include "libbase/clock.h"

enum {
	MOST_UNREAD = 50, /* samples in a row, beyond which it is no bad luck */
	TOP_BYTES = 2048,
	PAGE_BYTES = 4096, /* or a part of a page */
};

/* Counted by g_atomic_rc_box, since a pauser may still use one that has been removed. */
struct xp_paused_vm {
	struct xp_vm model;
	struct xp_vm_family family; /* of the copies, which number no functions */
	const struct xp_runtime *runtime;
	uint8_t tag;
	uint64_t added_ns;
	uint64_t unread;			  /* samples in a row */
	_Atomic bool is_forbidden, lacks_pthread; /* as the last pause found */
	_Atomic bool has_had_pthread;		  /* a new thread lacks it for a moment */
	GQueue idle; /* copies of the VM, since threads on several CPUs may be paused at once */
};

/* Comes before the runtime's reading. */
struct head {
	uint64_t tag, top_bytes;
	uint8_t top[TOP_BYTES]; /* of the native stack */
};

/* What an inspection on this thread is to do. */
static _Thread_local struct {
	const struct xp_runtime *runtime;
	uint64_t sp, pthread;
	GByteArray *read;
} task;

static GMutex lock; /* guards `by_pid` and each `idle` */
static GHashTable *by_pid;

static void clear(void *data)
{
	struct xp_paused_vm *paused = data;

	g_queue_clear_full(&paused->idle, (GDestroyNotify)xp_vm_free);
	xp_vm_family_clear(&paused->family);
	xp_image_put(paused->model.binary);
}

struct xp_paused_vm *xp_paused_vms_add(struct xp_vm model, const struct xp_runtime *runtime,
				       uint8_t tag)
{
	struct xp_paused_vm *paused = g_atomic_rc_box_new(struct xp_paused_vm);
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	model.family = &paused->family;
	xp_image_get(model.binary);
	*paused = (struct xp_paused_vm){ model, .runtime = runtime, .tag = tag,
					 .added_ns = xp_now_ns() };
	if (!by_pid)
		by_pid = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(by_pid, GUINT_TO_POINTER(model.pid), paused);
	return paused;
}

void xp_paused_vms_remove(struct xp_paused_vm *paused)
{
	if (!paused)
		return;
	g_mutex_lock(&lock);
	if (g_hash_table_lookup(by_pid, GUINT_TO_POINTER(paused->model.pid)) == paused)
		g_hash_table_remove(by_pid, GUINT_TO_POINTER(paused->model.pid));
	g_mutex_unlock(&lock);
	g_atomic_rc_box_release_full(paused, clear);
}

bool xp_paused_vm_covers(const struct xp_paused_vm *paused, const struct xp_sample *sample)
{
	return sample->time_ns > paused->added_ns;
}

const char *xp_paused_vm_note(struct xp_paused_vm *paused, bool is_read)
{
	paused->unread = is_read ? 0 : paused->unread + 1;
	if (is_read)
		return NULL;
	if (paused->is_forbidden)
		return "--runtimes=pause may not read the process's memory. Under kernel.yama.ptrace_scope=1, start the program from 'xprof record'; or record as root.";
	if (paused->lacks_pthread && !paused->has_had_pthread)
		return "--runtimes=pause tells a program's threads apart by get_robust_list(2), which serves only with glibc; record as root.";
	if (paused->unread > MOST_UNREAD)
		return "--runtimes=pause could not keep the program from its CPU, as when that has a real-time priority or is in another cpuset; record as root.";
	return NULL;
}

/* Returns NULL if the process is not listed. Else it lends a copy of its VM too. */
static struct xp_paused_vm *borrow(uint32_t pid, struct xp_vm **vm)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	struct xp_paused_vm *paused = by_pid ? g_hash_table_lookup(by_pid, GUINT_TO_POINTER(pid)) :
					       NULL;

	if (!paused)
		return NULL;
	*vm = paused->idle.length ? g_queue_pop_head(&paused->idle) : xp_vm_new(paused->model);
	xp_vm_prepare(*vm);
	return g_atomic_rc_box_acquire(paused);
}

static void give_back(struct xp_paused_vm *paused, struct xp_vm *vm)
{
	g_mutex_lock(&lock);
	g_queue_push_head(&paused->idle, vm);
	g_mutex_unlock(&lock);
	g_atomic_rc_box_release_full(paused, clear);
}

static uint64_t robust_list_of(uint32_t tid)
{
	void *list = NULL;
	size_t size;

	syscall(SYS_get_robust_list, tid, &list, &size);
	return (uintptr_t)list;
}

/*
 * A thread's pthread_t, or 0. Only ptrace could tell its thread pointer. But glibc gives the kernel
 * a list that lies at a fixed place in each thread's descriptor, and ours shows where.
 */
static uint64_t pthread_of(uint32_t tid)
{
	static _Thread_local uint64_t own_list;
	uint64_t list = robust_list_of(tid);

	if (!own_list)
		own_list = robust_list_of(0);
	return list && own_list ? list - own_list + (uintptr_t)pthread_self() : 0;
}

static void read_paused(struct xp_vm *vm)
{
	struct head *head = (struct head *)task.read->data;
	uint64_t in_page = PAGE_BYTES - task.sp % PAGE_BYTES;

	if (xp_vm_read(vm, task.sp, head->top, TOP_BYTES))
		head->top_bytes = TOP_BYTES;
	else if (in_page < TOP_BYTES && xp_vm_read(vm, task.sp, head->top, in_page))
		head->top_bytes = in_page;
	else
		return;
	if (task.pthread)
		task.runtime->read_stopped(vm, task.pthread, task.read);
}

static GByteArray *read_sample(const struct xp_sample *sample)
{
	const struct xp_arch *arch = xp_arch_of_machine(sample->machine);
	struct xp_paused_vm *paused;
	struct xp_regs regs;
	struct xp_vm *vm;

	if (!arch || !xp_regs_pick(&regs, arch, sample->regs, sample->regs_mask) ||
	    !(paused = borrow(sample->pid, &vm)))
		return NULL;
	task.runtime = paused->runtime;
	task.sp = regs.value[arch->sp];
	task.pthread = pthread_of(sample->tid);
	task.read = g_byte_array_set_size(g_byte_array_new(), sizeof(struct head));
	*(struct head *)task.read->data = (struct head){ .tag = paused->tag };
	xp_vm_inspect_here(vm, read_paused);
	paused->is_forbidden = vm->failure == xp_vm_forbidden;
	paused->lacks_pthread = !task.pthread && !vm->failure;
	if (task.pthread)
		paused->has_had_pthread = true;
	if (vm->failure || !task.pthread)
		g_clear_pointer(&task.read, g_byte_array_unref);
	give_back(paused, vm);
	return g_steal_pointer(&task.read);
}

/* The thread may have run for some µs before it lost its CPU, if the scheduler was slow. */
static void apply(const GByteArray *read, struct xp_sample *sample)
{
	const struct head *head = (const struct head *)read->data;
	const void *stack = sample->piece_count ? sample->pieces->bytes : sample->stack;
	size_t size = MIN(head->top_bytes,
			  sample->piece_count ? sample->pieces->size : sample->stack_size);

	if (size && !memcmp(stack, head->top, size) && !sample->reading.tag)
		sample->reading = (struct xp_reading){ (const uint8_t *)(head + 1),
						       read->len - sizeof(*head),
						       (uint8_t)head->tag };
}

GByteArray *xp_paused_vm_read_blocked(const struct xp_sample *sample, struct xp_reading *reading)
{
	struct xp_sample read_one = *sample;
	GByteArray *read = read_sample(sample);

	if (read)
		apply(read, &read_one);
	*reading = read_one.reading;
	if (!reading->tag)
		g_clear_pointer(&read, g_byte_array_unref);
	return read;
}

const struct xp_pause_hooks xp_paused_vms_hooks = { read_sample, apply };
