#include "daemon/source/perf/details.h"

#include "daemon/source/perf_event.h"
#include "libbase/file.h"
#include "libevents/counters.h"

/* The best first. From Sapphire Rapids on, loads are sampled only beside that other event. */
static const char *const memory_events[] = {
	"{mem-loads-aux,cpu/mem-loads,ldlat=30,name=mem-loads/P},mem-stores:P",
	"cpu/mem-loads,ldlat=30,name=mem-loads/P,mem-stores:P",
	"ibs_op//",
};

static int try_open(const struct xp_trial *trial, const struct xp_event *event,
		    struct perf_event_attr attr)
{
	XP_AUTO_FD fd = xp_counter_open(&attr, xp_trial_scope(trial, event));

	return MIN(fd, 0);
}

/* AMD's instruction-based sampling is precise by itself. */
static bool is_precise(const struct xp_event *event)
{
	return event->attr.precise_ip || !strcmp(event->pmu, "ibs_op");
}

static bool can_sample_memory(struct xp_trial *trial, const char *text)
{
	g_autofree struct xp_event *events = NULL;
	struct xp_error ignored;
	size_t count;

	if (xp_events_parse(trial->catalog, text, &events, &count, NULL))
		return false;
	for (struct xp_event *event = events; event < events + count; event++) {
		event->attr.sample_period = 1 << 20;
		if (xp_trial_count(trial, event, &ignored) ||
		    xp_trial_sample(trial, event, &ignored))
			return false;
	}
	return is_precise(&events[count - 1]);
}

const char *xp_details_default_events(const struct xp_request *request, struct xp_trial *trial)
{
	if (!request->data)
		return request->branches ? "cycles" : request->settings->default_event;
	for (size_t i = 0; i < G_N_ELEMENTS(memory_events); i++)
		if (can_sample_memory(trial, memory_events[i]))
			return memory_events[i];
	xp_notice(request, "no PMU here lets this user sample loads and stores; using page-faults");
	return "page-faults";
}

static bool is_of_a_pmu(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT;
}

/* Only a precise sample has an address, so an event without a precision gets the least. */
static void ask_for_data(struct xp_trial *trial, uint64_t regs, struct xp_event *event)
{
	struct perf_event_attr attr = event->attr;
	int result;

	attr.sample_type |= PERF_SAMPLE_ADDR | (regs ? PERF_SAMPLE_REGS_USER : 0);
	attr.sample_regs_user = regs;
	if (is_of_a_pmu(&attr)) {
		attr.sample_type |= PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
		attr.precise_ip += !is_precise(event);
	}
	if (!xp_perf_gives_addresses(&attr) || g_str_has_prefix(event->name, "mem-loads-aux"))
		return;
	result = try_open(trial, event, attr);
	/* That is the answer for loads that need their group. */
	if (!result || (result == -ENODATA && event->group))
		event->attr = attr;
}

static void ask_for_branches(struct xp_trial *trial, struct xp_event *event)
{
	struct perf_event_attr attr = event->attr;
	int result;

	attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	result = try_open(trial, event, attr);
	if (!result || (result == -ENODATA && event->group))
		event->attr = attr;
}

void xp_details_ask(const struct xp_request *request, struct xp_trial *trial, uint64_t regs,
		    struct xp_event *event)
{
	if (request->data)
		ask_for_data(trial, regs, event);
	if (request->branches && is_of_a_pmu(&event->attr))
		ask_for_branches(trial, event);
}

int xp_details_check(const struct xp_request *request, const GArray *events, struct xp_error *err)
{
	const char *name = XP_EVENT_AT(events, 0)->name;
	uint64_t types = 0;

	for (guint i = 0; i < events->len; i++)
		types |= XP_EVENT_AT(events, i)->attr.sample_type;
	if (request->data && !(types & PERF_SAMPLE_ADDR))
		return xp_refuse(
			err, XP_NOT_ON_MODEL,
			"--data: %s has no data addresses here; page faults and breakpoints have them, and the events that PEBS or IBS samples. Without -e, xprof takes the best of those.",
			name);
	if (!request->branches || (types & PERF_SAMPLE_BRANCH_STACK))
		return 0;
	if (request->events && !is_of_a_pmu(&XP_EVENT_AT(events, 0)->attr))
		return xp_refuse(
			err, XP_NOT_ON_MODEL,
			"-b: %s has no branch records; they come with a PMU's events, such as cycles",
			name);
	return xp_refuse(
		err, XP_NOT_ON_MODEL,
		"-b: the kernel gives no branch records here. They take Intel's LBR, AMD Zen 4 or later, POWER8 or later or Arm's BRBE, which most virtual machines hide. Profiles for compilers can be made without -b.");
}
