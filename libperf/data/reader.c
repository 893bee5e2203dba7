#include "libperf/data/reader.h"

#include "libbase/interner.h"
#include "libperf/data/backlog.h"
#include "libperf/data/deferred.h"
#include "libperf/data/off_cpu.h"
#include "libperf/data/stream.h"

/* perf's own records, and those that are newer than some of the headers that this builds with. */
enum {
	RECORD_AUX_ID = 21,
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_END_OF_ROUND = 68,
	RECORD_TRACE_INFO = 70,
	RECORD_TRACE = 71,
	RECORD_TRACE_ERROR = 72,
	RECORD_COUNT = 76,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
};

enum {
	HEADER_BYTES = 8,
	MISC_FILTERED = 1 << 15, /* "lost" samples that the user's own filter dropped */
};

struct part {
	struct xp_stream *stream;
	uint64_t last_ns, latest_ns;
};

struct xp_data_reader {
	struct xp_manifest manifest;
	struct xp_data_account account;
	GArray *parts; /* struct part: those that have not ended */
	bool has_rounds;

	struct xp_backlog backlog;
	size_t backlog_bytes;
	uint64_t round_ns;	       /* the latest time at the end of the round before */
	uint64_t sample_ns, change_ns; /* of the last that were passed on */

	struct xp_interner counters; /* id, thread */
	GArray *counts;		     /* uint64_t: the last value of each */

	GHashTable *pids;	      /* see off_cpu.h */
	struct xp_deferred *deferred; /* leads to the sink */
};

const char *xp_record_type_name(uint32_t type)
{
	switch (type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return "data and guest mappings";
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return "context switches";
	case PERF_RECORD_NAMESPACES:
		return "namespaces";
	case PERF_RECORD_READ:
	case RECORD_COUNT:
		return "counts";
	case PERF_RECORD_AUX:
	case PERF_RECORD_ITRACE_START:
	case RECORD_AUX_ID:
	case RECORD_TRACE_INFO:
	case RECORD_TRACE:
	case RECORD_TRACE_ERROR:
		return "hardware traces";
	case PERF_RECORD_LOST_SAMPLES:
		return "filtered samples";
	default:
		return NULL;
	}
}

static void note_fault(struct xp_data_reader *reader, const char *message)
{
	if (!*reader->account.fault.message)
		xp_refuse(&reader->account.fault, -EBADMSG, "%s", message);
}

static void add_part(struct xp_data_reader *reader, const struct xp_bytes *bytes, uint64_t start,
		     uint64_t end)
{
	struct part part = { .stream = xp_stream_new(bytes, start, end,
						     reader->manifest.big_endian) };

	g_array_append_val(reader->parts, part);
}

static void part_clear(void *part)
{
	xp_stream_free(((struct part *)part)->stream);
}

int xp_data_reader_open(const struct xp_bytes *bytes, size_t backlog_bytes,
			struct xp_data_reader **result, struct xp_error *err)
{
	struct xp_data_reader *reader = g_new0(struct xp_data_reader, 1);
	struct xp_data_header header;
	int status;

	xp_manifest_init(&reader->manifest);
	reader->parts = g_array_new(FALSE, FALSE, sizeof(struct part));
	g_array_set_clear_func(reader->parts, part_clear);
	reader->counts = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	reader->pids = g_hash_table_new(NULL, NULL);
	reader->backlog_bytes = backlog_bytes;
	reader->has_rounds = true;
	status = xp_data_header_read(bytes, &reader->manifest, &header, err);
	if (status) {
		xp_data_reader_close(reader);
		return status;
	}
	add_part(reader, bytes, header.start, header.end);
	reader->account.incomplete = header.unfinished;
	reader->account.lacks_features = header.lacks_features;
	if (header.unfinished)
		note_fault(reader, "perf was killed, or is still writing it");
	*result = reader;
	return 0;
}

void xp_data_reader_close(struct xp_data_reader *reader)
{
	if (!reader)
		return;
	xp_backlog_clear(&reader->backlog);
	xp_deferred_free(reader->deferred);
	g_hash_table_unref(reader->pids);
	xp_interner_clear(&reader->counters);
	g_array_unref(reader->counts);
	g_array_unref(reader->parts);
	xp_manifest_clear(&reader->manifest);
	g_free(reader);
}

void xp_data_reader_add_part(struct xp_data_reader *reader, const struct xp_bytes *bytes)
{
	add_part(reader, bytes, 0, XP_NO_END);
	/* A round in one file says nothing of the others. */
	reader->has_rounds = false;
}

const struct xp_manifest *xp_data_reader_manifest(const struct xp_data_reader *reader)
{
	return &reader->manifest;
}

