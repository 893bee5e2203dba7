/* The lock of a wait, for --by lock: a variable's name, or else an address in one process. */
#ifndef XP_REPORT_VIEWS_LOCKS_H
#define XP_REPORT_VIEWS_LOCKS_H

#include "libbase/json.h"
#include "report/model/selection.h"

/* `detail` and `kind` are a stack's. Waits for one lock have one key. */
struct xp_key xp_lock_key(const struct xp_profile *profile, uint32_t detail, unsigned kind);

/* As "table_lock (mutex)". Free it with g_free(). */
char *xp_lock_label(const struct xp_profile *profile, uint32_t detail, unsigned kind);

#define XP_LOCK_COLUMNS " lock lock_kind lock_image lock_pid"
void xp_lock_put(json_object *row, const struct xp_profile *profile, uint32_t detail,
		 unsigned kind);

#endif
