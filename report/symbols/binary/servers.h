/* Fetches files from debuginfod. Its library, which brings curl, is loaded only for that. */
#ifndef XP_REPORT_SYMBOLS_BINARY_SERVERS_H
#define XP_REPORT_SYMBOLS_BINARY_SERVERS_H

#include "report/model/lookup.h"

enum xp_fetch {
	XP_FETCH_BINARY,
	XP_FETCH_DEBUG_FILE,
	XP_FETCH_SOURCE
};

bool xp_servers_are_set(const struct xp_lookup *lookup);

/*
 * Returns a descriptor or -errno. `name` is the path of a source file, or else a name for messages.
 * Once the servers have failed to answer, only what is in debuginfod's cache is given.
 */
int xp_servers_fetch(const struct xp_lookup *lookup, enum xp_fetch what, const char *build_id,
		     const char *name);

#endif
