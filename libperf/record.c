#include "libperf/record.h"

#include <sys/mman.h>

#include "libbase/cursor.h"
#include "libperf/counter.h"

/* Newer than some of the headers that this builds with. */
#define SAMPLE_WEIGHT_STRUCT (1U << 24)
#define BRANCH_COUNTERS (1U << 19)

#define WEIGHTS (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT)
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

enum {
	SAMPLE_ID_AT = 8,
	SAMPLE_TIME_AT = 32,
	TRAILER_BYTES = 32, /* pid and tid, time, cpu, id */
	MAX_BUILD_ID_BYTES = 20,
	MD5_BYTES = 16,
};

/* Each entry point is flattened, so that `swapped` is a constant in it. */
struct input {
	struct xp_cursor cur;
	bool swapped;
};

size_t xp_record_time_at(const struct perf_event_header *header)
{
	if (header->type == PERF_RECORD_SAMPLE)
		return SAMPLE_TIME_AT;
	return header->size > TRAILER_BYTES ? (size_t)header->size - TRAILER_BYTES + 8 : 0;
}

size_t xp_record_id_at(const struct perf_event_header *header)
{
	return header->type == PERF_RECORD_SAMPLE ? SAMPLE_ID_AT : (size_t)header->size - 8;
}

bool xp_record_knows_layout(const struct perf_event_attr *attr)
{
	return attr->sample_type < SAMPLE_WEIGHT_STRUCT << 1 &&
	       (!(attr->sample_type & PERF_SAMPLE_READ) || attr->read_format < XP_FORMAT_LOST << 1);
}

static uint64_t take_u64(struct input *in)
{
	uint64_t value = xp_cursor_u64(&in->cur);

	return in->swapped ? __builtin_bswap64(value) : value;
}

static uint32_t take_u32(struct input *in)
{
	uint32_t value = xp_cursor_u32(&in->cur);

	return in->swapped ? __builtin_bswap32(value) : value;
}

static uint16_t take_u16(struct input *in)
{
	uint16_t value = xp_cursor_u16(&in->cur);

	return in->swapped ? __builtin_bswap16(value) : value;
}

/* Of fields that take a word each. Few are set, and the baseline CPU has no instruction for it. */
static size_t words_of(uint64_t fields)
{
	size_t count = 0;

	for (; fields; fields &= fields - 1)
		count++;
	return count;
}

static void skip_fields(struct input *in, uint64_t fields)
{
	if (fields)
		xp_cursor_take(&in->cur, 8 * words_of(fields));
}

static const void *take_items(struct input *in, uint64_t count, size_t words, size_t *taken)
{
	in->cur.failed |= count > xp_cursor_left(&in->cur) / 8;
	*taken = count;
	return xp_cursor_take(&in->cur, count * words * 8);
}

static void take_values(struct input *in, uint64_t format, struct xp_sample_record *sample)
{
	uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	uint64_t count = 1;

	/* A group has its times once, before the values; a lone counter has them after its own. */
	if (format & PERF_FORMAT_GROUP) {
		count = take_u64(in);
		skip_fields(in, times);
		times = 0;
	}
	sample->value_id_at = format & PERF_FORMAT_ID ? 1 + words_of(times) : 0;
	sample->value_words = 1 + words_of(times | (format & (PERF_FORMAT_ID | XP_FORMAT_LOST)));
	sample->values = take_items(in, count, sample->value_words, &sample->value_count);
}

