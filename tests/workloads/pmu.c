/*
 * Preloaded, stands in for a PMU: a hardware event is judged by the kernel's rules, and then opened
 * as a software one. tests/shell/lib/pmu.sh sets it up. STAND_IN_PMU holds any of these words:
 *
 *   counters=N     so many on each core (default 4). A larger group is refused; lone events share.
 *   hybrid[=N]     CPU 0 has the PMU of type 4, and CPU 1 that of type 101, with N counters. The
 *                  second counts at half the rate.
 *   watchdog       the NMI watchdog holds a counter, so a group that needs all opens and never runs
 *   vm             a VM with a mediated PMU runs: an event without exclude_guest is refused
 *   busy           another driver has the counters: every event is refused
 *   taken          others' pinned events hold the counters: events open and never run
 *   silent[=TYPE]  events run and count nothing, as under some hypervisors; on all PMUs or on one
 *   mute           events count, and no overflow interrupt arrives
 *   precise=N      the most precise_ip that is accepted (default 0)
 *   ibs            precise events go to AMD's IBS, which refuses every exclude bit
 *   branches       branch stacks are accepted. They come empty, and with a call chain not at all.
 *   paranoid=N     that sysctl. Above 2, only CAP_SYS_ADMIN opens anything, as on Debian.
 *   forgetful      time_enabled lacks the waits for a turn, as it may lack a child's last one
 *   max_rate=N     the sysctl perf_event_max_sample_rate. A period gives no more samples than that.
 *   log=FILE       gets a line for each hardware event that is accepted, as it was asked for
 *   TYPE:CONFIG=   what that event counts: RATE for each nanosecond that it runs (default 1),
 *                  "faults" for page faults, "absent", or "@A,B..." for those counts, read by read
 *
 * Types 102 and 103 are like ibs_op and an uncore PMU, and take no exclude bit. The kernel fills
 * the fields of a memory sample with zeros. In frequency mode, samples weigh as if RATE were 1.
 */
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_USER_NAMESPACE 0xEFFFFFFDU /* its inode */
#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum {
	BIG_CORE = PERF_TYPE_RAW,
	LITTLE_CORE = 101,
	IBS,
	UNCORE,
	DESCRIPTORS = 1 << 16
};

struct call {
	struct perf_event_attr attr;
	long pid, cpu, leader, flags;
};

static struct event {
	long pid, cpu;
	double rate;
	const char *readings;
	uint64_t read_format;
	uint32_t pmu; /* 0 for a software event; a leader has that of its members */
	int leader;
	int members; /* of a leader: the counters that its group takes */
	bool is_hardware, pinned;
} events[DESCRIPTORS];

/* What follows the word and its "=", or NULL. */
static const char *setting(const char *word)
{
	const char *all = getenv("STAND_IN_PMU");
	size_t length = strlen(word);

	for (const char *at = all; at && (at = strstr(at, word)); at++)
		if ((at == all || at[-1] == ' ') && strchr("= ", at[length]))
			return at + length + (at[length] == '=');
	return NULL;
}

