#include "daemon/source/import/event_slots.h"

#include "daemon/source/import/event_name.h"
#include "libevents/events.h"
#include "libperf/counter.h"
#include "libperf/data/off_cpu.h"
#include "libsession/coverage.h"
#include "libsession/event_kind.h"

struct entry {
	struct xp_event_info info; /* its id is the slot */
	uint32_t segment;
	uint64_t overruns, counted_loss;
};

struct xp_event_slots {
	const struct xp_manifest *manifest;
	const struct xp_data_account *account;
	struct xp_pipeline *pipeline;
	GArray *entries;    /* by index */
	GHashTable *names;  /* that have been given; owns them */
	GArray *new_events; /* since the last batch */
	uint32_t segment, slots;
	uint64_t gaps, overruns, counted_loss;
	struct xp_tally told; /* the sum of the earlier segments */
};

static GArray *new_events(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct xp_event_info));
}

struct xp_event_slots *xp_event_slots_new(const struct xp_data_reader *reader,
					  struct xp_pipeline *pipeline)
{
	struct xp_event_slots *event_slots = g_new(struct xp_event_slots, 1);

	*event_slots = (struct xp_event_slots){
		.manifest = xp_data_reader_manifest(reader),
		.account = xp_data_reader_account(reader),
		.pipeline = pipeline,
		.entries = g_array_new(FALSE, TRUE, sizeof(struct entry)),
		.names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.new_events = new_events(),
		.segment = 1,
	};
	return event_slots;
}

void xp_event_slots_free(struct xp_event_slots *event_slots)
{
	if (!event_slots)
		return;
	g_array_unref(event_slots->entries);
	g_hash_table_unref(event_slots->names);
	g_array_unref(event_slots->new_events);
	g_free(event_slots);
}

