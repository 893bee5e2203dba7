/* Rings and records, without a kernel; and the bell of a ring, with one. */
#include <glib.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>

#include "daemon/source/perf/mapping_bells.h"
#include "daemon/source/perf/plan.h"
#include "libperf/merge.h"
#include "libperf/record.h"
#include "tests/unit/suites.h"

enum {
	RINGS = 5,
	RING_BYTES = 1024
};

struct fake {
	struct perf_event_mmap_page control;
	uint8_t data[RING_BYTES];
};

static struct fake fakes[RINGS];
static struct xp_ring rings[RINGS];

static uint64_t header(uint32_t type, uint16_t misc, size_t size)
{
	const struct perf_event_header fields = { type, misc, (uint16_t)size };
	uint64_t word;

	memcpy(&word, &fields, sizeof(word));
	return word;
}

static void connect_rings(void)
{
	memset(fakes, 0, sizeof(fakes));
	for (int i = 0; i < RINGS; i++)
		rings[i] = (struct xp_ring){ &fakes[i].control, fakes[i].data, RING_BYTES, 0, 0 };
}

/* A sample whose address is twice its time. False if the ring has no room. */
static bool put_sample(struct fake *fake, uint64_t time_ns, size_t padding_words)
{
	size_t size = (6 + padding_words) * 8;
	const uint64_t words[16] = { header(PERF_RECORD_SAMPLE, 0, size), 1, 2 * time_ns, 0,
				     time_ns };

	if (fake->control.data_head - fake->control.data_tail + size > RING_BYTES)
		return false;
	for (size_t i = 0; i < size; i++)
		fake->data[fake->control.data_head++ % RING_BYTES] = ((const uint8_t *)words)[i];
	return true;
}

static void expect_next(void *user, uint64_t id, const void *bytes, size_t size)
{
	const struct perf_event_attr attr = { .sample_type = XP_SAMPLE_BASE };
	uint64_t *next_ns = user;
	struct xp_record record;

	ck_assert(xp_record_decode(bytes, size, &attr, &record));
	ck_assert_uint_eq(id, 1);
	ck_assert_uint_eq(record.time_ns, *next_ns);
	ck_assert_uint_eq(record.sample.ip, 2 * *next_ns);
	++*next_ns;
}

START_TEST(records_come_in_time_order_across_rings_and_their_ends)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t written = 0, read = 0;
	struct xp_merge *merge;

	connect_rings();
	merge = xp_merge_new(rings, RINGS);
	for (int round = 0; round < 500; round++) {
		while (put_sample(&fakes[g_rand_int_range(random, 0, RINGS)], written,
				  (size_t)g_rand_int_range(random, 0, 10)))
			written++;
		xp_merge_drain(merge, expect_next, &read);
		ck_assert_uint_eq(read, written);
	}
	ck_assert_uint_gt(fakes[0].control.data_tail, (uint64_t)100 * RING_BYTES);
	xp_merge_free(merge);
}
END_TEST

START_TEST(a_record_of_impossible_size_does_not_stall_its_ring)
{
	uint64_t read = 0;
	struct xp_merge *merge;

	connect_rings();
	merge = xp_merge_new(rings, RINGS);
	put_sample(&fakes[0], 0, 0);
	fakes[0].control.data_head += 64; /* zeros */
	xp_merge_drain(merge, expect_next, &read);
	put_sample(&fakes[0], 1, 0);
	xp_merge_drain(merge, expect_next, &read);
	ck_assert_uint_eq(read, 2);
	xp_merge_free(merge);
}
END_TEST

enum {
	SAMPLE_BYTES = 48,
	ROOM = 2 * SAMPLE_BYTES,
	WITHIN_ROOM = (RING_BYTES - ROOM) / SAMPLE_BYTES
};

/* A writer that adds `burst` samples to the last ring while the first record is being read. */
struct flood {
	uint64_t written, read, burst;
	uint64_t since_ns, read_at_alarm;
};

static void flood_last_ring(struct flood *flood, uint64_t samples)
{
	for (; samples && put_sample(&fakes[RINGS - 1], flood->written, 0); samples--)
		flood->written++;
}

static void read_under_flood(void *user, uint64_t id, const void *bytes, size_t size)
{
	struct flood *flood = user;

	expect_next(&flood->read, id, bytes, size);
	flood_last_ring(flood, flood->burst);
	flood->burst = 0;
}

static void note_overflow(void *user, uint64_t since_ns)
{
	struct flood *flood = user;

	if (flood->since_ns)
		return;
	flood->since_ns = since_ns;
	flood->read_at_alarm = flood->read;
}

static struct flood drain_twice(size_t first_watched, uint64_t before, uint64_t during)
{
	struct flood flood = { .burst = during };
	struct xp_merge *merge;

	connect_rings();
	merge = xp_merge_new(rings, RINGS);
	xp_merge_watch(merge, first_watched, ROOM, note_overflow);
	flood_last_ring(&flood, before);
	xp_merge_drain(merge, read_under_flood, &flood);
	xp_merge_drain(merge, read_under_flood, &flood);
	ck_assert_uint_eq(flood.read, flood.written);
	xp_merge_free(merge);
	return flood;
}