static long number(const char *word, long otherwise)
{
	const char *text = setting(word);

	return text && *text && *text != ' ' ? strtol(text, NULL, 0) : otherwise;
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static uint32_t pmu_of(const struct perf_event_attr *attr)
{
	if (is_generic(attr))
		return attr->config >> 32 ? attr->config >> 32 : BIG_CORE;
	return attr->type == BIG_CORE || attr->type >= LITTLE_CORE ? attr->type : 0;
}

static bool is_core(uint32_t pmu)
{
	return pmu && pmu != IBS && pmu != UNCORE;
}

static long counters_of(uint32_t pmu)
{
	return pmu == LITTLE_CORE ? number("hybrid", number("counters", 4)) : number("counters", 4);
}

static const char *behaviour_of(const struct perf_event_attr *attr)
{
	unsigned long long config = is_generic(attr) ? (uint32_t)attr->config : attr->config;
	char word[64];

	snprintf(word, sizeof(word), "%u:%llu", attr->type, config);
	if (!setting(word))
		snprintf(word, sizeof(word), "%u:0x%llx", attr->type, config);
	return setting(word) ? setting(word) : "1";
}

static bool excludes_any(const struct perf_event_attr *attr)
{
	return attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
	       attr->exclude_idle || attr->exclude_host || attr->exclude_guest;
}

static bool has_sys_admin(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct stat user_namespace;

	REAL(syscall)(SYS_capget, &header, sets);
	return (sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) &&
	       !stat("/proc/self/ns/user", &user_namespace) &&
	       user_namespace.st_ino == FIRST_USER_NAMESPACE;
}

/* The errno with which the kernel would refuse a hardware event, or 0. */
static int judge(const struct call *call, uint32_t pmu)
{
	const struct perf_event_attr *attr = &call->attr;
	const struct event *leader = call->leader < 0 ? NULL : &events[call->leader];

	if (!strncmp(behaviour_of(attr), "absent", 6))
		return ENOENT;
	if (pmu == UNCORE && (call->cpu < 0 || attr->sample_period))
		return EINVAL;
	if (!is_core(pmu) || (attr->precise_ip && setting("ibs")))
		return excludes_any(attr) ? EINVAL : 0;
	if (setting("hybrid") && call->cpu >= 0 && call->cpu != (pmu == LITTLE_CORE))
		return ENOENT;
	if (setting("busy"))
		return EBUSY;
	if ((int)attr->precise_ip > number("precise", 0) ||
	    ((attr->sample_type & PERF_SAMPLE_BRANCH_STACK) && !setting("branches")))
		return EOPNOTSUPP;
	if (attr->precise_ip && !attr->sample_period)
		return EINVAL;
	if (leader && leader->pmu && (leader->pmu != pmu || leader->members >= counters_of(pmu)))
		return EINVAL;
	return setting("vm") && !attr->exclude_guest ? EOPNOTSUPP : 0;
}

static void log_call(const struct call *call)
{
	const struct perf_event_attr *attr = &call->attr;
	char path[4096];
	FILE *log;

	if (!setting("log") || sscanf(setting("log"), "%4095s", path) != 1 ||
	    !(log = fopen(path, "ae")))
		return;
	fprintf(log,
		"type=%u config=0x%llx config1=0x%llx pid=%ld cpu=%ld member=%d inherit=%d freq=%d "
		"period=%llu precise=%d exclude=%s%s%s%s%s sample_type=0x%llx branch_type=0x%llx\n",
		attr->type, (unsigned long long)attr->config, (unsigned long long)attr->config1,
		call->pid, call->cpu, call->leader >= 0, (int)attr->inherit, (int)attr->freq,
		(unsigned long long)attr->sample_period, (int)attr->precise_ip,
		attr->exclude_user ? "u" : "", attr->exclude_kernel ? "k" : "",
		attr->exclude_hv ? "h" : "", attr->exclude_host ? "H" : "",
		attr->exclude_guest ? "G" : "", (unsigned long long)attr->sample_type,
		(unsigned long long)attr->branch_sample_type);
	fclose(log);
}

static bool never_runs(const struct event *event)
{
	return is_core(event->pmu) &&
	       (setting("taken") ||
		events[event->leader].members > counters_of(event->pmu) - !!setting("watchdog"));
}

static void make_software(struct call *call, struct event *event)
{
	struct perf_event_attr *attr = &call->attr;
	const char *behaviour = behaviour_of(attr);
	bool faults = !strncmp(behaviour, "faults", 6), mute = setting("mute") || setting("taken");
	uint64_t shortest_ns = 1000000000 / (uint64_t)number("max_rate", 1000000000);

	event->readings = *behaviour == '@' ? behaviour + 1 : NULL;
	event->rate = faults || event->readings ? 1 : strtod(behaviour, NULL);
	event->rate /= event->pmu == LITTLE_CORE && !faults ? 2 : 1;
	if (setting("silent") && number("silent", event->pmu) == event->pmu)
		event->rate = 0;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = faults ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_CPU_CLOCK;
	attr->config1 = attr->config2 = attr->precise_ip = 0;
	/* An empty call chain has the bytes of an empty branch stack, and nearly its place. */
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		mute |= (attr->sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
		attr->sample_type ^= PERF_SAMPLE_BRANCH_STACK;
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->exclude_callchain_kernel = attr->exclude_callchain_user = 1;
		attr->branch_sample_type = 0;
	}
	if (attr->sample_period && (mute || !event->rate)) {
		attr->freq = 0;
		attr->sample_period = 1ULL << 60;
	} else if (attr->sample_period && !attr->freq) {
		attr->sample_period = (uint64_t)((double)attr->sample_period / event->rate + 0.999);
		attr->sample_period = MAX(attr->sample_period, faults ? 1 : shortest_ns);
	}
}

/* Keeps every sample of a group that cannot run out of the ring. */
static void stop_group(int leader)
{
	uint64_t never = 1ULL << 60;

	for (int fd = 0; fd < DESCRIPTORS; fd++)
		if (events[fd].is_hardware && events[fd].leader == leader)
			REAL(syscall)(SYS_ioctl, fd, PERF_EVENT_IOC_PERIOD, &never);
}

static long open_event(const struct call *asked)
{
	struct event event = { asked->pid, asked->cpu, 1, .read_format = asked->attr.read_format,
			       .pmu = pmu_of(&asked->attr) };
	struct call call = *asked;
	long fd;

	event.is_hardware = event.pmu;
	event.pinned = asked->attr.pinned;
	/* A seccomp filter answers first. The kernel's first check is of the flags. */
	if (REAL(syscall)(SYS_perf_event_open, NULL, 0L, 0L, 0L, -1L) < 0 && errno != EINVAL)
		return -1;
	errno = number("paranoid", 2) > 2 && !has_sys_admin() ? EACCES :
		event.is_hardware			      ? judge(asked, event.pmu) :
								0;
	if (errno)
		return -1;
	if (event.is_hardware)
		make_software(&call, &event);
	else if (call.leader >= 0)
		event.pmu = events[call.leader].pmu;
	/* A task's event is enabled wherever the task runs, and runs only on its own PMU. */
	if (setting("hybrid") && is_core(event.pmu) && call.cpu < 0)
		call.cpu = event.pmu == LITTLE_CORE;
	fd = REAL(syscall)(SYS_perf_event_open, &call.attr, call.pid, call.cpu, call.leader,
			   call.flags);
	if (fd < 0 || fd >= DESCRIPTORS)
		return fd;
	event.leader = (int)(call.leader < 0 ? fd : call.leader);
	events[fd] = event;
	if (!event.is_hardware)
		return fd;
	events[event.leader].pmu = event.pmu;
	events[event.leader].members++;
	if (never_runs(&event))
		stop_group(event.leader);
	log_call(asked);
	return fd;
}

long syscall(long sysno, ...)
{
	struct call call;
	long arg[6];
	va_list args;

	va_start(args, sysno);
	for (int i = 0; i < 6; i++)
		arg[i] = va_arg(args, long);
	va_end(args);
	if (sysno != SYS_perf_event_open)
		return REAL(syscall)(sysno, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	call = (struct call){ *(struct perf_event_attr *)arg[0], (int)arg[1], (int)arg[2],
			      (int)arg[3], arg[4] };
	return open_event(&call);
}

/* The share of its time for which an event has a counter. */
static double share_of(const struct event *event)
{
	double available = (double)(counters_of(event->pmu) - !!setting("watchdog")), rivals = 0;

	for (const struct event *other = events; other < events + DESCRIPTORS; other++)
		rivals += other->is_hardware && other->pmu == event->pmu &&
			  other->pid == event->pid && other->cpu == event->cpu;
	return never_runs(event) ? 0 : rivals > available ? available / rivals : 1;
}

static uint64_t next_reading(const char *list)
{
	static const char *last_list;
	static char *next;
	uint64_t count = strtoull(list == last_list && *next == ',' ? next + 1 : list, &next, 0);

	last_list = list;
	return count;
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
	const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	const struct event *event = fd >= 0 && fd < DESCRIPTORS ? &events[fd] : NULL;
	ssize_t size = REAL(read)(fd, buf, nbytes);
	uint64_t *values = buf;
	double share;

	if (event && event->pinned && never_runs(event))
		return 0;
	if (size <= 0 || !event || !event->pmu ||
	    (event->read_format & (times | PERF_FORMAT_GROUP)) != times)
		return size;
	share = share_of(event);
	values[0] = event->readings ? next_reading(event->readings) :
				      (uint64_t)((double)values[0] * event->rate * share);
	values[2] = (uint64_t)((double)values[2] * share);
	if (setting("forgetful"))
		values[1] = values[2];
	return size;
}

int close(int fd)
{
	if (fd >= 0 && fd < DESCRIPTORS && events[fd].pmu)
		events[fd] = (struct event){ 0 };
	return REAL(close)(fd);
}

/* -1 for a file that stays as it is. */
static long sysctl_at(const char *path)
{
	if (!strcmp(path, "/proc/sys/kernel/nmi_watchdog"))
		return !!setting("watchdog");
	if (!strcmp(path, "/proc/sys/kernel/perf_event_paranoid"))
		return number("paranoid", -1);
	if (!strcmp(path, "/proc/sys/kernel/perf_event_max_sample_rate"))
		return number("max_rate", -1);
	return -1;
}

static int open_file(const char *path, int flags, va_list args)
{
	long value = sysctl_at(path);
	int fd;

	if (value < 0)
		return openat(AT_FDCWD, path, flags | O_LARGEFILE, va_arg(args, int));
	fd = memfd_create("sysctl", MFD_CLOEXEC);
	dprintf(fd, "%ld\n", value);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

int open(const char *file, int oflag, ...)
{
	va_list args;
	int fd;

	va_start(args, oflag);
	fd = open_file(file, oflag, args);
	va_end(args);
	return fd;
}

int open64(const char *file, int oflag, ...) __attribute__((alias("open")));
