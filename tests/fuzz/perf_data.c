/*
 * The input is a perf.data file. One that is whole and has samples is also imported, and the
 * session must then give back every sample that the import counted.
 */
#include "daemon/run/importer.h"
#include "report/load/load.h"
#include "tests/fuzz/decoded.h"
#include "tests/fuzz/files.h"

enum {
	BACKLOG_BYTES = 1 << 10 /* small enough to overflow */
};

static int64_t read_memory(void *user, uint64_t offset, void *to, size_t size)
{
	struct xp_cursor cur = *(const struct xp_cursor *)user;

	xp_cursor_take(&cur, offset);
	size = MIN(size, xp_cursor_left(&cur));
	if (size)
		memcpy(to, cur.at, size);
	return (int64_t)size;
}

static int take(void *samples, const struct xp_data_event *event G_GNUC_UNUSED,
		const struct perf_event_attr *attr, const struct xp_record *record)
{
	fuzz_touch_record(record, attr);
	*(uint64_t *)samples += record->type == PERF_RECORD_SAMPLE;
	return 0;
}

static bool has_samples(const uint8_t *data, size_t size)
{
	struct xp_cursor whole = xp_cursor_over(data, size);
	const struct xp_bytes bytes = { read_memory, &whole };
	struct xp_error err = { "" };
	struct xp_data_reader *reader;
	uint64_t samples = 0;
	bool good;

	if (xp_data_reader_open(&bytes, BACKLOG_BYTES, &reader, &err)) {
		g_assert_true(*err.message);
		return false;
	}
	good = !xp_data_reader_run(reader, take, &samples, &err) &&
	       !xp_data_reader_account(reader)->incomplete;
	xp_data_reader_close(reader);
	return good && samples;
}

static void ignore(const char *message G_GNUC_UNUSED)
{
}

static void expect_samples(const char *dir, uint64_t samples)
{
	struct xp_profile *profile = xp_profile_new();
	struct xp_error err;

	if (xp_profile_load(profile, &(struct xp_load_options){ .dir = dir, .needs.callers = true },
			    &err))
		g_error("%s", err.message);
	g_assert_cmpuint(profile->warnings->len, ==, 0);
	g_assert_cmpuint(xp_profile_samples(profile), ==, samples);
	xp_profile_free(profile);
}

static bool import(const uint8_t *data, size_t size)
{
	static const volatile sig_atomic_t never;
	g_autofree char *path = fuzz_path("perf.data"), *dir = fuzz_path("imported");
	g_autofree char *empty = fuzz_path("empty"), *cache = fuzz_path("imported/cache");
	__attribute__((cleanup(xp_recording_close))) struct xp_recording recording = { 0 };
	const struct xp_import request = { .recording = &recording,
					   .name = "input",
					   .dir = dir,
					   .cache_bytes = 1 << 20,
					   .search_paths = { empty, (char *[]){ NULL }, empty },
					   .notice = ignore };
	struct xp_outcome outcome;
	struct xp_error err;

	g_setenv("XDG_CACHE_HOME", cache, TRUE);
	fuzz_remove("imported");
	fuzz_write("perf.data", data, size);
	if (xp_recording_open(&recording, path, &never, &err) ||
	    xp_import_run(&request, &outcome, &err))
		return false;
	expect_samples(dir, outcome.coverage.sum.stored);
	return true;
}

bool fuzz_perf_data(const uint8_t *data, size_t size)
{
	return has_samples(data, size) && import(data, size);
}
