/* Names an event that its recording does not name. */
#ifndef XP_DAEMON_SOURCE_IMPORT_EVENT_NAME_H
#define XP_DAEMON_SOURCE_IMPORT_EVENT_NAME_H

#include <linux/perf_event.h>

/* As a user would ask for it, such as "cycles:u". Free it with g_free(). */
char *xp_import_event_name(const struct perf_event_attr *attr);

#endif
