#include "libbase/io_job.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "libbase/clock.h"
#include "libbase/file.h"

/* A stalled mount has many files, so for a while after one the others get less patience. */
#define WARY_NS XP_SECOND
#define WARY_SHARE 32
/* A job that has not run for so long is taken to be stuck. */
#define STUCK_NS XP_SECOND

enum {
	MAX_UNFINISHED = 1024,
	SETTLE_POLL_US = 1000
};

/* It serves one thread, until that gives up on it or dismisses it. */
struct worker {
	pthread_t thread;
	uint32_t tid; /* 0 until it has started */
	int cpu;      /* to which it is bound, or -1 */
	GCond changed;
	struct xp_io_job *job;
	bool dismissed;
};

/* Guards `unfinished`, the workers, and the private fields of jobs. */
static GMutex lock;
static GQueue unfinished = G_QUEUE_INIT; /* the workers whose jobs were given up on */

static _Thread_local uint64_t own_patience_ns, wary_until_ns;

static void dismiss(void *data)
{
	struct worker *worker = data;

	g_mutex_lock(&lock);
	worker->dismissed = true;
	g_cond_broadcast(&worker->changed);
	g_mutex_unlock(&lock);
}

static GPrivate own_worker = G_PRIVATE_INIT(dismiss);

static void destroy(struct xp_io_job *job)
{
	if (job->clear)
		job->clear(job);
	g_free(job);
}

/* Takes and leaves the lock held. The other thread may run at once, and would only wait for it. */
static void wake(struct worker *worker)
{
	g_mutex_unlock(&lock);
	g_cond_broadcast(&worker->changed);
	g_mutex_lock(&lock);
}

static void *serve(void *data)
{
	g_autofree struct worker *worker = data;
	struct xp_io_job *orphan = NULL;

	g_mutex_lock(&lock);
	worker->tid = (uint32_t)gettid();
	while (worker->job || !worker->dismissed) {
		struct xp_io_job *job = worker->job;

		if (!job) {
			g_cond_wait(&worker->changed, &lock);
			continue;
		}
		g_mutex_unlock(&lock);
		job->work(job);
		g_mutex_lock(&lock);
		job->done = true;
		orphan = job->orphaned ? job : NULL;
		worker->job = NULL;
		wake(worker);
	}
	g_queue_remove(&unfinished, worker);
	g_mutex_unlock(&lock);
	g_cond_clear(&worker->changed);
	if (orphan)
		destroy(orphan);
	return NULL;
}

/* NULL if no thread can be had. */
static struct worker *find_worker(void)
{
	struct worker *worker = g_private_get(&own_worker);

	if (worker)
		return worker;
	worker = g_new0(struct worker, 1);
	worker->cpu = -1;
	if (pthread_create(&worker->thread, NULL, serve, worker)) {
		g_free(worker);
		return NULL;
	}
	pthread_detach(worker->thread);
	g_private_set(&own_worker, worker);
	return worker;
}

/* The caller's CPU is about to be free, and a job there takes 9 µs where one elsewhere takes 45. */
static void place(struct worker *worker, bool is_brief)
{
	int cpu = is_brief ? sched_getcpu() : -1;
	cpu_set_t cpus = { 0 };

	if (cpu == worker->cpu)
		return;
	if (cpu >= 0)
		CPU_SET((size_t)cpu, &cpus);
	else
		sched_getaffinity(0, sizeof(cpus), &cpus);
	pthread_setaffinity_np(worker->thread, sizeof(cpus), &cpus);
	worker->cpu = cpu;
}

void xp_io_set_patience(uint64_t patience_ns)
{
	own_patience_ns = patience_ns;
	g_private_replace(&own_worker, NULL);
}

/* One that computes, or waits for a CPU, is no slower than its caller would have been. */
static bool is_running(uint32_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/self/task/%u/status", tid);
	g_autofree char *status = xp_file_text(path);

	return !tid || (status && strstr(status, "\nState:\tR"));
}

/*
 * Takes and leaves the lock held. Returns whether the job is done. A long job sleeps for a moment
 * now and then, as on a lock. So the wait has short steps, and only those that end with the job
 * asleep count against the patience.
 */
