/* The reader of perf.data, on recordings that are built in memory. */
#include <zstd.h>

#include "daemon/stack/unwind/walk.h"
#include "libperf/data/reader.h"
#include "tests/unit/suites.h"

enum {
	SAMPLES = 12,
	SAMPLE_BYTES = 56,
	ATTR_BYTES = PERF_ATTR_SIZE_VER0,
	SAMPLE_ID_ALL = 18, /* its bit among the flags */
	END_OF_ROUND = 68,
	COMPRESSED = 81,
	COMPRESSED_PADDED = 83,
	NO_LIMIT = 1 << 30,
};

enum form {
	PIPE,
	FILE_FORM,
	PACKED,
	FORMS
};

struct maker {
	GByteArray *bytes;
	bool big_endian;
};

struct seen {
	GArray *times;
	uint64_t periods[2], last_address, chain_words;
	struct xp_data_account account;
};

static void put(struct maker *maker, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		g_byte_array_append(
			maker->bytes,
			&(uint8_t){ value >> 8 * (maker->big_endian ? size - 1 - i : i) }, 1);
}

#define PUT_WORDS(maker, ...)                                    \
	do {                                                     \
		const uint64_t words[] = { __VA_ARGS__ };        \
		for (size_t w = 0; w < G_N_ELEMENTS(words); w++) \
			put(maker, words[w], 8);                 \
	} while (0)

static void put_header(struct maker *maker, uint32_t type, size_t size)
{
	put(maker, type, 4);
	put(maker, PERF_RECORD_MISC_USER, 2);
	put(maker, size, 2);
}

static void put_attr(struct maker *maker, uint64_t sample_type, uint64_t read_format)
{
	put(maker, PERF_TYPE_SOFTWARE, 4);
	put(maker, ATTR_BYTES, 4);
	PUT_WORDS(maker, 0, 1, sample_type, read_format,
		  1ULL << (maker->big_endian ? 63 - SAMPLE_ID_ALL : SAMPLE_ID_ALL), 0, 0);
}

static const uint64_t plain = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			      PERF_SAMPLE_CALLCHAIN;

static struct maker start_pipe(bool big_endian, uint64_t sample_type, uint64_t read_format)
{
	struct maker maker = { g_byte_array_new(), big_endian };

	PUT_WORDS(&maker, 0x32454c4946524550, 16);
	for (uint64_t id = 1; id <= 2; id++) {
		put_header(&maker, 64, 8 + ATTR_BYTES + 8);
		put_attr(&maker, sample_type, read_format);
		PUT_WORDS(&maker, id);
	}
	return maker;
}

static void put_sample(struct maker *maker, uint64_t time_ns)
{
	put_header(maker, PERF_RECORD_SAMPLE, SAMPLE_BYTES);
	PUT_WORDS(maker, 0x1234, time_ns, 1, 2, PERF_CONTEXT_USER, 0x1234);
}

/* One zstd stream in pieces of 7 bytes, so that every record lies across several. */
static void put_packed(struct maker *maker, const GByteArray *records)
{
	size_t room = ZSTD_compressBound(records->len);
	g_autofree uint8_t *packed = g_malloc(room);
	size_t size = ZSTD_compress(packed, room, records->data, records->len, 1);

	for (size_t at = 0; at < size; at += 7) {
		size_t part = MIN(7, size - at);

		put_header(maker, at % 2 ? COMPRESSED_PADDED : COMPRESSED, at % 2 ? 24 : 8 + part);
		if (at % 2)
			PUT_WORDS(maker, part);
		g_byte_array_append(maker->bytes, packed + at, (guint)part);
		if (at % 2)
			put(maker, 0, 8 - part);
	}
}

/* Its samples are at the times 1 to `count`, and in the uncompressed forms start at *first. */
static GByteArray *make(enum form form, bool big_endian, size_t count, size_t *first)
{
	struct maker records = { g_byte_array_new(), big_endian };
	struct maker maker = start_pipe(big_endian, plain, 0);

	for (size_t i = 1; i <= count; i++)
		put_sample(&records, i);
	if (form == FILE_FORM) {
		g_byte_array_set_size(maker.bytes, 8);
		PUT_WORDS(&maker, 104, ATTR_BYTES + 16, 112, ATTR_BYTES + 16, 192,
			  records.bytes->len, 0, 0, 1 << XP_FEATURE_HOST, 0, 0, 0, 1);
		put_attr(&maker, plain, 0);
		PUT_WORDS(&maker, 104, 8);
	}
	*first = maker.bytes->len;
	if (form == PACKED)
		put_packed(&maker, records.bytes);
	else
		g_byte_array_append(maker.bytes, records.bytes->data, records.bytes->len);
	if (form == FILE_FORM) {
		PUT_WORDS(&maker, maker.bytes->len + 16, 8);
		put(&maker, 4, 4);
		g_byte_array_append(maker.bytes, (const uint8_t *)"far", 4);
	}
	g_byte_array_unref(records.bytes);
	return maker.bytes;
}