const struct xp_data_account *xp_data_reader_account(const struct xp_data_reader *reader)
{
	return &reader->account;
}

/* An inherited counter is read for the thread alone. */
static uint64_t change_of(struct xp_data_reader *reader, const struct xp_held_record *held,
			  uint64_t id, uint64_t value)
{
	uint32_t counter = xp_intern(&reader->counters, id,
				     held->event->attr.inherit ? held->record.tid : 0);
	uint64_t *last, change;

	g_array_set_size(reader->counts, reader->counters.count);
	last = &g_array_index(reader->counts, uint64_t, counter);
	/* It starts again if the thread's id is reused. */
	change = value >= *last ? value - *last : value;
	*last = value;
	return change;
}

static int pass_on_group(struct xp_data_reader *reader, struct xp_held_record *held)
{
	struct xp_sample_record *sample = &held->record.sample;
	int result = 0;

	for (size_t i = 0; i < sample->value_count && !result; i++) {
		size_t at = i * sample->value_words;
		uint64_t id = xp_word_at(sample->values, at + sample->value_id_at);
		const struct xp_data_event *event = xp_manifest_event(&reader->manifest, id);

		if (!event)
			reader->account.bad_samples++;
		else if ((sample->period = change_of(reader, held, id,
						     xp_word_at(sample->values, at))))
			result = xp_deferred_take(reader->deferred, event, &held->event->attr,
						  &held->record);
	}
	return result;
}

/* Only the order between samples and the changes to their tasks can change a name. */
static void check_order(struct xp_data_reader *reader, const struct xp_record *record)
{
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	uint64_t *own_ns = is_sample ? &reader->sample_ns : &reader->change_ns;

	if (!record->time_ns ||
	    (!is_sample && record->type != PERF_RECORD_MMAP2 && record->type != PERF_RECORD_COMM &&
	     record->type != PERF_RECORD_FORK))
		return;
	reader->account.misplaced += record->time_ns <
				     (is_sample ? reader->change_ns : reader->sample_ns);
	*own_ns = MAX(*own_ns, record->time_ns);
}

static int pass_on(struct xp_data_reader *reader, struct xp_held_record *held)
{
	const struct xp_record *record = &held->record;

	check_order(reader, record);
	if (held->is_wait)
		xp_off_cpu_mend_ids(reader->pids, &held->record);
	else if (reader->manifest.has_bpf_output)
		xp_off_cpu_learn_ids(reader->pids, record);
	if (record->type == PERF_RECORD_SAMPLE && record->sample.value_id_at)
		return pass_on_group(reader, held);
	return xp_deferred_take(reader->deferred, held->event, &held->event->attr, record);
}

/* Passes on the records up to a time, but stops once the rest take no more than `keep_bytes`. */
static int release(struct xp_data_reader *reader, uint64_t until_ns, size_t keep_bytes)
{
	struct xp_held_record *held;
	int result = 0;

	while (!result && reader->backlog.bytes > keep_bytes &&
	       (held = xp_backlog_take(&reader->backlog, until_ns))) {
		result = pass_on(reader, held);
		g_free(held);
	}
	return result;
}

/* perf has read every ring once more, so nothing to come is older than the round before. */
static int end_round(struct xp_data_reader *reader, const struct part *part)
{
	uint64_t until_ns = reader->round_ns;

	reader->round_ns = part->latest_ns;
	return reader->has_rounds && until_ns ? release(reader, until_ns, 0) : 0;
}

/* perf sees to it that all events have their id in one place. NULL if a sample's is unknown. */
static const struct xp_data_event *event_of(const struct xp_manifest *manifest,
					    const struct xp_raw_record *raw)
{
	const struct xp_data_event *first = manifest->events->len ? manifest->events->pdata[0] :
								    NULL;
	const struct xp_data_event *event;
	bool is_sample = raw->type == PERF_RECORD_SAMPLE;
	uint64_t id;

	if (manifest->events->len <= 1)
		return first;
	if (!xp_record_id(raw->bytes, raw->size, is_sample, &first->attr, &id))
		return is_sample ? NULL : first;
	event = xp_manifest_event(manifest,
				  xp_manifest_is_swapped(manifest) ? __builtin_bswap64(id) : id);
	/* What perf makes up has no id, and the first event's layout. */
	return event || (is_sample && id) ? event : first;
}

static bool decode(const struct xp_manifest *manifest, uint8_t *bytes, size_t size,
		   const struct perf_event_attr *attr, struct xp_record *record)
{
	return xp_manifest_is_swapped(manifest) ?
		       xp_record_decode_swapped(bytes, size, attr, record) :
		       xp_record_decode(bytes, size, attr, record);
}

