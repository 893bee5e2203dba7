#include "libsession/coverage.h"

#include <linux/perf_event.h>
#include <math.h>

#include "libbase/clock.h"
#include "libbase/text.h"

/* Gaps smaller than these show in the figures, and get no sentence. */
#define NOTABLE_UNSAMPLED 0.02
#define NOTABLE_MULTIPLEXED 0.002
#define NOTABLE_LOST 0.001
#define NOTABLE_TRUNCATED 0.01
#define SWITCHING_SHARE 0.2
/* Of the targets' CPU time: the most that is put down to late ticks, and to reading two clocks. */
#define MOST_STOLEN 0.2
#define CLOCKS_APART 0.01
#define ENDS_NS (20 * XP_MS)
/* Targets that keep less than this much of one CPU busy, for so long, mostly wait. */
#define WAITING_LOAD (1.0 / 3)
#define WAITING_NS (XP_SECOND / 4)
enum {
	NOTABLE_SAMPLES = 5
};

static const struct {
	const char *name, *cause;
} walk_ends[XP_WALK_END_COUNT] = {
	[XP_WALK_NONE] = { "none", "" },
	[XP_WALK_ROOT] = { "complete", "" },
	[XP_WALK_SHORT_COPY] = { "short_copy", "are deeper than the copy" },
	[XP_WALK_NO_RULE] = { "no_rule", "stop in code without unwind tables" },
	[XP_WALK_UNMAPPED] = { "unmapped", "lead outside any known mapping" },
	[XP_WALK_BAD_FRAME] = { "bad_frame", "meet wrong unwind tables" },
	[XP_WALK_TOO_DEEP] = { "too_deep", "exceed the frame limit" },
	[XP_WALK_CHAIN_END] = { "chain_end", "stop where the frame pointers do" },
	[XP_WALK_STACK_GAP] = { "stack_gap", "cross a stack page that the kernel could not copy" },
	[XP_WALK_OTHER_STACK] = { "other_stack", "go on in another stack of their runtime" },
	[XP_WALK_UNRECORDED] = { "unrecorded", "were recorded without callers" },
	[XP_WALK_DAMAGED] = { "damaged", "were in damaged files" },
	[XP_WALK_SKIPPED] = { "skipped_caller", "may lack a caller, where [skipped] stands" },
	[XP_WALK_NO_REGISTERS] = { "no_registers", "came without the program's registers" },
	[XP_WALK_STALLED] = { "stalled", "stop in a binary whose file system did not answer" },
	[XP_WALK_REDUCED_COPY] = { "reduced_copy", "were cut short to keep up with the rate" },
	[XP_WALK_UNKNOWN] = { "unknown", "stop for a reason that only a newer xprof knows" },
	[XP_WALK_RED_ZONE] = { "red_zone",
			       "need a word below the stack pointer, which was not copied" },
	[XP_WALK_GUESSED_END] = { "guessed_end", "go beyond where their stack was thought to end" },
	[XP_WALK_UNREAD] = { "unread",
			     "are of waits that could not be read in time, without privilege" },
};

void xp_tally_add(struct xp_tally *sum, const struct xp_tally *part, int sign)
{
	uint64_t factor = (uint64_t)sign;

	sum->stored += factor * part->stored;
	sum->lost += factor * part->lost;
	sum->dropped += factor * part->dropped;
	sum->throttles += factor * part->throttles;
	sum->weight += factor * part->weight;
	sum->counted += factor * part->counted;
	sum->running_ns += factor * part->running_ns;
	sum->enabled_ns += factor * part->enabled_ns;
	sum->unreadable += factor * part->unreadable;
	sum->gaps += factor * part->gaps;
}

void xp_progress_add(struct xp_progress *sum, const struct xp_progress *part, int sign)
{
	uint64_t factor = (uint64_t)sign;

	sum->elapsed_ns += factor * part->elapsed_ns;
	sum->cpu_ns += factor * part->cpu_ns;
	sum->lost_records += factor * part->lost_records;
	sum->escaped_ns += factor * part->escaped_ns;
	sum->idle_ns += factor * part->idle_ns;
	sum->stolen_ns += factor * part->stolen_ns;
	sum->cpus_added += factor * part->cpus_added;
}

static double part_of(double part, uint64_t whole)
{
	return whole && part < (double)whole ? part / (double)whole : 1;
}

