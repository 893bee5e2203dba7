/* The entries of the tables file, in both directions. */
#ifndef XP_SESSION_ENTRY_H
#define XP_SESSION_ENTRY_H

#include <glib.h>

#include "libbase/cursor.h"
#include "libsession/format.h"

enum xp_entry_tag {
	XP_ENTRY_RUN = 1,
	XP_ENTRY_EVENT,
	XP_ENTRY_IMAGE,
	XP_ENTRY_CONTEXT,
	XP_ENTRY_SYMBOL,
	XP_ENTRY_TALLY,
	XP_ENTRY_PROGRESS,
	XP_ENTRY_METRIC,
	XP_ENTRY_STATUS,
	XP_ENTRY_JIT,
	XP_ENTRY_NOTE,
	XP_ENTRY_ROLLUP,
	XP_ENTRY_TAG_END,
};

struct xp_entry {
	enum xp_entry_tag tag;
	union {
		struct xp_run_info run;
		struct xp_event_info event;
		struct xp_image_info image;
		struct xp_context_info context;
		struct xp_symbol_info symbol;
		struct xp_tally tally;
		struct xp_progress progress;
		struct xp_metric_info metric;
		struct xp_daemon_status status;
		struct xp_jit_info jit;
		struct xp_note note;
		struct xp_rollup_info rollup;
	};
};

void xp_entry_put(GString *out, const struct xp_entry *entry);

/*
 * Reads the next entry of a known kind, copying its strings into `strings`. Returns false at
 * the end, or with cur->failed set if the bytes are malformed.
 */
bool xp_entry_next(struct xp_cursor *cur, GStringChunk *strings, struct xp_entry *entry);

#endif
