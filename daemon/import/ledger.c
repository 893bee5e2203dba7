#include "daemon/import/ledger.h"

#include "daemon/import/naming.h"
#include "libevents/events.h"
#include "libperf/counter.h"
#include "libperf/data/off_cpu.h"
#include "libsession/coverage.h"

struct entry {
	struct xp_event_info info; /* its id is the slot */
	uint32_t segment;
	uint64_t overruns, counted_loss;
};

struct xp_ledger {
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

struct xp_ledger *xp_ledger_new(const struct xp_data_reader *reader, struct xp_pipeline *pipeline)
{
	struct xp_ledger *ledger = g_new(struct xp_ledger, 1);

	*ledger = (struct xp_ledger){
		.manifest = xp_data_reader_manifest(reader),
		.account = xp_data_reader_account(reader),
		.pipeline = pipeline,
		.entries = g_array_new(FALSE, TRUE, sizeof(struct entry)),
		.names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.new_events = new_events(),
		.segment = 1,
	};
	return ledger;
}

void xp_ledger_free(struct xp_ledger *ledger)
{
	if (!ledger)
		return;
	g_array_unref(ledger->entries);
	g_hash_table_unref(ledger->names);
	g_array_unref(ledger->new_events);
	g_free(ledger);
}

static bool is_dummy(const struct xp_data_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

/* Readers add up the events of one name. */
static const char *unique_name(struct xp_ledger *ledger, const struct xp_data_event *event)
{
	const char *given = xp_manifest_event_name(ledger->manifest, event);
	char *name = given ? g_strdup(given) : xp_naming_of(&event->attr);

	while (g_hash_table_contains(ledger->names, name)) {
		g_autofree char *taken = name;

		name = g_strdup_printf("%s#%u", taken, event->index + 1);
	}
	g_hash_table_add(ledger->names, name);
	return name;
}

static struct xp_event_info describe(struct xp_ledger *ledger, const struct xp_data_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct xp_event_info info = {
		.type = attr->type,
		.config = attr->config,
		.flags = XP_EVENT_IMPORTED | (attr->exclude_user ? XP_EVENT_NO_USER : 0) |
			 (attr->exclude_kernel ? XP_EVENT_NO_KERNEL : 0) |
			 (xp_event_is_clock(attr) ? XP_EVENT_NANOSECONDS : 0),
		.frequency = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
		.name = unique_name(ledger, event),
	};

	if (xp_off_cpu_is_event(ledger->manifest, event))
		info.flags |= XP_EVENT_NANOSECONDS | XP_EVENT_WAITS;
	return info;
}

static struct entry *entry_of(struct xp_ledger *ledger, const struct xp_data_event *event)
{
	if (event->index >= ledger->entries->len)
		g_array_set_size(ledger->entries, event->index + 1);
	return &g_array_index(ledger->entries, struct entry, event->index);
}

static uint32_t admit(struct xp_ledger *ledger, const struct xp_data_event *event)
{
	struct entry *entry = entry_of(ledger, event);

	if (entry->segment == ledger->segment)
		return (uint32_t)entry->info.id;
	if (ledger->slots == XP_MAX_EVENTS)
		return XP_NO_SLOT;
	if (!entry->info.name)
		entry->info = describe(ledger, event);
	entry->segment = ledger->segment;
	entry->info.id = ledger->slots++;
	g_array_append_val(ledger->new_events, entry->info);
	return (uint32_t)entry->info.id;
}

/* If all fit, they keep their order, and those without samples are shown too. */
static void open_segment(struct xp_ledger *ledger)
{
	const GPtrArray *events = ledger->manifest->events;

	for (guint i = 0; events->len <= XP_MAX_EVENTS && i < events->len; i++)
		if (!is_dummy(events->pdata[i]))
			admit(ledger, events->pdata[i]);
}

uint32_t xp_ledger_slot(struct xp_ledger *ledger, const struct xp_data_event *event, bool or_first)
{
	uint32_t slot;

	if (!ledger->slots)
		open_segment(ledger);
	slot = or_first && ledger->slots && is_dummy(event) ? 0 : admit(ledger, event);
	return or_first && slot == XP_NO_SLOT ? 0 : slot;
}

void xp_ledger_add_gap(struct xp_ledger *ledger)
{
	ledger->gaps++;
}

static void add_lost(struct xp_ledger *ledger, const struct xp_data_event *event, uint64_t lost)
{
	ledger->pipeline->intake[xp_ledger_slot(ledger, event, true)].lost += lost;
}

void xp_ledger_add_loss(struct xp_ledger *ledger, const struct xp_data_event *event,
			const struct xp_record *record)
{
	/* When perf ends, it writes what each counter says that it has lost, without a time. */
	if (record->type == PERF_RECORD_LOST_SAMPLES && !record->time_ns &&
	    (event->attr.read_format & XP_FORMAT_LOST)) {
		entry_of(ledger, event)->counted_loss += record->lost;
		ledger->counted_loss += record->lost;
		return;
	}
	add_lost(ledger, event, record->lost);
	if (record->type == PERF_RECORD_LOST) {
		entry_of(ledger, event)->overruns += record->lost;
		ledger->overruns += record->lost;
		/* perf has one ring for samples and mappings. */
		ledger->gaps++;
	}
}

/* The counters' figures include the loss that records have told of, and that at the very end. */
static void add_last_loss(struct xp_ledger *ledger)
{
	uint64_t untold = ledger->counted_loss - MIN(ledger->counted_loss, ledger->overruns);

	for (guint i = 0; untold && i < ledger->entries->len; i++) {
		const struct entry *entry = &g_array_index(ledger->entries, struct entry, i);
		uint64_t part = MIN(untold, entry->counted_loss -
						    MIN(entry->counted_loss, entry->overruns));

		if (part)
			add_lost(ledger, ledger->manifest->events->pdata[i], part);
		untold -= part;
	}
}

void xp_ledger_fill(struct xp_ledger *ledger, struct xp_batch *batch, bool last)
{
	const struct xp_data_account *account = ledger->account;

	if (!ledger->slots)
		open_segment(ledger);
	if (!ledger->slots)
		admit(ledger, ledger->manifest->events->pdata[0]);
	if (last)
		add_last_loss(ledger);
	batch->events = ledger->new_events;
	ledger->new_events = new_events();
	for (uint32_t slot = 0; slot < ledger->slots; slot++) {
		const struct xp_intake *intake = &ledger->pipeline->intake[slot];

		batch->tallies[slot] = (struct xp_tally){ .event = slot,
							  .stored = intake->samples,
							  .lost = intake->lost,
							  .throttles = intake->throttles,
							  .weight = intake->weight };
	}
	batch->tallies[0].unreadable = account->bad_samples - ledger->told.unreadable;
	batch->tallies[0].gaps = ledger->gaps + account->bad_records + account->misplaced -
				 ledger->told.gaps;
}

void xp_ledger_close_segment(struct xp_ledger *ledger, const struct xp_batch *batch,
			     struct xp_tally *sum)
{
	for (uint32_t slot = 0; slot < ledger->slots; slot++)
		xp_tally_add(&ledger->told, &batch->tallies[slot], 1);
	*sum = ledger->told;
	memset(ledger->pipeline->intake, 0, sizeof(ledger->pipeline->intake));
	ledger->segment++;
	ledger->slots = 0;
}
