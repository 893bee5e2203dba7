/* MiniDebugInfo: the symbols that a stripped binary keeps, compressed, in .gnu_debugdata. */
#ifndef XP_REPORT_SYMBOLS_MINIDEBUG_H
#define XP_REPORT_SYMBOLS_MINIDEBUG_H

#include "libbinary/binary.h"

/* As a file of its own, for xp_search_close(); or NULL. */
struct xp_binary *xp_minidebug_open(const struct xp_binary *binary);

#endif