/* Of one sample: as set, or else as it turned out. */
static double period_of(const struct xp_event_coverage *event)
{
	uint64_t received = event->tally.stored + event->tally.dropped;

	if (received && event->tally.weight)
		return (double)event->tally.weight / (double)received;
	if (xp_event_is_time(&event->info) && event->info.frequency)
		return 1e9 / (double)event->info.frequency;
	return (double)MAX(event->info.period, 1);
}

static uint64_t whole_of(const struct xp_event_coverage *event)
{
	return xp_event_is_time(&event->info) ? event->cpu_ns : event->tally.counted;
}

double xp_tally_scale(const struct xp_tally *tally)
{
	double share = part_of((double)tally->running_ns, tally->enabled_ns);

	return tally->running_ns && share < 1 - NOTABLE_MULTIPLEXED ? 1 / share : 1;
}

bool xp_tally_never_ran(const struct xp_tally *tally)
{
	return tally->enabled_ns && !tally->running_ns;
}

int64_t xp_tally_scaled(const struct xp_tally *tally, int64_t weight)
{
	double scale = xp_tally_scale(tally);

	return scale == 1 ? weight : (int64_t)CLAMP(round((double)weight * scale), -0x1p62, 0x1p62);
}

/*
 * The share of the targets' CPU time for which a counter followed them. Its clock also misses a
 * little at each context switch, and before the exec and after the exit of a command. Nothing of
 * theirs happens then.
 */
static double followed_share(const struct xp_event_coverage *event)
{
	double share = part_of((double)event->tally.enabled_ns, event->cpu_ns);

	return share < 1 - SWITCHING_SHARE && event->cpu_ns > event->tally.enabled_ns + ENDS_NS ?
		       share :
		       1;
}

/* No counter is involved, so all that is not sampled is counted as lost. */
static bool misses_nothing(const struct xp_event_info *event)
{
	return xp_event_kind(event)->exact || xp_event_is_heap(event);
}

double xp_unsampled_share(const struct xp_event_coverage *event)
{
	const struct xp_tally *tally = &event->tally;
	double sampled = part_of((double)tally->weight + period_of(event) * (double)tally->lost,
				 whole_of(event));

	if (misses_nothing(&event->info))
		return 0;
	if (xp_event_is_time(&event->info))
		return 1 - sampled;
	/* The counter may have shared the hardware, or been left by the targets. */
	return 1 - sampled * part_of((double)tally->running_ns, tally->enabled_ns) *
			   followed_share(event);
}

double xp_sample_weight(const struct xp_event_coverage *event)
{
	return period_of(event) * xp_tally_scale(&event->tally);
}

/* A clock runs on in the mode that the user left out, so the time in the other is not known. */
static bool is_clock_of_one_mode(const struct xp_event_info *info)
{
	return xp_event_is_time(info) && (info->flags & (XP_EVENT_NO_USER | XP_EVENT_NO_KERNEL)) &&
	       !(info->flags & XP_EVENT_KERNEL_DENIED);
}

static bool is_cycles(const struct xp_event_info *event)
{
	return event->type == PERF_TYPE_HARDWARE && !xp_event_is_time(event) &&
	       (uint32_t)event->config == PERF_COUNT_HW_CPU_CYCLES;
}

static bool knows_whole(const struct xp_event_coverage *event)
{
	return whole_of(event) && !xp_event_kind(&event->info)->exact &&
	       !is_clock_of_one_mode(&event->info);
}

double xp_coverage_unsampled(const struct xp_coverage *coverage, size_t index)
{
	const struct xp_event_coverage *event = &coverage->events[index];

	if (coverage->windowed && knows_whole(event))
		return 1 - (1 - coverage->unsampled[index]) / xp_tally_scale(&event->tally);
	return xp_unsampled_share(event);
}

bool xp_knows_unsampled(const struct xp_event_coverage *event)
{
	return whole_of(event) || misses_nothing(&event->info);
}

double xp_shortfall(const struct xp_event_coverage *event)
{
	double scale = xp_tally_scale(&event->tally), whole = (double)whole_of(event);

	if (!knows_whole(event))
		return 0;
	if (!xp_event_is_time(&event->info))
		whole *= scale;
	/* Cycles went on where no counter followed the targets. Other events may not have. */
	if (is_cycles(&event->info) && event->tally.enabled_ns)
		whole /= followed_share(event);
	return MAX(whole - (double)event->tally.weight * scale, 0);
}