static struct xp_held_record *hold(const struct xp_data_event *event, const uint8_t *bytes,
				   size_t size)
{
	struct xp_held_record *held = g_malloc(sizeof(*held) + size);

	held->event = event;
	held->is_wait = false;
	held->size = size;
	memcpy(held->bytes, bytes, size);
	return held;
}

/* Most of the room for a stack is usually empty, so a sample is decoded before it is copied. */
static struct xp_held_record *hold_sample(const struct xp_manifest *manifest,
					  const struct xp_data_event *event,
					  const struct xp_raw_record *raw)
{
	struct xp_record record;
	struct xp_sample_record *sample = &record.sample;
	const void **parts[] = { &sample->values,	  &sample->chain, &sample->raw,
				 &sample->branches.words, &sample->regs,  &sample->stack };
	bool is_wait = xp_off_cpu_is_event(manifest, event);
	struct xp_held_record *held;

	if (!decode(manifest, raw->bytes, raw->size, &event->attr, &record) ||
	    (is_wait && !xp_off_cpu_unpack(manifest, &record)))
		return NULL;
	held = hold(event, raw->bytes,
		    sample->stack ? (size_t)((const uint8_t *)sample->stack - raw->bytes) +
					    sample->stack_size :
				    raw->size);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (*parts[i])
			*parts[i] = held->bytes + ((const uint8_t *)*parts[i] - raw->bytes);
	held->record = record;
	held->is_wait = is_wait;
	return held;
}

static struct xp_held_record *hold_other(const struct xp_manifest *manifest,
					 const struct xp_data_event *event,
					 const struct xp_raw_record *raw)
{
	static const struct perf_event_attr without_trailer;
	g_autofree struct xp_held_record *held = hold(event, raw->bytes, raw->size);

	/* A tool that makes a record up may leave its trailer off. */
	if (!decode(manifest, held->bytes, held->size, &event->attr, &held->record) &&
	    !decode(manifest, held->bytes, held->size, &without_trailer, &held->record))
		return NULL;
	if (raw->type == PERF_RECORD_MMAP)
		held->record.type = PERF_RECORD_MMAP2;
	return g_steal_pointer(&held);
}

static bool is_needed(const struct xp_record *record)
{
	if (record->type == PERF_RECORD_MMAP2)
		return !xp_record_is_guests(record);
	return record->type != PERF_RECORD_LOST_SAMPLES || !(record->misc & MISC_FILTERED);
}

static int skip(struct xp_data_reader *reader, uint32_t type)
{
	reader->account.skipped[MIN(type, XP_RECORD_TYPES - 1)]++;
	return 0;
}

static int take_kernel_record(struct xp_data_reader *reader, struct part *part,
			      const struct xp_raw_record *raw, struct xp_error *err)
{
	struct xp_data_account *account = &reader->account;
	const struct xp_data_event *event = event_of(&reader->manifest, raw);
	bool is_sample = raw->type == PERF_RECORD_SAMPLE;
	g_autofree struct xp_held_record *held = NULL;
	const struct perf_event_attr *first;
	uint64_t time_ns;

	if (is_sample && event && !xp_record_knows_layout(&event->attr))
		return xp_refuse(err, -ENOTSUP,
				 "its samples have fields that are newer than this xprof");
	if (event)
		held = (is_sample ? hold_sample : hold_other)(&reader->manifest, event, raw);
	if (!held) {
		++*(is_sample ? &account->bad_samples : &account->bad_records);
		return 0;
	}
	if (!is_needed(&held->record))
		return skip(reader, raw->type);
	/* Such times mark a record as having none, as in perf's summaries of time off the CPU. */
	if (held->record.time_ns > INT64_MAX)
		held->record.time_ns = 0;
	time_ns = held->record.time_ns;
	if (time_ns) {
		part->last_ns = time_ns;
		part->latest_ns = MAX(part->latest_ns, time_ns);
		account->earliest_ns = MIN(account->earliest_ns - 1, time_ns - 1) + 1;
	} else if (held->is_wait) {
		time_ns = UINT64_MAX; /* a sum needs all the mappings */
	} else if (is_sample || raw->type == PERF_RECORD_LOST_SAMPLES) {
		/* Any other without a time tells of what was there before the recording. */
		time_ns = part->last_ns;
	}
	/* Unless mappings have times, the order of the file is the best that there is. */
	first = &((const struct xp_data_event *)reader->manifest.events->pdata[0])->attr;
	if (!first->sample_id_all || (!(first->sample_type & PERF_SAMPLE_TIME) && !part->last_ns))
		return pass_on(reader, held);
	xp_backlog_add(&reader->backlog, time_ns, g_steal_pointer(&held));
	return release(reader, UINT64_MAX, reader->backlog_bytes);
}

