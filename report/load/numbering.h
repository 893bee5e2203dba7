/*
 * Each segment numbers its events, images, threads and callers for itself. This finds them in the
 * profile, and adds those that are new.
 */
#ifndef XP_REPORT_LOAD_NUMBERING_H
#define XP_REPORT_LOAD_NUMBERING_H

#include "libsession/columns.h"
#include "libsession/entry.h"
#include "report/model/profile.h"

struct xp_numbering;

/* Borrows both. */
struct xp_numbering *xp_numbering_new(struct xp_profile *profile, struct xp_profile_index *index);
void xp_numbering_free(struct xp_numbering *map);

/* Forgets the last segment's numbers. */
void xp_numbering_start_segment(struct xp_numbering *map);

void xp_numbering_take(struct xp_numbering *map, const struct xp_entry *entry);
void xp_numbering_take_tree(struct xp_numbering *map, const struct xp_tree_part *part);

/* After damage, a row may use a number that was never defined. It then gets a stand-in. */
uint32_t xp_numbering_event(struct xp_numbering *map, uint64_t id);
uint32_t xp_numbering_image(struct xp_numbering *map, uint64_t id);
uint32_t xp_numbering_context(struct xp_numbering *map, uint64_t id);
uint32_t xp_numbering_place(struct xp_numbering *map, struct xp_location location);

/* These give XP_NONE instead. */
uint32_t xp_numbering_defined_event(const struct xp_numbering *map, uint64_t id);
uint32_t xp_numbering_node(const struct xp_numbering *map, uint64_t id);

/* The segment's host, as its contexts have it. */
const char *xp_numbering_host(const struct xp_numbering *map);

#endif
