/* How far the sessions of one directory have been sent to one destination. */
#ifndef XP_REPORT_FLEET_BOOKMARK_H
#define XP_REPORT_FLEET_BOOKMARK_H

#include "report/fleet/sink.h"

/* It lasts until the exit, and so does its lock. */
struct xp_bookmark {
	char *path;
	int lock_fd;	/* its file holds the note, if there has been one since the last move */
	GKeyFile *file; /* NULL until it has the lock */
};

/* The furthest point in a session. */
struct xp_session_position {
	uint64_t segment;      /* its id; 0 if nothing was sent */
	uint64_t number, part; /* of the segment, in the session and in its recording */
	uint64_t unix_ns;
	uint64_t samples; /* of its recording, up to there */
};

/* `state_dir` may be NULL for the usual one. Takes a lock; -EBUSY if another pusher has that. */
int xp_bookmark_open(const char *state_dir, const char *session_dir, const char *destination,
		     struct xp_bookmark *bookmark, struct xp_error *err);

/* Zeros if there is none. A segment keeps its mark when its session is renamed or saved. */
struct xp_segment_mark xp_bookmark_mark(const struct xp_bookmark *bookmark, uint64_t segment);
struct xp_session_position xp_bookmark_position(const struct xp_bookmark *bookmark,
						const char *session);

/* Writes both to the disk; the mark is that of the position's segment. */
int xp_bookmark_move(struct xp_bookmark *bookmark, const char *session,
		     const struct xp_session_position *position, const struct xp_segment_mark *mark,
		     struct xp_error *err);

/* Writes only a mark, which is cheap however large the bookmark: for steps between two moves. */
int xp_bookmark_note(struct xp_bookmark *bookmark, uint64_t segment,
		     const struct xp_segment_mark *mark, struct xp_error *err);

/* Forgets the oldest marks of segments that have left the session, and are not `present`. */
void xp_bookmark_prune(struct xp_bookmark *bookmark, const char *session,
		       const struct xp_interner *present);

#endif
