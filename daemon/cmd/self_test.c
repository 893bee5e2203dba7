#include "daemon/cmd/self_test.h"

#include <math.h>
#include <sys/ioctl.h>

#include "daemon/cmd/known_work.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libevents/catalog.h"
#include "libperf/host.h"
#include "libperf/pulse.h"
#include "libperf/refusal.h"
#include "libperf/ring.h"
#include "libperf/trial.h"

/* Of the cause's share. The samples are evenly spaced, so theirs is off by one a round at most. */
#define SHARE_TOLERANCE 0.1
#define CLOCK_TOLERANCE 0.1

enum {
	SAMPLES = 200,
	RING_BYTES = 64 << 10,
	MOST_STRETCH = 32,
	/* A hypervisor or another program can spoil one measurement, and hardly make one right. */
	ATTEMPTS = 3
};

enum verdict {
	PASSED,
	FAILED,
	SKIPPED
};

struct check {
	const struct xp_known_work *work;
	struct xp_trial *trial;
	struct xp_event *event;
	double total;	 /* the count of cause and control */
	double cause_ns; /* the CPU time of the cause */
	struct xp_error text;
};

static int open_counter(struct check *check)
{
	struct perf_event_attr attr = check->event->attr;
	struct xp_counter_scope scope = { .cpu = -1 };
	int fd;

	attr.disabled = 0;
	fd = xp_counter_open(&attr, scope);
	return fd < 0 ? xp_refusal(fd, check->event->name, &attr, scope, &check->text) : fd;
}

struct measurement {
	double count, cpu_ns, elapsed_ns;
};

static int count_rounds(struct check *check, void (*function)(uint64_t), struct measurement *result)
{
	XP_AUTO_FD fd = open_counter(check);
	uint64_t start_ns = xp_now_ns(), start_cpu_ns = xp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct xp_counter_value value = { 0 };

	if (fd < 0)
		return fd;
	for (int round = 0; round < XP_KNOWN_ROUNDS; round++)
		function(check->work->steps);
	xp_counter_read(fd, &value);
	if (!value.running_ns)
		return xp_refuse(&check->text, XP_COUNTERS_BUSY, "it never got a counter: %s",
				 xp_pulse_fault_text(XP_COUNTERS_BUSY));
	*result = (struct measurement){
		(double)value.count * (double)value.enabled_ns / (double)value.running_ns,
		(double)(xp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns),
		(double)(xp_now_ns() - start_ns),
	};
	return 0;
}

static bool is_off(const struct xp_known_work *work, double share)
{
	return fabs(share - work->share) > SHARE_TOLERANCE;
}

static enum verdict check_counts(struct check *check)
{
	const struct xp_known_work *work = check->work;
	bool clock = xp_event_is_clock(&check->event->attr);
	struct measurement cause = { 0 }, control = { 0 };
	double each, least, most, share;

	if (count_rounds(check, work->control, &control) ||
	    count_rounds(check, work->cause, &cause))
		return SKIPPED;
	check->total = cause.count + control.count;
	check->cause_ns = cause.cpu_ns;
	if (check->total == 0)
		return xp_refuse(&check->text, FAILED,
				 "it opens but counts nothing, as under some hypervisors");
	each = cause.count / (clock ? cause.cpu_ns : (double)work->steps * XP_KNOWN_ROUNDS);
	least = clock ? 1 - CLOCK_TOLERANCE : work->least;
	/* The clock goes on while a hypervisor has the CPU, and the thread's CPU time does not. */
	most = clock ? cause.elapsed_ns / cause.cpu_ns + CLOCK_TOLERANCE : work->most;
	share = cause.count / check->total;
	return xp_refuse(
		&check->text, each < least || each > most || is_off(work, share) ? FAILED : PASSED,
		"%.2f counted for each %s (expected: %.3g to %.3g), %.0f%% of all in that function (expected: %.0f%%)",
		each, work->step, least, most, 100 * share, 100 * work->share);
}

static void tally_samples(const struct xp_known_work *work, struct xp_ring *ring, unsigned *all,
			  unsigned *right)
{
	struct perf_event_header header;

	for (xp_ring_refresh(ring); xp_ring_peek(ring, &header);
	     xp_ring_release(ring, header.size)) {
		uint64_t ip = xp_ring_word(ring, sizeof(header));

		if (header.type != PERF_RECORD_SAMPLE)
			continue;
		++*all;
		*right += ip >= (uintptr_t)work->start && ip < (uintptr_t)work->end;
	}
}

/*
 * The kernel drops interrupts above a rate, and lowers that by itself where they are slow, as in
 * virtual machines. Returns how many times as long the work must be to stay at half that rate.
 */
static double stretch_for_rate(const struct check *check)
{
	const struct perf_event_attr *attr = &check->event->attr;
	double limit_hz = (double)xp_host_sysctl("perf_event_max_sample_rate", INT64_MAX);

	if (!xp_counter_is_hardware(attr) && !xp_event_is_clock(attr))
		return 1;
	return ceil(2.0 * SAMPLES * XP_SECOND / (check->cause_ns * limit_hz));
}

