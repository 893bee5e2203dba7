/*
 * The input is a byte that chooses a view, and then parts, each after SEPARATOR and a letter: 't'
 * for a chunk of the tables, 'k' of the stacks, 's' of a sample file, 'y' of a rollup, 'b' of the
 * branches, and 'n' to start the next segment. A part is compressed and framed here; after a
 * capital letter, it is stored as it is. Files have format version 1, or once a 'v' has come in
 * their segment, the newest.
 */
#include "libsession/chunk.h"
#include "report/load/load.h"
#include "report/model/weigh.h"
#include "report/symbols/symbolize.h"
#include "report/symbols/variables.h"
#include "report/views/document.h"
#include "report/views/text.h"
#include "report/views/timeline.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/target.h"

#define SEPARATOR "\n=="
#define LETTERS "tksyb"

enum {
	FILES = 5,
	MAX_SEGMENTS = 4,
	MAX_SHOWN_PERIODS = 1000, /* a damaged time gives centuries of days, at a row each */
	/* The first byte. Its lowest bits are an enum xp_view_kind, or else a timeline. */
	KIND = 3,
	DETAILED = 4,
	WINDOWED = 8,
	BY_DATA = 16,
	BY_BRANCH = 128,
};

static const uint8_t *next_part(const uint8_t *at, const uint8_t *end)
{
	const uint8_t *found = memmem(at, (size_t)(end - at), SEPARATOR, strlen(SEPARATOR));

	return found && found + strlen(SEPARATOR) < end ? found : end;
}

/* Returns where the next segment starts. */
static const uint8_t *write_segment(int number, const uint8_t *at, const uint8_t *end)
{
	static const char *const names[FILES] = { XP_TABLES_FILE, XP_STACKS_FILE,
						  ("a" XP_SAMPLES_SUFFIX), ("4" XP_ROLLUP_SUFFIX),
						  XP_BRANCHES_FILE };
	GString *files[FILES];
	uint32_t version = 1;

	for (int i = 0; i < FILES; i++)
		files[i] = g_string_new(NULL);
	for (char letter = 0; letter != 'n' && (at = next_part(at, end)) < end;) {
		const uint8_t *start = at + strlen(SEPARATOR) + 1;
		const char *which = memchr(LETTERS, g_ascii_tolower(letter = (char)start[-1]),
					   FILES);
		GString *file = which ? files[strcspn(LETTERS, which)] : NULL;
		GString part = { .str = (char *)start };

		version = letter == 'v' ? XP_FORMAT_VERSION : version;
		at = next_part(start, end);
		part.len = (size_t)(at - start);
		if (file && g_ascii_isupper(letter)) {
			g_string_append_len(file, part.str, (gssize)part.len);
		} else if (file) {
			if (!file->len)
				xp_chunk_put_header(file, version);
			xp_chunk_put(file, &part);
		}
	}
	for (int i = 0; i < FILES; i++) {
		g_autofree char *name = g_strdup_printf("session/current/%08d/%s", number,
							names[i]);

		if (files[i]->len)
			fuzz_write(name, files[i]->str, files[i]->len);
		g_string_free(files[i], TRUE);
	}
	return at;
}

static void show(struct xp_profile *profile, uint8_t choice)
{
	static FILE *nowhere;
	struct xp_view_options options = { .function = "*",
					   .keys = XP_KEY(XP_BY_IMAGE) | XP_KEY(XP_BY_SYMBOL) };
	g_autoptr(xp_metric_t) metric = NULL;
	struct xp_document document;
	g_autoptr(xp_selection_t) selection = NULL;
	struct xp_view view;
	struct xp_error err;

	nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
	if (profile->has_callers && (choice & KIND) != KIND)
		options.kind = choice & KIND;
	if (profile->period_ns)
		options.keys = XP_KEY(XP_BY_COMMAND);
	else if (choice & DETAILED)
		options.keys |= XP_KEY(XP_BY_CPU) | XP_KEY(XP_BY_CGROUP) | XP_KEY(XP_BY_PID) |
				XP_KEY(XP_BY_THREAD) | XP_KEY(XP_BY_ADDRESS);
	if (profile->needs.branches)
		options = (struct xp_view_options){ .keys = options.keys | XP_KEY(XP_BY_ADDRESS) |
							    XP_KEY(XP_BY_BRANCH) };
	else if (profile->needs.data)
		options.keys |= XP_DATA_KEYS;
	xp_variables_name(profile);
	if (profile->metrics->len && !profile->needs.branches)
		xp_weigh_parse(profile, XP_AT(profile->metrics, xp_metric_info, 0)->name, &metric,
			       &err);
	xp_symbolize(profile);
	selection = xp_select(profile,
			      &(struct xp_selection_options){
				      .frames = xp_profile_samples(profile) % XP_FRAMES_ALL,
				      .metric = metric,
				      .branches = profile->needs.branches,
				      .trim_waits = true });
	xp_view_build(&view, selection, &options);
	if (view.lines->len)
		(profile->period_ns ? xp_timeline_print : xp_text_print)(
			&view, &(struct xp_terminal){ nowhere, 80, true });
	xp_document_of_view(&document, &view);
	xp_json_print(&document, nowhere);
	xp_document_clear(&document);
	xp_view_clear(&view);
}

bool fuzz_session(const uint8_t *data, size_t size)
{
	g_autofree char *dir = fuzz_path("session"), *empty = fuzz_path("empty");
	uint8_t choice = size ? *data : 0;
	const struct xp_load_options options = { .dir = dir,
						 .needs = { .callers = (choice & KIND) != KIND,
							    .folding = true,
							    .timeline = (choice & KIND) == KIND,
							    .data = choice & BY_DATA,
							    .cache_lines = choice & DETAILED,
							    .branches = (choice & BY_BRANCH) &&
									(choice & KIND) != KIND,
							    .cpus = choice & DETAILED,
							    .tasks = choice & DETAILED },
						 .window.since = choice & WINDOWED ? 1 : 0 };
	struct xp_error err = { "" };
	struct xp_profile *profile;
	const uint8_t *at = data;
	bool good;

	if (!size)
		return false;
	g_setenv("XDG_CACHE_HOME", empty, TRUE);
	fuzz_remove("session");
	for (int number = 1; number <= MAX_SEGMENTS && at < data + size; number++)
		at = write_segment(number, at, data + size);
	profile = xp_profile_new();
	profile->lookup.sysroot = empty;
	good = !xp_profile_load(profile, &options, &err);
	g_assert_true(good || *err.message);
	if (good && profile->periods->len <= MAX_SHOWN_PERIODS)
		show(profile, choice);
	good &= profile->stacks->len && !profile->warnings->len;
	xp_profile_free(profile);
	return good;
}
