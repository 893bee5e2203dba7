/* Finds the same code in two profiles, although it was rebuilt, moved or renamed between them. */
#ifndef XP_REPORT_DIFF_CODE_H
#define XP_REPORT_DIFF_CODE_H

#include "report/diff/side.h"

/* What has one number is the same, on either side. */
struct xp_code_match {
	uint32_t *of_image[XP_SIDES]; /* XP_NONE for one that the other side lacks */
	uint32_t *of_function[XP_SIDES];
	uint32_t *of_place[XP_SIDES]; /* under the keys */
	GPtrArray *renamed;	      /* "OLD with NEW", for binaries of different base names */
	bool rebuilt;		      /* some binary is not the one that it is paired with */
};

/*
 * The profiles need their names. Where a compiler made several functions of one, this points the
 * selections' places at one of them, under the plain name.
 */
void xp_code_match_init(struct xp_code_match *match, const struct xp_side *sides, unsigned keys);
void xp_code_match_clear(struct xp_code_match *match);

#endif
