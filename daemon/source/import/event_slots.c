#include "daemon/source/import/event_slots.h"

#include "daemon/source/import/event_name.h"
#include "daemon/source/perf_event.h"
#include "libperf/counter.h"
#include "libperf/data/off_cpu.h"

struct entry {
	struct xp_event_info info; /* its id is the slot */
	uint32_t segment;
	uint64_t overruns, counted_loss;
};

struct xp_event_slots {
	const struct xp_manifest *manifest;
	const struct xp_data_account *account;
	GArray *entries;    /* by index */
	GHashTable *names;  /* that have been given; owns them */
	GArray *new_events; /* since the last batch */
	uint32_t segment, count;
	uint64_t gaps, overruns, counted_loss;
	uint64_t lost[XP_MAX_EVENTS], throttles[XP_MAX_EVENTS]; /* by slot, in all segments */
};

static GArray *new_events(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct xp_event_info));
}

struct xp_event_slots *xp_event_slots_new(const struct xp_data_reader *reader)
{
	struct xp_event_slots *slots = g_new(struct xp_event_slots, 1);

	*slots = (struct xp_event_slots){
		.manifest = xp_data_reader_manifest(reader),
		.account = xp_data_reader_account(reader),
		.entries = g_array_new(FALSE, TRUE, sizeof(struct entry)),
		.names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.new_events = new_events(),
		.segment = 1,
	};
	return slots;
}

void xp_event_slots_free(struct xp_event_slots *slots)
{
	g_array_unref(slots->entries);
	g_hash_table_unref(slots->names);
	g_array_unref(slots->new_events);
	g_free(slots);
}

static bool is_dummy(const struct xp_data_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

/* Readers add up the events of one name. */
static const char *unique_name(struct xp_event_slots *slots, const struct xp_data_event *event)
{
	const char *given = xp_manifest_event_name(slots->manifest, event);
	char *name = given ? g_strdup(given) : xp_import_event_name(&event->attr);

	while (g_hash_table_contains(slots->names, name)) {
		g_autofree char *taken = name;

		name = g_strdup_printf("%s#%u", taken, event->index + 1);
	}
	g_hash_table_add(slots->names, name);
	return name;
}

static struct xp_event_info describe(struct xp_event_slots *slots,
				     const struct xp_data_event *event)
{
	struct xp_event_info info = xp_perf_event_info(&event->attr,
						       xp_off_cpu_is_event(slots->manifest, event) ?
							       &xp_event_kinds[XP_KIND_OFF_CPU] :
							       NULL);

	info.flags |= XP_EVENT_IMPORTED;
	info.name = unique_name(slots, event);
	return info;
}

static struct entry *entry_of(struct xp_event_slots *slots, const struct xp_data_event *event)
{
	if (event->index >= slots->entries->len)
		g_array_set_size(slots->entries, event->index + 1);
	return &g_array_index(slots->entries, struct entry, event->index);
}

static uint32_t admit(struct xp_event_slots *slots, const struct xp_data_event *event)
{
	struct entry *entry = entry_of(slots, event);

	if (entry->segment == slots->segment)
		return (uint32_t)entry->info.id;
	if (slots->count == XP_MAX_EVENTS)
		return XP_NO_SLOT;
	if (!entry->info.name)
		entry->info = describe(slots, event);
	entry->segment = slots->segment;
	entry->info.id = slots->count++;
	g_array_append_val(slots->new_events, entry->info);
	return (uint32_t)entry->info.id;
}

/* If all fit, they keep their order, and those without samples are shown too. */
static void open_segment(struct xp_event_slots *slots)
{
	const GPtrArray *events = slots->manifest->events;

	if (slots->count)
		return;
	for (guint i = 0; events->len <= XP_MAX_EVENTS && i < events->len; i++)
		if (!is_dummy(events->pdata[i]))
			admit(slots, events->pdata[i]);
}

uint32_t xp_event_slots_find(struct xp_event_slots *slots, const struct xp_data_event *event)
{
	open_segment(slots);
	return admit(slots, event);
}

/* The first stands in for an event that takes no samples, or that there is no room for. */
static uint32_t slot_or_first(struct xp_event_slots *slots, const struct xp_data_event *event)
{
	uint32_t slot;

	open_segment(slots);
	slot = slots->count && is_dummy(event) ? 0 : admit(slots, event);
	return slot == XP_NO_SLOT ? 0 : slot;
}

static void add_loss(struct xp_event_slots *slots, const struct xp_data_event *event,
		     const struct xp_record *record)
{
	/* When perf ends, it writes what each counter says that it has lost, without a time. */
	if (record->type == PERF_RECORD_LOST_SAMPLES && !record->time_ns &&
	    (event->attr.read_format & XP_FORMAT_LOST)) {
		entry_of(slots, event)->counted_loss += record->lost;
		slots->counted_loss += record->lost;
		return;
	}
	slots->lost[slot_or_first(slots, event)] += record->lost;
	if (record->type == PERF_RECORD_LOST) {
		entry_of(slots, event)->overruns += record->lost;
		slots->overruns += record->lost;
		/* perf has one ring for samples and mappings. */
		slots->gaps++;
	}
}

bool xp_event_slots_count(struct xp_event_slots *slots, const struct xp_data_event *event,
			  const struct xp_record *record)
{
	slots->gaps += record->type == PERF_RECORD_MMAP2 &&
		       (record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT);
	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
		add_loss(slots, event, record);
	else if (record->type == PERF_RECORD_THROTTLE)
		slots->throttles[slot_or_first(slots, event)]++;
	else
		return false;
	return true;
}

/* The counters' figures include the loss that records have told of, and that at the very end. */
void xp_event_slots_finish(struct xp_event_slots *slots)
{
	uint64_t untold = slots->counted_loss - MIN(slots->counted_loss, slots->overruns);

	for (guint i = 0; untold && i < slots->entries->len; i++) {
		const struct entry *entry = &g_array_index(slots->entries, struct entry, i);
		uint64_t part = MIN(untold, entry->counted_loss -
						    MIN(entry->counted_loss, entry->overruns));

		if (part)
			slots->lost[slot_or_first(slots, slots->manifest->events->pdata[i])] +=
				part;
		untold -= part;
	}
}

void xp_event_slots_tally(struct xp_event_slots *slots, struct xp_totals *totals)
{
	open_segment(slots);
	if (!slots->count)
		admit(slots, slots->manifest->events->pdata[0]);
	totals->new_events = slots->new_events;
	slots->new_events = new_events();
	for (uint32_t slot = 0; slot < slots->count; slot++)
		totals->tallies[slot] = (struct xp_tally){ .lost = slots->lost[slot],
							   .throttles = slots->throttles[slot] };
	totals->tallies[0].unreadable = slots->account->bad_samples;
	totals->tallies[0].gaps = slots->gaps + slots->account->bad_records +
				  slots->account->misplaced;
}

void xp_event_slots_start_segment(struct xp_event_slots *slots)
{
	slots->segment++;
	slots->count = 0;
}
