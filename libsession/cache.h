/*
 * Copies of sampled binaries, by identity, so that a report does not depend on what is at their
 * paths later. Any number of processes and threads may share a cache. A copy stays for as long as a
 * session needs it, whatever the cap: see holds.h.
 */
#ifndef XP_SESSION_CACHE_H
#define XP_SESSION_CACHE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "libbase/error.h"
#include "libsession/format.h"

#define XP_CACHE_DEFAULT_BYTES (2ULL << 30)

struct xp_cache;

/*
 * The user's cache, or if that cannot be written, one inside the session directory. Returns 1 if it
 * is open but sessions hold more than the cap; `err` then has a notice for the user.
 */
int xp_cache_open(const char *session_dir, uint64_t max_bytes, struct xp_cache **cache,
		  struct xp_error *err);

/* A daemon's: see xp_guard_open(). With a group, it is the one inside the session directory. */
int xp_cache_open_guarded(const char *session_dir, uint64_t max_bytes, gid_t group,
			  struct xp_cache **cache, struct xp_error *err);
void xp_cache_close(struct xp_cache *cache);

/* For a copy that may go on after the close. Both take NULL. */
struct xp_cache *xp_cache_ref(struct xp_cache *cache);
void xp_cache_unref(struct xp_cache *cache);

/* Fills in what a daemon's status says of it. */
void xp_cache_describe(struct xp_cache *cache, struct xp_daemon_status *daemon_status);

/* Whether the user's cache can be written. `why` says why not, or what takes its space. */
int xp_cache_probe(struct xp_error *why);

/*
 * Copies the file behind `fd` unless it is there and has not changed since. -ESTALE if the file no
 * longer matches `expected`; -ENOSPC once this recording has added as much as the cap.
 */
int xp_cache_add(struct xp_cache *cache, const char *identity, int fd, const struct stat *expected,
		 struct xp_error *err);

/*
 * For a recording that removes its old segments: the copies of `current` may take the cap and
 * `extra_bytes`, and the new segment may add as much. Returns the name of the newest segment that
 * has to go for that, to be freed with g_free(); or NULL.
 */
char *xp_cache_begin_segment(struct xp_cache *cache, uint64_t extra_bytes);

/* To be freed with g_free(). NULL for an identity that is not a plain name, as after damage. */
char *xp_cache_entry_name(const char *identity);

/* Opens an entry for reading, or returns -errno. */
int xp_cache_get(const struct xp_cache *cache, const char *identity);

/*
 * The same for readers: looks in each of those places, and creates none. The one that has it then
 * holds the session directory, which may be a copy that it did not know.
 */
int xp_cache_find(const char *session_dir, const char *identity);

/* What the copies take that some segments, given by path, need. */
uint64_t xp_cache_bytes_of(const char *session_dir, const GPtrArray *segments);

/* Whether the content behind `fd` still is what it was at `then`. */
bool xp_file_unchanged(int fd, const struct stat *then);

#endif
