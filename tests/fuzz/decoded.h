/* Holds a decoded record to what libperf/record.h says of it. */
#ifndef XP_TESTS_FUZZ_DECODED_H
#define XP_TESTS_FUZZ_DECODED_H

#include "libperf/record.h"
#include "tests/fuzz/target.h"

static inline void fuzz_touch_text(const char *text)
{
	fuzz_touch(text, strlen(text) + 1);
}

static inline void fuzz_touch_record(const struct xp_record *record,
				     const struct perf_event_attr *attr)
{
	const struct xp_sample_record *sample = &record->sample;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		g_assert_cmpuint(sample->stack_size, <=, sample->stack_room);
		fuzz_touch(sample->values, 8 * sample->value_count * sample->value_words);
		fuzz_touch(sample->branches.words, 8 * sample->branches.count * XP_BRANCH_WORDS);
		fuzz_touch(sample->chain, 8 * sample->chain_length);
		fuzz_touch(sample->regs, 8 * (size_t)__builtin_popcountll(attr->sample_regs_user));
		fuzz_touch(sample->stack, sample->stack_size);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		fuzz_touch_text(record->mapping.path);
		fuzz_touch(record->mapping.build_id, record->mapping.build_id_size);
		break;
	case PERF_RECORD_COMM:
		fuzz_touch_text(record->comm.name);
		break;
	case PERF_RECORD_CGROUP:
		fuzz_touch_text(record->cgroup.path);
		break;
	case PERF_RECORD_KSYMBOL:
		fuzz_touch_text(record->code.name);
		break;
	default:
		break;
	}
}

#endif
