/* Whether a session is worth the place of an older one. */
#ifndef XP_SESSION_TRIVIAL_H
#define XP_SESSION_TRIVIAL_H

#include <stdbool.h>

/* True if it is absent, or if each of its runs is nearly empty, or failed within a second. */
bool xp_session_is_trivial(const char *dir, const char *name);

#endif