static enum verdict check_samples(struct check *check)
{
	const struct xp_known_work *work = check->work;
	struct perf_event_attr *attr = &check->event->attr;
	unsigned all = 0, right = 0;
	XP_AUTO_FD fd = -1;
	struct xp_ring ring;
	double share, stretch = stretch_for_rate(check);
	int result;

	if (stretch > MOST_STRETCH)
		return xp_refuse(
			&check->text, SKIPPED,
			"its samples would take too long; raise kernel.perf_event_max_sample_rate");
	attr->sample_period = (uint64_t)(check->total * stretch / SAMPLES) | 1;
	attr->sample_type = PERF_SAMPLE_IP;
	if (xp_trial_sample(check->trial, check->event, &check->text) ||
	    (fd = open_counter(check)) < 0)
		return SKIPPED;
	if ((result = xp_ring_map(&ring, fd, MAX(RING_BYTES, (size_t)getpagesize())))) {
		xp_fail(&check->text, result, "cannot map a ring for its samples");
		return SKIPPED;
	}
	for (int round = 0; round < XP_KNOWN_ROUNDS; round++) {
		for (int i = 0; i < (int)stretch; i++)
			work->cause(work->steps);
		for (int i = 0; i < (int)stretch; i++)
			work->control(work->steps);
	}
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	tally_samples(work, &ring, &all, &right);
	xp_ring_unmap(&ring);
	/* Others may share the counter. */
	if (all < SAMPLES / 2 || all > SAMPLES * 2)
		return xp_refuse(&check->text, FAILED, "%u samples arrived (expected: %d)%s", all,
				 SAMPLES, all ? "" : "; its overflow interrupt does not work");
	share = (double)right / all;
	return xp_refuse(&check->text, is_off(work, share) ? FAILED : PASSED,
			 "%.0f%% of %u samples are in that function (expected: %.0f%%)",
			 100 * share, all, 100 * work->share);
}

struct self_test {
	xp_self_test_line *print;
	unsigned verdicts[SKIPPED + 1];
};

static void tell(struct self_test *test, const struct check *check, enum verdict verdict)
{
	static const char *const words[] = { "ok", "FAILED", "skipped" };
	bool tied = check->event && *check->event->cpus;
	g_autofree char *text = g_strconcat(tied ? check->event->pmu : "", tied ? ": " : "",
					    check->text.message, NULL);

	test->verdicts[verdict]++;
	test->print(words[verdict], check->work->event, text);
}

static void run_check(struct self_test *test, struct check *check,
		      enum verdict (*judge)(struct check *))
{
	enum verdict verdict = FAILED;

	for (int attempt = 0; attempt < ATTEMPTS && verdict == FAILED; attempt++)
		verdict = judge(check);
	tell(test, check, verdict);
}

static void test_counter(struct self_test *test, struct check *check)
{
	cpu_set_t allowed;

	g_strlcpy(check->event->name, check->work->event, sizeof(check->event->name));
	if (*check->event->cpus && (!xp_cpu_list_usable(check->event->cpus, &allowed) ||
				    sched_setaffinity(0, sizeof(allowed), &allowed))) {
		xp_refuse(&check->text, 0, "xprof may not run on its CPUs, %s", check->event->cpus);
		tell(test, check, SKIPPED);
	} else if (xp_trial_count(check->trial, check->event, &check->text)) {
		tell(test, check, SKIPPED);
	} else {
		run_check(test, check, check_counts);
	}
	if (check->total > 0)
		run_check(test, check, check_samples);
}

/* The known answers are for user mode. */
static void test_work(struct self_test *test, struct xp_trial *trial,
		      const struct xp_known_work *work)
{
	g_autofree char *text = g_strconcat(work->event, ":u", NULL);
	g_autofree struct xp_event *parts = NULL;
	struct check check = { .work = work };
	cpu_set_t before;
	size_t count = 0;

	sched_getaffinity(0, sizeof(before), &before);
	if (xp_events_parse(trial->catalog, text, &parts, &count, &check.text))
		tell(test, &check, SKIPPED);
	for (size_t i = 0; i < count; i++) {
		test_counter(test, &(struct check){ work, trial, &parts[i], .total = 0 });
		sched_setaffinity(0, sizeof(before), &before);
	}
}

bool xp_self_test(xp_self_test_line *print)
{
	g_autoptr(xp_catalog_t) catalog = NULL;
	struct xp_error why = { "there is no memory for its work" };
	struct self_test test = { .print = print };

	if (!xp_known_work_prepare() || xp_catalog_open(NULL, 0, &catalog, &why)) {
		print("FAILED", "self-test", why.message);
		return false;
	}
	for (size_t i = 0; i < XP_KNOWN_WORKS; i++)
		test_work(&test, &(struct xp_trial){ .catalog = catalog }, &xp_known_works[i]);
	return test.verdicts[PASSED] && !test.verdicts[FAILED];
}