static bool take_attr(struct xp_manifest *manifest, struct xp_cursor body)
{
	struct xp_cursor attr = body;
	uint64_t size;

	xp_cursor_u32(&attr); /* the type */
	size = xp_manifest_number(manifest, &attr, 4);
	attr = body;
	xp_cursor_take(&body, size ? size : PERF_ATTR_SIZE_VER0);
	attr.end = body.at;
	return !body.failed && xp_manifest_add_event(manifest, attr, body);
}

static int take_tracing_data(struct xp_data_reader *reader, const struct part *part,
			     struct xp_cursor body, struct xp_error *err)
{
	uint64_t size = xp_manifest_number(&reader->manifest, &body, 4);
	g_autoptr(GByteArray) data = g_byte_array_new();
	int result = xp_stream_payload(part->stream, size,
				       size > XP_MAX_FEATURE_BYTES ? NULL : data, err);

	if (!result && !xp_manifest_add_feature(&reader->manifest, XP_FEATURE_TRACING_DATA,
						xp_cursor_over(data->data, data->len)))
		reader->account.lacks_features = true;
	return result;
}

static int take_build_id(struct xp_data_reader *reader, const struct xp_raw_record *raw)
{
	struct xp_cursor whole = xp_cursor_over(raw->bytes, raw->size);
	struct xp_record record = { .type = XP_RECORD_BUILD_ID };

	record.mapping.path = xp_manifest_add_build_id(&reader->manifest, &whole);
	reader->account.bad_records += !record.mapping.path;
	return record.mapping.path ? xp_deferred_take(reader->deferred, NULL, NULL, &record) : 0;
}

static int take(struct xp_data_reader *reader, struct part *part, const struct xp_raw_record *raw,
		struct xp_error *err)
{
	struct xp_manifest *manifest = &reader->manifest;
	struct xp_cursor body = xp_cursor_over(raw->bytes + HEADER_BYTES, raw->size - HEADER_BYTES);
	uint64_t feature;

	switch (raw->type) {
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_CGROUP:
	case XP_RECORD_DEFERRED_CHAIN:
		return take_kernel_record(reader, part, raw, err);
	case RECORD_END_OF_ROUND:
		return end_round(reader, part);
	case RECORD_ATTR:
		if (!take_attr(manifest, body))
			return xp_manifest_refuse_events(manifest, "its list of events is damaged",
							 err);
		return 0;
	case RECORD_EVENT_TYPE:
		reader->account.lacks_features |= !xp_manifest_add_event_types(manifest, body);
		return 0;
	case RECORD_EVENT_UPDATE:
		reader->account.lacks_features |= !xp_manifest_update_event(manifest, body);
		return 0;
	case RECORD_FEATURE:
		feature = xp_manifest_number(manifest, &body, 8);
		reader->account.lacks_features |= !xp_manifest_add_feature(manifest, feature, body);
		return 0;
	case XP_RECORD_BUILD_ID:
		return take_build_id(reader, raw);
	case RECORD_TRACING_DATA:
		return take_tracing_data(reader, part, body, err);
	case RECORD_TRACE:
		skip(reader, raw->type);
		return xp_stream_payload(part->stream, xp_manifest_number(manifest, &body, 8), NULL,
					 err);
	default:
		return skip(reader, raw->type);
	}
}

/* Reading the one that is furthest behind keeps the backlog within a short time. */
static guint hindmost(const GArray *parts)
{
	guint found = 0;

	for (guint i = 1; i < parts->len; i++)
		if (g_array_index(parts, struct part, i).latest_ns <
		    g_array_index(parts, struct part, found).latest_ns)
			found = i;
	return found;
}

int xp_data_reader_run(struct xp_data_reader *reader, xp_data_sink *sink, void *user,
		       struct xp_error *err)
{
	int result;

	reader->deferred = xp_deferred_new(reader->backlog_bytes / 4, sink, user);
	while (reader->parts->len) {
		guint index = hindmost(reader->parts);
		struct part *part = &g_array_index(reader->parts, struct part, index);
		struct xp_raw_record raw;

		result = xp_stream_next(part->stream, &raw, err);
		if (result > 0 && !(result = take(reader, part, &raw, err)))
			continue;
		if (result && result != -EBADMSG)
			return result;
		if (result) {
			note_fault(reader, err->message);
			reader->account.incomplete = true;
		}
		g_array_remove_index(reader->parts, index);
	}
	result = release(reader, UINT64_MAX, 0);
	return result ? result : xp_deferred_finish(reader->deferred);
}
