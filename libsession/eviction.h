/* The space that a cache's directory takes: which copies go, and what holds the others. */
#ifndef XP_SESSION_EVICTION_H
#define XP_SESSION_EVICTION_H

#include <stdbool.h>
#include <stdint.h>

#define XP_ENTRY_SUFFIX ".image"
#define XP_PARTIAL_SUFFIX ".partial"

/* Whether a name is that of a copy, whole or partial. */
bool xp_is_cache_entry(int dir_fd, const char *name);

/*
 * Before a cache gets its first hold: the copies that it has by then are spared for 180 days, and
 * do not count against the cap, since any of them may be needed by a session that it does not know.
 */
void xp_eviction_inherit(int dir_fd);

/*
 * If the copies take more than `max_bytes`, deletes the least recently used of those that no
 * session needs. Any used since `spare_unix_ns` stay too. Returns the bytes that are left.
 */
uint64_t xp_eviction_run(int dir_fd, uint64_t max_bytes, uint64_t spare_unix_ns);

/*
 * Says how much the copies take, which sessions need them, and how to free them. Free it with
 * g_free(). *held_bytes is what sessions need.
 */
char *xp_eviction_explain(int dir_fd, const char *path, uint64_t *held_bytes);

#endif
