/*
 * The library exports a wrapper for each function that an allocator may have. If the program has no
 * such function at its start, the wrapper must get out of the way: a library that is loaded later
 * may bring its own `operator new` or tc_malloc(), and would be given the wrapper in its place.
 */
#ifndef XP_DAEMON_SOURCE_HEAP_PRELOAD_EXPORTS_H
#define XP_DAEMON_SOURCE_HEAP_PRELOAD_EXPORTS_H

/* The loader then no longer finds this symbol in the library. What it has bound stays bound. */
void xp_exports_hide(const char *symbol);

#endif
