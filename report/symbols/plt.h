/*
 * Names the stubs of a PLT after the functions that they lead to. BFD's own synthetic symbols
 * miss static executables and mold's layout, and leave indirect functions as numbers.
 */
#ifndef XP_PLT_H
#define XP_PLT_H

#include "libsession/binary.h"
#include "report/symbols/match.h"

/*
 * Offers "name@plt", or else "[plt]", for each address in a PLT that nothing holds yet. The names
 * are copied to `strings`. `debug_file` may be NULL.
 */
void xp_plt_offer(const struct xp_binary *binary, const struct xp_binary *debug_file,
		  GStringChunk *strings, struct xp_matches *matches);

#endif