double xp_lost_weight(const struct xp_event_coverage *event)
{
	double typical = xp_sample_weight(event);

	/* A wait keeps its time when its stack is lost. */
	if (xp_event_kind(&event->info)->exact)
		return 0;
	/* Periods vary, and some kernels call ticks lost whose time is in the next sample. */
	if (knows_whole(event) && event->tally.lost)
		return MIN(typical, xp_shortfall(event) / (double)event->tally.lost);
	return typical;
}

bool xp_is_stolen(const struct xp_event_coverage *event, bool per_task, uint64_t stolen_ns)
{
	double cpu_ns = (double)event->cpu_ns;
	double unsampled = xp_shortfall(event) - xp_lost_weight(event) * (double)event->tally.lost;

	if (!xp_event_is(&event->info, XP_KIND_CPU_TIME) || per_task || event->tally.throttles ||
	    unsampled >= MOST_STOLEN * cpu_ns)
		return false;
	return stolen_ns ? unsampled < (double)stolen_ns :
			   (double)event->tally.enabled_ns > (1 - CLOCKS_APART) * cpu_ns;
}

/* Among n samples, a part smaller than the root of n moves no share out of its interval. */
bool xp_unsampled_matters(const struct xp_event_coverage *event, double weight)
{
	double periods = weight / xp_sample_weight(event);
	double all = periods + (double)(event->tally.stored + event->tally.lost);

	return periods >= XP_NOTABLE_PERIODS &&
	       (periods >= NOTABLE_UNSAMPLED * all || periods * periods >= all);
}

uint64_t xp_coverage_stacks(const struct xp_coverage *coverage)
{
	uint64_t stacks = 0;

	for (int end = XP_WALK_ROOT; end < XP_WALK_END_COUNT; end++)
		stacks += coverage->ends[end];
	return stacks;
}

const char *xp_walk_end_name(enum xp_walk_end end)
{
	return walk_ends[end].name;
}

static char *describe_truncation(const struct xp_coverage *coverage, uint64_t truncated)
{
	GString *line = g_string_new(NULL);
	const char *separator = ":";

	g_string_printf(line, "%s stacks are truncated", xp_text_count(truncated).text);
	for (int end = XP_WALK_SHORT_COPY; end < XP_WALK_END_COUNT; end++) {
		if (!coverage->ends[end])
			continue;
		g_string_append_printf(line, "%s %s %s", separator,
				       coverage->ends[end] == truncated ?
					       "they" :
					       xp_text_count(coverage->ends[end]).text,
				       walk_ends[end].cause);
		if (end == XP_WALK_SHORT_COPY)
			g_string_append_printf(line, " (%u KiB)",
					       (unsigned)((coverage->stack_copy + 512) / 1024));
		separator = ",";
	}
	return g_string_free(g_string_append_c(line, '.'), FALSE);
}

bool xp_coverage_is_imported(const struct xp_coverage *coverage)
{
	return coverage->event_count && (coverage->events[0].info.flags & XP_EVENT_IMPORTED);
}

static char *describe_loss(const struct xp_coverage *coverage, uint64_t lost, bool stacks)
{
	const struct xp_tally *sum = &coverage->sum;
	double share = part_of((double)lost, sum->lost + sum->stored + sum->dropped);
	const char *cure =
		xp_coverage_is_imported(coverage) ?
			" If perf fell behind, give it a lower -F or a larger -m." :
		stacks ?
			" If the collector fell behind, lower the rate, or use --stack-size or --flat." :
			" If the collector fell behind, lower the rate.";

	/* Some kernels drop a few even from a ring that is nearly empty. */
	return g_strdup_printf("%s sample%s lost in the kernel (%s).%s", xp_text_count(lost).text,
			       lost == 1 ? " was" : "s were", xp_text_percent(share).text,
			       share < NOTABLE_LOST ? "" : cure);
}

