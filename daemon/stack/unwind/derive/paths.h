/*
 * Runs code symbolically along each way that leads on from an address, and steps over calls.
 * What follows a call that never returns may be another function. So the paths without a call come
 * first, then those whose calls are known to return, and last the doubtful ones.
 */
#ifndef XP_DAEMON_STACK_UNWIND_PATHS_H
#define XP_DAEMON_STACK_UNWIND_PATHS_H

#include "daemon/stack/unwind/derive/listing.h"
#include "daemon/stack/unwind/derive/symbolic.h"

struct xp_path {
	uint64_t at;
	bool jumped; /* to there */
	bool has_called;
	bool doubtful;		/* one of its calls may not return */
	bool strayed;		/* and it then went far, as the cold part of a function does */
	bool switched;		/* to another coroutine's stack; for the caller to set */
	struct xp_term call_sp; /* at the last call that is taken to have aligned it */
	struct xp_symbolic state;
};

typedef struct xp_paths {
	struct xp_listing *listing;
	struct xp_path path; /* the current one */
	bool reads_helpers;  /* for the caller to set: it takes time, and assembly may need it */
	bool runs_on;
	bool has_ends;	/* some path has ended other than by meeting another */
	bool sp_varies; /* two paths have met with different stack pointers */
	GQueue forks, calls, doubtful_calls;
	GHashTable *met;
} xp_paths_t;

void xp_paths_init(struct xp_paths *paths, struct xp_listing *listing, uint64_t start);
void xp_paths_clear(struct xp_paths *paths);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(xp_paths_t, xp_paths_clear)

/* Makes a path current, and gives its next instruction. False if there is none. */
bool xp_paths_next(struct xp_paths *paths, bool past_calls, struct xp_action *action);

/* Runs that instruction. The path stays readable, also if it has ended. */
void xp_paths_run(struct xp_paths *paths, const struct xp_action *action);

/* False if a call or a return with that stack pointer cannot be in the same function as the last.
 */
bool xp_path_is_aligned(const struct xp_path *path, struct xp_term sp);

#endif
