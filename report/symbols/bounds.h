/* Where functions begin and end according to .eh_frame, which stripping leaves in place. */
#ifndef XP_REPORT_SYMBOLS_BOUNDS_H
#define XP_REPORT_SYMBOLS_BOUNDS_H

#include "libbinary/binary.h"
#include "report/symbols/binary/match.h"

/* Offers a nameless range for each function. */
void xp_bounds_offer(const struct xp_binary *binary, struct xp_matches *matches);

#endif