static bool await(struct worker *worker, const struct xp_io_job *job, uint64_t patience_ns)
{
	const uint64_t step_ns = patience_ns / WARY_SHARE;
	const uint64_t most_asleep_ns = xp_now_ns() < wary_until_ns ? step_ns : patience_ns;

	for (uint64_t asleep_ns = 0; asleep_ns < most_asleep_ns;) {
		uint64_t since_ns = xp_now_ns();
		int64_t until_us = g_get_monotonic_time() + (int64_t)step_ns / 1000 + 1;
		uint32_t tid;

		while (!job->done && g_cond_wait_until(&worker->changed, &lock, until_us))
			;
		if (job->done)
			break;
		/* Or it might be found asleep on the lock. */
		tid = worker->tid;
		g_mutex_unlock(&lock);
		asleep_ns += is_running(tid) ? 0 : xp_now_ns() - since_ns;
		g_mutex_lock(&lock);
	}
	return job->done;
}

bool xp_io_job_run_for(struct xp_io_job *job, uint64_t patience_ns)
{
	struct worker *worker = patience_ns ? find_worker() : NULL;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = NULL;

	if (!worker) {
		job->work(job);
		return job->done = true;
	}
	place(worker, job->is_brief);
	locker = g_mutex_locker_new(&lock);
	job->done = unfinished.length >= MAX_UNFINISHED;
	if (job->done)
		return false;
	worker->job = job;
	wake(worker);
	if (await(worker, job, patience_ns))
		return true;
	worker->dismissed = true;
	g_queue_push_tail(&unfinished, worker);
	g_private_set(&own_worker, NULL);
	wary_until_ns = xp_now_ns() + WARY_NS;
	return false;
}

bool xp_io_job_run(struct xp_io_job *job)
{
	return xp_io_job_run_for(job, own_patience_ns);
}

bool xp_io_job_is_done(struct xp_io_job *job)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	return job->done;
}

void xp_io_job_free(struct xp_io_job *job)
{
	bool done;

	if (!job)
		return;
	g_mutex_lock(&lock);
	done = job->done;
	job->orphaned = true;
	g_mutex_unlock(&lock);
	if (done)
		destroy(job);
}

/* Of the unfinished jobs; 0 if there are none. */
static uint64_t cpu_time_ns(void)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	uint64_t sum = 0;
	clockid_t clock;

	for (const GList *item = unfinished.head; item; item = item->next)
		if (!pthread_getcpuclockid(((const struct worker *)item->data)->thread, &clock))
			sum += xp_clock_ns(clock);
	return sum;
}

void xp_io_settle(uint64_t most_ns)
{
	/* Kept, so that the same stuck jobs are waited for only once. */
	static _Atomic uint64_t last_ns, stuck_ns;
	uint64_t start_ns = xp_now_ns(), used_ns;

	while ((used_ns = cpu_time_ns())) {
		if (used_ns != last_ns)
			stuck_ns = xp_now_ns() + STUCK_NS;
		if (xp_now_ns() > stuck_ns || xp_now_ns() - start_ns >= most_ns)
			return;
		last_ns = used_ns;
		g_usleep(SETTLE_POLL_US);
	}
}

struct closing {
	struct xp_io_job job;
	int fd;
};

static void close_now(void *job)
{
	close(((struct closing *)job)->fd);
}

void xp_io_close(int *fd)
{
	struct closing *closing;

	if (*fd < 0)
		return;
	closing = g_new(struct closing, 1);
	*closing = (struct closing){ { .work = close_now }, *fd };
	xp_io_job_run(&closing->job);
	xp_io_job_free(&closing->job);
	*fd = -1;
}

int xp_io_known_status(int fd, struct stat *status)
{
	struct statx known;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &known))
		return -errno;
	*status = (struct stat){
		.st_dev = makedev(known.stx_dev_major, known.stx_dev_minor),
		.st_ino = known.stx_ino,
		.st_mode = known.stx_mode,
		.st_nlink = known.stx_nlink,
		.st_uid = known.stx_uid,
		.st_size = (off_t)known.stx_size,
		.st_mtim = { known.stx_mtime.tv_sec, known.stx_mtime.tv_nsec },
		.st_ctim = { known.stx_ctime.tv_sec, known.stx_ctime.tv_nsec },
	};
	return 0;
}
