/* Waiting between tries, until patience runs out or a signal asks for the end. */
#ifndef XP_REPORT_FLEET_RETRY_H
#define XP_REPORT_FLEET_RETRY_H

#include "report/fleet/http.h"

/* Set `patience_ns`, which is 0 for no limit, and zero the rest. */
struct xp_retry {
	uint64_t patience_ns;
	uint64_t since_ns, pause_ns;
};

/*
 * After each try: whether to make another, for which it has then waited. It tells on stderr of
 * failures that pass, and of their end.
 */
bool xp_retry_again(struct xp_retry *retry, int result, const struct xp_http *http,
		    const struct xp_error *err);

/* From now on, a first SIGINT or SIGTERM only asks for the end. */
void xp_stop_on_signals(void);
bool xp_stop_is_asked(void);

/* That cuts it short. */
void xp_pause(uint64_t ns);

#endif
