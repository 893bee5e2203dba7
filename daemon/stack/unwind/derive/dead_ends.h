/* The imports of a binary that are known never to return, such as abort(). */
#ifndef XP_DAEMON_STACK_UNWIND_DEAD_ENDS_H
#define XP_DAEMON_STACK_UNWIND_DEAD_ENDS_H

#include <glib.h>

/* The set of the addresses of their GOT entries. Tables of more than a few MiB are left out. */
GHashTable *xp_dead_ends_read(int fd);

#endif
