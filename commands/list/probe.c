#include "commands/list/probe.h"

#include <sched.h>
#include <sys/mman.h>
#include <time.h>

#include "libbase/file.h"
#include "libperf/host.h"

enum {
	MEMORY_BYTES = 4 << 20,
	STEPS = 100000
};

/* Faults, cache and TLB misses, branches hard and easy, arithmetic, atomics, a system call. */
static void work(void)
{
	uint64_t *memory = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	volatile double real = 1;
	uint64_t state = 1;

	if (memory == MAP_FAILED)
		return;
	for (int step = 0; step < STEPS; step++) {
		uint64_t *word;

		state = state * 6364136223846793005ULL + 1442695040888963407ULL;
		word = &memory[(state >> 20) % (MEMORY_BYTES / sizeof(*memory))];
		if (state >> 63)
			real = real * 0.5 + 3 / (real + (double)*word);
		else if (state >> 60)
			*word += state / (uint64_t)(step + 1);
		else
			__atomic_fetch_add(word, 1, __ATOMIC_SEQ_CST);
	}
	munmap(memory, MEMORY_BYTES);
	nanosleep(&(struct timespec){ .tv_nsec = 100000 }, NULL);
}

static void move_to(const char *cpu_list)
{
	g_autoptr(GArray) cpus = xp_cpu_list_parse(cpu_list);
	cpu_set_t set;

	CPU_ZERO(&set);
	for (guint i = 0; cpus && i < cpus->len; i++)
		CPU_SET(g_array_index(cpus, int, i), &set);
	if (cpus)
		sched_setaffinity(0, sizeof(set), &set);
}

static struct xp_counter_value count_work(struct xp_trial *trial, struct xp_event event)
{
	struct xp_counter_value value = { 0 };
	XP_AUTO_FD fd = -1;
	cpu_set_t before;

	if (xp_trial_count(trial, &event, NULL))
		return value;
	event.attr.precise_ip = event.attr.freq = 0;
	event.attr.sample_period = 0;
	sched_getaffinity(0, sizeof(before), &before);
	move_to(event.cpus);
	fd = xp_counter_open(&event.attr, xp_trial_scope(trial, &event));
	work();
	xp_counter_read(fd, &value);
	sched_setaffinity(0, sizeof(before), &before);
	return value;
}

struct xp_probe xp_probe_run(struct xp_catalog *catalog, const struct xp_verdict *verdict)
{
	const GArray *counters = verdict->counters;
	struct xp_trial trial = { .catalog = catalog };
	struct xp_probe probe = { XP_PROBE_NONE, 0 };
	bool ran = false;

	if (verdict->fault || verdict->expression || !counters->len ||
	    XP_EVENT_AT(counters, 0)->off_cpu ||
	    XP_EVENT_AT(counters, counters->len - 1)->part != counters->len - 1)
		return probe;
	for (guint i = 0; i < counters->len; i++) {
		struct xp_counter_value value = count_work(&trial, *XP_EVENT_AT(counters, i));

		probe.count += value.count;
		ran |= value.running_ns > 0;
	}
	xp_trial_clear(&trial);
	probe.state = probe.count ? XP_PROBE_COUNTS : ran ? XP_PROBE_SILENT : XP_PROBE_NO_COUNTER;
	return probe;
}

const char *xp_probe_word(enum xp_probe_state state)
{
	return state == XP_PROBE_COUNTS ? "counts" :
	       state == XP_PROBE_SILENT ? "silent" :
					  "no_counter";
}
