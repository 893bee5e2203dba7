#include "daemon/source/perf/details.h"

#include "daemon/source/perf_event.h"
#include "libevents/counters.h"

/* The best first. From Sapphire Rapids on, loads are sampled only behind another event, which has
 * no samples and so must not come first of all. */
static const char *const memory_events[] = {
	"mem-stores:P,{mem-loads-aux,cpu/mem-loads,ldlat=30,name=mem-loads/P}",
	"cpu/mem-loads,ldlat=30,name=mem-loads/P,mem-stores:P",
	"mem-loads:P,mem-stores:P",
	"ibs_op//",
};

enum {
	LOADS_AUX = 0x8203, /* the code of that other event */
	EXACT_IP = 2, /* the precision at which a sample is of the instruction itself, not of the
			 next */
};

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

static const char *default_for_data(const struct xp_request *request, struct xp_trial *trial)
{
	for (size_t i = 0; i < G_N_ELEMENTS(memory_events); i++)
		if (can_sample_memory(trial, memory_events[i]))
			return memory_events[i];
	xp_notice(request, "no PMU here lets this user sample loads and stores; using page-faults");
	/* They come in bursts, which a frequency follows badly. A prime keeps out of step with
	 * loops. */
	return request->period || request->frequency || request->settings->is_daemon ?
		       "page-faults" :
		       "page-faults/period=7,name=page-faults/";
}

const char *xp_details_default_events(const struct xp_request *request, struct xp_trial *trial)
{
	g_autofree char *events = NULL;

	if (!request->data)
		return request->branches ? "cycles" : request->settings->default_event;
	events = g_strconcat(default_for_data(request, trial), request->branches ? ",cycles" : "",
			     NULL);
	return g_intern_string(events);
}

/* Takes the attributes if the kernel does. Loads that need their group get ENODATA without it. */
static int adopt(struct xp_trial *trial, struct xp_event *event, struct perf_event_attr attr)
{
	int result = xp_trial_open(trial, event, &attr);

	if (result && (result != -ENODATA || !event->group))
		return result;
	event->attr = attr;
	return 0;
}

/* Only a precise sample has an address. */
static int ask_for_data(struct xp_trial *trial, uint64_t regs, struct xp_event *event)
{
	struct perf_event_attr attr = event->attr;
	int result;

	attr.sample_type |= PERF_SAMPLE_ADDR | (regs ? PERF_SAMPLE_REGS_USER : 0);
	attr.sample_regs_user = regs;
	if (!xp_counter_is_hardware(&attr))
		return xp_perf_gives_addresses(&attr) ? adopt(trial, event, attr) : 0;
	attr.sample_type |= PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
	if (is_precise(event))
		return adopt(trial, event, attr);
	for (attr.precise_ip = EXACT_IP;
	     (result = adopt(trial, event, attr)) && attr.precise_ip > 1;)
		attr.precise_ip--;
	return result;
}

static int ask_for_branches(struct xp_trial *trial, struct xp_event *event)
{
	struct perf_event_attr attr = event->attr;

	attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	return xp_counter_is_hardware(&attr) ? adopt(trial, event, attr) : 0;
}

static void tell_of_lack(const struct xp_request *request, const struct xp_event *event,
			 const char *what, int result)
{
	if (result)
		xp_notice(
			request, "%s gets no %s%s%s%s", event->name, what,
			*event->cpus ? " on CPUs " : " here", event->cpus,
			result == -ENODATA ?
				": it needs the group {mem-loads-aux,mem-loads}, which --data takes without -e" :
				"");
}

void xp_details_ask(const struct xp_request *request, struct xp_trial *trial, uint64_t regs,
		    struct xp_event *event)
{
	if (event->group && event->attr.config == LOADS_AUX)
		return;
	if (request->data && (request->events || !xp_event_is_cycles(&event->attr)))
		tell_of_lack(request, event, "data addresses", ask_for_data(trial, regs, event));
	if (request->branches)
		tell_of_lack(request, event, "branch records", ask_for_branches(trial, event));
}

int xp_details_check(const struct xp_request *request, const GArray *events, struct xp_error *err)
{
	uint64_t types = 0;

	for (guint i = 0; i < events->len; i++)
		types |= XP_EVENT_AT(events, i)->attr.sample_type;
	if (request->data && !(types & PERF_SAMPLE_ADDR))
		return xp_refuse(
			err, XP_NOT_ON_MODEL,
			"--data: none of the events has data addresses here. Page faults and breakpoints have them, and the events that PEBS or IBS samples. Without -e, xprof takes the best of those.");
	if (request->branches && !(types & PERF_SAMPLE_BRANCH_STACK))
		return xp_refuse(
			err, XP_NOT_ON_MODEL,
			"-b: none of the events has branch records here. They take an event such as cycles, and Intel's LBR, AMD Zen 4 or later, POWER8 or later or Arm's BRBE, which most virtual machines hide. Profiles for compilers can be made without -b.");
	return 0;
}
