/* The sessions of a directory, as `xprof session list` shows them. */
#ifndef XP_COMMANDS_CONTROL_SESSION_LIST_H
#define XP_COMMANDS_CONTROL_SESSION_LIST_H

#include <stdbool.h>

#include "libbase/error.h"

int xp_session_list_print(const char *dir, bool json, struct xp_error *err);

#endif