static bool is_dummy(const struct xp_data_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

/* Readers add up the events of one name. */
static const char *unique_name(struct xp_event_slots *event_slots,
			       const struct xp_data_event *event)
{
	const char *given = xp_manifest_event_name(event_slots->manifest, event);
	char *name = given ? g_strdup(given) : xp_import_event_name(&event->attr);

	while (g_hash_table_contains(event_slots->names, name)) {
		g_autofree char *taken = name;

		name = g_strdup_printf("%s#%u", taken, event->index + 1);
	}
	g_hash_table_add(event_slots->names, name);
	return name;
}

static struct xp_event_info describe(struct xp_event_slots *event_slots,
				     const struct xp_data_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct xp_event_info info = {
		.type = attr->type,
		.config = attr->config,
		.flags = XP_EVENT_IMPORTED | (attr->exclude_user ? XP_EVENT_NO_USER : 0) |
			 (attr->exclude_kernel ? XP_EVENT_NO_KERNEL : 0) |
			 xp_event_kinds[xp_event_is_clock(attr) ? XP_KIND_CPU_TIME :
								  XP_KIND_OCCURRENCES]
				 .flags,
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
		.name = unique_name(event_slots, event),
	};

	if (xp_off_cpu_is_event(event_slots->manifest, event))
		info.flags |= xp_event_kinds[XP_KIND_OFF_CPU].flags;
	return info;
}

static struct entry *entry_of(struct xp_event_slots *event_slots, const struct xp_data_event *event)
{
	if (event->index >= event_slots->entries->len)
		g_array_set_size(event_slots->entries, event->index + 1);
	return &g_array_index(event_slots->entries, struct entry, event->index);
}

static uint32_t admit(struct xp_event_slots *event_slots, const struct xp_data_event *event)
{
	struct entry *entry = entry_of(event_slots, event);

	if (entry->segment == event_slots->segment)
		return (uint32_t)entry->info.id;
	if (event_slots->slots == XP_MAX_EVENTS)
		return XP_NO_SLOT;
	if (!entry->info.name)
		entry->info = describe(event_slots, event);
	entry->segment = event_slots->segment;
	entry->info.id = event_slots->slots++;
	g_array_append_val(event_slots->new_events, entry->info);
	return (uint32_t)entry->info.id;
}

/* If all fit, they keep their order, and those without samples are shown too. */
static void open_segment(struct xp_event_slots *event_slots)
{
	const GPtrArray *events = event_slots->manifest->events;

	for (guint i = 0; events->len <= XP_MAX_EVENTS && i < events->len; i++)
		if (!is_dummy(events->pdata[i]))
			admit(event_slots, events->pdata[i]);
}

uint32_t xp_event_slots_slot(struct xp_event_slots *event_slots, const struct xp_data_event *event,
			     bool or_first)
{
	uint32_t slot;

	if (!event_slots->slots)
		open_segment(event_slots);
	slot = or_first && event_slots->slots && is_dummy(event) ? 0 : admit(event_slots, event);
	return or_first && slot == XP_NO_SLOT ? 0 : slot;
}

void xp_event_slots_add_gap(struct xp_event_slots *event_slots)
{
	event_slots->gaps++;
}

static void add_lost(struct xp_event_slots *event_slots, const struct xp_data_event *event,
		     uint64_t lost)
{
	event_slots->pipeline->intake[xp_event_slots_slot(event_slots, event, true)].lost += lost;
}

void xp_event_slots_add_loss(struct xp_event_slots *event_slots, const struct xp_data_event *event,
			     const struct xp_record *record)
{
	/* When perf ends, it writes what each counter says that it has lost, without a time. */
	if (record->type == PERF_RECORD_LOST_SAMPLES && !record->time_ns &&
	    (event->attr.read_format & XP_FORMAT_LOST)) {
		entry_of(event_slots, event)->counted_loss += record->lost;
		event_slots->counted_loss += record->lost;
		return;
	}
	add_lost(event_slots, event, record->lost);
	if (record->type == PERF_RECORD_LOST) {
		entry_of(event_slots, event)->overruns += record->lost;
		event_slots->overruns += record->lost;
		/* perf has one ring for samples and mappings. */
		event_slots->gaps++;
	}
}

/* The counters' figures include the loss that records have told of, and that at the very end. */
static void add_last_loss(struct xp_event_slots *event_slots)
{
	uint64_t untold = event_slots->counted_loss -
			  MIN(event_slots->counted_loss, event_slots->overruns);

	for (guint i = 0; untold && i < event_slots->entries->len; i++) {
		const struct entry *entry = &g_array_index(event_slots->entries, struct entry, i);
		uint64_t part = MIN(untold, entry->counted_loss -
						    MIN(entry->counted_loss, entry->overruns));

		if (part)
			add_lost(event_slots, event_slots->manifest->events->pdata[i], part);
		untold -= part;
	}
}

void xp_event_slots_fill(struct xp_event_slots *event_slots, struct xp_batch *batch, bool last)
{
	const struct xp_data_account *account = event_slots->account;

	if (!event_slots->slots)
		open_segment(event_slots);
	if (!event_slots->slots)
		admit(event_slots, event_slots->manifest->events->pdata[0]);
	if (last)
		add_last_loss(event_slots);
	batch->events = event_slots->new_events;
	event_slots->new_events = new_events();
	for (uint32_t slot = 0; slot < event_slots->slots; slot++) {
		const struct xp_intake *intake = &event_slots->pipeline->intake[slot];

		batch->tallies[slot] = (struct xp_tally){ .event = slot,
							  .stored = intake->samples,
							  .lost = intake->lost,
							  .throttles = intake->throttles,
							  .weight = intake->weight };
	}
	batch->tallies[0].unreadable = account->bad_samples - event_slots->told.unreadable;
	batch->tallies[0].gaps = event_slots->gaps + account->bad_records + account->misplaced -
				 event_slots->told.gaps;
}

void xp_event_slots_close_segment(struct xp_event_slots *event_slots, const struct xp_batch *batch,
				  struct xp_tally *sum)
{
	for (uint32_t slot = 0; slot < event_slots->slots; slot++)
		xp_tally_add(&event_slots->told, &batch->tallies[slot], 1);
	*sum = event_slots->told;
	memset(event_slots->pipeline->intake, 0, sizeof(event_slots->pipeline->intake));
	event_slots->segment++;
	event_slots->slots = 0;
}
