/* Names from the two sides of a comparison, paired by ever looser likenesses. */
#ifndef XP_REPORT_DIFF_PAIRING_H
#define XP_REPORT_DIFF_PAIRING_H

#include "report/diff/side.h"

struct xp_paired_name {
	int side;
	const char *name;
	const void *detail; /* the caller's */
	uint32_t group;	    /* the index of one member, the same for all that are paired */
	bool paired;
};

struct xp_pairing {
	GArray *members; /* struct xp_paired_name */
	GHashTable *known[XP_SIDES];
};

#define XP_PAIRED_NAME(pairing, index) XP_AT((pairing)->members, xp_paired_name, index)

/* What two members must agree in; NULL for one that takes no part. Freed with g_free(). */
typedef char *xp_likeness(const struct xp_paired_name *member, int level);

void xp_pairing_init(struct xp_pairing *pairing);
void xp_pairing_clear(struct xp_pairing *pairing);

/* The index of the member, which is added if it is new. Borrows `name`. */
uint32_t xp_pairing_add(struct xp_pairing *pairing, int side, const char *name, const void *detail);

void xp_pairing_join(struct xp_pairing *pairing, uint32_t one, uint32_t other);

/* Pairs equal names. */
void xp_pairing_pair_equal(struct xp_pairing *pairing);

/* Pairs the unpaired that are alike; if `alone`, only where no third member is like them. */
void xp_pairing_pair(struct xp_pairing *pairing, xp_likeness *likeness, int level, bool alone);

#endif
