/*
 * Names the stubs of a PLT after the functions that they lead to. BFD's own synthetic symbols
 * miss static executables and mold's layout, and leave indirect functions as numbers.
 */
#ifndef XP_REPORT_SYMBOLS_PLT_H
#define XP_REPORT_SYMBOLS_PLT_H

#include "libbinary/binary.h"
#include "report/symbols/binary/match.h"

/*
 * Offers "name@plt", or else "[plt]", for each address in a PLT that nothing holds yet. The names
 * are copied to `strings`. `debug_file` may be NULL.
 */
void xp_plt_offer(const struct xp_binary *binary, const struct xp_binary *debug_file,
		  GStringChunk *strings, struct xp_matches *matches);

struct xp_got_slot {
	uint64_t address;   /* of a GOT entry; 0 for none, which leaves the rest alone */
	const char *symbol; /* that the loader puts there, borrowed from the binary; or NULL */
	uint64_t target;    /* else the binary's own address that it does; or 0 */
};

/* The symbols and targets start as zero. A symbol may come from `debug_file`, or that is NULL. */
void xp_plt_read_slots(const struct xp_binary *binary, const struct xp_binary *debug_file,
		       struct xp_got_slot *slots, size_t count);

#endif