START_TEST(a_full_ring_is_told_of_before_its_records)
{
	struct flood flood = drain_twice(RINGS - 1, 100, 0);

	ck_assert_uint_eq(flood.since_ns, WITHIN_ROOM);
	ck_assert_uint_eq(flood.read_at_alarm, 0);
	ck_assert_uint_eq(drain_twice(RINGS, 100, 0).since_ns, 0);
}
END_TEST

START_TEST(a_drain_does_not_hide_that_a_ring_filled_up_meanwhile)
{
	struct flood flood = drain_twice(RINGS - 1, 10, 100);

	ck_assert_uint_eq(flood.since_ns, WITHIN_ROOM);
	ck_assert_uint_eq(flood.read_at_alarm, 1);
	ck_assert_uint_eq(drain_twice(RINGS - 1, 10, WITHIN_ROOM - 9).since_ns, WITHIN_ROOM);
	ck_assert_uint_eq(drain_twice(RINGS - 1, 10, WITHIN_ROOM - 10).since_ns, 0);
}
END_TEST

START_TEST(a_sample_is_decoded_whole_or_not_at_all)
{
	const struct perf_event_attr attr = {
		.sample_type = XP_SAMPLE_BASE | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = 0x5,
	};
	/* clang-format off */
	uint64_t words[] = {
		header(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 0), 1, 0x1234, 0, 99, 0, 500,
		2, PERF_CONTEXT_KERNEL, 0x1234,	 /* the chain */
		PERF_SAMPLE_REGS_ABI_64, 11, 12, /* the registers */
		16, 21, 22, 8,			 /* the stack, of which half is valid */
	};
	/* clang-format on */
	struct xp_record record;

	ck_assert(xp_record_decode(words, sizeof(words), &attr, &record));
	ck_assert(record.sample.in_kernel);
	ck_assert_uint_eq(record.sample.period, 500);
	ck_assert_uint_eq(record.sample.chain_length, 2);
	ck_assert_ptr_eq(record.sample.regs, &words[11]);
	ck_assert_ptr_eq(record.sample.stack, &words[14]);
	ck_assert_uint_eq(record.sample.stack_size, 8);
	for (size_t size = 0; size < sizeof(words); size++)
		ck_assert(!xp_record_decode(words, size, &attr, &record));
	words[16] = 24;
	ck_assert(!xp_record_decode(words, sizeof(words), &attr, &record));
}
END_TEST

START_TEST(a_build_id_bit_that_was_not_asked_for_is_ignored)
{
	uint64_t words[14] = { header(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, 0) };
	struct perf_event_attr attr = { .sample_type = XP_SAMPLE_BASE };
	struct xp_record record;

	memset(&words[5], 20, 8);
	words[6] = 4242;
	memcpy(&words[9], "/bin/x", 7);
	ck_assert(xp_record_decode(words, sizeof(words), &attr, &record));
	ck_assert_uint_eq(record.mapping.build_id_size, 0);
	ck_assert_uint_eq(record.mapping.inode, 4242);
	ck_assert_str_eq(record.mapping.path, "/bin/x");
	attr.build_id = 1;
	ck_assert(xp_record_decode(words, sizeof(words), &attr, &record));
	ck_assert_uint_eq(record.mapping.build_id_size, 20);
}
END_TEST

START_TEST(a_bell_rings_for_a_mapping_also_after_it_was_full)
{
	struct xp_mapping_bells bells = { 0 };
	int cpu = sched_getcpu();
	struct xp_error err;
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	ck_assert_int_eq(sched_setaffinity(0, sizeof(only), &only), 0);
	ck_assert_int_eq(xp_mapping_bells_open(&bells, 0, cpu, &err), 0);
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < getpagesize() / 16; i++)
			munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
		ck_assert_int_eq(poll(&(struct pollfd){ *bells.fd, POLLIN, 0 }, 1, 10000), 1);
		xp_mapping_bells_hush(&bells);
	}
	xp_mapping_bells_close(&bells);
}
END_TEST

void add_ring_tests(TCase *tests)
{
	if (xp_plan_may_watch_cpus())
		tcase_add_test(tests, a_bell_rings_for_a_mapping_also_after_it_was_full);
	else
		fputs("# the test of bells is skipped: it needs the right to watch a CPU\n",
		      stderr);
	tcase_add_test(tests, records_come_in_time_order_across_rings_and_their_ends);
	tcase_add_test(tests, a_record_of_impossible_size_does_not_stall_its_ring);
	tcase_add_test(tests, a_full_ring_is_told_of_before_its_records);
	tcase_add_test(tests, a_drain_does_not_hide_that_a_ring_filled_up_meanwhile);
	tcase_add_test(tests, a_sample_is_decoded_whole_or_not_at_all);
	tcase_add_test(tests, a_build_id_bit_that_was_not_asked_for_is_ignored);
}
