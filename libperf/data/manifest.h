/* What a recording says of itself: in a file's header and features, or in a pipe's records. */
#ifndef XP_PERF_DATA_MANIFEST_H
#define XP_PERF_DATA_MANIFEST_H

#include <glib.h>
#include <linux/perf_event.h>

#include "libbase/cursor.h"
#include "libbase/error.h"

enum {
	XP_MAX_DATA_EVENTS = 1 << 14,
	XP_MAX_DATA_IDS = 1 << 22,
	XP_MAX_FEATURE_BYTES = 64 << 20,
};

/* Those that are read. */
enum xp_feature {
	XP_FEATURE_TRACING_DATA = 1,
	XP_FEATURE_BUILD_IDS = 2,
	XP_FEATURE_HOST = 3,
	XP_FEATURE_RELEASE = 4,
	XP_FEATURE_MACHINE = 6,
	XP_FEATURE_COMMAND = 11,
	XP_FEATURE_EVENT_NAMES = 12,
	XP_FEATURE_SAMPLE_TIMES = 21,
	XP_FEATURE_DIRECTORY = 24,
	XP_FEATURE_CLOCK = 29,
};

struct xp_data_event {
	struct perf_event_attr attr; /* what an older one lacks is zero */
	uint32_t index;
	uint64_t first_id;
};

/* Set `big_endian` after xp_manifest_init(). Strings last until xp_manifest_clear(). */
struct xp_manifest {
	bool big_endian;
	GPtrArray *events;		      /* struct xp_data_event */
	const char *host, *release, *machine; /* NULL if it does not say; the last is ASCII */
	GPtrArray *command;		      /* perf's own arguments */
	uint64_t last_sample_ns;	      /* 0 if it does not say; likewise below */
	uint64_t clock_ns, clock_unix_ns;     /* one moment, on the records' clock and the wall's */
	bool has_bpf_output;		      /* among its events */
	bool is_directory;		      /* the samples are in files beside this one */

	/* What the functions below look things up in. */
	GStringChunk *strings;
	GHashTable *event_of_id, *build_ids;
	/* A pipe may name an event before it has told of it. */
	GHashTable *name_of_id, *name_of_index, *name_of_tracepoint;
	size_t id_count;
	bool overfull; /* an event was refused for the limits above */
};

void xp_manifest_init(struct xp_manifest *manifest);
void xp_manifest_clear(struct xp_manifest *manifest);

/* Each of these takes the bytes of one thing, and returns false if they are malformed. */
bool xp_manifest_add_event(struct xp_manifest *manifest, struct xp_cursor attr,
			   struct xp_cursor ids);
bool xp_manifest_add_feature(struct xp_manifest *manifest, uint64_t feature, struct xp_cursor cur);
bool xp_manifest_add_event_types(struct xp_manifest *manifest, struct xp_cursor cur);
bool xp_manifest_update_event(struct xp_manifest *manifest, struct xp_cursor cur);

/* Says that the events are too many; or, if they are not, `otherwise`. Returns -EBADMSG. */
int xp_manifest_refuse_events(const struct xp_manifest *manifest, const char *otherwise,
			      struct xp_error *err);

/* A whole record. Returns the path that it is for, borrowed from it; NULL if it is malformed. */
const char *xp_manifest_add_build_id(struct xp_manifest *manifest, struct xp_cursor *cur);

bool xp_manifest_reads_feature(uint64_t feature);

/* NULL if there is none. */
const struct xp_data_event *xp_manifest_event(const struct xp_manifest *manifest, uint64_t id);
const char *xp_manifest_event_name(const struct xp_manifest *manifest,
				   const struct xp_data_event *event);

/* Borrowed. NULL if the path has none, and empty if it has several. */
GBytes *xp_manifest_build_id(const struct xp_manifest *manifest, const char *path);

static inline bool xp_data_event_is_bpf_output(const struct xp_data_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT;
}

static inline uint64_t xp_manifest_number(const struct xp_manifest *manifest, struct xp_cursor *cur,
					  size_t size)
{
	return xp_cursor_fixed(cur, size, manifest->big_endian);
}

static inline bool xp_manifest_is_swapped(const struct xp_manifest *manifest)
{
	return manifest->big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN);
}

#endif
