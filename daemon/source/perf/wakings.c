#include "daemon/source/perf/wakings.h"

#include "libbase/error.h"
#include "libbase/file.h"
#include "libevents/tracefs.h"

#define TRACEPOINT "sched:sched_waking"

enum {
	FLAGS_AT = 2,
	IN_INTERRUPT = 0x08 | 0x10 | 0x40, /* hard, soft, non-maskable */
};

int xp_wakings_plan(struct xp_wakings *wakings, const struct xp_event *waits,
		    struct xp_trial *trial, struct xp_error *err)
{
	XP_AUTO_FD tracefs = xp_tracefs_open();
	int64_t id = tracefs < 0 ? tracefs : xp_tracefs_id(tracefs, TRACEPOINT);
	int64_t tid_at = id < 0 ? id : xp_tracefs_field(tracefs, TRACEPOINT, "pid");
	struct xp_event event = *waits;
	int result;

	if (tid_at < 0)
		return xp_fail(err, (int)tid_at, "cannot look up " TRACEPOINT " in tracefs");
	g_strlcpy(event.name, TRACEPOINT, sizeof(event.name));
	event.attr.type = PERF_TYPE_TRACEPOINT;
	event.attr.config = (uint64_t)id;
	event.attr.context_switch = 0;
	event.attr.sample_type |= PERF_SAMPLE_RAW;
	result = xp_trial_sample(trial, &event, err);
	if (result)
		return result;
	*wakings = (struct xp_wakings){ event.attr, event.attr, .tid_at = (size_t)tid_at };
	wakings->of_cpus.sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
	wakings->of_cpus.sample_stack_user = 0;
	wakings->of_cpus.exclude_callchain_user = 1;
	/* One register tells a process from a thread of the kernel's. */
	wakings->of_cpus.sample_type |= PERF_SAMPLE_REGS_USER;
	wakings->of_cpus.sample_regs_user = 1;
	return 0;
}

bool xp_wakings_decode(const struct xp_wakings *wakings, const struct xp_sample_record *record,
		       struct xp_sample *sample)
{
	const uint8_t *raw = record->raw;

	if (record->raw_size < wakings->tid_at + sizeof(sample->waking.tid))
		return false;
	memcpy(&sample->waking.tid, raw + wakings->tid_at, sizeof(sample->waking.tid));
	sample->waking.in_interrupt = raw[FLAGS_AT] & IN_INTERRUPT;
	sample->is_unread = true;
	return sample->waking.tid;
}
