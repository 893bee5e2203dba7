#include "daemon/source/heap/preload/sampling.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/source/heap/chance.h"
#include "libbase/clock.h"

#define PATIENCE_NS (250 * XP_MS)
#define EXACT_PATIENCE_NS (2 * XP_SECOND)

XP_THREAD_LOCAL struct xp_sampled_thread xp_this_thread;
struct xp_sampled_process xp_this_process;

static struct xp_sampled_process *const process = &xp_this_process;

static int (*next_mlockall)(int flags);

/* A child has them even if its parent has cleared the environment. */
static struct {
	uint64_t mean, stack_bytes;
	char socket_name[sizeof(struct sockaddr_un)];
	bool has_own_malloc;
} settings;

/* Returns errno, for leave(). */
static int enter(void)
{
	int saved = errno;

	xp_this_thread.busy = true;
	pthread_mutex_lock(&process->lock);
	return saved;
}

static void leave(int saved)
{
	pthread_mutex_unlock(&process->lock);
	xp_this_thread.busy = false;
	errno = saved;
}

static bool read_settings(void)
{
	char *at = getenv(XP_HEAP_VARIABLE);

	if (!at || madvise(process, sizeof(*process), MADV_WIPEONFORK))
		return false;
	/* Not strtoull(), which glibc renames to what musl does not have. */
	settings.mean = (uint64_t)strtod(at, &at);
	settings.stack_bytes = (uint64_t)strtod(at, &at);
	if (*at++ != ' ' || settings.stack_bytes > XP_HEAP_MOST_STACK)
		settings.mean = 0;
	else
		memcpy(settings.socket_name, at, strnlen(at, sizeof(settings.socket_name) - 1));
	return settings.mean;
}

static bool is_heard(void)
{
	if (!process->pid) {
		process->pid = (uint32_t)getpid();
		process->channel.patience_ns = PATIENCE_NS;
		if (settings.mean || read_settings())
			xp_channel_open(&process->channel, settings.socket_name);
		if (settings.mean == 1)
			process->channel.patience_ns = EXACT_PATIENCE_NS;
	}
	return process->channel.head && !process->channel.head->closed;
}

static void reach_collector(void)
{
	int saved = enter();

	if (is_heard() && settings.has_own_malloc)
		xp_channel_send_free(&process->channel, XP_HEAP_OWN_MALLOC);
	leave(saved);
}

/* pthread_atfork() would link to this one, and a program of musl would not start without it. */
int register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
		    void *library) __asm__("__register_atfork")
	__attribute__((weak, visibility("default")));

void xp_sampling_tell(uint64_t news)
{
	if (!xp_this_thread.busy)
		xp_sampling_settle(news, 0);
}

/* The collector then expects to hear from the child, and says so if it does not. */
static void before_fork(void)
{
	xp_sampling_tell(XP_HEAP_FORK);
}

/* At once, since a child may go on to give up the right to make a socket. */
static void after_fork(void)
{
	xp_this_thread.due = xp_this_thread.pid = 0;
	if (!xp_this_thread.busy)
		reach_collector();
}

/* At the start, since dlsym() takes the loader's lock and frees the text of dlerror(). */
static void find_mlockall(void)
{
	if (!next_mlockall)
		next_mlockall = (int (*)(int))dlsym(RTLD_NEXT, "mlockall");
}

void xp_sampling_start(bool has_own_malloc)
{
	find_mlockall();
	settings.has_own_malloc = has_own_malloc;
	reach_collector();
	if (register_atfork)
		register_atfork(before_fork, NULL, after_fork, NULL);
}

/* The kernel counts all that is mapped against `ulimit -l`, which is 8 MiB as a rule. */
__attribute__((visibility("default"))) int mlockall(int flags)
{
	int result, saved;

	find_mlockall();
	enter();
	(void)is_heard(); /* or the memory would be mapped later, and locked */
	xp_channel_shrink(&process->channel);
	result = next_mlockall(flags);
	saved = errno;
	xp_channel_regrow(&process->channel);
	leave(saved);
	return result;
}

/* Returns whether a mark has fallen on the block that was just counted. */
static bool take_mark(size_t size)
{
	struct xp_sampled_thread *self = &xp_this_thread;

	if (self->pid != process->pid) {
		self->pid = process->pid;
		self->tid = (uint32_t)gettid();
		self->random = xp_now_ns() ^ (uint64_t)self->tid << 40;
	}
	if (!self->due)
		self->due = self->used - (size + !size) +
			    xp_heap_draw(&self->random, settings.mean);
	if (self->used < self->due)
		return false;
	self->due = self->used + xp_heap_draw(&self->random, settings.mean);
	return size || settings.mean == 1;
}

static void send_allocation(uintptr_t address, size_t size, void *caller)
{
	struct xp_channel *channel = &process->channel;
	struct xp_heap_allocation taken = { .size = size,
					    .caller = (uintptr_t)caller,
					    .tid = xp_this_thread.tid,
					    .cpu = (uint32_t)sched_getcpu() };
	uintptr_t sp = xp_own_stack_registers(taken.regs);
	size_t stack_size = xp_own_stack_size(sp, settings.stack_bytes);
	/* It was freed in a way that has no wrapper. */
	uint64_t stale = xp_live_blocks_remove(&process->blocks, address);
	struct xp_heap_allocation *sent = NULL;

	if (stale)
		xp_channel_send_free(channel, stale);
	if (xp_live_blocks_make_room(&process->blocks))
		sent = xp_channel_reserve(channel, sizeof(*sent) + stack_size);
	if (!sent) {
		channel->head->lost_allocations++;
		return;
	}
	*sent = taken;
	sent->record.block = ++process->last_number;
	sent->record.bytes = sizeof(*sent) + xp_own_stack_copy(sent + 1, sp, stack_size);
	xp_live_blocks_add(&process->blocks, address, process->last_number);
	xp_channel_send(channel, &sent->record);
}

void *xp_sampling_allocated(void *block, size_t size, void *caller)
{
	int saved;

	/* The loader allocates before there is an environment. */
	if (xp_this_thread.busy || (!environ && !settings.mean))
		return block;
	saved = enter();
	if (!is_heard())
		xp_this_thread.due = UINT64_MAX;
	else if (take_mark(size))
		send_allocation((uintptr_t)block, size, caller);
	leave(saved);
	return block;
}

uint64_t xp_sampling_withdraw(uintptr_t address)
{
	uint64_t number;
	int saved;

	if (xp_this_thread.busy || !xp_live_blocks_seem_to_have(&process->blocks, address))
		return 0;
	saved = enter();
	number = xp_live_blocks_remove(&process->blocks, address);
	leave(saved);
	return number;
}

void xp_sampling_settle(uint64_t number, uintptr_t kept)
{
	int saved = enter();

	if (kept && xp_live_blocks_make_room(&process->blocks))
		xp_live_blocks_add(&process->blocks, kept, number);
	else if (is_heard())
		xp_channel_send_free(&process->channel, number);
	leave(saved);
}
