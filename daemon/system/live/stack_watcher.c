#include "daemon/system/live/stack_watcher.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/io_job.h"
#include "libperf/counter.h"
#include "libperf/ring.h"
#include "libprocess/procfs.h"

#define PAGEMAP_PRESENT (1ULL << 63)

/* The mapping keeps its event alive, so it takes no descriptor. */
struct xp_breakpoint {
	struct xp_ring ring;
};

static void disarm(struct xp_breakpoint *breakpoint)
{
	xp_ring_unmap(&breakpoint->ring);
	g_free(breakpoint);
}

static int open_breakpoint(uint32_t tid, uint64_t address, unsigned size,
			   struct xp_breakpoint **result)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_BREAKPOINT,
					.bp_type = HW_BREAKPOINT_W,
					.bp_addr = address,
					.bp_len = size,
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_TIME,
					.disabled = 1,
					.pinned = 1,
					.exclude_kernel = 1,
					.exclude_hv = 1,
					.use_clockid = 1,
					.clockid = CLOCK_MONOTONIC };
	XP_AUTO_FD fd = xp_counter_open(&attr, (struct xp_counter_scope){ (int)tid, -1, 0 });
	struct xp_breakpoint breakpoint = { 0 };

	if (fd < 0)
		return fd;
	if (xp_ring_map(&breakpoint.ring, fd, (size_t)sysconf(_SC_PAGESIZE)))
		return -ENOMEM;
	/* This enables it for one hit, after which the kernel disables it. */
	if (ioctl(fd, PERF_EVENT_IOC_REFRESH, 1)) {
		xp_ring_unmap(&breakpoint.ring);
		return -EIO;
	}
	*result = g_memdup2(&breakpoint, sizeof(breakpoint));
	return 0;
}

static uint64_t written_ns(struct xp_breakpoint *breakpoint)
{
	struct perf_event_header header;

	xp_ring_refresh(&breakpoint->ring);
	if (!breakpoint->ring.head)
		return UINT64_MAX;
	if (!xp_ring_peek(&breakpoint->ring, &header) || header.type != PERF_RECORD_SAMPLE)
		return 0;
	return xp_ring_word(&breakpoint->ring, sizeof(header));
}

/*
 * A hypervisor may accept a breakpoint and never raise it. That would prove what is false, so a
 * write of our own must be seen on time.
 */
static int try_breakpoint(void)
{
	static volatile uint32_t word;
	struct xp_breakpoint *breakpoint;
	int result = open_breakpoint(0, (uintptr_t)&word, sizeof(word), &breakpoint);
	uint64_t before_ns = xp_now_ns(), hit_ns;

	if (result)
		return result;
	word = 1;
	hit_ns = written_ns(breakpoint);
	result = hit_ns >= before_ns && hit_ns <= xp_now_ns() ? 0 : -ENOTSUP;
	disarm(breakpoint);
	return result;
}

static int arm(uint32_t tid, uint64_t address, unsigned size, struct xp_breakpoint **result)
{
	static int trial = -ENOMEM;

	if (trial == -ENOMEM)
		trial = try_breakpoint();
	if (trial)
		return trial == -ENOMEM ? trial : -EACCES;
	return open_breakpoint(tid, address, size, result);
}

/* A process's memory is locked while it waits for a file system, perhaps for good. */
struct reading {
	struct xp_io_job job;
	uint32_t tid;
	uint64_t address;
	unsigned pages;
	struct xp_excerpt excerpt;
	int result;
};

static int read_present_pages(struct reading *reading)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/pagemap", reading->tid);
	XP_AUTO_FD pagemap = xp_procfs_is_usable() ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	uint64_t entries[XP_EXCERPT_PAGES + 1] = { 0 };

	if (pread(pagemap, entries, reading->pages * sizeof(*entries),
		  (off_t)(reading->address / XP_EXCERPT_PAGE_BYTES * sizeof(*entries))) < 0)
		return -EACCES;
	for (size_t first = 0, end; first < reading->pages; first = end + 1) {
		size_t offset = first * XP_EXCERPT_PAGE_BYTES;
		struct iovec to, from;
		ssize_t size;

		for (end = first; entries[end] & PAGEMAP_PRESENT;)
			end++;
		if (end == first)
			continue;
		to = (struct iovec){ reading->excerpt.bytes + offset,
				     (end - first) * XP_EXCERPT_PAGE_BYTES };
		from = (struct iovec){ GSIZE_TO_POINTER(reading->address + offset), to.iov_len };
		size = process_vm_readv((pid_t)reading->tid, &to, 1, &from, 1, 0);
		if (size < 0 && errno != EFAULT)
			return errno == ENOMEM ? -ENOMEM : -EACCES;
		if (size > 0)
			reading->excerpt.present |= ((1ULL << size / XP_EXCERPT_PAGE_BYTES) - 1)
						    << first;
	}
	return 0;
}

static void do_reading(void *job)
{
	struct reading *reading = job;

	reading->excerpt.bytes = g_malloc_n(reading->pages, XP_EXCERPT_PAGE_BYTES);
	reading->result = read_present_pages(reading);
}

static void clear_reading(void *job)
{
	g_free(((struct reading *)job)->excerpt.bytes);
}

static int read_excerpt(uint32_t tid, uint64_t address, unsigned pages, struct xp_excerpt *excerpt)
{
	struct reading *reading = g_new(struct reading, 1);
	int result;

	*reading = (struct reading){
		{ .work = do_reading, .clear = clear_reading }, tid, address, .pages = pages
	};
	result = xp_io_job_run(&reading->job) ? reading->result : -ETIMEDOUT;
	if (!result) {
		*excerpt = reading->excerpt;
		reading->excerpt.bytes = NULL;
	}
	xp_io_job_free(&reading->job);
	return result;
}

const struct xp_stack_watcher xp_live_stack_watcher = {
	arm, written_ns, disarm, read_excerpt, xp_procfs_first_sp, xp_procfs_cpu_times, xp_now_ns
};

int xp_live_stack_watcher_probe(struct xp_error *err)
{
	uint64_t here = (uintptr_t)&err / XP_EXCERPT_PAGE_BYTES * XP_EXCERPT_PAGE_BYTES;
	struct xp_excerpt excerpt = { 0 };
	int result = try_breakpoint();
	pid_t child;

	if (result)
		return xp_fail(err, result, "no write breakpoint works here");
	child = fork();
	if (child < 0)
		return xp_fail(err, -errno, "cannot start a process to try it on");
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			pause();
	}
	result = read_excerpt((uint32_t)child, here, 1, &excerpt);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	g_free(excerpt.bytes);
	if (result || !excerpt.present)
		return xp_refuse(
			err, -EACCES,
			"a command's memory cannot be read; see kernel.yama.ptrace_scope, and any seccomp filter on process_vm_readv()");
	return 0;
}
