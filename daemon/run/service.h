/* Being a daemon: leaving the terminal, and telling whoever waits that sampling has begun. */
#ifndef XP_DAEMON_RUN_SERVICE_H
#define XP_DAEMON_RUN_SERVICE_H

#include <stdbool.h>

/*
 * Forks. The daemon gets -1, and keeps stderr until xp_service_ready(). The caller waits for
 * that, and gets its own exit status.
 */
int xp_service_detach(void);

/* Tells the caller of xp_service_detach(), or else a service manager. */
void xp_service_ready(void);

/* To stderr; once that is given up, to the system log. */
void xp_service_say(const char *message);

#endif