static const char *why_unsampled(const struct xp_coverage *coverage,
				 const struct xp_event_coverage *event, double share)
{
	bool denied = (event->info.flags & XP_EVENT_KERNEL_DENIED) &&
		      xp_event_is_time(&event->info);

	if ((double)coverage->escaped_ns > share * (double)event->cpu_ns / 2)
		return ": tasks moved to another cgroup";
	if (denied && coverage->per_task)
		return ": kernel mode, setuid programs, and tasks briefer than a sampling period. "
		       "Root samples kernel mode and brief tasks";
	if (denied)
		return ": kernel mode";
	if (event->tally.throttles)
		return ", as while sampling was throttled";
	if (coverage->per_task)
		return ", as with tasks briefer than a sampling period";
	return xp_event_is_time(&event->info) ?
		       ", as in a setuid program, at the end of an exit, or while a hypervisor has the CPU" :
		       "";
}

/* Returns whether the event has no samples for a reason that may lie with its PMU. */
static bool add_silence(const struct xp_coverage *coverage, const struct xp_event_coverage *event,
			GPtrArray *lines)
{
	const struct xp_event_info *info = &event->info;
	const struct xp_tally *tally = &event->tally;
	/* At a frequency, the first few occurrences are all sampled. */
	double due = MIN((double)tally->counted / period_of(event),
			 info->frequency ?
				 (double)tally->running_ns * 1e-9 * (double)info->frequency :
				 INFINITY);

	if (tally->stored || tally->lost || tally->dropped || !tally->running_ns ||
	    coverage->windowed || (info->flags & XP_EVENT_IMPORTED) ||
	    !xp_event_is(info, XP_KIND_OCCURRENCES) || info->type == PERF_TYPE_SOFTWARE ||
	    info->type == PERF_TYPE_TRACEPOINT || info->type == PERF_TYPE_BREAKPOINT)
		return false;
	/* It is there only so that loads can be sampled. */
	if (strstr(info->name, "mem-loads-aux"))
		return false;
	if (!tally->counted)
		xp_texts_add(
			lines,
			"%s counted nothing in %s of CPU time. Either it did not occur, or this PMU does not count it; 'xprof list --probe' tries an event.",
			info->name, xp_text_duration(event->cpu_ns).text);
	else if (due >= XP_NOTABLE_PERIODS)
		xp_texts_add(
			lines,
			"%s counted %s, but the PMU delivered no sample%s. 'xprof doctor --self-test' tries its interrupt.",
			info->name, xp_text_count(tally->counted).text,
			coverage->per_task && !info->frequency ?
				", unless each task stayed below the period" :
				"");
	return !tally->counted || due >= XP_NOTABLE_PERIODS;
}

static void add_unsampled(const struct xp_coverage *coverage, size_t index, GPtrArray *lines)
{
	const struct xp_event_coverage *event = &coverage->events[index];
	bool clock = xp_event_is_time(&event->info);
	bool one_mode = is_clock_of_one_mode(&event->info);
	double scale = xp_tally_scale(&event->tally);
	double share = 1 - (1 - xp_coverage_unsampled(coverage, index)) * scale;

	if (scale > 1)
		xp_texts_add(
			lines,
			"%s shared the counters, and ran %s of the time; its weights are scaled up.",
			event->info.name, xp_text_percent(1 / scale).text);
	if (xp_tally_never_ran(&event->tally)) {
		xp_texts_add(lines, "%s never got a counter.", event->info.name);
		return;
	}
	if (add_silence(coverage, event, lines))
		return;
	if (coverage->stolen_ns && xp_is_stolen(event, coverage->per_task, coverage->stolen_ns))
		return;
	/* Any run ends within a period. */
	if ((one_mode && !coverage->per_task) || share < NOTABLE_UNSAMPLED ||
	    share * (double)whole_of(event) < XP_NOTABLE_PERIODS * period_of(event))
		return;
	xp_texts_add(
		lines, "%s of the %s%s went unsampled%s.", xp_text_percent(share).text,
		clock ? "CPU time" : event->info.name, clock ? "" : " events",
		one_mode ?
			": the mode that was left out, and tasks briefer than a sampling period" :
			why_unsampled(coverage, event, share));
}

