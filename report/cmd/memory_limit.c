#include "report/cmd/memory_limit.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/time.h>

#include "libbase/command.h"
#include "libbase/file.h"
#include "libbase/output.h"

#define LEAD "xprof: out of memory: "
#define CURE \
	"; read less of the session with --since and --until, or without its stacks with 'xprof report --flat'\n"

enum {
	LIMIT_PERCENT = 95,
	CHECK_US = 10000, /* of CPU time, in which a reader can fill some 10 MiB */
};

static uint64_t limit;
static char past_limit[256];
static void (*on_giving_up)(void);

/* The least of a limit over a cgroup and those above it. */
static uint64_t cgroup_limit(const char *root, const char *mount, const char *cgroup,
			     const char *name)
{
	g_autofree char *dir = g_strdup(cgroup);
	uint64_t least = INT64_MAX;

	for (char *end = strchr(dir, '\0'); end; end = strrchr(dir, '/')) {
		g_autofree char *path = NULL;

		*end = '\0';
		path = g_strconcat(root, "/sys/fs/cgroup", mount, dir, "/", name, NULL);
		least = MIN(least, (uint64_t)xp_file_number(path, INT64_MAX));
	}
	return least;
}

uint64_t xp_memory_limit(const char *root)
{
	g_autofree char *path = g_strconcat(root, "/proc/self/cgroup", NULL);
	g_autofree char *text = xp_file_text(path);
	g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
	struct sysinfo machine;
	uint64_t memory, swap;

	if (sysinfo(&machine))
		return INT64_MAX;
	memory = (uint64_t)machine.totalram * machine.mem_unit;
	swap = (uint64_t)machine.totalswap * machine.mem_unit;
	for (char **line = lines; *line; line++) {
		const char *cgroup = strchr(*line, '/');
		uint64_t most_memory = memory, most_swap = swap;

		if (cgroup && g_str_has_prefix(*line, "0::")) {
			most_memory = cgroup_limit(root, "", cgroup, "memory.max");
			most_swap = cgroup_limit(root, "", cgroup, "memory.swap.max");
		} else if (cgroup && strstr(*line, ":memory:")) {
			most_memory = cgroup_limit(root, "/memory", cgroup,
						   "memory.limit_in_bytes");
		}
		memory = MIN(memory, most_memory);
		swap = MIN(swap, most_swap);
	}
	return (memory + swap) / 100 * LIMIT_PERCENT;
}

static _Noreturn void give_up(const char *message)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
	(void)!write(STDERR_FILENO, message, strlen(message));
	xp_output_abandon();
	if (on_giving_up)
		on_giving_up();
	_exit(XP_EXIT_FAILURE);
}

static _Noreturn void refused(void)
{
	give_up(LEAD "the system gives no more" CURE);
}

static uint64_t bytes_at(const char *status, const char *key)
{
	const char *line = strstr(status, key);

	return line ? strtoull(line + strlen(key), NULL, 10) << 10 : 0;
}

/* An RLIMIT_DATA would also count what arrays have reserved and never touch. */
static void check_use(int signo G_GNUC_UNUSED)
{
	int saved = errno, fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	char status[4096] = "";

	if (fd >= 0 && read(fd, status, sizeof(status) - 1) > 0 &&
	    bytes_at(status, "\nRssAnon:") + bytes_at(status, "\nVmSwap:") > limit)
		give_up(past_limit);
	xp_close(&fd);
	errno = saved;
}

/* GLib aborts where a large allocation fails, or a table would outgrow its index. */
static void on_log(const char *domain, GLogLevelFlags level, const char *message, void *user)
{
	if ((level & G_LOG_LEVEL_ERROR) &&
	    (strstr(message, "allocat") || strstr(message, "overflow")))
		refused();
	g_log_default_handler(domain, level, message, user);
}

void xp_memory_limit_enforce(uint64_t bytes, void (*clean_up)(void))
{
	const struct timeval often = { .tv_usec = CHECK_US };

	limit = bytes;
	on_giving_up = clean_up;
	g_snprintf(past_limit, sizeof(past_limit),
		   LEAD
		   "this takes more than %llu MiB, %d%% of what the machine or its cgroup has" CURE,
		   (unsigned long long)bytes >> 20, LIMIT_PERCENT);
	g_log_set_default_handler(on_log, NULL);
	sigaction(SIGPROF, &(struct sigaction){ .sa_handler = check_use, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ often, often }, NULL);
}

/*
 * json-c, zstd, BFD and libdw each take a refusal for missing or damaged data, and have no hook for
 * it. So these stand in for the C library's functions, unless a sanitizer has its own.
 */
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(__GLIBC__) && !defined(SANITIZED) && !defined(__SANITIZE_ADDRESS__) && \
	!defined(__SANITIZE_THREAD__)

void *xp_libc_malloc(size_t size) __asm__("__libc_malloc");
void *xp_libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *xp_libc_realloc(void *old, size_t size) __asm__("__libc_realloc");
void *xp_libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void xp_libc_free(void *memory) __asm__("__libc_free");

/* A size beyond the limit may come from a damaged binary, which its library can do without. */
static void *checked(void *memory, size_t count, size_t size)
{
	if (!memory && count && size && size <= limit / count)
		refused();
	return memory;
}

void *malloc(size_t size)
{
	return checked(xp_libc_malloc(size), 1, size);
}

void *calloc(size_t nmemb, size_t size)
{
	return checked(xp_libc_calloc(nmemb, size), nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return checked(xp_libc_realloc(ptr, size), 1, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return checked(xp_libc_memalign(alignment, size), 1, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	*memptr = aligned_alloc(alignment, size);
	return *memptr ? 0 : ENOMEM;
}

/* Else an allocator in the user's LD_PRELOAD would be handed the C library's blocks. */
void free(void *ptr)
{
	xp_libc_free(ptr);
}
#endif
