/* The names in a session directory, and the removal of what xprof wrote there, and only that. */
#ifndef XP_SESSION_LAYOUT_H
#define XP_SESSION_LAYOUT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "libbase/error.h"

#define XP_DEFAULT_DIR "xprof_data"
#define XP_SYSTEM_DIR "/var/lib/xprof"
#define XP_CURRENT "current"
#define XP_PREVIOUS "previous"
#define XP_CACHE_DIR ".cache"
#define XP_INCOMING ".incoming"
#define XP_IMPORT_DIR ".import"
#define XP_LOCK_FILE ".lock"
#define XP_STATUS_FILE ".status"
#define XP_SAMPLES_DIR "samples"

enum {
	XP_SEGMENT_DIGITS = 8
};

/*
 * The directory that holds the sessions: `dir` itself or, if operf has recorded there, its
 * XP_SAMPLES_DIR. It lives as long as `dir` does.
 */
const char *xp_layout_resolve(const char *dir);

/* -EMEDIUMTYPE if OProfile itself wrote `dir`, which may be its XP_SAMPLES_DIR or a session. */
int xp_layout_refuse_foreign(const char *dir, struct xp_error *err);

bool xp_is_segment_name(const char *name);

/* The paths of a session's segments, in order. NULL with errno set if it has none. */
GPtrArray *xp_layout_segments(const char *path);

/* Whether a name in a segment's directory is one of its files. errno says why it won't open. */
bool xp_is_segment_file(int segment_fd, const char *name);

/* What a directory and `depth` levels below it take of the disk, as du counts. */
uint64_t xp_layout_bytes(int parent_fd, const char *name, int depth);

enum xp_level {
	XP_SESSION,
	XP_SEGMENT
};
enum xp_sweep {
	XP_CHECK,
	XP_DELETE
};

/* Deletes a session or a segment, or checks that it could: it must hold only xprof's files. */
int xp_layout_sweep(int parent_fd, const char *parent, const char *name, enum xp_level level,
		    enum xp_sweep action, struct xp_error *err);

/*
 * Takes a segment from the readers' view at once, then deletes its files. Any others stay, in
 * NAME.old. Returns 0 or -errno.
 */
int xp_layout_drop_segment(int session_fd, const char *name);

/* Finishes any such removal that was interrupted. */
void xp_layout_tidy(int session_fd);

#endif
