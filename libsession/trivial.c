#include "libsession/trivial.h"

#include "libbase/clock.h"
#include "libsession/event_kind.h"
#include "libsession/layout.h"
#include "libsession/reader.h"

/* An interpreter that fails at start-up can have hundreds of samples, so time is the measure. */
#define FAILED_START_NS XP_SECOND
#define INSTANT_NS (100 * XP_MS)
#define NEGLIGIBLE_NS (10 * XP_MS)

enum {
	STRAY_SAMPLES = 5, /* as `true` may catch */
	FEW_SAMPLES = 100  /* for an import: perf does not store whether its command failed */
};

struct survey {
	struct xp_tally tallies[XP_MAX_EVENTS];
	struct xp_event_info events[XP_MAX_EVENTS];
	struct xp_progress progress;
	bool damaged;
};

static void on_entry(void *user, const struct xp_entry *entry)
{
	struct survey *survey = user;

	if (entry->tag == XP_ENTRY_TALLY)
		survey->tallies[entry->tally.event] = entry->tally;
	else if (entry->tag == XP_ENTRY_PROGRESS)
		survey->progress = entry->progress;
	else if (entry->tag == XP_ENTRY_EVENT)
		survey->events[entry->event.id] = entry->event;
}

static void on_damage(void *user, const char *message G_GNUC_UNUSED)
{
	((struct survey *)user)->damaged = true;
}

/* An open segment's recorder was killed. */
static bool has_failed(const struct xp_progress *progress)
{
	return progress->state == XP_SEGMENT_OPEN || progress->ending > 1;
}

static bool is_nearly_empty(const struct survey *survey)
{
	uint64_t least = survey->events[0].flags & XP_EVENT_IMPORTED ? FEW_SAMPLES : STRAY_SAMPLES;
	uint64_t samples = 0, untimed = 0, weight_ns = 0;

	for (size_t i = 0; i < XP_MAX_EVENTS; i++) {
		samples += survey->tallies[i].stored;
		if (xp_event_is_time(&survey->events[i]))
			weight_ns += survey->tallies[i].weight;
		else
			untimed += survey->tallies[i].stored;
	}
	return !samples || (!untimed && weight_ns < NEGLIGIBLE_NS) ||
	       (survey->progress.elapsed_ns < INSTANT_NS && samples < least);
}

static bool is_trivial(const char *segment)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 12);
	struct survey survey = { 0 };
	const struct xp_segment_visitor visitor = { on_entry, .warn = on_damage, .user = &survey,
						    .strings = strings, .live = true };

	if (xp_segment_read(segment, &visitor, NULL) || survey.damaged)
		return false;
	return is_nearly_empty(&survey) ||
	       (has_failed(&survey.progress) && survey.progress.elapsed_ns < FAILED_START_NS);
}

bool xp_session_is_trivial(const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	g_autoptr(GPtrArray) segments = xp_layout_segments(path);

	for (guint i = 0; segments && i < segments->len; i++)
		if (!is_trivial(segments->pdata[i]))
			return false;
	return true;
}