static int64_t read_memory(void *user, uint64_t offset, void *to, size_t size)
{
	struct xp_cursor cur = *(const struct xp_cursor *)user;

	xp_cursor_take(&cur, offset);
	size = MIN(size, xp_cursor_left(&cur));
	memcpy(to, cur.at, size);
	return (int64_t)size;
}

static int note(void *user, const struct xp_data_event *event, const struct perf_event_attr *attr,
		const struct xp_record *record)
{
	struct seen *seen = user;

	(void)attr;
	if (record->type != PERF_RECORD_SAMPLE)
		return 0;
	g_array_append_val(seen->times, record->time_ns);
	seen->periods[event->index % 2] += record->sample.period;
	seen->chain_words += record->sample.chain_length;
	/* A sanitizer sees it if the chain lies outside the record. */
	for (size_t i = 0; i < record->sample.chain_length; i++)
		seen->last_address = xp_word_at(record->sample.chain, i);
	return 0;
}

static void seen_clear(struct seen *seen)
{
	g_array_unref(seen->times);
}
#define AUTO_SEEN __attribute__((cleanup(seen_clear))) struct seen

/* One that cannot be opened counts as incomplete. */
static struct seen read_bytes(const GByteArray *bytes, size_t size, size_t backlog_bytes)
{
	struct xp_cursor memory = xp_cursor_over(bytes->data, size);
	const struct xp_bytes source = { read_memory, &memory };
	struct seen seen = { .times = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
			     .account.incomplete = true };
	struct xp_data_reader *reader;
	struct xp_error err;
	int result;

	if (xp_data_reader_open(&source, backlog_bytes, &reader, &seen.account.fault))
		return seen;
	result = xp_data_reader_run(reader, note, &seen, &err);
	/* A changed byte may ask for fields that are unknown, and the first sample is then refused.
	 */
	ck_assert(!result || (result == -ENOTSUP && !seen.times->len));
	seen.account = *xp_data_reader_account(reader);
	xp_data_reader_close(reader);
	return seen;
}

static void expect_in_order(const struct seen *seen, size_t count)
{
	size_t in_place = 0;

	while (in_place < seen->times->len &&
	       g_array_index(seen->times, uint64_t, in_place) == in_place + 1)
		in_place++;
	ck_assert_uint_eq(seen->times->len, count);
	ck_assert_uint_eq(in_place, count);
}

START_TEST(each_form_and_byte_order_gives_every_sample)
{
	/* Many times the stream's window. */
	const size_t count = 20000;
	size_t first;
	g_autoptr(GByteArray) bytes = make(_i % FORMS, _i / FORMS, count, &first);
	AUTO_SEEN seen = read_bytes(bytes, bytes->len, NO_LIMIT);

	expect_in_order(&seen, count);
	ck_assert_uint_eq(seen.last_address, 0x1234);
	ck_assert(!seen.account.incomplete && !seen.account.lacks_features);
}
END_TEST

START_TEST(a_cut_at_any_byte_keeps_the_samples_before_it)
{
	enum form form = _i % 2 ? FILE_FORM : PIPE;
	size_t first;
	g_autoptr(GByteArray) bytes = make(form, _i / 2, SAMPLES, &first);

	for (size_t size = 0; size < bytes->len; size++) {
		AUTO_SEEN seen = read_bytes(bytes, size, NO_LIMIT);
		size_t into = size - MIN(size, first), whole = MIN(into / SAMPLE_BYTES, SAMPLES);

		expect_in_order(&seen, whole);
		/* A pipe that ends between two records cannot be told from a whole one. */
		if (form == FILE_FORM || size >= first)
			ck_assert_int_eq(seen.account.incomplete, form == FILE_FORM ?
									  whole < SAMPLES :
									  into % SAMPLE_BYTES != 0);
		ck_assert_int_eq(seen.account.incomplete, *seen.account.fault.message != '\0');
		ck_assert(form == PIPE || seen.account.incomplete || seen.account.lacks_features);
	}
}
END_TEST

START_TEST(no_changed_byte_makes_up_samples_or_goes_out_of_bounds)
{
	static const uint8_t values[] = { 0, 1, 9, 0x47, 0x7f, 0x80, 0xff };
	size_t first;
	g_autoptr(GByteArray) bytes = make(_i % FORMS, _i / FORMS, SAMPLES, &first);

	for (size_t at = 0; at < bytes->len; at++) {
		uint8_t was = bytes->data[at];

		for (size_t i = 0; i < sizeof(values); i++) {
			AUTO_SEEN seen = (bytes->data[at] = values[i],
					  read_bytes(bytes, bytes->len, NO_LIMIT));

			/* An attr's record can turn into a sample, but has no event to count for.
			 */
			ck_assert_uint_le(seen.times->len, SAMPLES + 1);
		}
		bytes->data[at] = was;
	}
}
END_TEST

START_TEST(rounds_bound_how_far_records_are_sorted)
{
	/* Two rings, each written in one piece; 4 comes a round late, as it may. */
	static const uint64_t times[] = { 1, 5, 2, 3, 0, 6, 8, 4, 7, 0, 10, 9 };
	struct maker maker = start_pipe(false, plain, 0);
	g_autoptr(GByteArray) bytes = maker.bytes;
	AUTO_SEEN seen;

	for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
		if (times[i])
			put_sample(&maker, times[i]);
		else
			put_header(&maker, END_OF_ROUND, 8);
	}
	seen = read_bytes(bytes, bytes->len, NO_LIMIT);
	expect_in_order(&seen, 10);
}
END_TEST