static void take_branches(struct input *in, uint64_t type, struct xp_sample_record *sample)
{
	uint64_t count = take_u64(in);

	skip_fields(in, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branches.words = take_items(in, count, XP_BRANCH_WORDS, &sample->branches.count);
	sample->branches.big_endian = in->swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	sample->branches.are_all = type & PERF_SAMPLE_BRANCH_ANY;
	if (type & BRANCH_COUNTERS)
		xp_cursor_take(&in->cur, count * 8);
}

static const void *take_regs(struct input *in, uint64_t mask, uint64_t *abi)
{
	*abi = take_u64(in);
	if (*abi == PERF_SAMPLE_REGS_ABI_NONE)
		return NULL;
	return xp_cursor_take(&in->cur, 8 * (uint64_t)__builtin_popcountll(mask));
}

static void take_task(struct input *in, struct xp_record *record)
{
	record->pid = take_u32(in);
	record->tid = take_u32(in);
}

/* What a sample and a trailer have alike, though not as neighbours. */
static void take_task_and_time(struct input *in, uint64_t type, struct xp_record *record)
{
	record->pid = record->tid = UINT32_MAX;
	if (type & PERF_SAMPLE_TID)
		take_task(in, record);
	record->time_ns = type & PERF_SAMPLE_TIME ? take_u64(in) : 0;
}

static uint32_t take_cpu(struct input *in, uint64_t type)
{
	uint32_t cpu;

	if (!(type & PERF_SAMPLE_CPU))
		return XP_NO_CPU;
	cpu = take_u32(in);
	take_u32(in); /* reserved */
	return cpu;
}

static uint64_t take_cgroup(struct input *in, const struct perf_event_attr *attr)
{
	uint64_t type = attr->sample_type, abi;

	skip_fields(in, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		take_regs(in, attr->sample_regs_intr, &abi);
	skip_fields(in, type & PERF_SAMPLE_PHYS_ADDR);
	return take_u64(in);
}

static void decode_sample(struct input *in, const struct perf_event_attr *attr,
			  struct xp_record *record)
{
	static const struct xp_sample_record nothing;
	struct xp_sample_record *sample = &record->sample;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint64_t type = attr->sample_type;

	*sample = nothing;
	sample->in_kernel = mode == PERF_RECORD_MISC_KERNEL;
	sample->in_user = mode == PERF_RECORD_MISC_USER;
	if (type & PERF_SAMPLE_IDENTIFIER)
		take_u64(in);
	if (type & PERF_SAMPLE_IP)
		sample->ip = take_u64(in);
	take_task_and_time(in, type, record);
	if (type & PERF_SAMPLE_ADDR)
		sample->address = take_u64(in);
	skip_fields(in, type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	sample->cpu = take_cpu(in, type);
	sample->period = type & PERF_SAMPLE_PERIOD ? take_u64(in) : attr->sample_period;

	if (type & PERF_SAMPLE_READ)
		take_values(in, attr->read_format, sample);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->chain = take_items(in, take_u64(in), 1, &sample->chain_length);
	if (type & PERF_SAMPLE_RAW) {
		sample->raw_size = take_u32(in);
		sample->raw = xp_cursor_take(&in->cur, sample->raw_size);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(in, attr->branch_sample_type, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		sample->regs = take_regs(in, attr->sample_regs_user, &sample->regs_abi);
	/* Another ABI has more registers than the mask tells of. */
	in->cur.failed |= sample->regs_abi > PERF_SAMPLE_REGS_ABI_64 &&
			  (type & (PERF_SAMPLE_STACK_USER | WEIGHTS | PERF_SAMPLE_DATA_SRC |
				   PERF_SAMPLE_CGROUP));
	if (type & PERF_SAMPLE_STACK_USER) {
		uint64_t room = take_u64(in);

		sample->stack = xp_cursor_take(&in->cur, room);
		sample->stack_room = room;
		sample->stack_size = room ? take_u64(in) : 0;
		in->cur.failed |= sample->stack_size > room;
	}
	if (type & WEIGHTS)
		sample->latency = (uint32_t)take_u64(in);
	if (type & PERF_SAMPLE_DATA_SRC)
		sample->source = take_u64(in);
	if (type & PERF_SAMPLE_CGROUP)
		sample->cgroup = take_cgroup(in, attr);
}

/*
 * Some kernels leave the bit set because another listener asked for build IDs. `perf inject` adds
 * IDs that nobody asked for; their usual sizes, read as a device, are no disk's major number.
 */
static bool has_build_id(struct xp_cursor identity, uint16_t misc,
			 const struct perf_event_attr *attr)
{
	uint32_t size = xp_cursor_le32(&identity);

	return (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) &&
	       (attr->build_id || size == MD5_BYTES || size == MAX_BUILD_ID_BYTES);
}

static void decode_mapping(struct input *in, const struct perf_event_attr *attr,
			   struct xp_record *record)
{
	struct xp_mapping_record *mapping = &record->mapping;
	struct input identity;

	*mapping = (struct xp_mapping_record){
		.start = take_u64(in), .is_data = record->misc & PERF_RECORD_MISC_MMAP_DATA
	};
	mapping->length = take_u64(in);
	mapping->file_off = take_u64(in);
	identity = *in;
	if (record->type == PERF_RECORD_MMAP2) {
		xp_cursor_take(&in->cur, 24); /* the identity */
		mapping->no_access = take_u32(in) == PROT_NONE && mapping->is_data;
		mapping->shared = take_u32(in) & MAP_SHARED;
	}
	mapping->path = xp_cursor_string(&in->cur);
	if (record->type != PERF_RECORD_MMAP2)
		return;

	if (has_build_id(identity.cur, record->misc, attr)) {
		mapping->build_id_size = xp_cursor_u8(&identity.cur);
		xp_cursor_take(&identity.cur, 3);
		mapping->build_id = xp_cursor_take(&identity.cur, MAX_BUILD_ID_BYTES);
		in->cur.failed |= mapping->build_id_size > MAX_BUILD_ID_BYTES;
	} else {
		mapping->major = take_u32(&identity);
		mapping->minor = take_u32(&identity);
		mapping->inode = take_u64(&identity);
		mapping->generation = take_u64(&identity);
	}
}

/* Takes the fields that end every record but a sample off the input. Returns the CPU. */
static uint32_t decode_trailer(struct input *in, const struct perf_event_attr *attr,
			       struct xp_record *record)
{
	uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
	size_t size = 8 * words_of(type);
	struct input trailer = *in;

	xp_cursor_take(&trailer.cur, xp_cursor_left(&in->cur) - size);
	in->cur.end = trailer.cur.at;
	in->cur.failed |= trailer.cur.failed;
	take_task_and_time(&trailer, type, record);
	skip_fields(&trailer, type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	return take_cpu(&trailer, type);
}

static bool decode(struct input *in, const struct perf_event_attr *attr, struct xp_record *record)
{
	uint32_t cpu;

	record->type = take_u32(in);
	record->misc = take_u16(in);
	take_u16(in); /* the size */
	if (record->type == PERF_RECORD_SAMPLE) {
		decode_sample(in, attr, record);
		return !in->cur.failed;
	}

	cpu = decode_trailer(in, attr, record);
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		take_task(in, record);
		decode_mapping(in, attr, record);
		break;
	case PERF_RECORD_COMM:
		take_task(in, record);
		record->comm.name = xp_cursor_string(&in->cur);
		record->comm.exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->pid = take_u32(in);
		record->parent.pid = take_u32(in);
		record->tid = take_u32(in);
		record->parent.tid = take_u32(in);
		record->parent.cpu = cpu;
		record->parent.long_ago = record->misc & PERF_RECORD_MISC_FORK_EXEC;
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		record->task_switch.cpu = cpu;
		record->task_switch.out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
		record->task_switch.preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		record->task_switch.other_tid = 0;
		if (record->type == PERF_RECORD_SWITCH_CPU_WIDE && take_u32(in)) /* its pid */
			record->task_switch.other_tid = take_u32(in);
		break;
	case PERF_RECORD_CGROUP:
		record->cgroup.id = take_u64(in);
		record->cgroup.path = xp_cursor_string(&in->cur);
		break;
	case PERF_RECORD_KSYMBOL:
		record->code.start = take_u64(in);
		record->code.length = take_u32(in);
		record->code.is_bpf = take_u16(in) == PERF_RECORD_KSYMBOL_TYPE_BPF;
		record->code.gone = take_u16(in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
		record->code.name = xp_cursor_string(&in->cur);
		break;
	case XP_RECORD_DEFERRED_CHAIN:
		record->callers.cookie = take_u64(in);
		record->callers.chain = take_items(in, take_u64(in), 1, &record->callers.length);
		break;
	case PERF_RECORD_LOST:
		take_u64(in); /* the id */
		record->lost = take_u64(in);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		record->lost = take_u64(in);
		break;
	default:
		break;
	}
	return !in->cur.failed;
}

__attribute__((flatten)) bool xp_record_decode(const void *bytes, size_t size,
					       const struct perf_event_attr *attr,
					       struct xp_record *record)
{
	return decode(&(struct input){ xp_cursor_over(bytes, size), false }, attr, record);
}

void xp_swap_words(const void *words, size_t count)
{
	for (size_t i = 0; words && i < count; i++) {
		uint64_t word = __builtin_bswap64(xp_word_at(words, i));

		memcpy((uint8_t *)words + i * sizeof(word), &word, sizeof(word));
	}
}

__attribute__((flatten)) bool xp_record_decode_swapped(void *bytes, size_t size,
						       const struct perf_event_attr *attr,
						       struct xp_record *record)
{
	const struct xp_sample_record *sample = &record->sample;

	if (!decode(&(struct input){ xp_cursor_over(bytes, size), true }, attr, record))
		return false;
	if (record->type == PERF_RECORD_SAMPLE) {
		xp_swap_words(sample->values, sample->value_count * sample->value_words);
		xp_swap_words(sample->chain, sample->chain_length);
		xp_swap_words(sample->branches.words, sample->branches.count * XP_BRANCH_WORDS);
		xp_swap_words(sample->regs, words_of(attr->sample_regs_user));
	} else if (record->type == XP_RECORD_DEFERRED_CHAIN) {
		xp_swap_words(record->callers.chain, record->callers.length);
	}
	return true;
}

bool xp_record_id(const void *bytes, size_t size, bool is_sample,
		  const struct perf_event_attr *attr, uint64_t *id)
{
	const uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	uint64_t type = is_sample || attr->sample_id_all ? attr->sample_type : 0;
	uint64_t between = type & PERF_SAMPLE_IDENTIFIER ? 0 : type & (is_sample ? before : after);
	struct xp_cursor cur = xp_cursor_over(bytes, size);
	size_t distance = 8 + 8 * words_of(between);

	xp_cursor_take(&cur, is_sample ? distance : size - distance);
	*id = xp_cursor_u64(&cur);
	return (type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) && !cur.failed;
}
