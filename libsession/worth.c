#include "libsession/worth.h"

#include <signal.h>

#include "libbase/clock.h"
#include "libsession/layout.h"
#include "libsession/reader.h"

/* At a high rate, even a failure at start-up has many samples. */
#define INSTANT_NS (100 * XP_MS)

enum {
	STRAY_SAMPLES = 5, /* as `true` may catch */
	FEW_SAMPLES = 100  /* more than an interpreter takes to start and fail */
};

struct survey {
	uint64_t samples[XP_MAX_EVENTS];
	struct xp_progress progress;
	bool imported, damaged;
};

static void on_entry(void *user, const struct xp_entry *entry)
{
	struct survey *survey = user;

	if (entry->tag == XP_ENTRY_TALLY)
		survey->samples[entry->tally.event] = entry->tally.stored;
	else if (entry->tag == XP_ENTRY_PROGRESS)
		survey->progress = entry->progress;
	else if (entry->tag == XP_ENTRY_EVENT && (entry->event.flags & XP_EVENT_IMPORTED))
		survey->imported = true;
}

static void on_damage(void *user, const char *message)
{
	(void)message;
	((struct survey *)user)->damaged = true;
}

static bool has_failed(const struct xp_progress *progress)
{
	uint64_t status = progress->ending ? progress->ending - 1 : 0;

	/* The recorder was killed. */
	if (progress->state == XP_SEGMENT_OPEN)
		return true;
	/* That is how a recording of a server is meant to end. */
	if (status == 128 + SIGINT || status == 128 + SIGTERM)
		return progress->elapsed_ns < XP_SECOND;
	return status;
}

static bool is_slight(const char *segment)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 12);
	struct survey survey = { 0 };
	const struct xp_segment_visitor visitor = { on_entry, .warn = on_damage, .user = &survey,
						    .strings = strings, .live = true };
	uint64_t samples = 0;
	bool instant;

	if (xp_segment_read(segment, &visitor, NULL) || survey.damaged)
		return false;
	for (size_t i = 0; i < XP_MAX_EVENTS; i++)
		samples += survey.samples[i];
	instant = survey.progress.elapsed_ns < INSTANT_NS;
	if (has_failed(&survey.progress))
		return instant || samples < FEW_SAMPLES;
	/* perf does not store whether its command failed. */
	return !samples || (instant && samples < (survey.imported ? FEW_SAMPLES : STRAY_SAMPLES));
}

bool xp_session_is_slight(const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	g_autoptr(GPtrArray) segments = xp_layout_segments(path);

	for (guint i = 0; segments && i < segments->len; i++)
		if (!is_slight(segments->pdata[i]))
			return false;
	return true;
}