START_TEST(a_full_backlog_loses_nothing_and_counts_what_comes_too_late)
{
	struct maker maker = start_pipe(false, plain, 0);
	g_autoptr(GByteArray) bytes = maker.bytes;

	for (uint64_t time_ns = 1; time_ns <= 1000; time_ns++)
		put_sample(&maker, time_ns);
	put_header(&maker, PERF_RECORD_COMM, 40);
	PUT_WORDS(&maker, 0, 'x', 5, 1);
	for (int full = 0; full <= 1; full++) {
		AUTO_SEEN seen = read_bytes(bytes, bytes->len, full ? 4096 : NO_LIMIT);

		expect_in_order(&seen, 1000);
		ck_assert_uint_eq(seen.account.misplaced, full);
	}
}
END_TEST

START_TEST(a_group_gives_a_sample_for_each_counter_that_has_moved)
{
	static const uint64_t values[][2] = { { 100, 0 }, { 250, 7 }, { 300, 7 }, { 400, 9 } };
	struct maker maker = start_pipe(_i, PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_READ,
					PERF_FORMAT_GROUP | PERF_FORMAT_ID |
						PERF_FORMAT_TOTAL_TIME_ENABLED);
	g_autoptr(GByteArray) bytes = maker.bytes;
	AUTO_SEEN seen;

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
		put_header(&maker, PERF_RECORD_SAMPLE, 72);
		PUT_WORDS(&maker, i + 1, 1, 2, 55, values[i][0], 1, values[i][1], 2);
	}
	seen = read_bytes(bytes, bytes->len, NO_LIMIT);
	ck_assert_uint_eq(seen.times->len, 6);
	ck_assert_uint_eq(seen.periods[0], 400);
	ck_assert_uint_eq(seen.periods[1], 9);
}
END_TEST

START_TEST(samples_wait_for_deferred_callers_in_bounded_memory)
{
	const uint64_t marker = (uint64_t)-640, cookie = 77, count = 1000;
	struct maker maker = start_pipe(_i, plain, 0);
	g_autoptr(GByteArray) bytes = maker.bytes;

	for (uint64_t time_ns = 1; time_ns <= count; time_ns++) {
		put_header(&maker, PERF_RECORD_SAMPLE, SAMPLE_BYTES);
		PUT_WORDS(&maker, 0x1234, time_ns, 1, 2, marker, cookie);
	}
	put_header(&maker, XP_RECORD_DEFERRED_CHAIN, 56);
	PUT_WORDS(&maker, cookie, 2, 0x1234, 0x5678, count + 1, 1);
	for (int full = 0; full <= 1; full++) {
		AUTO_SEEN seen = read_bytes(bytes, bytes->len, full ? 1 << 16 : NO_LIMIT);

		expect_in_order(&seen, count);
		ck_assert_uint_eq(seen.last_address, 0x5678);
		/* Two words of a sample that was given up, and three of one that was joined. */
		ck_assert_int_eq(seen.chain_words < 3 * count, full);
	}
}
END_TEST

START_TEST(registers_are_picked_from_whatever_perf_asked_for)
{
	const struct xp_arch *arch = &xp_arch_x86_64;
	/* sp, ip, the flags, which the unwinder has no use for, and r8, which DWARF numbers 8. */
	const uint64_t sampled[] = { 11, 22, 33, 44 }, mask = 1 << 7 | 1 << 8 | 1 << 9 | 1 << 16;
	struct xp_regs regs;

	ck_assert(xp_regs_pick(&regs, arch, sampled, mask));
	ck_assert_uint_eq(regs.known, XP_BIT(arch->sp) | XP_BIT(arch->pc) | XP_BIT(8));
	ck_assert_uint_eq(regs.value[arch->pc], 22);
	ck_assert_uint_eq(regs.value[8], 44);
	ck_assert(!xp_regs_pick(&regs, arch, sampled, 1 << 8));
}
END_TEST

void add_import_tests(TCase *tests)
{
	tcase_add_loop_test(tests, each_form_and_byte_order_gives_every_sample, 0, 2 * FORMS);
	tcase_add_loop_test(tests, a_cut_at_any_byte_keeps_the_samples_before_it, 0, 4);
	tcase_add_loop_test(tests, no_changed_byte_makes_up_samples_or_goes_out_of_bounds, 0,
			    2 * FORMS);
	tcase_add_test(tests, rounds_bound_how_far_records_are_sorted);
	tcase_add_test(tests, a_full_backlog_loses_nothing_and_counts_what_comes_too_late);
	tcase_add_loop_test(tests, a_group_gives_a_sample_for_each_counter_that_has_moved, 0, 2);
	tcase_add_loop_test(tests, samples_wait_for_deferred_callers_in_bounded_memory, 0, 2);
	tcase_add_test(tests, registers_are_picked_from_whatever_perf_asked_for);
}