/* Returns the samples that they lost, which the kernel had no part in. */
static uint64_t add_heap_losses(const struct xp_coverage *coverage, GPtrArray *lines)
{
	uint64_t lost = 0;

	for (size_t i = 0; i < coverage->event_count; i++) {
		const struct xp_event_info *info = &coverage->events[i].info;
		const struct xp_tally *tally = &coverage->events[i].tally;

		lost += xp_event_is_heap(info) ? tally->lost : 0;
		if (xp_event_is(info, XP_KIND_ALLOCATED) && tally->lost)
			xp_texts_add(
				lines,
				"The collector was stalled or full, and missed %s sampled allocation%s. Any of that memory may still be live.",
				xp_text_count(tally->lost).text, xp_plural(tally->lost));
		else if (xp_event_is(info, XP_KIND_FREED) && tally->lost + tally->dropped)
			xp_texts_add(
				lines,
				"%s of the frees could not be kept, so their memory shows as live.",
				xp_text_count(tally->lost + tally->dropped).text);
	}
	return lost;
}

void xp_coverage_caveats(const struct xp_coverage *coverage, GPtrArray *lines)
{
	const struct xp_tally *sum = &coverage->sum;
	uint64_t stacks = xp_coverage_stacks(coverage);
	uint64_t truncated = stacks - coverage->ends[XP_WALK_ROOT];
	uint64_t of_heap = add_heap_losses(coverage, lines),
		 lost = sum->lost - MIN(sum->lost, of_heap);

	if (coverage->left_out)
		xp_texts_add(
			lines,
			"The target had %s descendant%s already, which went unsampled. Add --children to sample them too.",
			xp_text_count(coverage->left_out).text, xp_plural(coverage->left_out));
	if (lost)
		g_ptr_array_add(lines, describe_loss(coverage, lost, stacks));
	if (sum->dropped)
		xp_texts_add(lines, "%s sample%s could not be written to disk.",
			     xp_text_count(sum->dropped).text, xp_plural(sum->dropped));
	if (sum->unreadable)
		xp_texts_add(lines, "%s sample%s in perf's file could not be read.",
			     xp_text_count(sum->unreadable).text, xp_plural(sum->unreadable));
	if (sum->gaps)
		xp_texts_add(
			lines,
			"Mappings may be missing or out of order at %s place%s in perf's file. Their samples would be unresolved, or count for what was mapped there before.",
			xp_text_count(sum->gaps).text, xp_plural(sum->gaps));
	if (sum->throttles)
		xp_texts_add(lines, "The kernel throttled sampling %s time%s. Lower the rate.",
			     xp_text_count(sum->throttles).text, xp_plural(sum->throttles));
	if (coverage->lost_records)
		xp_texts_add(lines,
			     "%s record%s of mappings and tasks went missing; samples "
			     "taken meanwhile are left unresolved.",
			     xp_text_count(coverage->lost_records).text,
			     xp_plural(coverage->lost_records));
	if (coverage->cpus_added)
		xp_texts_add(
			lines,
			"A CPU came online %s time%s. It may have gone unsampled for a second, and samples of that moment are left unresolved.",
			xp_text_count(coverage->cpus_added).text, xp_plural(coverage->cpus_added));
	for (size_t i = 0; i < coverage->event_count; i++)
		add_unsampled(coverage, i, lines);
	if (truncated >= NOTABLE_SAMPLES && part_of((double)truncated, stacks) >= NOTABLE_TRUNCATED)
		g_ptr_array_add(lines, describe_truncation(coverage, truncated));
	xp_unnamed_caveats(&coverage->unnamed, sum->stored + sum->dropped, lines);
}

void xp_coverage_advice(const struct xp_coverage *coverage, GPtrArray *lines)
{
	const struct xp_event_coverage *first = coverage->events;
	double load = part_of((double)first->cpu_ns, coverage->followed_ns);

	for (size_t i = 0; i < coverage->event_count; i++)
		if (xp_event_is(&coverage->events[i].info, XP_KIND_OFF_CPU))
			return;
	/* Samples without any CPU time mean that it was not measured. */
	if (!coverage->event_count || coverage->left_out ||
	    !(xp_event_is(&first->info, XP_KIND_CPU_TIME) || is_cycles(&first->info)) ||
	    load >= WAITING_LOAD || coverage->followed_ns < WAITING_NS ||
	    (!first->cpu_ns && first->tally.stored) || xp_coverage_is_imported(coverage))
		return;
	xp_texts_add(
		lines,
		"The target was on a CPU for only %s of the time, and this profile is of that part. 'xprof record --wall' shows where it waited.",
		xp_text_percent(load).text);
}
